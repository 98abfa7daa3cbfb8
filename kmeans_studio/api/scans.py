"""`segment`: a picture or a volume in K clusters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Array, Bools, Bytes, Floats
from kmeans_studio.engine.dataset import numbers
from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.arrays import StoredArray
from kmeans_studio.files.images.pixels import is_picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.read import as_scan, image_from_stored, read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.exports import export_named
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.segment import report
from kmeans_studio.jobs.segment.apply import check_series_chosen
from kmeans_studio.jobs.segment.exports import EXPORTS, SegmentOutcome
from kmeans_studio.jobs.segment.problem import problem_of
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Settings
from kmeans_studio.jobs.segment.voxels import select


@dataclass(frozen=True, eq=False, repr=False)
class Segmented:
    """All but the labels and centres are worked out when they are first read."""

    labels: Bytes
    """In the picture's shape, as in a label map: from 1, dark to bright, and 0 if left out."""
    centers: Floats
    """(k, channels)"""
    notes: tuple[str, ...]
    _outcome: SegmentOutcome

    @cached_property
    def measurements(self) -> list[report.Record]:
        """The rows of `--stats`."""
        return report.records(self._outcome.result, self._outcome.presentation, self._outcome.name)

    @cached_property
    def objects(self) -> list[report.Record]:
        """The rows of `--objects`."""
        return report.object_records(self._outcome.result, self._outcome.name)

    @property
    def object_map(self) -> Array:
        return self._outcome.result.objects.numbers.reshape(self.labels.shape)

    @cached_property
    def field(self) -> Array | None:
        """The shading that the values were divided by, if it was corrected."""
        found = self._outcome.result.problem.voxels.field
        return found.gain(()).reshape(self.labels.shape) if found else None

    def mask(
        self, clusters: ArrayLike, *, largest_piece: bool = False, fill_holes: bool = False
    ) -> Bools:
        """These clusters, after the window's steps of the same names: a `mask` for `segment`."""
        from kmeans_studio.jobs.segment import masks

        scan = self._outcome.result.problem.scan
        inside = np.isin(self.labels, clusters).reshape(scan.shape)
        if largest_piece:
            inside = masks.largest_piece(inside, scan.geometry.spacing)
        return (masks.without_holes(inside) if fill_holes else inside).reshape(self.labels.shape)

    def export(self, name: str, path: str | PathLike[str]) -> None:
        """Write one of the window's exports."""
        export_named(EXPORTS, name, self._outcome, Path(path))


def segment(
    array: ArrayLike | PathLike[str],
    k: int,
    correct_shading: bool = False,
    denoise: bool = False,
    *,
    ignore_background: bool = False,
    threshold: float | None = None,
    mask: ArrayLike | None = None,
    smooth: float = 0.0,
    pixel_size: float | Sequence[float] = (),
    merge: Iterable[Sequence[int]] = (),
    objects_in: int | None = None,
    seed: int = 0,
) -> Segmented:
    """Split (H, W) greys, (H, W, 3 or 4) colours, a (slices, H, W) volume or a file's scan.

    The settings are those of the `segment` command. `mask` has the shape of the labels, and
    `pixel_size` is millimetres between columns, rows and slices. Bad arguments raise ValueError.
    """
    for name, value, least in (("k", k, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} must be a whole number from {least}; got {value!r}.")
    scan, shape = _read(array)
    settings = Settings(
        ignore_background=ignore_background or threshold is not None,
        threshold=threshold,
        correct_shading=correct_shading,
        denoise=denoise,
        smooth=smooth,
        pixel_size=tuple(np.ravel(numbers(pixel_size, "pixel sizes")).tolist()),
        objects_in=objects_in,
    )
    for group in merge:
        settings = settings.merging(group, k)
    voxels = select(scan, settings)
    if mask is not None:
        inside = numbers(mask, "mask's values") != 0
        if inside.shape != shape:
            raise InputError(f"The mask must have the shape {shape}; got {inside.shape}.")
        keep = inside.reshape(scan.shape) & (True if voxels.keep is None else voxels.keep)
        if not keep.any():
            raise InputError("The mask must leave something to cluster.")
        voxels = replace(voxels, keep=keep)
    problem = problem_of(scan, voxels, settings)
    last = solve(problem.dataset, problem.plan(Run(int(k), seed=int(seed))))
    result = Segmentation(problem, last.centers)
    return Segmented(
        result.volume().reshape(shape),
        problem.to_original(last.centers),
        problem.notes + last.notes,
        SegmentOutcome(result, Presentation.plain(result.k)),
    )


def _read(given: ArrayLike | PathLike[str]) -> tuple[Scan, tuple[int, ...]]:
    """The scan, and the shape that its labels are given in."""
    if isinstance(given, str | PathLike):
        scan = as_scan(read_scan_or_picture(Path(given)))
        check_series_chosen(scan, None, "Give a folder with just one of them")
        return scan, scan.shape[scan.shape[0] == 1 :]
    array = numbers(given, "pixels")
    scan = as_scan(image_from_stored(StoredArray(Origin("array"), array)))
    return scan, array.shape[:2] if is_picture(array) else array.shape
