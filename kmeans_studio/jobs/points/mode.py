"""Points, as the rest of the program sees it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.description import Applied, ApplyRequest, ModeDescription, RowDigests
from kmeans_studio.jobs.points.exports import LABELLED
from kmeans_studio.jobs.points.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Recipe, Run
from kmeans_studio.jobs.sources import open_source
from kmeans_studio.limits import MAX_K


class PointsMode(ModeDescription):
    purpose = "Cluster the rows of a table"
    member = "point"
    max_k = MAX_K
    default = Recipe(DEFAULT_RUN, Settings())
    model_type = Model
    applied_suffixes = LABELLED.suffixes

    def takes(self, source: Source) -> bool:
        return isinstance(source, Table)

    def open(self, paths: Sequence[Path], settings: ModeSettings) -> Source:
        assert isinstance(settings, Settings)
        return open_source(paths, settings.reading, whole=settings.derivation.orders is None)

    def prepare(self, source: Source, settings: ModeSettings) -> Problem:
        from kmeans_studio.jobs.points.problem import prepare

        assert isinstance(source, Table)
        assert isinstance(settings, Settings)
        return prepare(source, settings)

    def apply(self, request: ApplyRequest) -> Applied:
        from kmeans_studio.jobs.points.apply import apply

        return apply(request)

    def carry_over(self, request: ApplyRequest) -> tuple[Problem, Run, Snapshot]:
        from kmeans_studio.jobs.points.apply import carry_over

        return carry_over(request)

    def afresh(self, recipe: Recipe) -> Recipe:
        assert isinstance(recipe.settings, Settings)
        return super().afresh(replace(recipe, settings=replace(recipe.settings, features=())))

    def fits(self, model: ModeModel, centers: Centers) -> bool:
        assert isinstance(model, Model)
        return model.centers == centers and model.can_scale(len(centers[0]))

    def pinned(self, settings: ModeSettings, source: Source) -> Settings:
        from kmeans_studio.jobs.points.prepare.derive import derivation_of

        assert isinstance(source, Table)
        assert isinstance(settings, Settings)
        as_of = settings.derivation.as_of or derivation_of(source).as_of
        return replace(settings, derivation=replace(settings.derivation, as_of=as_of))

    def rows(self, settings: ModeSettings, source: Source) -> RowDigests | None:
        from kmeans_studio.jobs.points.follow import digest_rows

        assert isinstance(source, Table)
        assert isinstance(settings, Settings)
        return digest_rows(source, settings) if settings.left_out else None

    def follow(
        self,
        settings: ModeSettings,
        rows: RowDigests | None,
        model: ModeModel | None,
        source: Source,
    ) -> tuple[Settings, list[str]]:
        from kmeans_studio.jobs.points.follow import follow

        assert isinstance(source, Table)
        assert isinstance(settings, Settings)
        assert isinstance(model, Model | None)
        return follow(settings, rows, model, source)
