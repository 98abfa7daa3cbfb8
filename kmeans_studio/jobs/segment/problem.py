"""A scan or picture as weighted points."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import MAX_VALUES
from kmeans_studio.engine.plan import Plan
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.scans.read import as_scan
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import Run, as_centers
from kmeans_studio.jobs.segment.features import (
    Features,
    brightness_axis,
    choose_features,
    column_names,
)
from kmeans_studio.jobs.segment.settings import Model, Settings
from kmeans_studio.jobs.segment.values import Bands, Labeller, Levels, count_levels, gather_vectors
from kmeans_studio.jobs.segment.voxels import Voxels, select
from kmeans_studio.limits import MAX_SEGMENTS

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentProblem(Problem[Scan | Picture, Settings]):
    voxels: Voxels
    features: Features
    levels: Levels | None = None
    """With one channel: the values that the points stand for."""
    point_of: Ints | None = None
    """With several: each voxel's point in the dataset, or -1."""

    @property
    def scan(self) -> Scan:
        return self.voxels.scans[0]

    @property
    def inputs(self) -> tuple[Path, ...]:
        return self.voxels.files

    def to_original(self, centers: Floats) -> Floats:
        return self.features.decode(centers)

    def from_original(self, centers: Floats) -> Floats:
        return self.features.encode(centers)

    def model(self, snapshot: Snapshot) -> Model:
        centers = as_centers(self.to_original(snapshot.centers))
        checksum = fingerprint(self.scan) if self.settings.channel_paths else 0
        return Model(centers, tuple(self.features.scales.tolist()), checksum)

    def labeller(self, centers: Floats) -> Labeller:
        if self.levels:
            return Labeller(self.voxels, Bands.around(self.to_original(centers)[:, 0]))
        numbers = np.zeros(len(self.dataset.points) + 1, np.uint8)
        numbers[:-1] = self.dataset.nearest(centers, np.uint8)
        numbers[:-1] += 1
        return Labeller(self.voxels, None, self.point_of, numbers)

    def members(self, snapshot: Snapshot) -> Ints:
        labels = self.labeller(snapshot.centers).labels(self.scan.sample())
        return labels.ravel().astype(np.int16) - 1

    def plan(self, run: Run) -> Plan:
        plan = super().plan(run)
        if plan.k > MAX_SEGMENTS:
            raise InputError(f"A label map holds {MAX_SEGMENTS} clusters at most. Lower K.")
        return replace(plan, order_by=brightness_axis(self.voxels, self.features))


def prepare(
    source: Scan | Picture, settings: Settings, model: Model | None = None
) -> SegmentProblem:
    """With a `model`, distances are taken as they were when it was fitted."""
    scan = as_scan(source, settings.series, settings.volume)
    voxels = select(scan, settings)
    if model and len(model.scales) != voxels.channels:
        raise InputError(
            f"{scan.origin.name} has {voxels.channels} channel(s), and the saved work was fitted "
            f"on {len(model.scales)}. Apply it to a scan of the same kind."
        )
    scales = np.array(model.scales) if model else None
    features = choose_features(voxels, settings.colour_space, scales)
    notes, levels, point_of = voxels.notes, None, None
    if voxels.channels == 1:
        levels = count_levels(voxels)
        dataset = Dataset(features.encode(levels.values[:, None]), levels.counts)
        if levels.pooled:
            notes += (f"Over {MAX_VALUES:,} distinct values: neighbouring ones are pooled.",)
    else:
        dataset, point_of = gather_vectors(voxels, features)
    return SegmentProblem(
        source=scan if isinstance(source, Scan) else source,
        settings=settings,
        dataset=dataset,
        columns=column_names(voxels),
        notes=notes,
        voxels=voxels,
        features=features,
        levels=levels,
        point_of=point_of,
    )


def fingerprint(scan: Scan) -> int:
    return zlib.crc32(scan.stored[scan.sample()].tobytes())
