"""Where a scan's voxels lie. Arrays are indexed (slice, row, column); affines the other way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kmeans_studio.arrays import Array, Floats

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
"""DICOM's axes run to the patient's left and back; NIfTI's to the right and front."""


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

    @classmethod
    def spaced(cls, column: float, row: float, between: float | None) -> Self:
        """From spacings alone, in millimetres."""
        return cls(LPS_TO_RAS @ np.diag([column, row, between or 1, 1]), 3 if between else 2)

    @property
    def spacing(self) -> Floats:
        """(3,) distance between slices, rows and columns."""
        lengths: Floats = np.linalg.norm(self.affine[:3, :3], axis=0)[::-1]
        return lengths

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
