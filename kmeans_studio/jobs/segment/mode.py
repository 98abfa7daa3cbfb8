"""Segment, as the rest of the program sees it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.description import Applied, ApplyRequest, ModeDescription
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Recipe, Run
from kmeans_studio.jobs.segment.exports import LABELS
from kmeans_studio.jobs.segment.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.sources import open_source
from kmeans_studio.limits import MAX_SEGMENTS


class SegmentMode(ModeDescription):
    purpose = "Split a picture or scan"
    member = "pixel"
    max_k = MAX_SEGMENTS
    default = Recipe(DEFAULT_RUN, Settings())
    model_type = Model
    applied_suffixes = LABELS.suffixes

    def takes(self, source: Source) -> bool:
        return isinstance(source, Scan | Picture)

    def open(self, paths: Sequence[Path], settings: ModeSettings) -> Source:
        return open_source(paths, grid_is_picture=True)

    def prepare(self, source: Source, settings: ModeSettings) -> Problem:
        from kmeans_studio.jobs.segment.problem import prepare

        assert isinstance(source, Scan | Picture)
        assert isinstance(settings, Settings)
        return prepare(source, settings)

    def apply(self, request: ApplyRequest) -> Applied:
        from kmeans_studio.jobs.segment.apply import apply

        return apply(request)

    def carry_over(self, request: ApplyRequest) -> tuple[Problem, Run, Snapshot]:
        from kmeans_studio.jobs.segment.apply import carry_over

        return carry_over(request)

    def fits(self, model: ModeModel, centers: Centers) -> bool:
        assert isinstance(model, Model)
        return model.centers == centers and model.can_scale(len(centers[0]))

    def relinked(self, settings: ModeSettings, convert: Callable[[str], str]) -> Settings:
        assert isinstance(settings, Settings)
        return replace(
            settings,
            mask_path=settings.mask_path and convert(settings.mask_path),
            channel_paths=tuple(map(convert, settings.channel_paths)),
        )
