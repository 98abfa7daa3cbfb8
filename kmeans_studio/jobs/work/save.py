"""From the work to its file, which links to the source and holds none of its rows or pixels."""

import io
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target, write_bytes
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.table import Table
from kmeans_studio.files.targets import free_name
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Source
from kmeans_studio.jobs.recipe import Recipe, as_centers
from kmeans_studio.jobs.samples.catalogue import is_drawn, points_of
from kmeans_studio.jobs.work.format import (
    Home,
    SavedMode,
    SavedRecipe,
    SavedResult,
    SavedSource,
    SavedWork,
    digest,
    write_work,
)
from kmeans_studio.jobs.work.links import content_hash, link_to
from kmeans_studio.jobs.work.model import ModeWork, Work


def changed_on_disk(path: Path, seen: Container[str]) -> bool:
    """Whether saving there would replace contents whose digest has not been `seen`."""
    try:
        return digest(path.read_bytes()) not in seen
    except OSError:
        return False


def save_work(target: Path, work: Work) -> Home:
    origin = work.source.origin
    results = [part.result for part in work.modes.values() if part.result]
    inputs = [*origin.paths, *(path for result in results for path in result.problem.inputs)]
    check_target(target, inputs)
    if origin.kind != "pasted":
        return write_work(target, _as_saved(work, target.parent, origin.paths), inputs)
    beside, contents = _pasted_file(work.source, target)
    if new := not beside.exists():
        write_bytes(beside, contents)
    try:
        return write_work(target, _as_saved(work, target.parent, [beside]), inputs)
    except BaseException:
        if new:
            beside.unlink(missing_ok=True)
        raise


def save_recovery_copy(target: Path, work: Work, home: Home | None) -> None:
    """As `save_work`, with a link to the work's own file, but it never stores what was pasted."""
    origin, folder = work.source.origin, target.parent
    paths = origin.paths
    if origin.kind == "pasted" and home:
        paths = tuple(filter(Path.exists, _pasted_file(work.source, Path(home.file))[:1]))
    link = home and replace(home, file=link_to(Path(home.file), folder, origin))
    write_work(target, replace(_as_saved(work, folder, paths), home=link), ())


def _as_saved(work: Work, folder: Path, paths: Sequence[Path]) -> SavedWork:
    source, origin = work.source, work.source.origin
    pasted = origin.kind == "pasted"
    saved = SavedSource(
        origin.public_name("The scan"),
        tuple(link_to(path, folder, origin) for path in paths),
        content_hash(paths) if pasted else _hash_as_opened(origin),
        points_of(source).tolist() if is_drawn(source) else None,
        origin.kind in ("pasted", "frame") and not paths,
    )
    modes = {mode: _saved_mode(mode, part, source, folder) for mode, part in work.modes.items()}
    return SavedWork(work.mode, saved, work.write_up, work.opens_at, modes=modes)


def _saved_mode(mode: Mode, part: ModeWork, source: Source, folder: Path) -> SavedMode:
    def linked(recipe: Recipe, source: Source) -> SavedRecipe:
        settings = mode.description.relinked(
            mode.description.pinned(recipe.settings, source),
            lambda path: link_to(Path(path), folder, source.origin),
        )
        return SavedRecipe(recipe.run, settings, mode.description.rows(recipe.settings, source))

    result = part.result
    redrawn = result and is_drawn(source) and result.problem.source.origin is not source.origin
    # A result of other points is worth keeping only for its names.
    if result is None or (redrawn and not part.given):
        return SavedMode(linked(part.recipe, source))
    problem, snapshot, presentation = result.problem, result.snapshot, part.presentation()
    return SavedMode(
        linked(part.recipe, source),
        SavedResult(
            problem.columns,
            as_centers(problem.to_original(snapshot.centers)),
            snapshot.iteration,
            None if redrawn else snapshot.stop,
            presentation.names,
            presentation.colours,
            problem.model(snapshot),
            None if part.current else linked(result.recipe, problem.source),
            None if result.run == result.recipe.run else result.run,
            result.sweep,
            result.sizes,
            problem.baselines,
            result.changes,
        ),
    )


@lru_cache(maxsize=4)
def _hash_as_opened(origin: Origin) -> str:
    """Empty if the file has changed since it was opened, so that reopening notices."""
    with suppress(OSError):
        if origin.paths and Origin.of(*origin.paths).modified == origin.modified:
            return content_hash(origin.paths)
    return ""


def _pasted_file(source: Source, work: Path) -> tuple[Path, bytes]:
    """Where what was pasted goes: in the file beside the work that holds it, or else a new one."""
    if isinstance(source, Picture):
        from PIL import Image

        stream = io.BytesIO()
        Image.fromarray(source.pixels).save(stream, "PNG", compress_level=3)
        suffix, contents = ".png", stream.getvalue()
    else:
        from kmeans_studio.files.tables.read import pasted_bytes

        assert isinstance(source, Table)
        suffix, contents = ".tsv", pasted_bytes(source)

    def taken(stem: str) -> bool:
        path = work.with_name(stem + suffix)
        alike = path.is_file() and path.stat().st_size == len(contents)
        return path.exists() and not (alike and path.read_bytes() == contents)

    try:
        return work.with_name(free_name(work.stem, taken) + suffix), contents
    except OSError as error:
        raise InputError(f"Can't write beside {work}: {error.strerror}.") from error
