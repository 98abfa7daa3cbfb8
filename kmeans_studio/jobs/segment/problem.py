"""A scan or picture as weighted points."""

from __future__ import annotations

import zlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from kmeans_studio.arrays import Bools, Bytes, Floats, Ints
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
from kmeans_studio.jobs.segment.settings import Model, Part, Settings
from kmeans_studio.jobs.segment.values import Bands, Labeller, Levels, count_levels, gather_vectors
from kmeans_studio.jobs.segment.voxels import Voxels, corrected, present, select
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

    def labeller(self, centers: Floats, merged: Bytes | None = None) -> Labeller:
        """`merged` is (k + 1,): 0, then the number that each cluster is labelled with."""
        merged = np.arange(len(centers) + 1, dtype=np.uint8) if merged is None else merged
        if self.levels:
            bands = Bands.around(self.to_original(centers)[:, 0])
            return Labeller(self.voxels, replace(bands, numbers=merged[bands.numbers]))
        numbers = np.zeros(len(self.dataset.points) + 1, np.uint8)
        numbers[:-1] = merged[1:].take(self.dataset.nearest(centers, np.uint8))
        return Labeller(self.voxels, None, self.point_of, numbers)

    def voxels_in(self, part: Part) -> Bools:
        from kmeans_studio.jobs.segment import masks

        if part.outline:
            return masks.region(part, self.scan.shape)
        if any(len(center) != len(self.columns) for center in part.centers):
            raise InputError("The mask was made from other channels. Clear it, and make it again.")
        chosen = np.isin(np.arange(len(part.centers) + 1), part.clusters).view(np.uint8)
        inside = self.labeller(self.from_original(np.array(part.centers)), chosen).volume()
        return masks.piece_at(inside.view(bool), part.voxel) if part.voxel else inside.view(bool)

    def members(self, snapshot: Snapshot) -> Ints:
        labels = self.labeller(snapshot.centers).labels(self.scan.sample())
        return labels.ravel().astype(np.int16) - 1

    def plan(self, run: Run) -> Plan:
        plan = super().plan(run)
        if plan.k > MAX_SEGMENTS:
            raise InputError(f"A label map holds {MAX_SEGMENTS} clusters at most. Lower K.")
        return replace(plan, order_by=brightness_axis(self.voxels, self.features))


_recent: WeakValueDictionary[Hashable, SegmentProblem] = WeakValueDictionary()
"""Problems that are still in use, so that a merge or one more step of a mask redoes nothing."""


def prepare(
    source: Scan | Picture, settings: Settings, model: Model | None = None
) -> SegmentProblem:
    """With a `model`, distances are taken as they were when it was fitted."""
    scan = as_scan(source, settings.series, settings.volume)
    source = scan if isinstance(source, Scan) else source
    if known := _recent.get(_key(source, settings, model)):
        problem = replace(known, settings=settings)
    else:
        problem = problem_of(source, _chosen(source, scan, settings, model), settings, model)
    _recent[_key(source, settings, model)] = problem
    return problem


def _key(source: Scan | Picture, settings: Settings, model: Model | None) -> Hashable:
    return id(source), replace(settings, merged=(), objects=False, objects_in=None), model


def _chosen(source: Scan | Picture, scan: Scan, settings: Settings, model: Model | None) -> Voxels:
    """Those that are clustered. A step of the mask that picks clusters sees them as they were when
    it was made: corrected inside the mask of the steps before it."""
    if known := _recent.get(_key(source, settings, model)):
        return replace(known.voxels, clustered=known.voxels.scans)
    if not settings.mask_steps:
        return select(scan, settings)
    from kmeans_studio.jobs.segment import masks

    step, earlier = settings.mask_steps[-1], replace(settings, mask_steps=settings.mask_steps[:-1])
    before = prepare(source, earlier, model) if step.part and step.part.clusters else None
    voxels = _chosen(source, scan, earlier, model)
    keep = np.ones(scan.shape, bool) if voxels.keep is None else voxels.keep
    if step.part:
        inside = before.voxels_in(step.part) if before else masks.region(step.part, scan.shape)
        keep = keep & (inside == (step.action == "keep"))
    elif step.action == "largest piece":
        keep = masks.largest_piece(keep, voxels.scans[0].geometry.spacing)
    else:
        keep = masks.without_holes(keep) & present(voxels.scans)
    if not keep.any():
        raise InputError("The mask leaves nothing. Undo its last step, or clear it.")
    return replace(voxels, keep=keep)


def problem_of(
    source: Scan | Picture, chosen: Voxels, settings: Settings, model: Model | None = None
) -> SegmentProblem:
    """Corrects the chosen voxels' values, and gathers them as points."""
    voxels = corrected(chosen, settings)
    if model and len(model.scales) != voxels.channels:
        raise InputError(
            f"{source.origin.name} has {voxels.channels} channel(s), and the saved work was "
            f"fitted on {len(model.scales)}. Apply it to a scan of the same kind."
        )
    scales = np.array(model.scales) if model else None
    features = choose_features(voxels, settings.colour_space, scales)
    notes, levels, point_of = voxels.notes, None, None
    if voxels.field and voxels.field.even:
        notes += ("No shading was found, so none was corrected.",)
    if voxels.channels == 1:
        levels = count_levels(voxels)
        dataset = Dataset(features.encode(levels.values[:, None]), levels.counts)
        if levels.pooled:
            notes += (f"Over {MAX_VALUES:,} distinct values: neighbouring ones are pooled.",)
    else:
        dataset, point_of = gather_vectors(voxels, features)
    return SegmentProblem(
        source=source,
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
