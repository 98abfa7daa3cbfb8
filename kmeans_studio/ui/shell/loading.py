"""How work arrives: files, saved work, samples, lessons and the clipboard."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QColorSpace, QImage

from kmeans_studio.errors import InputError
from kmeans_studio.files import images, scans, tables
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.labels import WriteUp
from kmeans_studio.jobs.mode import Mode, modes_for
from kmeans_studio.jobs.problem import Source
from kmeans_studio.jobs.recipe import Recipe
from kmeans_studio.jobs.samples.catalogue import (
    ORDERS,
    PRESETS_BY_TITLE,
    Lesson,
    sample_recipe,
    sample_source,
)
from kmeans_studio.jobs.sources import open_source
from kmeans_studio.jobs.work.format import Home
from kmeans_studio.jobs.work.model import Result
from kmeans_studio.jobs.work.reopen import reopen
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.model.state import State

WORK_FILTER = "Saved work (*.kmeans)"
_HUGE_BYTES = 100_000_000


def _patterns(*suffixes: str) -> str:
    return " ".join(f"*{suffix}" for suffix in suffixes)


_TABLES = _patterns(*tables.SUFFIXES, *tables.ARRAY_SUFFIXES)
FILTERS = (
    f"Everything that opens (*.kmeans {_TABLES} {_patterns(*images.SUFFIXES, *scans.SUFFIXES)})",
    f"Tables ({_TABLES})",
    f"Pictures ({_patterns(*images.SUFFIXES)})",
    f"Scans ({_patterns(*scans.SUFFIXES)})",
    WORK_FILTER,
    "All files (*)",
)


@dataclass(frozen=True, eq=False)
class Arrival:
    """Everything below makes one of these on the opening worker."""

    state: State
    goal: Goal | int
    results: Mapping[Mode, Result] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    home: Home | None = None
    recovered: Path | None = None
    """The recovery copy that it came from."""
    many: tuple[Path, ...] = ()


def fresh(source: Source, mode: Mode | None = None, recipe: Recipe | None = None) -> Arrival:
    mode = mode or modes_for(source)[0]
    state = State(mode, source, recipe or mode.description.default)
    return Arrival(state, Goal.WAIT if mode is Mode.POINTS else Goal.END)


def from_paths(paths: Sequence[Path], moved_to: Path | None = None) -> Arrival:
    works = [path for path in paths if path.suffix.lower() == ".kmeans"]
    if len(paths) == 2 and len(works) == 1:
        return from_applying(works[0], next(path for path in paths if path not in works))
    if paths[0] in works:
        return from_work(paths[0], moved_to)
    if len(paths) == 1 and not paths[0].is_dir():
        return _from_file(paths[0])
    if scans.is_scan(paths[0]):
        one_each = paths[0].name.lower().endswith(scans.recognise.NIFTI_SUFFIXES)
        arrival = fresh(open_source(paths[:1] if one_each else paths))
        return replace(arrival, many=tuple(paths) if one_each else ())
    return replace(_first_of(paths), many=tuple(paths))


def _from_file(path: Path) -> Arrival:
    """A huge file of order lines opens as its customers, which spares loading the lines at all."""
    from kmeans_studio.files.tables.read import reread
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.points.prepare.editing import with_orders
    from kmeans_studio.jobs.points.prepare.order_columns import guess_orders
    from kmeans_studio.jobs.points.settings import DEFAULT_RUN, Settings

    source = open_source([path], whole=not path.is_file() or path.stat().st_size < _HUGE_BYTES)
    if not isinstance(source, Table) or source.whole:
        return fresh(source)
    if orders := guess_orders(source):
        return fresh(source, recipe=Recipe(DEFAULT_RUN, with_orders(Settings(), orders)))
    return fresh(reread(source, source.reading))


def _first_of(paths: Sequence[Path]) -> Arrival:
    from kmeans_studio.jobs.compress.targets import find_pictures

    failures = []
    for path in find_pictures(paths):
        try:
            source = open_source([path])
        except InputError as error:
            failures.append(error)
        else:
            return fresh(source, Mode.COMPRESS if Mode.COMPRESS in modes_for(source) else None)
    raise (
        failures[0]
        if failures
        else InputError(f"{paths[0].name} holds no pictures and no DICOM. Open a file instead.")
    )


def from_work(path: Path, moved_to: Path | None = None, *, recovering: bool = False) -> Arrival:
    found = reopen(path, moved_to, recovering=recovering)
    work, notes = found.work, found.notes
    parked = (State.restored(work, mode) for mode in work.modes if mode is not work.mode)
    state = replace(State.restored(work, work.mode), parked=next(parked, None))
    part, goal = work.modes[work.mode], fresh(work.source, work.mode).goal
    outdated = part.result and not part.current and work.opens_at == "result"
    if outdated and (state.continuation or goal is Goal.WAIT):
        notes += ("The settings were changed after the last result. Press Run to use them.",)
    if state.continuation:
        goal = 0
    elif state.run.placed or work.opens_at == "start":
        goal = Goal.START
    results = {mode: part.result for mode, part in work.modes.items() if part.result}
    return Arrival(state, goal, results, notes, found.home, path if recovering else None)


def from_applying(saved_at: Path, path: Path) -> Arrival:
    from kmeans_studio.jobs.work.apply import SavedFit

    fit = SavedFit.read(saved_at)
    work = fit.matched(fit.open(path))
    result = work.modes[work.mode].result
    assert result
    assert result.changes
    # A table's Segments page shows the warnings for good.
    warnings = () if work.mode is Mode.POINTS else result.changes.warnings
    notes = (*warnings, *result.problem.notes)
    return Arrival(State.restored(work, work.mode), 0, {work.mode: result}, notes)


def from_sample(name: str) -> Arrival:
    arrival, preset = (
        fresh(sample_source(name), recipe=sample_recipe(name)),
        PRESETS_BY_TITLE.get(name),
    )
    return replace(arrival, notes=(preset.teaches,) if preset else ())


def from_lesson(lesson: Lesson) -> Arrival:
    arrival = fresh(sample_source(lesson.sample), lesson.mode, lesson.recipe)
    if lesson.sample == ORDERS:
        return arrival
    if lesson.note:
        state = replace(arrival.state, write_up=WriteUp(notes=lesson.note))
        return replace(arrival, state=state, goal=Goal.END)
    advice = "The start is set. Press Step to follow each iteration, or Run to watch them all."
    return replace(arrival, goal=Goal.START, notes=(advice,))


def local_paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def from_mime(data: QMimeData) -> Callable[[], Arrival] | None:
    """For pasted or dropped content. A spreadsheet offers its cells as a picture too: text wins."""
    text = data.text()
    if "\n" in text.strip() or (text.strip() and not data.hasImage() and not data.hasUrls()):
        return partial(_from_text, text)
    return partial(_from_image, QImage(data.imageData())) if data.hasImage() else None


def _from_text(text: str) -> Arrival:
    from kmeans_studio.files.tables.read import table_from_text

    return fresh(table_from_text(text))


def _from_image(image: QImage) -> Arrival:
    from kmeans_studio.files.images.pixels import picture_from_array

    if image.isNull():
        raise InputError("The clipboard's picture can't be read. Copy it again, or open its file.")
    if image.colorSpace().isValid():
        srgb = QColorSpace(QColorSpace.NamedColorSpace.SRgb)
        image = image.convertedToColorSpace(srgb, QImage.Format.Format_RGBA8888)
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4)
    return fresh(picture_from_array(pixels.copy(), Origin("Pasted picture", "pasted")))
