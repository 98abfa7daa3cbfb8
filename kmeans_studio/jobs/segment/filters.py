"""Smoothing and denoising: both are round in space, and left-out voxels never bleed in."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.kernels.jit import kernel, map_chunks
from kmeans_studio.files.scans.geometry import Geometry
from kmeans_studio.files.scans.scan import Scan, stride_for

MEDIAN_OF_NORMAL = 0.6745
"""The median size of a normal error, in deviations."""

_REACH = 4
"""Sigmas."""
_UNCHANGED = np.ones(1)
_VOTERS = 25
"""The nearest voxels that have a say: 5 x 5 in a picture, and 3 x 3 x 3 in a volume."""
_GUIDE_BLUR = 0.55
"""The guide's sigma, in voxels. With more, a line one voxel wide would fade from it."""
_ALIKE = 2
"""Deviations of the noise, past which a neighbour is taken to lie across a border."""
_NOISE_SAMPLE = 200_000
_FARTHEST = 2
_SLAB_VOXELS = 1 << 22
_RUN = 512


def smooth(scan: Scan, sigma: float, geometry: Geometry, keep: Bools | None) -> Scan:
    """`sigma` is in voxels along the finest axis; thicker slices get proportionally fewer."""
    spacing = geometry.spacing
    finest = spacing[np.array(scan.shape) > 1].min(initial=np.inf)
    kernels = [_gaussian(sigma * min(1, finest / step)) for step in spacing]
    values = scan.stored.astype(np.float32, order="C")
    if keep is not None:
        np.copyto(values, 0, where=~keep[..., None])
    _blur(values, kernels)
    if keep is not None:
        share = keep[..., None].astype(np.float32)
        _blur(share, kernels)
        np.divide(values, share, out=values, where=keep[..., None])
    return replace(scan, stored=values)


def _gaussian(sigma: float) -> Floats:
    import cv2

    return np.asarray(cv2.getGaussianKernel(2 * round(_REACH * sigma) + 1, sigma), np.float64)


def _blur(volume: Array, kernels: list[Floats]) -> None:
    import cv2

    between, down, across = kernels
    passes = [(volume, across, down)]
    if len(volume) > 1:
        passes.append((volume.swapaxes(0, 1), _UNCHANGED, between))
    for done, (planes, along_rows, along_columns) in enumerate(passes):
        for index, plane in enumerate(planes):
            progress.report("Smoothing", (done + index / len(planes)) / len(passes))
            blurred = cv2.sepFilter2D(
                plane, -1, along_rows, along_columns, borderType=cv2.BORDER_REFLECT
            )
            plane[...] = blurred.reshape(plane.shape)


def noise_level(values: Array, keep: Bools | None) -> float:
    """The deviation of the noise in (slices, rows, columns) values, from its median size.

    Alternating sums over the corners of small squares cancel slopes and straight borders. The
    corners are two voxels apart, since a scanner's interpolation makes adjacent ones alike.
    """
    step = stride_for(values.shape, _NOISE_SAMPLE)
    levels = []
    # Thick slices differ by more than noise, so the quietest plane is believed.
    for plane in combinations([axis for axis, count in enumerate(values.shape) if count > 2], 2):
        ends = (slice(None, -2, step), slice(2, None, step))
        corners = list(
            product(*(ends if axis in plane else [slice(None, None, step)] for axis in range(3)))
        )
        found = np.array([values[corner].ravel() for corner in corners], float)
        if keep is not None:
            found = found[:, np.all([keep[corner].ravel() for corner in corners], axis=0)]
        # A background that was set to one value says nothing of the noise in the rest.
        found = found[:, (found > found.min(initial=np.inf)).any(axis=0)]
        if found.size:
            levels.append(float(np.median(np.abs(found[0] - found[1] - found[2] + found[3]))))
    return min(levels, default=0) / 2 / MEDIAN_OF_NORMAL


def denoise(stored: Array, geometry: Geometry, keep: Bools | None, out: Array) -> None:
    """Fills `out` with each voxel's mean over the neighbours that are like it: a joint bilateral
    filter, guided by a slightly blurred copy. The arrays are (slices, rows, columns)."""
    noise = noise_level(stored, keep)
    if not noise:
        out[...] = stored
        return
    reach = (range(-_FARTHEST, _FARTHEST + 1) if count > 1 else (0,) for count in stored.shape)
    shifts = np.array(list(product(*reach)))
    squares = ((shifts * geometry.spacing) ** 2).sum(axis=1)
    near = squares <= np.sort(squares)[:_VOTERS][-1] * 1.001
    shifts, squares = shifts[near], squares[near]
    adjacent = np.sort(squares)[:5][-1]
    blur = np.exp(-squares / (2 * _GUIDE_BLUR**2 * adjacent)).astype(np.float32)
    margins = np.abs(shifts).max(axis=0)
    axis = int(stored.shape[1] > 8 * stored.shape[0])
    count, halo = stored.shape[axis], 2 * int(margins[axis])

    def along(start: int, stop: int) -> tuple[slice, ...]:
        return (*[slice(None)] * axis, slice(start, stop))

    def slab(start: int, stop: int) -> None:
        progress.report("Denoising", start / count)
        first = max(0, start - halo)
        where, border = along(first, stop + halo), np.column_stack([margins, margins])
        kept = np.ones(stored[where].shape, bool) if keep is None else keep[where]
        present = np.pad(kept, border).astype(np.float32)
        # In units of the noise, so that float32 holds the squares whatever the scan's magnitude.
        values = np.pad(np.where(kept, stored[where] / np.float32(noise), 0), border).astype(
            "f4", "C"
        )
        offsets = shifts @ (np.array(values.strides) // values.itemsize)
        flat, present = values.ravel(), present.ravel()
        guide = _vote(flat, present, flat, offsets, blur, 0.0)
        voted = _vote(flat, present, guide, offsets, np.ones_like(blur), 1 / _ALIKE)
        inner = tuple(
            slice(margin, size - margin) for margin, size in zip(margins, values.shape, strict=True)
        )
        out[along(start, stop)] = (
            noise * voted.reshape(values.shape)[inner][along(start - first, stop - first)]
        )

    map_chunks(slab, count, max(4 * halo, min(_SLAB_VOXELS * count // stored.size, count // 4), 1))


@kernel
def _vote(
    values: Array, present: Array, guide: Array, offsets: Ints, says: Array, strictness: float
) -> Array:
    """Weighted means over a padded, flattened volume. A neighbour's say falls by Tukey's biweight,
    to none where its guide differs by 1 / `strictness`."""
    means = np.zeros(len(values), np.float32)
    totals = np.empty(_RUN, np.float32)
    zero, one, scale = np.float32(0), np.float32(1), np.float32(strictness)
    margin = offsets[-1]
    for start in range(margin, len(values) - margin, _RUN):
        stop = min(start + _RUN, len(values) - margin)
        if not present[start:stop].any():
            continue
        own, sums = guide[start:stop], means[start:stop]
        totals[:] = 0
        for voter in range(len(offsets)):
            at, say = start + offsets[voter], says[voter]
            theirs, votes, there = guide[at:], values[at:], present[at:]
            for index in range(stop - start):
                gap = (theirs[index] - own[index]) * scale
                likeness = max(one - gap * gap, zero)
                weight = likeness * likeness * there[index] * say
                sums[index] += weight * votes[index]
                totals[index] += weight
        for index in range(stop - start):
            sums[index] /= max(totals[index], np.float32(1e-30))
    return means
