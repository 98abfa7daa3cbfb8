"""All that the window, the command line and saved work need to know of a mode."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Recipe


@dataclass(frozen=True)
class RowDigests:
    """Enough to know some rows again after the source changes, and too little to spell them."""

    columns: tuple[str, ...]
    digests: tuple[str, ...]


@dataclass(frozen=True)
class ApplyRequest:
    """A saved result, and the file to give it to."""

    settings: ModeSettings
    rows: RowDigests | None
    model: ModeModel
    centers: Centers
    """In the source's own units."""
    presentation: Presentation
    path: Path
    relation: Literal["same", "changed", "other"] = "other"
    """Whether `path` is the work's own source, as it was saved or changed since."""
    spared: tuple[Path, ...] = ()
    """The work and its source."""
    output: Destination | None = None
    force: bool = False


@dataclass(frozen=True)
class Applied:
    fields: Mapping[str, object]
    """For `--json`."""
    lines: Sequence[str]
    notes: Sequence[str]


class ModeDescription(ABC):
    """Each `jobs/<mode>/mode.py` has one. Its methods import the heavy code that they call."""

    purpose: str
    member: str
    """What one of the clustered things is called."""
    max_k: int
    default: Recipe
    model_type: type[ModeModel]
    applied_name: str
    """What to suggest for Apply's output, where {} is the input's stem."""
    applied_suffixes: tuple[str, ...]

    @abstractmethod
    def takes(self, source: Source) -> bool: ...

    @abstractmethod
    def open(self, paths: Sequence[Path], settings: ModeSettings) -> Source:
        """The source of saved work, read as its settings say."""

    @abstractmethod
    def prepare(self, source: Source, settings: ModeSettings) -> Problem: ...

    @abstractmethod
    def apply(self, request: ApplyRequest) -> Applied: ...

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
