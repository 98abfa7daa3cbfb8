"""Label maps, masks, segments, objects, the field and pictures, as files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Array, Bools, Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.files.scans.write import check_format, natural_suffix, write_voxels
from kmeans_studio.files.svg import Figure, picture_grid
from kmeans_studio.files.targets import Destination, check_targets, free_name, listed, stem_of
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import drawing, report
from kmeans_studio.jobs.segment.drawing import Look
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.voxels import blocks
from kmeans_studio.limits import MAX_SEGMENTS

_MASK_PALETTE = np.array([[0, 0, 0], [255, 255, 255]], np.uint8)
_FIGURE_SIDE = 1024
_MOST_STRETCH = 16


@dataclass(frozen=True)
class LabelFiles:
    """A label map and the files that go with it: named, and checked before any is written."""

    destination: Destination
    suffix: str = ""
    """The label map's format in a folder; by default, the one that suits each scan."""
    masks: bool = False
    segments: bool = False
    overlay: bool = False
    objects: bool = False
    force: bool = False
    spared: Sequence[Path] = ()
    """The batch's other inputs."""
    _stems: set[str] = field(default_factory=set)

    def paths(self, result: Segmentation, anonymous: str = "scan") -> list[Path]:
        """The label map first. `anonymous` stands in for a name that gives the patient away."""
        scan = result.problem.scan
        folder, stem = self.destination.folder, self._stem(scan, anonymous)
        suffix = self.suffix or natural_suffix(scan)
        objects = folder / f"{stem}-objects.csv", folder / f"{stem}-object-map{suffix}"
        return [
            self.destination.path(f"{stem}-labels{suffix}"),
            *(_used(_mask_paths(folder / stem, scan), result) if self.masks else ()),
            *(_used(_segment_paths(folder / stem, scan), result) if self.segments else ()),
            *(objects if self.objects else ()),
            *([folder / f"{stem}-overlay.png"] if self.overlay else ()),
        ]

    def write(
        self, result: Segmentation, presentation: Presentation, anonymous: str = "scan"
    ) -> tuple[list[Path], list[str]]:
        """The `paths`, and notes."""
        scan, targets = result.problem.scan, self.paths(result, anonymous)
        check_format(targets[0], scan)
        check_targets(targets, [*result.problem.inputs, *self.spared], force=self.force)
        stem = self._stem(scan, anonymous)
        self._stems.add(stem.casefold())
        masks = _mask_paths(self.destination.folder / stem, scan)
        segments = _segment_paths(self.destination.folder / stem, scan)
        self.destination.make_folder()
        write_labels(targets[0], result, presentation)
        if self.masks:
            _write_masks(_used(masks, result), result)
        if self.segments:
            _write_segments(_used(segments, result), result)
        if self.objects:
            table, numbers = targets[-2 - self.overlay :][:2]
            rows = report.object_records(result, scan.origin.public_name(anonymous))
            report.write_objects(table, rows, result.problem.inputs)
            write_object_map(numbers, result)
        if self.overlay:
            write_overlay(targets[-1], result, presentation)
        used = {*_used(masks, result), *_used(segments, result)}
        stale = [path for path in masks + segments if path not in used and path.exists()]
        note = f"Left from an export with more clusters, and no part of this one: {listed(stale)}."
        return targets, [note] * bool(stale)

    def _stem(self, scan: Scan, anonymous: str) -> str:
        """Every subject's folder has its own T1.nii, and their outputs must not collide."""
        wanted = stem_of(self.destination.name) or scan.origin.public_stem(anonymous)
        return free_name(wanted, lambda stem: stem.casefold() in self._stems)


def _numbered(stem: Path, kind: str, suffix: str) -> list[Path]:
    """For every cluster that any K can have."""
    return [Path(f"{stem}-{kind}-{index + 1}{suffix}") for index in range(MAX_SEGMENTS)]


def _used(numbered: list[Path], result: Segmentation) -> list[Path]:
    return [numbered[number - 1] for number in result.numbers]


def write_object_map(target: Path, result: Segmentation) -> None:
    numbers = result.objects.numbers
    if numbers.itemsize > 2 and target.suffix.lower() == ".png":
        raise InputError(f"Can't write {target.name}: a PNG can't number so many. Use .tif.")
    write_voxels(target, numbers, result.problem.scan, result.problem.inputs)


def write_field(target: Path, result: Segmentation) -> None:
    problem = result.problem
    if problem.voxels.field is None:
        raise InputError(f"Can't write {target.name}: the shading was not corrected.")
    if target.suffix.lower() == ".png":
        raise InputError(f"Can't write {target.name}: a PNG holds no fractions. Use .tif.")
    write_voxels(target, problem.voxels.field.gain(()), problem.scan, problem.inputs)


def write_labels(target: Path, result: Segmentation, presentation: Presentation) -> None:
    palette = drawing.label_palette(presentation)
    write_voxels(target, result.volume(), result.problem.scan, result.problem.inputs, palette)


def _mask_paths(stem: Path, scan: Scan) -> list[Path]:
    return _numbered(stem, "mask", natural_suffix(scan))


def _write_masks(targets: Sequence[Path], result: Segmentation) -> None:
    """One for each cluster: 1 inside it and 0 elsewhere."""
    labels, problem = result.volume(), result.problem
    for number, target in zip(result.numbers, targets, strict=True):
        mask = (labels == number).view(np.uint8)
        write_voxels(target, mask, problem.scan, problem.inputs, _MASK_PALETTE)


def _segment_paths(stem: Path, scan: Scan) -> list[Path]:
    suffix, kind = natural_suffix(scan), _segment_type(scan)
    holds_it = kind == np.uint8 or not (scan.colour or (suffix == ".png" and kind != np.uint16))
    return _numbered(stem, "segment", suffix if holds_it else ".tif")


def _write_segments(targets: Sequence[Path], result: Segmentation) -> None:
    """One for each cluster: the true values inside it and 0 elsewhere. They add up to the scan."""
    labels, scan = result.volume(), result.problem.scan
    channels = 3 if scan.colour else 1
    segment: Array = np.empty((*scan.shape, channels), _segment_type(scan))
    for number, target in zip(result.numbers, targets, strict=True):
        for where in blocks(scan.shape):
            inside = (labels[where] == number)[..., None]
            segment[where] = np.where(inside, scan.values(where)[..., :channels], 0)
        voxels = segment if scan.colour else segment[..., 0]
        write_voxels(target, voxels, scan, result.problem.inputs)


def _segment_type(scan: Scan) -> np.dtype[np.generic]:
    rescaled = (scan.slope, scan.intercept) != (1, 0) or scan.stored.dtype == np.float16
    return np.promote_types(scan.stored.dtype, np.float32) if rescaled else scan.stored.dtype


def write_overlay(
    target: Path, result: Segmentation, presentation: Presentation, look: Look | None = None
) -> None:
    """One slice under its labels, as a PNG in true proportions."""
    look = look or Look(Plane.through(result.problem.scan))
    plane = look.plane
    labels = plane.upright(result.labels(plane.where()))
    marked, opacity = (drawing.outlines(labels), 1) if look.outlined else (labels, look.opacity)
    pixels = drawing.shade(result.problem.scan, plane, look.window)
    _write_slice(target, drawing.overlay(pixels, marked, presentation, opacity), plane, result)


def write_cut_out(
    target: Path, result: Segmentation, inside: Bools | int | None, look: Look | None
) -> None:
    """One slice, transparent but for the voxels or the cluster given.

    By default, the objects; or else a mask made in the app; or else the brightest cluster.
    """
    settings = result.problem.settings
    look = look or Look(Plane.through(result.problem.scan))
    plane, where = look.plane, look.plane.where()
    if isinstance(inside, int):
        shown = result.labels(where) == inside
    elif inside is not None:
        shown = inside[where]
    elif settings.objects:
        shown = result.objects.numbers[where] > 0
    else:
        labels = result.labels(where)
        shown = labels > 0 if settings.mask_steps else labels == result.objects_in
    pixels = np.atleast_3d(drawing.shade(result.problem.scan, plane, look.window))
    # What is cut away must not stay in the file under its transparency.
    layers = np.dstack([np.broadcast_to(pixels, (*plane.size, 3)), np.full(plane.size, 255, "u1")])
    _write_slice(target, layers * plane.upright(shown)[..., None], plane, result)


def _write_slice(target: Path, pixels: Bytes, plane: Plane, result: Segmentation) -> None:
    from PIL import Image

    if target.suffix.lower() != ".png":
        raise InputError(f"Can't write {target.name}: end its name with .png.")
    picture = Image.fromarray(pixels)
    aspect = min(max(plane.aspect, 1 / _MOST_STRETCH), _MOST_STRETCH)
    size = (round(picture.width / min(aspect, 1)), round(picture.height * max(aspect, 1)))
    with writing(target, result.problem.inputs) as scratch:
        picture.resize(size, Image.Resampling.NEAREST).save(scratch, "PNG", compress_level=3)


def grid_figure(
    result: Segmentation, presentation: Presentation, look: Look, step: str = ""
) -> Figure:
    """The original, the labels and each cluster alone; for a `step` of the run, the first two."""
    scan, plane = result.problem.scan, look.plane
    stride = math.ceil(max(plane.size) / _FIGURE_SIDE)
    pixels = drawing.shade(scan, plane, look.window, stride)
    labels = plane.upright(result.labels(plane.where(stride)))
    cells = [("Original", pixels), ("Labels", drawing.label_palette(presentation)[labels])]
    for number in () if step else result.numbers:
        cells.append((presentation.title(number - 1), drawing.alone(pixels, labels, number)))
    subtitle = f"K = {result.k}" + f" · {step}" * bool(step)
    if not scan.flat:
        subtitle += f", {plane.name} slice {plane.index + 1} of {scan.shape[plane.axis]}"
    columns = math.ceil(math.sqrt(len(cells)))
    return picture_grid(
        f"Segments of {scan.origin.public_name()}", subtitle, cells, columns, plane.aspect
    )
