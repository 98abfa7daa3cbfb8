"""Voronoi regions: the part of the plot that is nearest to each centroid."""

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.voronoi import cell
from kmeans_studio.jobs.scatter.projection import Projection, Window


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
