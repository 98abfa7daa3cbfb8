"""Voronoi cells in a box, each cut from the box by its neighbours' bisectors."""

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.parallel import kernel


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
