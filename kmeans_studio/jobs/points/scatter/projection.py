"""Two coordinates for each row: two of the columns, or the first two principal components."""

from dataclasses import dataclass, replace

import numpy as np

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.jobs.points.prepare.features import decode, encode
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.settings import Feature

Window = tuple[float, float, float, float]
"""Left, right, bottom, top."""

CANVAS = (0.0, 10.0, 0.0, 7.0)
_NEIGHBOURS = 7
_ROWS_FOR_COMPONENTS = 100_000
_MOST_ELONGATED = 4


@dataclass(frozen=True, eq=False)
class Projection:
    problem: PointsProblem
    axes: tuple[int, ...]
    """Indices into the problem's columns: two, one (spread out upwards), or none for components."""
    titles: tuple[str, str]
    x: Floats
    y: Floats
    bounds: Window
    mean: Floats
    basis: Floats
    """(d, 2), for components."""
    held: tuple[Feature, ...] | None = None
    """Where the components are those of an earlier scaling: its features."""

    @property
    def complete(self) -> bool:
        """Whether the plot shows every clustered coordinate."""
        return len(self.axes) == len(self.problem.columns)

    @property
    def units(self) -> tuple[float, float] | None:
        """How much of each axis is one unit of distance; None where a log bends the plane."""
        if not self.axes:
            return 1.0, 1.0
        features = [each for each in self.problem.features for _ in each.coordinates]
        first, last = features[self.axes[0]], features[self.axes[-1]]
        straight = first.log_unit is None and last.log_unit is None
        return (first.spread, last.spread) if straight else None

    @property
    def aspect(self) -> float | None:
        """Pixels per x over pixels per y that make nearness look true, if that fits the view."""
        if len(self.axes) == 1 or (units := self.units) is None:
            return None
        left, right, bottom, top = self.bounds
        shape = (right - left) / units[0] / ((top - bottom) / units[1])
        return units[1] / units[0] if 1 / _MOST_ELONGATED < shape < _MOST_ELONGATED else None

    def place(self, centers: Floats) -> Floats:
        """(k, d) engine coordinates to (k, 2)."""
        if not self.axes:
            scaled = encode(self.held, self.problem.to_original(centers)) if self.held else centers
            return (scaled - self.mean) @ self.basis
        shown = self.problem.to_original(centers)[:, self.axes]
        return np.pad(shown, ((0, 0), (0, 2 - len(self.axes))))

    def lift(self, x: float, y: float) -> list[float]:
        """The centre, in original units, that shows at (x, y). Nearby rows give what is hidden."""
        problem = self.problem
        center = np.zeros(len(problem.columns))
        if not self.complete:
            left, right, bottom, top = self.bounds
            gaps = np.hypot((self.x - x) / (right - left), (self.y - y) / (top - bottom))
            near = np.argpartition(gaps, min(_NEIGHBOURS, len(gaps)) - 1)[:_NEIGHBOURS]
            features = self.held or problem.features
            guess = encode(features, problem.values[near]).mean(0, keepdims=True)
            if not self.axes:
                guess += ((x, y) - (guess - self.mean) @ self.basis) @ self.basis.T
            center = decode(features, guess)[0]
        center[list(self.axes)] = (x, y)[: len(self.axes)]
        return [float(value) for value in center]

    def framing(self, marks: Floats) -> Window:
        """The bounds of the points and of (m, 2) more positions."""
        corners = np.vstack([np.reshape(self.bounds, (2, 2)).T, marks])
        (left, bottom), (right, top) = corners.min(0).tolist(), corners.max(0).tolist()
        return left, right, bottom, top


def project(problem: PointsProblem, columns: tuple[str, str] | None = None) -> Projection:
    """On the named columns where the problem has both; else on all it has, or on components."""
    names, values = problem.columns, problem.values
    axes = tuple(range(len(names))) if len(names) <= 2 else ()
    if columns and set(columns) <= set(names) and columns[0] != columns[1]:
        axes = tuple(map(names.index, columns))
    mean, basis = np.zeros(0), np.zeros((0, 2))
    if len(axes) == 2:
        x, y, titles = values[:, axes[0]], values[:, axes[1]], (names[axes[0]], names[axes[1]])
    elif axes:
        x, y = values[:, 0], np.random.default_rng(0).uniform(-1, 1, len(values))
        titles = names[0], "Spread out, to be seen"
    else:
        points = problem.dataset.points
        mean, basis, shares = _components(points[:: 1 + len(points) // _ROWS_FOR_COMPONENTS])
        x, y = basis.T @ points.T - (mean @ basis)[:, None]
        first, second = (f"Component {n + 1} ({shares[n]:.0%} of the variance)" for n in (0, 1))
        titles = first, second
    x, y = np.array(x, np.float64), np.array(y, np.float64)
    # An outlier is drawn where it is fitted, so that it doesn't squeeze the rest into a line.
    features = [each for each in problem.features for _ in each.coordinates]
    for shown, axis in zip((x, y), axes, strict=False):
        shown.clip(*features[axis].caps, out=shown)
    bounds = (*_span(x), *_span(y)) if len(x) else CANVAS
    return Projection(problem, axes, titles, x, y, bounds, mean, basis)


def holding_still(earlier: Projection | None, problem: PointsProblem) -> Projection | None:
    """The earlier plot for a problem that only standardises otherwise, so that no point moves."""
    if earlier is None or (was := earlier.problem).standardised == problem.standardised:
        return None
    same = was.source is problem.source and was.columns == problem.columns
    if not (same and replace(was.settings, scale=problem.settings.scale) == problem.settings):
        return None
    held = None if earlier.axes else earlier.held or was.features
    return replace(earlier, problem=problem, held=None if held == problem.features else held)


def rows_within(projection: Projection, window: Window, *, one: bool) -> Bools:
    """A mask over the table's rows: those in the window, or the `one` nearest its middle."""
    left, right, bottom, top = window
    x, y = projection.x, projection.y
    inside = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
    if one and len(inside):
        across: Floats = (x[inside] - (left + right) / 2) / (right - left)
        inside = inside[
            [np.hypot(across, (y[inside] - (bottom + top) / 2) / (top - bottom)).argmin()]
        ]
    mask = np.zeros(projection.problem.source.row_count, bool)
    mask[projection.problem.rows[inside]] = True
    return mask


def _span(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    pad = 0.0 if high > low else max(1.0, abs(low) * 1e-6)
    return low - pad, high + pad


def _components(points: Floats) -> tuple[Floats, Floats, Floats]:
    mean = points.mean(0, dtype=np.float64)
    # Two rows of zeros change nothing, and give even a single row two directions.
    centred = np.vstack([points - mean, np.zeros((2, len(mean)))])
    _, lengths, directions = np.linalg.svd(centred, full_matrices=False)
    basis = directions[:2].T
    # A component's sign is arbitrary: fix it, so that the plot doesn't flip between refits.
    basis *= np.sign(basis[np.abs(basis).argmax(0), (0, 1)])
    return mean, basis, lengths[:2] ** 2 / ((lengths**2).sum() or 1)
