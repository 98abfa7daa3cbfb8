"""Painting and erasing points, and picking them out."""

from dataclasses import dataclass, field

import numpy as np

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.scatter.projection import Projection, Window
from kmeans_studio.jobs.samples.catalogue import drawn_points, points_of


@dataclass(eq=False)
class Stroke:
    """In plot coordinates."""

    radii: tuple[float, float]
    added: list[tuple[float, float]] = field(default_factory=list)
    erased: list[tuple[float, float]] = field(default_factory=list)
    """Centres of the eraser's dabs."""

    def applied_to(self, table: Table) -> Table:
        points = points_of(table)
        for dab in self.erased:
            points = points[np.hypot(*((points - dab) / self.radii).T) > 1]
        return drawn_points(np.vstack([points, np.reshape(self.added, (-1, 2))]), table.origin.name)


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
