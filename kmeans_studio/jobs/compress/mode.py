"""Compress, as the rest of the program sees it."""

from collections.abc import Sequence
from pathlib import Path

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.exports import PICTURE
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.description import Applied, ApplyRequest, ModeDescription
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import ModeSettings, Recipe, Run
from kmeans_studio.jobs.sources import open_source
from kmeans_studio.limits import MAX_PALETTE


class CompressMode(ModeDescription):
    purpose = "Cut a picture to K colours"
    member = "pixel"
    max_k = MAX_PALETTE
    default = Recipe(DEFAULT_RUN, Settings())
    model_type = Model
    applied_suffixes = PICTURE.suffixes

    def takes(self, source: Source) -> bool:
        return isinstance(source, Picture)

    def open(self, paths: Sequence[Path], settings: ModeSettings) -> Source:
        return open_source(paths)

    def prepare(self, source: Source, settings: ModeSettings) -> Problem:
        from kmeans_studio.jobs.compress.problem import prepare

        assert isinstance(source, Picture)
        assert isinstance(settings, Settings)
        return prepare(source, settings)

    def apply(self, request: ApplyRequest) -> Applied:
        from kmeans_studio.jobs.compress.apply import apply

        return apply(request)

    def carry_over(self, request: ApplyRequest) -> tuple[Problem, Run, Snapshot]:
        from kmeans_studio.jobs.compress.apply import carry_over

        return carry_over(request)
