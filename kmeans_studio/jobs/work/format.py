"""The .kmeans file: versioned JSON. docs/work-files.md describes it."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec

from kmeans_studio.engine.snapshot import Stop
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.reading import reading
from kmeans_studio.jobs.description import RowDigests
from kmeans_studio.jobs.drift import Baseline
from kmeans_studio.jobs.labels import Presentation, WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points.analysis.changes import Changes
from kmeans_studio.jobs.points.analysis.sweep import Sweep
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Run
from kmeans_studio.jobs.work.links import follow
from kmeans_studio.jobs.work.migrate import VERSION, migrated
from kmeans_studio.jobs.work.model import OpensAt
from kmeans_studio.limits import MAX_SEED

_FORMAT = "kmeans-studio"


@dataclass(frozen=True)
class SavedSource:
    name: str
    files: tuple[str, ...] = ()
    sha256: str = ""
    points: tuple[tuple[float, float], ...] | None = None
    """Painted or generated points, which have no file."""
    pasted: bool = False
    """It is in no file: a frame or, in a recovery copy, what was pasted."""


@dataclass(frozen=True)
class SavedRecipe:
    run: Run
    settings: ModeSettings
    """In the file its paths are links; once read, they are whole."""
    rows: RowDigests | None = None


@dataclass(frozen=True)
class SavedResult:
    columns: tuple[str, ...]
    centers: Centers
    """In the source's own units."""
    iteration: int
    stop: Stop | None
    names: tuple[str, ...]
    colours: tuple[str, ...]
    model: ModeModel
    recipe: SavedRecipe | None = None
    """The one that gave it, if the mode's has changed since."""
    continuation: Run | None = None
    """The run that gave it, if that carried on from the recipe's."""
    sweep: Sweep | None = None
    sizes: tuple[int, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    """These two are what another file is compared with."""
    changes: Changes | None = None

    def __post_init__(self) -> None:
        whole = 0 < len(self.centers) == len(self.names) == len(self.colours)
        whole &= len(self.sizes) in (0, len(self.names)) and (not self.sizes or any(self.sizes))
        whole &= self.changes is None or self.changes.suits(len(self.names))
        if not whole or any(len(center) != len(self.columns) for center in self.centers):
            raise ValueError("its centres, names and colours don't match")
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in self.colours):
            raise ValueError("a colour is not written #rrggbb")

    @property
    def presentation(self) -> Presentation:
        return Presentation(self.names, self.colours)


@dataclass(frozen=True)
class SavedMode:
    recipe: SavedRecipe
    result: SavedResult | None = None

    @property
    def fitted(self) -> SavedRecipe:
        """The recipe that gave the result."""
        return (self.result and self.result.recipe) or self.recipe


@dataclass(frozen=True)
class Home:
    """The file that work was read from or saved to, and a digest of what it held then."""

    file: str
    sha256: str


@dataclass(frozen=True)
class SavedWork:
    mode: Mode
    source: SavedSource
    write_up: WriteUp = field(default_factory=WriteUp)
    opens_at: OpensAt = "result"
    home: Home | None = None
    """In a recovery copy, with a link for its file."""
    modes: dict[Mode, SavedMode] = field(default_factory=dict)

    def source_paths(self, saved_at: Path) -> list[Path]:
        with reading(saved_at, "saved work"):
            return [follow(link, saved_at.parent) for link in self.source.files]


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def read_work(path: Path) -> tuple[SavedWork, Home]:
    with reading(path, "saved work"):
        contents = path.read_bytes()
        fields = msgspec.json.decode(contents.removeprefix(b"\xef\xbb\xbf"), type=dict)
        if fields.get("format") != _FORMAT:
            raise InputError("it is not saved work. Choose a file that k-means Studio saved.")
        fields = migrated(fields)
        parts = msgspec.convert(fields.pop("modes"), dict[Mode, object])
        find = partial(_linked_file, path.parent)
        modes = {mode: _read_mode(mode, part, find) for mode, part in parts.items()}
        work = replace(msgspec.convert(fields, SavedWork), modes=modes)
        if work.mode not in modes:
            raise ValueError("it has no settings for its mode")
        return work, Home(str(path.absolute()), digest(contents))


def _linked_file(folder: Path, link: str) -> str:
    """A mask or a channel. Like the source, it is looked for beside the work if it has moved."""
    path = follow(link, folder)
    beside = folder.resolve() / path.name
    return str(beside if not path.exists() and beside.exists() else path)


def _read_mode(mode: Mode, fields: object, find: Callable[[str], str]) -> SavedMode:
    description = mode.description

    def typed(kind: type, value: object) -> object:
        if kind is ModeModel:
            return msgspec.convert(value, description.model_type)
        settings = msgspec.convert(value, type(description.default.settings))
        return description.relinked(settings, find)

    saved = msgspec.convert(fields, SavedMode, dec_hook=typed)
    result = saved.result
    continuation = result.continuation if result else None
    for run in filter(None, (saved.recipe.run, saved.fitted.run, continuation)):
        if not 1 <= run.k <= description.max_k or not 0 <= run.seed <= MAX_SEED:
            raise InputError("its K or its seed is out of range. Save the work again.")
    if result and not description.fits(result.model, result.centers):
        raise ValueError("its model does not match its result")
    return saved


def write_work(target: Path, work: SavedWork, inputs: Iterable[Path]) -> Home:
    """One line for each top-level field, so that many points don't bury the rest."""
    lines = (
        b'  "%s": %s' % (name.encode(), msgspec.json.format(msgspec.json.encode(value), indent=0))
        for name, value in {"format": _FORMAT, "version": VERSION, **vars(work)}.items()
    )
    contents = b"{\n" + b",\n".join(lines) + b"\n}\n"
    write_bytes(target, contents, inputs)
    return Home(str(target.absolute()), digest(contents))
