"""Voronoi regions: the part of the plot that is nearest to each centroid."""

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.jobs.scatter.projection import Projection, Window


def has_regions(projection: Projection) -> bool:
    """Where coordinates are hidden or bent by a log, straight borders would be untrue."""
    return projection.complete and projection.units is not None


def regions(projection: Projection, centers: Floats, window: Window) -> list[Floats]:
    """A polygon in plot coordinates for each of the (k, 2) centres, cut to the window."""
    low, high = np.reshape(window, (2, 2)).T
    units = np.array(projection.units)
    sites = (centers - low) / units
    width, height = (high - low) / units
    box = [(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)]
    cells = []
    for index, site in enumerate(sites):
        gaps = np.hypot(*(sites - site).T)
        cell, (x, y) = box, site.tolist()
        for other in np.argsort(gaps, kind="stable").tolist():
            # No centre further than twice the furthest corner can cut the cell.
            reach = max(((u - x) ** 2 + (v - y) ** 2 for u, v in cell), default=0.0)
            if gaps[other] ** 2 > 4 * reach:
                break
            if gaps[other]:
                cell = _nearer_part(cell, (x, y), sites[other].tolist())
            elif other < index:
                cell = []
        cells.append(np.reshape(cell, (-1, 2)) * units + low)
    return cells


def _nearer_part(
    cell: list[tuple[float, float]], site: tuple[float, float], other: list[float]
) -> list[tuple[float, float]]:
    dx, dy = other[0] - site[0], other[1] - site[1]
    middle = dx * (site[0] + dx / 2) + dy * (site[1] + dy / 2)
    beyond = [dx * u + dy * v - middle for u, v in cell]
    kept = []
    for at, (u, v) in enumerate(cell):
        (last_u, last_v), was, now = cell[at - 1], beyond[at - 1], beyond[at]
        if (was > 0) != (now > 0):
            share = was / (was - now)
            kept.append((last_u + share * (u - last_u), last_v + share * (v - last_v)))
        if now <= 0:
            kept.append((u, v))
    return kept
