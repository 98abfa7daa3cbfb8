"""A slice along any axis, turned the way that radiologists look at it."""

from dataclasses import dataclass
from typing import Self

from kmeans_studio.arrays import Array
from kmeans_studio.files.scans.scan import Scan, Where

_RIGHT, _FRONT, _UP = range(3)
_LETTERS = ("LR", "PA", "IS")
_NAMES = ("Sagittal", "Coronal", "Axial")
_UNORIENTED_NAMES = ("XY", "XZ", "YZ")
_DOWN_AND_ACROSS = {_RIGHT: (_UP, _FRONT), _FRONT: (_UP, _RIGHT), _UP: (_FRONT, _RIGHT)}
"""By a slice's normal. On screen, both run against these axes of the patient."""


@dataclass(frozen=True)
class Plane:
    axis: int
    index: int
    name: str
    axes: tuple[int, int]
    """The array axes that run down and across the screen."""
    steps: tuple[int, int]
    """-1 for each that is shown reversed."""
    size: tuple[int, int]
    """Rows and columns on screen."""
    aspect: float
    """A pixel's height over its width."""
    letters: str
    """At the left, right, top and bottom edges; empty where the file gives no orientation."""

    @classmethod
    def through(cls, scan: Scan, axis: int | None = None, index: int | None = None) -> Self:
        """By default, the middle one of the slices as they were stored."""
        if axis is None:
            axis = scan.shape.index(1) if scan.flat else 0
        count, geometry = scan.shape[axis], scan.geometry
        index = count // 2 if index is None else min(max(index, 0), count - 1)
        worlds, against = zip(*geometry.directions(), strict=True)
        vertical, horizontal = _DOWN_AND_ACROSS[worlds[axis]]
        down, across = worlds.index(vertical), worlds.index(horizontal)
        letters = _LETTERS[horizontal][::-1] + _LETTERS[vertical][::-1]
        return cls(
            axis,
            index,
            _NAMES[worlds[axis]] if geometry.oriented else _UNORIENTED_NAMES[axis],
            (down, across),
            (1 if against[down] else -1, 1 if against[across] else -1),
            (scan.shape[down], scan.shape[across]),
            float(geometry.spacing[down] / geometry.spacing[across]),
            letters if geometry.oriented else "",
        )

    def where(self, stride: int = 1) -> Where:
        """The slice, or every `stride`th of its rows and columns."""
        index: list[int | slice] = [self.index] * 3
        for axis, step in zip(self.axes, self.steps, strict=True):
            index[axis] = slice(None, None, step * stride)
        return tuple(index)

    def upright(self, values: Array) -> Array:
        """What was taken at `where`, in the screen's rows and columns."""
        return values if self.axes[0] < self.axes[1] else values.swapaxes(0, 1)

    def pixel(self, voxel: tuple[float, ...]) -> tuple[float, float]:
        """The row and column of the screen that a voxel lies at."""
        row, column = (
            voxel[axis] if step > 0 else size - 1 - voxel[axis]
            for axis, step, size in zip(self.axes, self.steps, self.size, strict=True)
        )
        return row, column

    def voxel(self, row: int, column: int) -> tuple[int, int, int]:
        """The voxel under a pixel of the screen."""
        index = [self.index] * 3
        for axis, step, size, at in zip(
            self.axes, self.steps, self.size, (row, column), strict=True
        ):
            index[axis] = at if step > 0 else size - 1 - at
        return index[0], index[1], index[2]
