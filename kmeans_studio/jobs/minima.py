"""The local minima that restarts fell into: grouped, ranked and pictured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bytes, Floats
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.snapshot import Attempt, Snapshot
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.scatter.dots import Dots, draw_dots
from kmeans_studio.jobs.points.scatter.projection import Projection, project
from kmeans_studio.jobs.problem import Problem

# Two results are alike when no centre is further from its twin than this share of a typical
# point's distance to its centre: they differ by a few points on a border.
_ALIKE = 0.25
_MOST_SHOWN = 24


@dataclass(frozen=True, eq=False)
class Minimum:
    cheapest: Attempt
    times: int
    picture: Bytes
    """(height, width, 4) premultiplied."""


def group_alike(attempts: Sequence[Attempt], total_weight: float) -> list[list[Attempt]]:
    """Cheapest group first, and cheapest first within each."""
    groups: list[list[Attempt]] = []
    for attempt in sorted(attempts, key=lambda each: each.inertia):
        progress.report()
        reach = _ALIKE**2 * attempt.inertia / total_weight
        twins = (group for group in groups if _alike(group[0], attempt, reach))
        if (group := next(twins, None)) is None:
            groups.append([attempt])
        else:
            group.append(attempt)
    return groups


def _alike(cheaper: Attempt, other: Attempt, reach: float) -> bool:
    if other.inertia > 1.02 * cheaper.inertia:
        return False
    pairs = (cheaper.centers, other.centers), (other.centers, cheaper.centers)
    return all(_furthest(Dataset(these), those) <= reach for these, those in pairs)


def _furthest(centers: Dataset, others: Floats) -> float:
    return float(centers.errors(others, centers.nearest(others)).max())


def gallery(problem: Problem, last: Snapshot, size: tuple[int, int]) -> list[Minimum]:
    projection = project(problem) if isinstance(problem, PointsProblem) else None
    minima = []
    for group in group_alike(last.attempts, float(last.sizes.sum()))[:_MOST_SHOWN]:
        progress.report()
        centers = group[0].centers
        picture = (
            _scatter(projection, centers, size)
            if projection
            else _stripes(problem.to_original(centers), problem.to_original(last.centers), size)
        )
        minima.append(Minimum(group[0], len(group), picture))
    return minima


def _scatter(projection: Projection, centers: Floats, size: tuple[int, int]) -> Bytes:
    labels = projection.problem.dataset.nearest(centers)
    dots = Dots(labels, Presentation.plain(len(centers)).colours, range(len(centers)))
    left, right, bottom, top = projection.bounds
    dx, dy = (right - left) * 0.06, (top - bottom) * 0.06
    return draw_dots(projection, dots, (left - dx, right + dx, bottom - dy, top + dy), size)


def _stripes(centers: Floats, best: Floats, size: tuple[int, int]) -> Bytes:
    """Colours as they are; other values as greys, on the scale of the best result."""
    shades = centers[:, :3]
    if centers.shape[1] < 3 or shades.min() < 0 or shades.max() > 256:
        low, high = best[:, 0].min(), best[:, 0].max()
        shades = np.interp(centers[:, [0, 0, 0]], (low, high), (20, 235))
    inks = np.column_stack([shades.clip(0, 255), np.full(len(shades), 255)]).astype(np.uint8)
    return np.tile(inks[np.arange(size[0]) * len(inks) // size[0]], (size[1], 1, 1))
