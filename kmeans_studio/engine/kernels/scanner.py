"""Centres made ready for the kernels that assign points to them."""

import platform

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.kernels.assign import assign, coarsen, lay_out

NO_SHIFTS = np.empty(0, np.float32)
NO_MOVES = np.empty(0, np.int64)

_QUICK_INTEGERS = platform.machine().lower() in ("x86_64", "amd64")


class Scanner:
    """Holds k centres at a time. Once they are `set`, any number of threads may `assign`."""

    def __init__(self, frame: tuple[Array, float], k: int) -> None:
        self._origin, self.scale = frame
        self._origin64 = self._origin.astype(np.float64)
        d, groups = len(self._origin), (k + 3) // 4
        self.order = np.arange(k)
        """The centres by cluster number, which settles ties."""
        self._panel = np.empty((groups, d + 1, 4), np.float32)
        self._columns = np.empty((d, k))
        wide = _QUICK_INTEGERS and 24 <= d <= 1024 and k > 16
        self._coarse = np.zeros((groups if wide else 0, (d + 1) // 2, 4, 2), np.int16)
        self._longest = 0.0

    def set(self, centers: Floats) -> None:
        lay_out(centers, self._origin64, self.scale, self._panel, self._columns)
        if len(self._coarse):
            self._longest = coarsen(self._panel, self._coarse)

    def assign(
        self,
        points: Array,
        labels: Array,
        bounds: Array,
        shifts: Array = NO_SHIFTS,
        moved: Array = NO_MOVES,
    ) -> int:
        """See the kernel `assign`."""
        return assign(
            points,
            self._origin,
            self.scale,
            self._panel,
            self._coarse,
            self._longest,
            self._columns,
            self.order,
            shifts,
            labels,
            bounds,
            moved,
        )
