"""Which voxels are clustered, and by what values: channels, mask, background and corrections."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.read import as_scan, read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan, Where, onto_grid
from kmeans_studio.jobs.segment import background, filters
from kmeans_studio.jobs.segment.settings import Settings
from kmeans_studio.jobs.segment.shading import Field, find_field

LUMA = (2126, 7152, 722)
"""Whole numbers, so that a grey's luma is exactly its value."""

_BLOCK_VOXELS = 1 << 18
_HARDLY_ANY = 0.01
_LEVELS = 1 << 14


@dataclass(frozen=True, eq=False)
class Voxels:
    scans: tuple[Scan, ...]
    """The scan that was opened, then its extra channels."""
    clustered: tuple[Scan, ...]
    """The same, after denoising, shading correction and smoothing."""
    keep: Bools | None
    """False where a voxel is left out; None if none is."""
    files: tuple[Path, ...]
    notes: tuple[str, ...]
    background: float | None = None
    """The true value at which the background ends."""
    field: Field | None = None
    """The first scan's shading."""
    denoised: bool = False

    @property
    def channels(self) -> int:
        return sum(scan.stored.shape[3] for scan in self.scans)

    @cached_property
    def shaded(self) -> bool:
        """Whether a correction would find any shading."""
        return not find_field(self.scans[0], self.keep, doing="").even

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
    """Before the steps of a mask made in the app, and before `corrected`."""
    scan = scan if settings.calibrated else scan.uncalibrated or scan
    others = [_companion(path, scan, settings) for path in settings.channel_paths]
    mask = _companion(settings.mask_path, scan, settings) if settings.mask_path else None
    if settings.pixel_size:
        scan = replace(scan, geometry=scan.geometry.resized(settings.pixel_size))
    scans = (scan, *others)
    keep = present(scans)
    missing = keep.size - np.count_nonzero(keep)
    notes, ceiling = scan.notes, None
    if missing:
        notes += (f"Left out as padding, transparent or not a number: {missing:,} voxels.",)
    _check_any(keep, f"{scan.origin.name} has no values: all are padding, transparent or NaN.")
    if settings.ignore_background:
        ceiling = _drop_background(keep, scan, settings)
        _check_any(keep, f"All of {scan.origin.name} is background. Keep it, or lower its level.")
        left_out = 1 - (np.count_nonzero(keep) + missing) / keep.size
        if left_out < _HARDLY_ANY and settings.find_background and settings.threshold is None:
            notes += ("Hardly any background was found. If there is more, give its level.",)
    if mask:
        others.append(mask)
        _drop_outside(keep, mask)
        _check_any(keep, f"The mask {mask.origin.name} leaves nothing. Choose another.")
    files = tuple(path for each in (scan, *others) for path in each.files)
    return Voxels(scans, scans, None if keep.all() else keep, files, notes, ceiling)


def corrected(voxels: Voxels, settings: Settings) -> Voxels:
    """With the values that are clustered, found afresh from the voxels that are kept."""
    scans, keep, geometry = voxels.scans, voxels.keep, voxels.scans[0].geometry
    fields = [find_field(scan, keep) if settings.correct_shading else None for scan in scans]
    clustered = scans
    if settings.denoise or any(field and not field.even for field in fields):
        pairs = zip(scans, fields, strict=True)
        clustered = tuple(_cleaned(*pair, voxels, denoise=settings.denoise) for pair in pairs)
    if settings.smooth:
        clustered = tuple(
            filters.smooth(each, settings.smooth, geometry, keep) for each in clustered
        )
    return replace(voxels, clustered=clustered, field=fields[0], denoised=settings.denoise)


def _cleaned(scan: Scan, field: Field | None, voxels: Voxels, *, denoise: bool) -> Scan:
    values, geometry = np.empty(scan.stored.shape, np.float32), voxels.scans[0].geometry
    for channel in range(scan.stored.shape[3]) if denoise else ():
        filters.denoise(scan.stored[..., channel], geometry, voxels.keep, values[..., channel])
    # Rounded far below the noise, the values stay few enough to be clustered exactly and at once.
    sample = scan.sample()
    usual = voxels.kept(scan.values(sample), sample)
    span = float(np.ptp(np.percentile(usual, [1, 99]))) if usual.size else 0
    step = np.float32(2 ** np.floor(np.log2(span / _LEVELS)) if span else 0)
    for where in blocks(scan.shape, "Correcting the values"):
        block = values[where]
        if not denoise:
            block[...] = scan.stored[where]
        block *= scan.slope
        block += scan.intercept
        if field:
            block /= field.gain(where)[..., None]
        if step:
            np.rint(block / step, out=block)
            block *= step
    return replace(scan, stored=values, slope=1.0, intercept=0.0)


def present(scans: tuple[Scan, ...]) -> Bools:
    """Where every scan has a value."""
    keep = np.ones(scans[0].shape, bool)
    for each in scans:
        _drop_missing(keep, each)
    return keep


def _companion(path: str, scan: Scan, settings: Settings) -> Scan:
    other = as_scan(read_scan_or_picture(Path(path)))
    if len(other.all_series) > 1:
        raise InputError(f"{other.origin.name} holds several series. Give a folder with just one.")
    if other.volumes == scan.volumes:
        other = as_scan(other, volume=scan.volume)
    elif other.volumes > 1:
        raise InputError(f"{other.origin.name} holds several volumes. Give a file with just one.")
    return onto_grid(other if settings.calibrated else other.uncalibrated or other, scan)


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


def _drop_background(keep: Bools, scan: Scan, settings: Settings) -> float:
    """Returns the true value at which it ends."""
    doing, sign, sample = "Finding the background", -1 if scan.inverted else 1, scan.sample()
    floor = noisy = None
    if settings.threshold is not None:
        floor = sign * settings.threshold
    elif settings.find_background:
        floor = noisy = background.noise_ceiling(_brightness(scan, sample), keep[sample])
    if floor is None:
        darkest = min(
            _brightness(scan, where).min(initial=np.inf, where=keep[where])
            for where in blocks(scan.shape, doing)
        )
        floor = np.nextafter(darkest, np.inf)
    bright = np.empty(scan.shape, bool)
    for where in blocks(scan.shape, doing):
        bright[where] = _brightness(scan, where) >= floor
    keep &= bright if noisy is None else background.subject_in(bright)
    return float(sign * floor)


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
