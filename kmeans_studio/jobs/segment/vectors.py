"""Scans of several channels as points."""

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import distinct
from kmeans_studio.jobs.segment.features import Features
from kmeans_studio.jobs.segment.voxels import Voxels

_KEY_BYTES = 4
_DOUBLES_UP_TO = 1 << 24
_ROWS = 1 << 17


def gather_vectors(voxels: Voxels, features: Features) -> tuple[Dataset, Ints]:
    """The points, and each voxel's index among them: -1 for one left out."""
    progress.report("Gathering the voxels")
    parts = [voxels.kept(scan.stored, ()) for scan in voxels.clustered]
    widths = [part.shape[1] * part.itemsize for part in parts]
    if sum(widths) <= _KEY_BYTES:
        # Colours and pairs of 16-bit values repeat, so each is clustered once, with a weight.
        packed = [np.ascontiguousarray(part).view(np.uint8) for part in parts]
        found = distinct(packed[0] if len(packed) == 1 else np.hstack(packed))
        columns = np.split(found.points, np.cumsum(widths)[:-1], axis=1)
        parts = [each.copy().view(part.dtype) for each, part in zip(columns, parts, strict=True)]
        weights, indices = found.counts, found.spread(np.arange(len(parts[0]), dtype=np.int32))
    else:
        weights, indices = None, np.arange(len(parts[0]), dtype=np.int32)
    dataset = Dataset(_encode(parts, voxels, features), weights)
    if voxels.keep is None:
        return dataset, indices.reshape(voxels.scans[0].shape)
    point_of = np.full(voxels.keep.shape, -1, np.int32)
    point_of[voxels.keep] = indices
    return dataset, point_of


def _encode(parts: list[Array], voxels: Voxels, features: Features) -> Array:
    count = len(parts[0])
    points = np.empty((count, voxels.channels), "f8" if count <= _DOUBLES_UP_TO else "f4")
    for at in range(0, count, _ROWS):
        progress.report("Gathering the voxels", at / count)
        pairs = zip(voxels.clustered, parts, strict=True)
        values = np.hstack([scan.rescale(part[at : at + _ROWS]) for scan, part in pairs])
        points[at : at + _ROWS] = features.encode(values)
    return points
