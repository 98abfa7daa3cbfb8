"""Voronoi regions: the part of the plot that is nearest to each centroid."""

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.jobs.points.scatter.projection import Projection, Window


def has_regions(projection: Projection) -> bool:
    """Where coordinates are hidden or bent by a log, straight borders would be untrue."""
    return projection.complete and projection.units is not None


def regions(projection: Projection, centers: Floats, window: Window) -> list[Floats]:
    """A polygon in plot coordinates for each of the (k, 2) centres, cut to the window."""
    low, high = np.reshape(window, (2, 2)).T
    units = np.array(projection.units)
    sites = np.ascontiguousarray((centers - low) / units)
    width, height = (high - low) / units
    return [cell(sites, index, width, height) * units + low for index in range(len(sites))]


@kernel
def cell(sites: Floats, index: int, width: float, height: float) -> Floats:
    """(corners, 2): the part of the box from (0, 0) that is nearest to one of the (k, 2) sites."""
    corners, cut = np.zeros((len(sites) + 5, 2)), np.zeros((len(sites) + 5, 2))
    corners[1, 0] = corners[2, 0] = width
    corners[2, 1] = corners[3, 1] = height
    count, x, y = 4, sites[index, 0], sites[index, 1]
    for other in range(len(sites)):
        dx, dy = sites[other, 0] - x, sites[other, 1] - y
        if dx == 0 and dy == 0:
            # Of sites that coincide, the first has the points.
            count = 0 if other < index else count
            continue
        middle, kept = dx * (x + dx / 2) + dy * (y + dy / 2), 0
        for at in range(count):
            last = (at + count - 1) % count
            was = dx * corners[last, 0] + dy * corners[last, 1] - middle
            now = dx * corners[at, 0] + dy * corners[at, 1] - middle
            if (was > 0) != (now > 0) and kept < len(cut):
                for axis in range(2):
                    step = corners[at, axis] - corners[last, axis]
                    cut[kept, axis] = corners[last, axis] + was / (was - now) * step
                kept += 1
            if now <= 0 and kept < len(cut):
                cut[kept, 0], cut[kept, 1] = corners[at, 0], corners[at, 1]
                kept += 1
        corners, cut, count = cut, corners, kept
    return corners[:count]
