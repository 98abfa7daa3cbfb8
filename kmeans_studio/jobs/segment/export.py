"""Label maps, masks, segments, the overlay, the figure and the table, as files."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.files.scans.write import natural_suffix, write_voxels
from kmeans_studio.files.svg import Figure, picture_grid
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import drawing
from kmeans_studio.jobs.segment.drawing import Look
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.voxels import blocks

_MASK_PALETTE = np.array([[0, 0, 0], [255, 255, 255]], np.uint8)
_FIGURE_SIDE = 1024
_MOST_STRETCH = 16


def public_name(scan: Scan, instead: str = "scan") -> str:
    """The file's name, for an export to show, unless it gives the patient away."""
    return instead if scan.names_patient else scan.origin.name


def public_stem(scan: Scan, instead: str = "scan") -> str:
    return instead if scan.names_patient else scan.origin.stem


def write_labels(target: Path, result: Segmentation, presentation: Presentation) -> None:
    palette = drawing.label_palette(presentation)
    write_voxels(target, result.volume(), result.problem.scan, result.problem.inputs, palette)


def mask_paths(folder: Path, stem: str, result: Segmentation) -> list[Path]:
    suffix = natural_suffix(result.problem.scan)
    return [folder / f"{stem}-mask-{index + 1}{suffix}" for index in range(result.k)]


def write_masks(targets: Sequence[Path], result: Segmentation) -> None:
    """One for each cluster: 1 inside it and 0 elsewhere."""
    labels, problem = result.volume(), result.problem
    for number, target in enumerate(targets, 1):
        mask = (labels == number).view(np.uint8)
        write_voxels(target, mask, problem.scan, problem.inputs, _MASK_PALETTE)


def segment_paths(folder: Path, stem: str, result: Segmentation) -> list[Path]:
    scan = result.problem.scan
    suffix, kind = natural_suffix(scan), _segment_type(scan)
    holds_it = kind == np.uint8 or not (scan.colour or (suffix == ".png" and kind != np.uint16))
    suffix = suffix if holds_it else ".tif"
    return [folder / f"{stem}-segment-{index + 1}{suffix}" for index in range(result.k)]


def write_segments(targets: Sequence[Path], result: Segmentation) -> None:
    """One for each cluster: the true values inside it and 0 elsewhere. They add up to the scan."""
    labels, scan = result.volume(), result.problem.scan
    channels = 3 if scan.colour else 1
    segment: Array = np.empty((*scan.shape, channels), _segment_type(scan))
    for number, target in enumerate(targets, 1):
        for where in blocks(scan.shape):
            inside = (labels[where] == number)[..., None]
            segment[where] = np.where(inside, scan.values(where)[..., :channels], 0)
        voxels = segment if scan.colour else segment[..., 0]
        write_voxels(target, voxels, scan, result.problem.inputs)


def _segment_type(scan: Scan) -> np.dtype[np.generic]:
    rescaled = (scan.slope, scan.intercept) != (1, 0) or scan.stored.dtype == np.float16
    return np.promote_types(scan.stored.dtype, np.float32) if rescaled else scan.stored.dtype


def write_overlay(
    target: Path, result: Segmentation, presentation: Presentation, look: Look
) -> None:
    """One slice under its labels, as a PNG in true proportions."""
    from PIL import Image

    if target.suffix.lower() != ".png":
        raise InputError(f"Can't write {target.name}: end its name with .png.")
    plane = look.plane
    labels = plane.upright(result.labels(plane.where()))
    marked, opacity = (drawing.outlines(labels), 1) if look.outlined else (labels, look.opacity)
    pixels = drawing.shade(result.problem.scan, plane, look.window)
    picture = Image.fromarray(drawing.overlay(pixels, marked, presentation, opacity))
    aspect = min(max(plane.aspect, 1 / _MOST_STRETCH), _MOST_STRETCH)
    size = (round(picture.width / min(aspect, 1)), round(picture.height * max(aspect, 1)))
    with writing(target, result.problem.inputs) as scratch:
        picture.resize(size, Image.Resampling.NEAREST).save(scratch, "PNG", compress_level=3)


def grid_figure(result: Segmentation, presentation: Presentation, look: Look) -> Figure:
    """The original, the labels and each cluster alone."""
    scan, plane = result.problem.scan, look.plane
    stride = math.ceil(max(plane.size) / _FIGURE_SIDE)
    pixels = drawing.shade(scan, plane, look.window, stride)
    labels = plane.upright(result.labels(plane.where(stride)))
    cells = [("Original", pixels), ("Labels", drawing.label_palette(presentation)[labels])]
    for index in range(result.k):
        cells.append((presentation.title(index), drawing.alone(pixels, labels, index + 1)))
    subtitle = f"K = {result.k}"
    if not scan.flat:
        subtitle += f", {plane.name} slice {plane.index + 1} of {scan.shape[plane.axis]}"
    columns = math.ceil(math.sqrt(len(cells)))
    return picture_grid(f"Segments of {public_name(scan)}", subtitle, cells, columns, plane.aspect)
