"""Which voxels are clustered, and by what values: channels, mask, background and smoothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.read import as_scan, read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan, Where, onto_grid
from kmeans_studio.jobs.segment.settings import Settings

LUMA = (2126, 7152, 722)
"""Whole numbers, so that a grey's luma is exactly its value."""

_BLOCK_VOXELS = 1 << 18


@dataclass(frozen=True, eq=False)
class Voxels:
    scans: tuple[Scan, ...]
    """The scan that was opened, then its extra channels."""
    clustered: tuple[Scan, ...]
    """The same, after smoothing."""
    keep: Bools | None
    """False where a voxel is left out; None if none is."""
    files: tuple[Path, ...]
    notes: tuple[str, ...]

    @property
    def channels(self) -> int:
        return sum(scan.stored.shape[3] for scan in self.scans)

    def kept(self, values: Array, where: Where) -> Array:
        """(n, channels): the kept ones among the values of a block."""
        channels = values.shape[-1]
        if self.keep is None:
            return values.reshape(-1, channels)
        # Taken as one item each, voxels are picked with no array of their positions.
        whole = np.ascontiguousarray(values).view(f"V{channels * values.itemsize}")[..., 0]
        picked: Array = whole[self.keep[where]].view(values.dtype).reshape(-1, channels)
        return picked

    def count(self) -> int:
        whole = self.scans[0].stored[..., 0]
        return whole.size if self.keep is None else int(np.count_nonzero(self.keep))


def side_by_side(scans: tuple[Scan, ...], where: Where) -> Floats:
    """(..., channels) true values of all the scans."""
    parts = [scan.values(where) for scan in scans]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def blocks(shape: tuple[int, int, int], doing: str = "") -> Iterator[Where]:
    """Cover a grid, in order, with pieces that fit the cache, and report progress between them."""
    slices, rows, columns = shape
    depth, height = max(1, _BLOCK_VOXELS // (rows * columns)), max(1, _BLOCK_VOXELS // columns)
    for front in range(0, slices, depth):
        for top in range(0, rows, height):
            progress.report(doing, (front + top / rows) / slices)
            yield slice(front, front + depth), slice(top, top + height)


def select(scan: Scan, settings: Settings) -> Voxels:
    others = [_companion(path, scan) for path in settings.channel_paths]
    scans = (scan, *others)
    keep = np.ones(scan.shape, bool)
    for each in scans:
        _drop_missing(keep, each)
    missing = keep.size - np.count_nonzero(keep)
    notes = scan.notes
    if missing:
        notes += (f"Left out as padding, transparent or not a number: {missing:,} voxels.",)
    _check_any(keep, f"{scan.origin.name} has no values: all are padding, transparent or NaN.")
    if settings.ignore_background:
        _drop_background(keep, scan, settings.threshold)
        _check_any(keep, f"All of {scan.origin.name} is background. Keep it, or lower its level.")
    if settings.mask_path:
        others.append(_companion(settings.mask_path, scan))
        _drop_outside(keep, others[-1])
        _check_any(keep, f"The mask {others[-1].origin.name} leaves nothing. Choose another.")
    kept = None if keep.all() else keep
    clustered = scans
    if settings.smooth:
        from kmeans_studio.jobs.segment.filters import smooth

        clustered = tuple(smooth(each, settings.smooth, scan.geometry, kept) for each in scans)
    files = tuple(path for each in (scan, *others) for path in each.files)
    return Voxels(scans, clustered, kept, files, notes)


def _companion(path: str, scan: Scan) -> Scan:
    other = as_scan(read_scan_or_picture(Path(path)))
    if len(other.all_series) > 1:
        raise InputError(f"{other.origin.name} holds several series. Give a folder with just one.")
    if other.volumes == scan.volumes:
        other = as_scan(other, volume=scan.volume)
    elif other.volumes > 1:
        raise InputError(f"{other.origin.name} holds several volumes. Give a file with just one.")
    return onto_grid(other, scan)


def _check_any(keep: Bools, message: str) -> None:
    if not keep.any():
        raise InputError(message)


def _drop_missing(keep: Bools, scan: Scan) -> None:
    if scan.valid is not None:
        keep &= scan.valid
    if scan.stored.dtype.kind == "f":
        for where in blocks(scan.shape):
            for channel in range(scan.stored.shape[3]):
                keep[where] &= np.isfinite(scan.stored[where][..., channel])


def _drop_outside(keep: Bools, mask: Scan) -> None:
    _drop_missing(keep, mask)
    # JPEG leaves faint ripples round every edge of a black and white mask.
    faint = 127 if mask.origin.name.lower().endswith((".jpg", ".jpeg")) else 0
    for where in blocks(mask.shape):
        keep[where] &= (np.abs(mask.values(where)) > faint).any(axis=-1)


def _drop_background(keep: Bools, scan: Scan, threshold: float | None) -> None:
    doing = "Finding the background"
    if threshold is None:
        darkest = min(
            _brightness(scan, where).min(initial=np.inf, where=keep[where])
            for where in blocks(scan.shape, doing)
        )
        floor = np.nextafter(darkest, np.inf)
    else:
        floor = -threshold if scan.inverted else threshold
    for where in blocks(scan.shape, doing):
        keep[where] &= _brightness(scan, where) >= floor


def level(scan: Scan, where: Where) -> Floats:
    """What the background's threshold applies to: a colour's luma, or else the first channel."""
    values = scan.values(where)
    if not scan.colour:
        return values[..., 0]
    # Not a matrix product, whose rounding of one colour can vary with its place in the array.
    red, green, blue = (values[..., at] * weight for at, weight in enumerate(LUMA))
    return (red + green + blue) / sum(LUMA)


def _brightness(scan: Scan, where: Where) -> Floats:
    return -level(scan, where) if scan.inverted else level(scan, where)
