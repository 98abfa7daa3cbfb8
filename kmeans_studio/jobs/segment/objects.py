"""A cluster as separate objects, such as nuclei. Every size is taken from the picture itself."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.files.scans.scan import Scan, stride_for
from kmeans_studio.jobs.segment.filters import noise_level
from kmeans_studio.jobs.segment.masks import depth_in, enlarged, sizes_of
from kmeans_studio.jobs.segment.voxels import blocks, side_by_side

# Lengths are shares of the typical object's radius.
_MOST_BLUR = 0.12
_NEARBY = 0.7
_ROUNDING = 0.08
_QUIET = 0.03
"""The noise that blurring aims to leave, as a share of the cluster's contrast."""
_FAINTEST = 0.25
_WAIST = 0.04
"""Two objects are split where they are this much narrower than either is at its widest."""
_SPECK = 0.1
"""Of the typical object's size."""
_COARSE_VOXELS = 1_000_000
_BALL_FILLS = {1: 1, 2: math.pi / 4, 3: math.pi / 6}


@dataclass(frozen=True, eq=False)
class Objects:
    numbers: Array
    """(slices, rows, columns): each object's number from 1, in reading order, and 0 between."""
    counts: Floats
    """(n,) voxels."""
    extents: Floats
    """(n,) the same, with unevenly spaced slices each at its own thickness."""
    centroids: Floats
    """(n, 3) slice, row and column."""
    means: Floats
    """(n, channels) of the true values."""
    elongations: Floats
    """(n,) the longest axis over the shortest, of the ellipsoid with the same moments."""
    at_edge: Bools

    def __len__(self) -> int:
        return len(self.counts)


def find_objects(signal: Array, kept: Bools | None, spacing: Floats) -> Array:
    """Numbers the objects in a (slices, rows, columns) float32 `signal`, which it overwrites.

    The signal is 1 at the cluster's centre and 0 at the next, so the cluster is what is over 0.5.
    """
    shape = signal.shape
    noise = noise_level(signal, kept)
    axes = [axis for axis, count in enumerate(shape) if count > 1] or [0]
    signal = signal.reshape([shape[axis] for axis in axes])
    spacing = spacing[axes] / spacing[axes].min()
    cluster = signal > 0.5
    progress.report("Finding the objects' size")
    # A Gaussian divides white noise by (2 sqrt(pi) sigma) ** (dimensions / 2).
    blur = (noise / _QUIET) ** (2 / signal.ndim) / (2 * math.sqrt(math.pi))
    radius = _typical_radius(ndimage.gaussian_filter(signal, min(blur, 1) / spacing) > 0.5, spacing)
    if not radius:
        return np.zeros(shape, np.uint16)
    progress.report("Outlining the objects")
    ndimage.gaussian_filter(signal, min(blur, _MOST_BLUR * radius) / spacing, output=signal)
    mask = _over_half_height(signal, radius / spacing)
    del signal  # No more than two arrays of four bytes a voxel are ever held at once.
    mask = _with_holes_filled(mask, radius, spacing)
    if kept is not None:
        mask &= kept.reshape(mask.shape)
    numbers = _split(mask, radius, spacing)
    sizes = sizes_of(numbers)
    # The halfway rule also outlines faint things of which no voxel is in the cluster.
    strays = np.ones(len(sizes), bool)
    for plane, inside in zip(numbers, cluster, strict=True):
        strays[plane[inside]] = False
    sizes[strays] = sizes[0] = 0
    wanted = (sizes > 0) & (sizes >= _SPECK * _typical(sizes, sizes))
    renumbered = wanted.cumsum() * wanted
    found: Array = renumbered.astype("u2" if renumbered.max() < 2**16 else "u4")[numbers]
    return found.reshape(shape)


def _typical(values: Array, sizes: Array) -> float:
    """The median by size, which any number of specks can't sway."""
    return (
        float(np.quantile(values, 0.5, weights=sizes, method="inverted_cdf")) if sizes.any() else 0
    )


def _typical_radius(mask: Bools, spacing: Floats) -> float:
    pieces = ndimage.label(mask)[0]
    sizes, boxes = sizes_of(pieces)[1:], ndimage.find_objects(pieces)
    if not boxes:
        return 0
    # The pieces under evenly spaced voxels are a sample by size.
    sampled = np.searchsorted(sizes.cumsum(), np.linspace(1, sizes.sum(), 99))
    radii = np.zeros(len(sizes))
    for index in np.unique(sampled).tolist():
        progress.report()
        piece = pieces[_widened(boxes[index])] == index + 1
        step = stride_for(piece.shape, _COARSE_VOXELS)
        radii[index] = depth_in(piece[(slice(None, None, step),) * mask.ndim], spacing * step).max()
    return float(np.median(radii[sampled]))


def _over_half_height(signal: Array, radii: Floats) -> Bools:
    """An object's border is where it falls to half of its own height. One threshold for all would
    shrink the dim ones and join the bright ones by their glow."""
    window = 2 * np.rint(_NEARBY * radii).astype(int) + 1
    # Blurred, so that one bright spot does not set the height.
    half = ndimage.uniform_filter(signal, window // 2 | 1)
    for axis, size in enumerate(window.tolist()):
        progress.report()
        ndimage.maximum_filter1d(half, size, axis, output=half)
    half /= 2
    over: Bools = signal > np.maximum(half, _FAINTEST, out=half)
    return over


def _with_holes_filled(mask: Bools, radius: float, spacing: Floats) -> Bools:
    """A gap between objects that touch is no hole, and is told from one by its cusps."""
    progress.report("Filling holes")
    holes, ball = ndimage.label(~mask)[0], _BALL_FILLS[mask.ndim]
    sizes = sizes_of(holes)
    filled = np.ones(len(sizes), bool)
    for number, box in enumerate(ndimage.find_objects(holes), 1):
        across = (sizes[number] * spacing.prod() / ball) ** (1 / mask.ndim)
        rounded = sizes[number] >= 0.75 * ball * holes[box].size
        filled[number] = not _touches_edge(box, mask.shape) and across <= radius * (
            8 if rounded else 0.8
        )
    whole: Bools = filled[holes]
    return whole


def _split(mask: Bools, radius: float, spacing: Floats) -> Array:
    """A watershed of each piece's depth, from the peaks that a waist sets apart."""
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    pieces, count = ndimage.label(mask)
    used = 0
    for index, box in enumerate(map(_widened, ndimage.find_objects(pieces))):
        progress.report("Splitting the objects that touch", index / count)
        piece = pieces[box] == index + 1
        parts, found = piece, 1
        if np.count_nonzero(piece) * spacing.prod() > radius**mask.ndim:
            step = stride_for(piece.shape, _COARSE_VOXELS)
            coarse = piece[(slice(None, None, step),) * mask.ndim]
            depth = ndimage.gaussian_filter(
                depth_in(coarse, spacing), _ROUNDING * radius / step / spacing
            )
            # Three voxels more, or the steps in a small object's outline would pass for waists.
            height = np.log(depth + 3)
            peaks = local_maxima(reconstruction(height - _WAIST, height)) & coarse
            markers, found = ndimage.label(peaks, np.ones((3,) * mask.ndim))
            if found > 1:
                basins = watershed(-height, markers, mask=coarse if step == 1 else None)
                parts = enlarged(basins.astype(np.min_scalar_type(found)), step, piece.shape)
        # Written over the pieces, and negative until the end so as not to pass for one of them.
        np.subtract(-used, parts, out=pieces[box], where=piece, dtype=pieces.dtype)
        used += max(found, 1)
    numbers: Array = np.negative(pieces, out=pieces)
    return numbers


def _widened(box: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(max(0, side.start - 1), side.stop + 1) for side in box)


def _touches_edge(box: tuple[slice, ...], shape: tuple[int, ...]) -> bool:
    sides = zip(box, shape, strict=True)
    return any(count > 1 and (side.start == 0 or side.stop == count) for side, count in sides)


def measure_objects(numbers: Array, scans: tuple[Scan, ...]) -> Objects:
    geometry, shape = scans[0].geometry, numbers.shape
    edges = geometry.affine[:3, 2::-1]
    channels = sum(scan.stored.shape[3] for scan in scans)
    thickness = geometry.thickness(shape[0])
    length = int(numbers.max()) + 1
    # For each object, the sums of 1, thickness, 3 coordinates, their 9 products, and the values.
    sums = np.zeros((14 + channels, length))
    for where in blocks(shape, "Measuring the objects"):
        inside = numbers[where] > 0
        found, at = numbers[where][inside].astype(np.intp), np.argwhere(inside).T.astype(float)
        at[:2] += [[side.start] for side in where if isinstance(side, slice)]
        values = side_by_side(scans, where)[inside].T
        columns = (
            None,
            thickness[at[0].astype(int)],
            *at,
            *(a * b for a in at for b in at),
            *values,
        )
        sums += [np.bincount(found, column, length) for column in columns]
    counts, means = sums[0, 1:], (sums[2:, 1:] / sums[0, 1:]).T
    centroids = means[:, :3]
    scatter = means[:, 3:12].reshape(-1, 3, 3) - centroids[:, :, None] * centroids[:, None]
    # A voxel is a box, whose own variance is a twelfth.
    scatter += np.diag([(count > 1) / 12 for count in shape])
    axes = np.linalg.eigvalsh(edges @ scatter @ edges.T)[:, int(1 in shape) :].clip(1e-30)
    at_edge = np.array([_touches_edge(box, shape) for box in ndimage.find_objects(numbers)], bool)
    elongations = np.sqrt(axes[:, -1] / axes[:, 0])
    return Objects(numbers, counts, sums[1, 1:], centroids, means[:, 12:], elongations, at_edge)
