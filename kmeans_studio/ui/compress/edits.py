"""The undoable edits of Compress."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kmeans_studio.arrays import Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Format
from kmeans_studio.files.palette import hex_colours, parse_colours, read_palette
from kmeans_studio.jobs.compress.fit import Fit, OutOfReachError, fit_quality, fit_size
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.compress.result import compress
from kmeans_studio.jobs.compress.settings import (
    DEFAULT_QUALITY,
    DEFAULT_RUN,
    TEXTBOOK_RUN,
    Settings,
)
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.limits import MAX_PALETTE
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.model.state import State


def change(document: Document, verb: str, *, merge: bool = False, **changes: Any) -> None:
    """Change settings, and keep any centres that were placed."""
    state, settings = document.state, document.settings_as(Settings)
    if state is None or (edited := replace(settings, **changes)) == settings:
        return
    run = replace(state.run, improve=False) if state.continuation else state.run
    at_start = run.placed and not document.player.finished and not document.player.running
    goal = Goal.START if at_start else Goal.END
    document.edit(verb, run=run, settings=edited, goal=goal, merge=merge)


def set_textbook(document: Document, textbook: bool) -> None:
    settings = document.settings_as(Settings)
    if (state := document.state) and textbook != settings.textbook:
        run = replace(TEXTBOOK_RUN if textbook else DEFAULT_RUN, k=state.run.k, seed=state.run.seed)
        edited = replace(settings, textbook=textbook, palette=())
        document.edit("Change preset", run=run, settings=edited, goal=Goal.END)


def fit_to_size(document: Document, kind: Format, max_bytes: int) -> None:
    search = partial(fit_size, max_bytes=max_bytes, kind=kind)
    _fit(document, f"Fit in {size_text(max_bytes)}", search, kind)


def fit_to_quality(document: Document, kind: Format, quality: int) -> None:
    search = partial(fit_quality, quality=quality, kind=kind)
    _fit(document, f"Aim for quality {quality}", search, kind, quality)


def raise_quality(document: Document, kind: Format) -> None:
    """To the default quality or, failing that, to all the colours that a palette holds."""

    def search(problem: CompressProblem, run: Run) -> Fit:
        try:
            return fit_quality(problem, run, DEFAULT_QUALITY, kind)
        except OutOfReachError:
            run = replace(run, k=MAX_PALETTE)
            return Fit(problem, run, *compress(problem, run))

    _fit(document, "Raise quality", search, kind, DEFAULT_QUALITY)


def _fit(
    document: Document,
    verb: str,
    search: Callable[[CompressProblem, Run], Fit],
    kind: Format,
    quality: int | None = None,
) -> None:
    """Search for K and thrift, and make them the settings."""
    state, problem = document.state, document.problem_as(CompressProblem)
    if state is None or problem is None:
        return

    def work() -> tuple[Fit, str]:
        fit = search(problem, state.recipe.run)
        colours, score = count(len(fit.result.palette), "colour"), fit.result.score_as(kind)
        if (thrift := fit.problem.settings.thrift) != problem.settings.thrift:
            colours += f" at thrift {thrift:.3g}"
        missed = f"No palette reaches {quality}. " if quality and score < quality - 3 else ""
        size = size_text(len(fit.result.encode(kind)))
        return fit, f"{missed}With {colours}, it scores {score:.0f} and takes {size}."

    def adopt(found: tuple[Fit, str]) -> None:
        fit, story = found
        if document.state and document.state.same_run(state):
            document.edit(verb, run=fit.run, settings=fit.problem.settings, goal=Goal.END)
            document.told.emit(story)

    document.workers.tasks.submit(work, adopt, key="fit", doing="Searching")


def typed_colour(document: Document, text: str) -> str | None:
    """As #rrggbb. Text that is no colour is refused with a message."""
    try:
        return hex_colours(parse_colours([text]))[0]
    except InputError as error:
        document.refused.emit(str(error))
        return None


def pin(document: Document, colour: str, pinned: bool = True) -> None:
    others = tuple(each for each in document.settings_as(Settings).keep if each != colour)
    keep = (*others, colour) if pinned else others
    change(document, "Pin colour" if pinned else "Unpin colour", keep=keep)


def fix_palette(document: Document, verb: str, colours: tuple[str, ...]) -> None:
    if state := document.state:
        settings = document.settings_as(Settings)
        keep = tuple(colour for colour in settings.keep if colour in colours)
        run = replace(state.recipe.run, k=len(colours), placed=())
        edited = replace(settings, palette=colours, keep=keep)
        document.edit(verb, run=run, settings=edited, goal=Goal.END)


def import_palette(document: Document, path: Path) -> None:
    use = partial(fix_palette, document, "Import palette")
    document.workers.analysis.submit(partial(read_palette, path), use, key="palette")


def free_palette_for_new_run(document: Document, before: State | None) -> None:
    """A fixed palette ignores K and the start, so changing those releases it, in one undo step."""
    state, settings = document.state, document.settings_as(Settings)
    if not (state and before and settings.palette and state.same_problem(before)):
        return
    asked = replace(state.run, max_iter=before.run.max_iter) != before.run
    if asked and not document.history.canRedo():
        verb = document.history.undoText()
        document.history.undo()
        recipe = replace(state.recipe, settings=replace(settings, palette=()))
        document.commit(
            verb, replace(state, recipe=recipe), Goal.START if state.continuation else Goal.END
        )


def place_centroid(document: Document, colour: Bytes, palette: Bytes) -> None:
    """The first click begins a start of the user's own, and further clicks add to it."""
    state, problem = document.state, document.problem_as(CompressProblem)
    if state is None or problem is None:
        return
    depth = len(problem.columns)
    center = [*colour.tolist(), 255][:depth]
    if state.run.placed:
        document.place("Add centroid", [*document.centers()[0], center])
        return
    clear = palette[palette[:, 3] == 0].tolist()[:1] if palette.shape[1] == 4 else []
    needed = [*clear, *parse_colours(problem.settings.keep)[:, :depth].tolist(), center]
    placed = tuple(dict.fromkeys(tuple(map(float, each)) for each in needed))
    run = replace(state.recipe.run, k=len(placed), placed=placed, restarts=1)
    settings = replace(problem.settings, palette=())
    document.edit("Add centroid", run=run, settings=settings, goal=Goal.START)
