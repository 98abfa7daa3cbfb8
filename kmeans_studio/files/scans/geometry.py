"""Where a scan's voxels lie. Arrays are indexed (slice, row, column); affines the other way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kmeans_studio.arrays import Array, Floats, Ints

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""DICOM's axes run to the patient's left and back; NIfTI's to the right and front."""
_FINEST = 4
"""The most parts that the narrowest gap is cut into, to put every slice on an even grid."""


@dataclass(frozen=True, eq=False)
class Geometry:
    affine: Floats = field(default_factory=LPS_TO_RAS.copy)
    """(4, 4): (column, row, slice, 1) to RAS. The default is where viewers put a bare picture."""
    measured: int = 0
    """How many axes, from the columns on, have a known spacing in millimetres: 0, 2 or 3."""
    oriented: bool = False
    """Whether the file says how the patient lay."""
    nifti: Mapping[str, Array] = field(default_factory=dict)
    """A NIfTI source's own spatial fields, for its label map to repeat."""
    heights: Floats | None = None
    """(slices,) where unevenly spaced slices lie, from 0, in the affine's mean step."""

    @classmethod
    def spaced(cls, column: float, row: float, between: float | None) -> Self:
        """From spacings alone, in millimetres."""
        return cls(LPS_TO_RAS @ np.diag([column, row, between or 1, 1]), 3 if between else 2)

    @property
    def spacing(self) -> Floats:
        """(3,) distance between slices, rows and columns."""
        lengths: Floats = np.linalg.norm(self.affine[:3, :3], axis=0)[::-1]
        return lengths

    def resized(self, sizes: tuple[float, ...]) -> Self:
        """With these millimetres between columns, rows and slices.

        One size is a square pixel. Slices with no size keep the file's, or else are as far apart.
        """
        between = self.spacing[0] if self.measured == 3 else sizes[-1]
        wanted = np.array((*sizes, *[sizes[0], between][len(sizes) - 1 :]))
        affine = self.affine * (*wanted / self.spacing[::-1], 1)
        return replace(self, affine=affine, measured=3, nifti={})

    def thickness(self, slices: int) -> Floats:
        """(slices,) in the affine's step. Each slice reaches halfway to its neighbours."""
        return np.ones(slices) if self.heights is None else np.gradient(self.heights)

    def evened(self) -> tuple[Self, Ints]:
        """A finer, even grid over uneven slices, and the nearest slice to each of its own."""
        assert self.heights is not None
        gaps = np.diff(self.heights)
        pitches = max(gaps.min(), 1 / _FINEST) / np.arange(1, _FINEST + 1)
        misses = np.abs((self.heights / pitches[:, None] + 0.5) % 1 - 0.5).max(axis=1)
        pitch = pitches[np.argmax(misses < 0.1) if misses.min() < 0.1 else 1]
        ends = np.array([-gaps[0] / 2, self.heights[-1] + gaps[-1] / 2])
        steps = np.arange(*np.floor(ends / pitch + 1e-6) + 1)
        nearest = np.searchsorted(self.heights[:-1] + gaps / 2, (steps - 1e-6) * pitch)
        finer = np.diag([1, 1, pitch, 1])
        finer[2, 3] = steps[0] * pitch
        return replace(self, affine=self.affine @ finer, heights=None), nearest

    def directions(self) -> list[tuple[int, bool]]:
        """For each array axis, the nearest of the axes R, A, S, and whether it runs against it."""
        cosines = self.affine[:3, 2::-1] / self.spacing
        found = {}
        strength = np.abs(cosines)
        for _ in range(3):
            world, axis = divmod(int(strength.argmax()), 3)
            found[axis] = (world, bool(cosines[world, axis] < 0))
            strength[world, :] = strength[:, axis] = -1
        return [found[axis] for axis in range(3)]
