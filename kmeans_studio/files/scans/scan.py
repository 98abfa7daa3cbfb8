"""A scan as loaded: true values on a grid."""

import math
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Literal, Self

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.geometry import Geometry
from kmeans_studio.limits import MAX_PIXELS

Where = tuple[int | slice, ...]
"""An index into the (slices, rows, columns) grid."""

_SAMPLE = 400_000


@dataclass(frozen=True)
class Series:
    """One of the series in a DICOM folder."""

    summary: str
    """Made of numbers and codes only, so it is safe in a log."""
    description: str
    """The scanner's free text, for the screen alone."""


@dataclass(frozen=True, eq=False)
class Scan:
    origin: Origin
    stored: Array
    """(slices, rows, columns, channels), before the rescale: 16 bits stay 16 bits."""
    slope: float = 1.0
    """Always positive."""
    intercept: float = 0.0
    valid: Bools | None = None
    """False at padding and transparent pixels. Values that are not finite need no mark."""
    colour: bool = False
    """Whether the channels are red, green and blue."""
    inverted: bool = False
    """Whether low values are shown white (MONOCHROME1)."""
    geometry: Geometry = field(default_factory=Geometry)
    format: Literal["picture", "stack", "nifti", "dicom"] = "picture"
    mosaic: int = 0
    """Tiles along each side, if the file held its slices as one tiled picture."""
    series: int = 1
    default_series: int = 1
    all_series: tuple[Series, ...] = ()
    volume: int = 1
    volumes: int = 1
    members: tuple[Path, ...] = ()
    """The DICOM files found in a folder."""
    notes: tuple[str, ...] = ()
    window: tuple[float, float] | None = None
    """The true values that a CT's own window shows as black and as white."""
    uncalibrated: "Scan | None" = None
    """The scan without ImageJ's table and calibration, a dose's scaling or undeclared padding."""

    @classmethod
    def of_array(cls, values: Array, origin: Origin) -> Self:
        """From grey (rows, columns) or (slices, rows, columns) values."""
        if values.ndim not in (2, 3) or not values.size or values.dtype.kind not in "buif":
            raise InputError("a scan needs a 2D or 3D array of real numbers.")
        check_size(values.shape)
        kind = np.dtype(np.uint8) if values.dtype == bool else values.dtype.newbyteorder("=")
        stored = np.ascontiguousarray(values, kind).reshape(-1, *values.shape[-2:], 1)
        return cls(origin, stored, format="stack" if values.ndim == 3 else "picture")

    @classmethod
    def of_picture(cls, picture: Picture) -> Self:
        pixels = picture.pixels
        values = np.atleast_3d(pixels[..., :3] if picture.values is None else picture.values)
        stored = np.ascontiguousarray(values[None, ..., : 1 if picture.grey else 3])
        valid = pixels[None, ..., 3] > 0 if pixels.shape[2] == 4 else None
        colour = stored.shape[3] == 3
        # What a deep picture's notes say is about its 8-bit copy, which is not used here.
        notes = picture.notes if picture.values is None or picture.frames > 1 else ()
        return cls(picture.origin, stored, valid=valid, colour=colour, notes=notes)

    @property
    def shape(self) -> tuple[int, int, int]:
        slices, rows, columns = self.stored.shape[:3]
        return slices, rows, columns

    @property
    def flat(self) -> bool:
        return 1 in self.shape

    @property
    def files(self) -> tuple[Path, ...]:
        return self.origin.paths + self.members

    def voxel_size(self) -> tuple[float, str] | None:
        """A pixel's area in one slice, or else a voxel's volume, with its unit. Shear counts."""
        edges = self.geometry.affine[:3, 2::-1].T
        if self.geometry.measured < (2 if self.shape[0] == 1 else 3):
            return None
        if self.flat:
            face = np.cross(*np.delete(edges, self.shape.index(1), axis=0))
            return float(np.linalg.norm(face)), "mm²"
        return abs(float(np.linalg.det(edges))), "mm³"

    def sample(self) -> Where:
        """An even spread of voxels, few enough to count at every frame."""
        stride = stride_for(self.shape, _SAMPLE)
        return tuple(slice(min(stride, size - 1) // 2, None, stride) for size in self.shape)

    def values(self, where: Where) -> Floats:
        """(..., channels) true values."""
        return self.rescale(self.stored[where])

    def rescale(self, stored: Array) -> Floats:
        values = stored.astype(np.float64, order="C")
        if (self.slope, self.intercept) != (1, 0):
            values *= self.slope
            values += self.intercept
        return values


def stride_for(shape: tuple[int, ...], most: float) -> int:
    """The least stride, the same along each axis, that leaves at `most` so many voxels."""
    stride = 1
    while math.prod(-(-size // stride) for size in shape) > most:
        stride += 1
    return stride


def check_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise InputError(
            f"it has {math.prod(shape):,} voxels, and the limit is {MAX_PIXELS:,}. "
            "Crop or downsample it first."
        )


def check_choice(what: str, number: int, count: int) -> None:
    if not 1 <= number <= count:
        raise InputError(f"there is no {what} {number}, as it holds {count}. Choose another.")


def volume_note(volume: int, volumes: int) -> tuple[str, ...]:
    return (f"This is volume {volume} of {volumes}.",) if volumes > 1 else ()


def drop_equal_channels(stored: Array) -> Array:
    """Grey that was stored as RGB becomes one channel."""
    if stored.shape[3] == 3 and all((plane == plane[..., :1]).all() for plane in stored):
        return np.ascontiguousarray(stored[..., :1])
    return stored


def describe_shape(shape: tuple[int, ...], by: str = "×") -> str:
    """Columns × rows, and × slices if there are several."""
    return f" {by} ".join(map(str, shape[::-1] if shape[0] > 1 else shape[:0:-1]))


_APART = 0.1
"""Voxels by which the corners of one grid may miss the other's."""


def onto_grid(other: Scan, scan: Scan) -> Scan:
    """`other`, with its axes swapped and flipped to index like `scan`. Nothing is resampled."""
    placed = other.geometry.oriented and scan.geometry.oriented
    turned = _turn(other, scan) if placed else other
    if placed and scan.geometry.heights is not None and other.geometry.heights is None:
        turned = _pick_slices(other, scan)
    if turned is not None and turned.shape == scan.shape:
        return turned
    sizes = [describe_shape(each.shape) for each in (other, scan)]
    why = (
        "it lies elsewhere in space" if sizes[0] == sizes[1] else "it is {}, not {}".format(*sizes)
    )
    raise InputError(
        f"{other.origin.name} is not on the grid of {scan.origin.name}: {why}. "
        "Register and resample it to that grid first."
    )


def _turn(other: Scan, scan: Scan) -> Scan | None:
    """None unless each voxel of `other` falls on one of `scan`."""
    mapping = np.linalg.solve(other.geometry.affine, scan.geometry.affine)
    steps, start = mapping[2::-1, 2::-1], mapping[2::-1, 3]
    order = np.abs(steps).argmax(axis=0)
    if len(set(order)) < 3:
        return None
    signs = np.sign(steps[order, range(3)]).astype(int)
    last = np.array(scan.shape) - 1
    corners = np.array(list(product((0, 1), repeat=3))) * last
    found = (corners @ steps.T + start)[:, order]
    if np.abs(found - np.where(signs > 0, corners, last - corners)).max() > _APART:
        return None

    def turn(voxels: Array) -> Array:
        swapped = voxels.transpose(*order, *range(3, voxels.ndim))
        return swapped[tuple(slice(None, None, sign) for sign in signs)]

    valid = None if other.valid is None else turn(other.valid)
    return replace(other, stored=turn(other.stored), valid=valid, geometry=scan.geometry)


def _pick_slices(other: Scan, scan: Scan) -> Scan | None:
    """From the even grid that a label map of uneven slices is written on."""
    geometry, nearest = scan.geometry.evened()
    blank = np.broadcast_to(0, (len(nearest), *scan.stored.shape[1:]))
    turned = _turn(other, replace(scan, stored=blank, geometry=geometry))
    if turned is None or turned.shape != blank.shape[:3]:
        return None
    counts = np.bincount(nearest, minlength=len(scan.stored))
    middles = np.minimum(counts.cumsum() - (counts + 1) // 2, len(nearest) - 1)
    valid = None if turned.valid is None else turned.valid[middles]
    return replace(turned, stored=turned.stored[middles], valid=valid, geometry=scan.geometry)
