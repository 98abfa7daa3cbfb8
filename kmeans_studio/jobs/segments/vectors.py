"""Scans of several channels as points."""

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.jobs.segments.features import Features
from kmeans_studio.jobs.segments.voxels import Voxels, blocks, side_by_side


def gather_vectors(voxels: Voxels, features: Features) -> tuple[Dataset, Ints]:
    """The points, and each voxel's index among them: -1 for one left out."""
    shape = voxels.scans[0].shape
    points = np.empty((voxels.count(), voxels.channels))
    filled = 0
    for where in blocks(shape, "Gathering the voxels"):
        kept = voxels.kept(side_by_side(voxels.clustered, where), where)
        points[filled : filled + len(kept)] = features.encode(kept)
        filled += len(kept)
    point_of = np.full(shape, -1, np.int32)
    point_of[np.ones(shape, bool) if voxels.keep is None else voxels.keep] = np.arange(filled)
    return Dataset(points), point_of
