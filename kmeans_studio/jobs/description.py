"""All that the window, the command line and saved work need to know of a mode."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.tables.table import Table
from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.drift import Baseline
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Recipe, Run


@dataclass(frozen=True)
class RowDigests:
    """Enough to know some rows again after the source changes, and too little to spell them."""

    columns: tuple[str, ...]
    digests: tuple[str, ...]


@dataclass(frozen=True)
class ApplyRequest:
    """A saved result, and the file to give it to."""

    settings: ModeSettings
    run: Run
    rows: RowDigests | None
    model: ModeModel
    centers: Centers
    """In the source's own units."""
    sizes: tuple[int, ...]
    presentation: Presentation
    path: Path
    table: Table | None = None
    """Given in place of a file."""
    as_of: date | None = None
    relation: Literal["same", "changed", "other"] = "other"
    """Whether `path` is the work's own source, as it was saved or changed since."""
    spared: tuple[Path, ...] = ()
    """The work and its source."""
    output: Destination | None = None
    force: bool = False

    @property
    def held(self) -> Run:
        """The run that gives the saved centres back unchanged."""
        return replace(self.run, k=len(self.centers), placed=(), held=self.centers)


@dataclass(frozen=True)
class Applied:
    fields: Mapping[str, object]
    """For `--json`."""
    lines: Sequence[str]
    notes: Sequence[str]
    baselines: tuple[Baseline, ...]


class ModeDescription(ABC):
    """Each `jobs/<mode>/mode.py` has one. Its methods import the heavy code that they call."""

    purpose: str
    member: str
    """What one of the clustered things is called."""
    max_k: int
    default: Recipe
    model_type: type[ModeModel]
    applied_suffixes: tuple[str, ...]

    @abstractmethod
    def takes(self, source: Source) -> bool: ...

    @abstractmethod
    def open(self, paths: Sequence[Path], settings: ModeSettings) -> Source:
        """The source of saved work, read as its settings say."""

    @abstractmethod
    def prepare(self, source: Source, settings: ModeSettings) -> Problem: ...

    @abstractmethod
    def apply(self, request: ApplyRequest) -> Applied:
        """Write the result out, as the command line does."""

    @abstractmethod
    def carry_over(self, request: ApplyRequest) -> tuple[Problem, Run, Snapshot]:
        """The same result, to be shown and worked on."""

    def afresh(self, recipe: Recipe) -> Recipe:
        """Without what it took over from applied work, so that it fits its own source."""
        return replace(recipe, run=replace(recipe.run, held=()))

    def fits(self, model: ModeModel, centers: Centers) -> bool:
        """Whether a model that was read from a file is sound, and is that of these centres."""
        return True

    def relinked(self, settings: ModeSettings, convert: Callable[[str], str]) -> ModeSettings:
        """With each path that the settings hold converted, to a link or from one."""
        return settings

    def pinned(self, settings: ModeSettings, source: Source) -> ModeSettings:
        """For saving: with what was taken from the source, and must not move when that does."""
        return settings

    def rows(self, settings: ModeSettings, source: Source) -> RowDigests | None:
        """Those that the settings refer to by position."""
        return None

    def follow(
        self,
        settings: ModeSettings,
        rows: RowDigests | None,
        model: ModeModel | None,
        source: Source,
    ) -> tuple[ModeSettings, list[str]]:
        """Settings that mean on a changed source what they meant, and notes on what is lost."""
        return settings, []
