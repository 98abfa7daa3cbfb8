"""Centres made ready for the kernels that assign points to them.

Every scanner gives the same labels. Each is the quickest for some shape of data.
"""

import platform
from dataclasses import dataclass
from functools import partial

import numpy as np

from kmeans_studio.arrays import Array, Bytes, Floats, Ints
from kmeans_studio.engine.kernels import assign, cells, yinyang
from kmeans_studio.engine.kernels.cells import CELL
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.simd import WIDTH
from kmeans_studio.engine.kernels.yinyang import BATCH, STRETCH, ZERO
from kmeans_studio.progress import report

NO_SHIFTS = np.empty(0, np.float32)
NO_MOVES = np.empty(0, np.int64)

_einsum = partial(np.einsum, optimize=False)  # Not BLAS, whose sums depend on the cores.
_QUICK_INTEGERS = platform.machine().lower() in ("x86_64", "amd64")


class Scanner:
    """Scans k centres in float32. Once they are `set`, any number of threads may `assign`."""

    lists_moves = True
    """Whether `assign` can list the points that change cluster, for `totals.tally`."""

    def __init__(self, points: Array, frame: tuple[Array, float], chunk: int) -> None:
        self._points, (self._origin, self.scale) = points, frame
        self._origin64 = self._origin.astype(np.float64)
        self.chunk = chunk
        """Rows for a thread to take at a time."""

    def set(self, centers: Floats, order: Ints) -> None:
        """`order` lists the (k, d) centres by cluster number, which settles ties."""
        self._centers, self._ranks = centers, order.argsort()
        self._lay_out()

    def rows(self, start: int, stop: int) -> slice | Ints:
        """The rows of the points that make up a chunk."""
        return slice(start, stop)

    def _lay_out(self) -> None:
        k, d = self._centers.shape
        panel = np.empty(((k + 3) // 4, d + 1, 4), np.float32)
        assign.lay_out(self._centers, self._origin64, self.scale, panel)
        coarsely = _QUICK_INTEGERS and 24 <= d <= 1024 and k > 16
        coarse = np.zeros((len(panel) if coarsely else 0, (d + 1) // 2, 4, 2), np.int16)
        self._panels = panel, coarse, assign.coarsen(panel, coarse) if coarsely else 0.0

    def assign(
        self,
        start: int,
        labels: Array,
        bounds: Array,
        shifts: Array = NO_SHIFTS,
        moved: Array = NO_MOVES,
    ) -> int:
        """Label a chunk of the points, from row `start` on. See the kernel `assign.assign`."""
        points = self._points[start : start + len(labels)]
        return assign.assign(
            points,
            self._origin,
            self.scale,
            *self._panels,
            self._centers,
            self._ranks,
            shifts,
            labels,
            bounds,
            moved,
        )


class Cells:
    """Points of up to four columns, in a tree of boxes: see the module `cells`."""

    def __init__(self, points: Array, ordered: bool) -> None:
        self.order = None if ordered else np.concatenate(_kd_order(points, np.arange(len(points))))
        self.points = points if self.order is None else points[self.order]
        self.points.flags.writeable = False
        count = 1 << ((len(points) - 1) // CELL).bit_length()
        self.boxes = boxes = np.empty((2 * count, 2, 4), points.dtype)
        map_chunks(
            lambda a, b: cells.enclose(self.points[a * CELL :], boxes[count + a : count + b]),
            count,
            4096,
        )
        while count := count // 2:
            children = boxes[2 * count : 4 * count]
            np.maximum(children[::2], children[1::2], out=boxes[count : 2 * count])


def _kd_order(points: Array, rows: Ints) -> list[Ints]:
    """The `rows` as cells, split across the longest side where the tree of boxes is."""
    if len(rows) <= CELL:
        return [rows]
    report()
    half = CELL << ((len(rows) - 1) // CELL).bit_length() - 1
    axis = np.ptp(points[rows[:: len(rows) // CELL]] / 2, axis=0).argmax()
    rows = rows[points[rows, axis].argpartition(half)]
    return _kd_order(points, rows[:half]) + _kd_order(points, rows[half:])


class CellScanner(Scanner):
    """Scans only the centres that reach each cell of points."""

    def __init__(self, tree: Cells, frame: tuple[Array, float]) -> None:
        size = CELL * len(tree.boxes) // 2
        super().__init__(tree.points, frame, min(size, max(size // 32, 2**14), 2**18))
        self._tree, self.lists_moves = tree, tree.order is None
        self._owners = np.empty(size // CELL, np.int32)

    def rows(self, start: int, stop: int) -> slice | Ints:
        return slice(start, stop) if self._tree.order is None else self._tree.order[start:stop]

    def _lay_out(self) -> None:
        self._padded = np.zeros((len(self._centers), 4))
        self._padded[:, : self._centers.shape[1]] = self._centers

    def assign(
        self,
        start: int,
        labels: Array,
        bounds: Array,
        shifts: Array = NO_SHIFTS,
        moved: Array = NO_MOVES,
    ) -> int:
        points, boxes = self._points[start : start + len(labels)], self._tree.boxes
        root = (CELL * len(boxes) // 2 + start) // self.chunk
        centers, owners = (self._centers, self._padded, self._ranks), self._owners[start // CELL :]
        if not len(shifts):
            owners[: self.chunk // CELL] = -1
        return cells.assign(points, self.scale, boxes, root, *centers, labels, owners, moved)


@dataclass(frozen=True, eq=False)
class Quantised:
    """Rows at a byte a column: see `yinyang.quantise`."""

    origin: Array
    scale: float
    codes: Bytes
    facts: Array

    @staticmethod
    def of(rows: Array, origin: Array, scale: float) -> "Quantised":
        n, d = rows.shape
        codes, facts = np.empty((n, d + -d % WIDTH), np.uint8), np.empty((n, 4), np.float32)
        map_chunks(
            lambda a, b: yinyang.quantise(rows[a:b], origin, scale, codes[a:b], facts[a:b]),
            n,
            2**21 // d + 1,
        )
        return Quantised(origin, scale, codes, facts)


class WideScanner(Scanner):
    """Scans in bytes, under Yinyang's bounds, for many columns.

    Where bytes are too coarse to tell a chunk's centres apart, it goes back to float32.
    """

    lists_moves = False

    def __init__(self, points: Array, quantised: Quantised, k: int) -> None:
        (n, d), blocks = points.shape, -(-k // WIDTH)
        chunk = BATCH * int(np.clip(min(n / 48, 2e9 / (k * d)) // BATCH, 1, 16))
        super().__init__(points, (quantised.origin, quantised.scale), chunk)
        self._quantised = quantised
        self._span = -(-blocks // (d // 4))  # So the bounds take no more room than the bytes.
        self._bounds = np.empty((-(-n // BATCH), -(-blocks // self._span) + 1, BATCH), np.float32)
        self._before: Floats | None = None
        self._scans = 0
        self._in_float32: set[int] = set()

    def _lay_out(self) -> None:
        centers = self._centers
        k, self._has_panel = len(centers), False
        rounded = Quantised.of(centers, self._origin64, self.scale)
        steps = centers - (centers if self._before is None else self._before)
        with np.errstate(over="ignore"):
            drifts = np.sqrt(_einsum("ij,ij->i", steps, steps)) * self.scale * (1 + 2.0**-20)
            drifts = drifts.astype(np.float32)
        self._before, self._scans = centers.copy(), self._scans + 1
        # A start at single points says little about the clusters. If the first move leaves the
        # bounds useless anyway, it is the time to group them again.
        self._regrouped = self._scans == 1 or (self._scans == 2 and self._due(drifts) > 0.8)
        if self._regrouped:
            self._members = np.full(k + -k % WIDTH, -1)
            self._members[:k] = _in_blocks(_profiles(rounded, self._quantised), np.arange(k))
            self._groups = self._members[:k].argsort() // (self._span * WIDTH)
        members = self._members
        facts = rounded.facts[members]
        facts[k:] = 0
        facts[k:, yinyang.SQUARE] = np.inf
        fours = (rounded.codes - ZERO).view(np.int32)[members]
        panel = _lanes_last(fours).view(np.int8)
        sums = np.add.reduceat(panel, range(0, panel.shape[1], STRETCH // 4), 1, np.int16)
        self._blocks = yinyang.Blocks(
            panel,
            (sums[..., ::2] + sums[..., 1::2]) * -ZERO,
            _lanes_last(facts),
            members,
            self._span,
            self._groups,
            drifts,
            self._by_group(drifts),
        )

    def _by_group(self, drifts: Array) -> Array:
        k = len(drifts)
        return np.maximum.reduceat(drifts[self._members[:k]], range(0, k, self._span * WIDTH))

    def _due(self, drifts: Array) -> float:
        """About what share of the lower bounds these moves make useless."""
        lower, upper = self._bounds[0, :-1], self._bounds[0, -1]
        return float(np.mean(lower <= upper + self._by_group(drifts)[:, None]))

    def assign(
        self,
        start: int,
        labels: Array,
        bounds: Array,
        shifts: Array = NO_SHIFTS,
        moved: Array = NO_MOVES,
    ) -> int:
        """Call it once for each `set`. With no `shifts`, it forgets the bounds."""
        rows = slice(start, start + len(labels))
        limits = self._bounds[start // BATCH : -(-rows.stop // BATCH)]
        if start not in self._in_float32:
            if self._regrouped or not len(shifts):
                labels[:], limits[:, :-1], limits[:, -1] = 0, -np.inf, np.inf
            data = self._points[rows], self._quantised.codes[rows], self._quantised.facts[rows]
            if yinyang.assign(
                *data, self._centers, self._ranks, self.scale, self._blocks, labels, limits
            ):
                return 0
            self._in_float32.add(start)
            shifts = NO_SHIFTS
        if not self._has_panel:
            super()._lay_out()
            self._has_panel = True
        return super().assign(start, labels, bounds, shifts)


def _lanes_last(rows: Array) -> Array:
    """(16 m, c) as (m, c, 16), starting on a cache line."""
    room = np.empty(rows.nbytes + 64, np.uint8)
    lanes = room[-room.ctypes.data % 64 :][: rows.nbytes].view(rows.dtype)
    lanes = lanes.reshape(-1, rows.shape[1], WIDTH)
    lanes[:] = rows.reshape(-1, WIDTH, rows.shape[1]).swapaxes(1, 2)
    return lanes


def _profiles(centers: Quantised, points: Quantised) -> Array:
    """(k, 32) distances to some points. Centres with like profiles can be skipped together."""
    some = slice(None, None, len(points.codes) // 32 + 1)
    ours, theirs = (
        (rows.codes[which] - np.float32(ZERO)) * rows.facts[which, yinyang.UNIT, None]
        for rows, which in ((centers, slice(None)), (points, some))
    )
    squares = centers.facts[:, yinyang.SQUARE, None] + points.facts[some, yinyang.SQUARE]
    profiles: Array = np.sqrt(abs(squares - 2 * _einsum("ij,kj->ik", ours, theirs)), dtype=float)
    return profiles


def _in_blocks(rows: Array, which: Ints) -> Ints:
    """An order of `which` with like rows in each sixteen, by halving along the principal axis."""
    if len(which) <= WIDTH:
        return which
    centred = rows[which] - rows[which].mean(axis=0)
    along = _einsum("ij,j->i", centred, centred[0])
    for _ in range(3):
        axis = _einsum("ij,i->j", centred, along / (abs(along).max() or 1))
        along = _einsum("ij,j->i", centred, axis)
    parts = np.split(which[along.argsort(kind="stable")], [(len(which) + WIDTH) // 32 * WIDTH])
    return np.concatenate([_in_blocks(rows, part) for part in parts])
