"""Masks made in the app: drawn regions, clusters and pieces, kept or dropped in turn."""

import numpy as np
from scipy import ndimage

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.scan import stride_for
from kmeans_studio.jobs.segment.settings import Part

_LINK = 0.28
"""A link is thin if it is narrower than this share of the piece's thickest part."""
_SCRAP = 0.02
"""What a cut leaves over goes back if it is under this share of the piece: a corner or a tip."""
_COARSE_VOXELS = 1_500_000


def region(part: Part, shape: tuple[int, int, int]) -> Bools:
    """The inside of a drawn outline, through every slice."""
    import cv2

    inside = np.zeros(np.delete(shape, part.axis), np.uint8)
    cv2.fillPoly(inside, [np.array(part.outline, np.int32)[:, ::-1].copy()], (1,))
    return np.broadcast_to(np.expand_dims(inside.view(bool), part.axis), shape)


def piece_at(mask: Bools, voxel: tuple[int, ...]) -> Bools:
    """What is connected to a voxel."""
    if (
        any(at not in range(count) for at, count in zip(voxel, mask.shape, strict=True))
        or not mask[voxel]
    ):
        raise InputError(
            "The piece that was clicked for the mask is not in that place any more. "
            "Clear the mask, and make it again."
        )
    pieces = ndimage.label(mask)[0]
    piece: Bools = pieces == pieces[voxel]
    return piece


def largest_piece(mask: Bools, spacing: Floats) -> Bools:
    """Without what hangs on by thin links, as a scalp does on a brain."""
    piece = _largest(mask)
    step = stride_for(piece.shape, _COARSE_VOXELS)
    progress.report("Finding the largest piece")
    depth = depth_in(piece[::step, ::step, ::step], spacing)
    link = _LINK * depth.max()
    if link < spacing.min():
        return piece
    progress.report()
    near = depth_in(~_largest(depth > link), spacing) <= link + spacing.min()
    body = piece & enlarged(near, step, piece.shape)
    progress.report()
    scraps = ndimage.label(piece & ~body)[0]
    small = sizes_of(scraps) < _SCRAP * np.count_nonzero(body)
    return _largest(body | (piece & small[scraps]))


def without_holes(mask: Bools) -> Bools:
    """Fills what any slice shows as a hole: a ventricle is open to the outside only by a duct."""
    filled = mask.copy()
    for axis in [mask.shape.index(1)] if 1 in mask.shape else range(3):
        for index, plane in enumerate(np.moveaxis(mask, axis, 0)):
            progress.report("Filling holes", (axis + index / mask.shape[axis]) / 3)
            gaps = ndimage.label(np.pad(~plane, 1, constant_values=True))[0]
            np.moveaxis(filled, axis, 0)[index] |= gaps[1:-1, 1:-1] != gaps[0, 0]
    return filled


def depth_in(mask: Bools, spacing: Floats) -> Floats:
    """Each voxel's distance from the outside. The picture's edge is no border, unless all is in."""
    if mask.all():
        return np.full(mask.shape, spacing.min())
    depth: Floats = ndimage.distance_transform_edt(mask, spacing)
    return depth


def sizes_of(pieces: Array) -> Array:
    """(n + 1,) voxels with each number. Counted by the slice, as `bincount` would copy them all."""
    length = int(pieces.max(initial=0)) + 1
    return sum(
        (np.bincount(plane.ravel(), minlength=length) for plane in pieces), np.zeros(length, int)
    )


def enlarged(coarse: Array, step: int, shape: tuple[int, ...]) -> Array:
    """From every `step`th voxel back to all of `shape`."""
    for axis, count in enumerate(shape):
        coarse = coarse.take((np.arange(count) + step // 2) // step, axis, mode="clip")
    return coarse


def _largest(mask: Bools) -> Bools:
    pieces, count = ndimage.label(mask)
    return pieces == 1 + sizes_of(pieces)[1:].argmax() if count else mask
