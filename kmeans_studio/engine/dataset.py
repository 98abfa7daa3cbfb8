"""The engine's door: checked, weighted points."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.scanner import Cells, CellScanner, Quantised, Scanner, WideScanner
from kmeans_studio.engine.kernels.totals import measure
from kmeans_studio.errors import InputError


def numbers(values: ArrayLike, name: str) -> Array:
    """`values` as an array of real numbers, copied only if it is not one already."""
    if np.ma.is_masked(values):
        raise InputError(f"The {name} have masked values. Leave those rows out or fill them in.")
    try:
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype.kind == "O" else array
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be numbers, in rows of one length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must be real numbers, not {array.dtype.name}.")
    return array


def as_rows(points: ArrayLike) -> Array:
    """`points` as an (n, d) array of numbers. A flat list is one column."""
    array = numbers(points, "points")
    if array.ndim not in (1, 2):
        raise InputError(
            f"The points must have the shape (n, d), not {array.shape}. Reshape them to a row each."
        )
    if not array.size:
        raise InputError(f"The points have no {'columns' if len(array) else 'rows'} to cluster.")
    return array.reshape(len(array), -1)


def magnitude(array: Array, name: str) -> float:
    """The largest absolute value. Refuses NaN and infinity, naming the first row that has one."""
    flat = array.reshape(-1)

    def extremes(start: int, stop: int) -> float:
        return max(-float(flat[start:stop].min()), float(flat[start:stop].max()))

    sizes = map_chunks(extremes, flat.size, 1 << 19)
    if all(map(math.isfinite, sizes)):
        return max(sizes)
    first = int(np.isfinite(flat).argmin())
    raise InputError(
        f"The {name} contain {'NaN' if np.isnan(flat[first]) else 'infinity'} in row "
        f"{first // (flat.size // len(array))} (counting from 0). Remove it or fill it in."
    )


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """A contiguous, read-only view, so that kernels meet one kind of array and cannot write."""
    view: Array = np.require(array, dtype, ("C", "A", "E")).view()
    view.flags.writeable = False
    return view


def _floats(rows: Array) -> Array:
    dtype = np.float32 if np.can_cast(rows.dtype, "f4") else np.float64
    if rows.dtype == dtype:
        return rows
    floats = np.empty(rows.shape, dtype)
    map_chunks(lambda a, b: np.copyto(floats[a:b], rows[a:b]), len(rows), 2**20 // len(rows[0]) + 1)
    return floats


def _weights(weights: ArrayLike, n: int) -> Floats:
    array = frozen(numbers(weights, "weights"), np.float64)
    if array.shape != (n,):
        raise InputError(f"The weights need one number for each of {n} rows, not {array.shape}.")
    if not magnitude(array, "weights"):
        raise InputError("The weights are all zero. Give at least one row a positive weight.")
    if array.min() < 0:
        raise InputError(f"The weight in row {(array < 0).argmax()} (counting from 0) is negative.")
    return array


class Dataset:
    """Immutable, so threads may share it. It keeps a view of the caller's array, not a copy."""

    def __init__(
        self, points: ArrayLike, weights: ArrayLike | None = None, colours: bool = False
    ) -> None:
        """With `colours`, they are the (m, 3) points and counts of `distinct`, in Morton order."""
        rows = as_rows(points)
        self.points = frozen(_floats(rows))
        self._morton = colours
        self.colours = colours and len(rows) > 100_000
        """Whether to use their order and their whole numbers. A few are not worth compiling for."""
        self.weights: Floats | None = None
        if weights is not None:
            self.weights = frozen(np.asarray(weights)) if colours else _weights(weights, len(rows))
        self.masses: Floats = frozen(np.empty(0)) if self.weights is None else self.weights
        """The weights as kernels take them: empty where each is 1."""
        self._largest = magnitude(self.points, "points") if rows.dtype.kind == "f" else 1.0
        exponent = math.frexp(self._largest)[1]
        self.zoom = 1.0 if -300 < exponent < 480 else 2.0 ** min(480 - exponent, 1000)
        """A power of two that keeps the squares of tiny or huge values within float64."""
        self.zoomed = self.points if self.zoom == 1 else frozen(self.points * self.zoom)
        """The points that kernels see. Centres inside the engine are in the same units."""

    def in_drawing_order(self) -> "Dataset":
        """Colours in `distinct`'s plain order, so that a seed draws the same start everywhere."""
        if not self._morton:
            return self
        red, green, blue = self.points.T.astype(np.uint8) >> 2
        order = np.lexsort((blue, green, red))
        return Dataset(self.points.take(order, axis=0), self.masses.take(order))

    @cached_property
    def frame(self) -> tuple[Array, float]:
        """An origin amid the points and a scale that makes them about 1, for the float32 scan."""
        sample = np.sort(self.zoomed[:: len(self.zoomed) // 64 + 1], axis=0)
        origin = sample[len(sample) // 2].copy()
        spread = float((sample[-1 - len(sample) // 8] / 2 - sample[len(sample) // 8] / 2).max())
        exponent = math.frexp(spread)[1]
        if self.zoomed.dtype == np.float32:
            exponent = min(max(exponent, -120), 120)
        return origin, 2.0 ** -max(exponent, -1000)

    @cached_property
    def sums_plainly(self) -> bool:
        """Whether float64 has digits to spare for sums: of unweighted float32, with no outlier."""
        narrow = self.weights is None and self.zoomed.dtype == np.float32
        return narrow and self._largest * self.frame[1] < 1024

    @cached_property
    def _quantised(self) -> Quantised:
        # Rounding errors grow with the distance from the origin, so it is worth a trimmed mean.
        sample = np.sort(self.zoomed[:: len(self.zoomed) // 256 + 1], axis=0)
        middle = sample[len(sample) // 16 : len(sample) - len(sample) // 16]
        origin = middle.mean(axis=0, dtype=np.float64).astype(sample.dtype)
        return Quantised.of(self.zoomed, origin, self.frame[1])

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.zoomed, ordered=self.colours)

    def scanner(self, k: int, plain: bool = False) -> Scanner:
        """The quickest for `k` centres, or the `plain` one, which measures Hamerly's margins."""
        n, d = self.points.shape
        if not plain and n > 1000 and d >= 64 and k >= 8 and k * d >= 2**14:
            return WideScanner(self.zoomed, self._quantised, k)
        if not plain and (self.colours or (d <= 4 and k >= 1000 and n * k >= 2**24)):
            return CellScanner(self._cells, self.frame)
        return Scanner(self.zoomed, self.frame, self.chunk(k))

    def chunk(self, k: int) -> int:
        """Rows for a thread to take at a time. It never depends on the number of cores."""
        n, d = map(int, self.points.shape)
        microseconds = n * (3 + d / 2 + k * (d + 4) / 40) / 1000
        if microseconds < 400:
            return n
        pieces = min(max(microseconds / 4000, 2), 64, 4e6 / (k * d))
        pieces = max(pieces, microseconds / 50_000, n / 2**20, n * d / 2**29, 1)
        return math.ceil(n / 2.0 ** math.ceil(math.log2(pieces)) / 64) * 64

    def nearest(self, centers: Floats, dtype: DTypeLike = np.int32) -> Ints:
        """(n,) index of each point's nearest of the (k, d) centres; the first, in a tie."""
        centers = self._inside(centers)
        # Sorting points into cells takes longer than it can save in one pass.
        unsorted = centers.shape[1] <= 4 and "_cells" not in vars(self)
        scanner = self.scanner(len(centers), plain=unsorted)
        scanner.set(centers, np.arange(len(centers)))
        labels = np.empty(len(self.points), dtype)

        def label(start: int, stop: int) -> None:
            found, bounds = np.empty((2, stop - start), np.uint16)
            scanner.assign(start, found, bounds)
            labels[scanner.rows(start, stop)] = found

        map_chunks(label, len(labels), scanner.chunk)
        return labels

    def errors(self, centers: Floats, labels: Ints) -> Floats:
        """(n,) squared distance from each point to its labelled centre."""
        errors = self.zoomed_errors(self._inside(centers), labels)
        if self.zoom != 1:
            with np.errstate(over="ignore"):
                errors = errors / self.zoom / self.zoom
        return errors

    def zoomed_errors(self, centers: Floats, labels: Ints) -> Floats:
        """`errors` in the engine's own units."""
        errors = np.empty(len(self.points))

        def fill(start: int, stop: int) -> None:
            found = labels[start:stop].astype(np.uint16)
            measure(self.zoomed[start:stop], centers, found, errors[start:stop])

        map_chunks(fill, len(errors), self.chunk(1))
        return errors

    def _inside(self, centers: Floats) -> Floats:
        centers = np.array(centers, np.float64, order="C") * self.zoom
        if centers.shape[1:] != self.points.shape[1:] or not 0 < len(centers) <= 2**16:
            raise InputError(
                f"Centres of shape {centers.shape} do not fit points of shape {self.points.shape}."
            )
        return centers
