"""Puts DICOM slices in order, or says why they are not one volume."""

from collections.abc import Sequence

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.dicom_header import Slice
from kmeans_studio.files.scans.geometry import LPS_TO_RAS, Geometry

_SAME_PLACE = 1e-3
"""Millimetres."""
_SAME_DIRECTION = 2e-3
_DRIFT = 0.1
"""How far from its place on an even grid a slice may lie, in steps: positions are rounded."""
_HOLE = 1.5
"""A gap so many times those on both sides of it is a missing slice, not a change of spacing."""


def stack(slices: Sequence[Slice]) -> list[list[Slice]]:
    """The volumes (times or echoes) of a series, each in spatial order."""
    ordered = sorted(_without_copies(slices), key=lambda one: (one.order, one.frame, one.tile))
    _check_alike(ordered)
    axes = ordered[0].axes
    if axes is None or any(one.position is None for one in ordered):
        return [ordered]
    heights = _positions(ordered) @ np.cross(*axes)
    rank = np.argsort(heights, kind="stable")
    places = np.split(rank, np.flatnonzero(np.diff(heights[rank]) > _SAME_PLACE) + 1)
    if len({len(place) for place in places}) > 1:
        raise _not_a_volume(
            "some positions have more slices than others, so slices are repeated or missing"
        )
    volumes = [[ordered[index] for index in row] for row in np.sort(places, axis=1).T]
    first, last = volumes[0][0], volumes[0][-1]
    # A file that holds the whole volume keeps its own direction, so that label pages match it.
    if first.path == last.path and (first.frame, first.tile) > (last.frame, last.tile):
        return [volume[::-1] for volume in volumes]
    return volumes


def geometry(volume: Sequence[Slice]) -> Geometry:
    first = volume[0]
    spacing = np.ones(2) if first.spacing is None else first.spacing
    if first.axes is None or any(one.position is None for one in volume):
        if first.spacing is None:
            return Geometry()
        return Geometry.spaced(spacing[0], spacing[1], first.thickness)
    positions = _positions(volume)
    normal = np.cross(*first.axes)
    # The step is measured, not taken from the normal: a tilted gantry shears the stack.
    step, heights = normal * (first.thickness or 1), None
    if len(volume) > 1:
        step, heights = _step(positions, normal)
    affine = np.eye(4)
    affine[:3] = np.column_stack([*(first.axes * spacing[:, None]), step, positions[0]])
    measured = 0 if first.spacing is None else 3
    return Geometry(LPS_TO_RAS @ affine, measured, oriented=True, heights=heights)


def _without_copies(slices: Sequence[Slice]) -> list[Slice]:
    """Anonymisers can give every file one identifier, so a copy must match in all else too."""
    return list(
        {
            (one.instance, one.order, one.frame, one.tile, _bytes(one.position)): one
            for one in slices
        }.values()
    )


def _bytes(position: Floats | None) -> bytes:
    return b"" if position is None else position.tobytes()


def _check_alike(slices: Sequence[Slice]) -> None:
    first = slices[0]
    for one in slices:
        if one.shape != first.shape:
            sizes = " and ".join(f"{each.shape[1]} × {each.shape[0]}" for each in (first, one))
            raise _not_a_volume(f"they differ in size ({sizes})")
        if _differ(one.axes, first.axes, _SAME_DIRECTION):
            raise _not_a_volume("they differ in orientation, so they are not parallel")
        if _differ(one.spacing, first.spacing, _SAME_PLACE):
            raise _not_a_volume("they differ in pixel spacing")


def _differ(one: Floats | None, other: Floats | None, tolerance: float) -> bool:
    if one is None or other is None:
        return one is not other
    return bool(np.abs(one - other).max() > tolerance)


def _positions(slices: Sequence[Slice]) -> Floats:
    return np.array([one.position for one in slices])


def _step(positions: Floats, normal: Floats) -> tuple[Floats, Floats | None]:
    """The (3,) mean step between slices and, if they are uneven, their heights in such steps."""
    step: Floats = (positions[-1] - positions[0]) / (len(positions) - 1)
    heights = (positions - positions[0]) @ normal / (step @ normal)
    drift = positions - positions[0] - heights[:, None] * step
    if np.linalg.norm(drift, axis=1).max() > _DRIFT * np.linalg.norm(step):
        raise _not_a_volume("they are shifted sideways against each other")
    if np.abs(heights - np.arange(len(heights))).max() <= _DRIFT:
        return step, None
    gaps = np.abs(np.diff(positions @ normal))
    beside = np.pad(gaps, 1)
    if (gaps > _HOLE * np.maximum(beside[:-2], beside[2:])).any():
        raise _not_a_volume(
            f"their spacing is uneven ({gaps.min():.4g} to {gaps.max():.4g} mm), "
            "with a lone wide gap, so slices may be missing"
        )
    return step, heights


def _not_a_volume(why: str) -> InputError:
    return InputError(
        f"its slices don't form one volume: {why}. Open one file, or a folder with one whole stack."
    )
