"""Saved work: what goes into a .kmeans file, and reading it back."""

import re
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from kmeans_studio.engine.snapshot import Snapshot, Stop
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target, writing
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables.table import Table
from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, Run, as_centers
from kmeans_studio.jobs.samples.catalogue import points_of
from kmeans_studio.jobs.work import links as file
from kmeans_studio.limits import MAX_SEED


@dataclass(frozen=True)
class SavedSource:
    name: str
    files: tuple[str, ...] = ()
    sha256: str = ""


@dataclass(frozen=True)
class SavedResult:
    columns: tuple[str, ...]
    centers: Centers
    """In the source's own units."""
    iteration: int
    stop: Stop | None
    names: tuple[str, ...]
    colours: tuple[str, ...]

    def __post_init__(self) -> None:
        whole = 0 < len(self.centers) == len(self.names) == len(self.colours)
        if not whole or any(len(center) != len(self.columns) for center in self.centers):
            raise ValueError("its centres, names and colours don't match")
        if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in self.colours):
            raise ValueError("a colour is not written #rrggbb")


@dataclass(frozen=True)
class Work:
    mode: Mode
    source: SavedSource
    run: Run
    settings: Any
    """The mode's `Settings`. In the file its paths are links; once read, they are whole."""
    result: SavedResult | None = None
    model: Any = None
    """The mode's `Model`, where there is a result."""
    points: tuple[tuple[float, float], ...] | None = None
    """Painted or generated points, which have no file."""

    @property
    def presentation(self) -> Presentation:
        assert self.result
        return Presentation(self.result.names, self.result.colours)

    def source_paths(self, saved_at: Path) -> list[Path]:
        with reading(saved_at, "saved work"):
            return [file.follow(link, saved_at.parent) for link in self.source.files]


def save_work(
    target: Path,
    problem: Problem,
    run: Run,
    snapshot: Snapshot | None,
    presentation: Presentation,
) -> None:
    check_target(target, problem.inputs)
    source, folder = problem.source, target.parent
    origin: Origin = source.origin
    beside = _write_pasted(source, target) if origin.kind == "pasted" else None
    paths = (beside,) if beside else origin.paths
    links = tuple(file.link_to(path, folder, origin) for path in paths)
    name = "The scan" if origin.gives_away(origin.name) else origin.name
    work = Work(
        Mode.of(problem.settings),
        SavedSource(name, links, file.content_hash(paths) if _as_opened(origin) else ""),
        run,
        Mode.of(problem.settings).description.relinked(
            problem.settings, lambda path: file.link_to(Path(path), folder, origin)
        ),
    )
    if snapshot:
        centers = as_centers(problem.to_original(snapshot.centers))
        looks = presentation.names, presentation.colours
        result = SavedResult(problem.columns, centers, snapshot.iteration, snapshot.stop, *looks)
        work = replace(work, result=result, model=problem.model(snapshot))
    if isinstance(source, Table) and origin.kind == "generated":
        work = replace(work, points=points_of(source).tolist())
    try:
        file.write_fields(target, vars(work), problem.inputs)
    except BaseException:
        if beside:
            beside.unlink(missing_ok=True)
        raise


def read_work(path: Path) -> Work:
    with reading(path, "saved work"):
        work = msgspec.convert(file.read_fields(path), Work)
        types = work.mode.description
        settings = msgspec.convert(work.settings, type(types.default.settings))
        if not 1 <= work.run.k <= types.max_k or not 0 <= work.run.seed <= MAX_SEED:
            raise InputError("its K or its seed is out of range. Save the work again.")
        model = msgspec.convert(work.model, types.model_type) if work.result else None
        if work.result and model and not types.fits(model, work.result.centers):
            raise ValueError("its model does not match its result")
        return replace(
            work,
            settings=types.relinked(settings, lambda link: str(file.follow(link, path.parent))),
            model=model,
        )


def apply_work(
    work: Work, saved_at: Path, path: Path, output: str | None, *, force: bool
) -> Applied:
    if work.result is None:
        raise InputError("That work has no result to apply. Open it, press Run, and save it again.")
    mode = work.mode.description
    where = Destination.of(output, mode.applied_suffixes) if output else None
    if where and where.name:
        check_target(where.path(""), [saved_at, *work.source_paths(saved_at)])
    with reading(path, "a table, a picture or a scan"):
        same = file.content_hash([path]) == work.source.sha256
    return mode.apply(
        ApplyRequest(
            *(work.settings, work.model, work.result.centers, work.presentation, path),
            relation="same" if same else "other",
            output=where,
            force=force,
        )
    )


def _as_opened(origin: Origin) -> bool:
    """If the file has changed since, no hash is saved, so that reopening notices."""
    try:
        return origin.kind == "pasted" or (
            bool(origin.paths) and Origin.of(*origin.paths).modified == origin.modified
        )
    except OSError:
        return False


def _write_pasted(source: Source, work: Path) -> Path:
    suffix = ".png" if isinstance(source, Picture) else ".tsv"
    names = (f"{work.stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
    target = next(path for path in map(work.with_name, names) if not path.exists())
    if isinstance(source, Picture):
        from PIL import Image

        with writing(target) as scratch:
            Image.fromarray(source.pixels).save(scratch, "PNG", compress_level=3)
    elif isinstance(source, Table):
        from kmeans_studio.files.tables.read import write_pasted

        write_pasted(source, target)
    return target
