"""How work leaves: exports, the .kmeans file, and applying a result to another file."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kmeans_studio.files.targets import stem_of
from kmeans_studio.jobs.exports import Offer, history_offer
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.work.saved import apply_work, read_work, save_work
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.state import State
from kmeans_studio.ui.shell.loading import FILTERS, WORK_FILTER
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.workspace import Workspace


class Saver(QObject):
    saved = Signal(object)
    """The path of the .kmeans file."""

    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._window = document, window
        self.path: Path | None = None
        self._clean: State | None = None
        self.other_mode: State | None = None
        """How the picture was left in the mode that is not showing."""

    def begin(self, state: State | None, path: Path | None) -> None:
        self._clean, self.path = state, path

    @property
    def handiwork_unsaved(self) -> bool:
        """Names, colours or drawn points: what could not be made again in a few clicks."""
        state, clean = self._document.state, self._clean
        if state is None or clean is None:
            return False
        drawn = state.source is not clean.source and state.source.origin.kind == "generated"
        hidden = self.other_mode and self.other_mode.marks
        return drawn or any(marks and marks is not clean.marks for marks in (state.marks, hidden))

    @property
    def unsaved(self) -> bool:
        """The run bar and the centroids only set up a run, which is no edit."""
        state, clean = self._document.state, self._clean
        if state is None or clean is None:
            return False

        def edited(now: State) -> bool:
            base = clean.recipe if now.mode is clean.mode else now.mode.description.default
            return now.recipe.settings != base.settings

        return self.handiwork_unsaved or any(map(edited, filter(None, (state, self.other_mode))))

    def exports(self, workspace: Workspace | None) -> list[Offer]:
        document = self._document
        state, problem, player = document.state, document.problem, document.player
        if not (workspace and state and problem and document.snapshot):
            return []
        offered = workspace.exports() if document.result else []
        if draw := workspace.figure():

            def write(target: Path) -> None:
                from kmeans_studio.ui.widgets.figures import write_figure

                write_figure(target, draw(), problem.inputs)

            stem = f"{state.source.origin.public_stem()}-figure"
            offered.append(Offer("Figure of this view", stem, (".png", ".svg"), write))
        return [*offered, history_offer(problem, player.timeline[: player.reached + 1])]

    def export(self, offer: Offer) -> None:
        title = f"Export: {offer.title}"
        if (target := dialogs.save_file(self._window, title, offer.stem, offer.suffixes)) is None:
            return

        def write(replaced: list[Path]) -> None:
            question = f"This also replaces {', '.join(path.name for path in replaced)}. Go on?"
            if not replaced or dialogs.confirm(self._window, question, "Replace"):
                self._write(target, partial(offer.write, target))

        self._document.workers.exports.submit(
            lambda: list(filter(Path.exists, offer.beside(target))),
            write,
            doing=f"Writing {target.name}",
        )

    def save(self, then: Callable[[], object] | None = None, *, ask: bool = False) -> None:
        document = self._document
        state, problem, snapshot = document.state, document.problem, document.snapshot
        if state is None or problem is None:
            document.refused.emit(f"There is nothing to save yet. {document.trouble}")
            return
        shown = snapshot if snapshot and snapshot.sizes.any() else None
        looks, target = document.presentation, self.path
        if ask or target is None:
            target = dialogs.save_file(
                self._window, "Save", state.source.origin.public_stem(), (".kmeans",)
            )
        if target is None:
            return

        write = partial(save_work, target, problem, state.recipe.run, shown, looks)

        def done() -> None:
            if document.state and document.state.source.origin == state.source.origin:
                self.begin(state, target)
            self.saved.emit(target)
            if then:
                then()

        self._write(target, write, done)

    def apply(self) -> None:
        """Saved work on another file, as `kmeans-studio apply` does."""
        saved_at = dialogs.open_file(self._window, "Choose the saved work", (WORK_FILTER,))
        if saved_at:
            self._document.workers.tasks.submit(
                lambda: read_work(saved_at).mode, partial(self._apply, saved_at)
            )

    def _apply(self, saved_at: Path, mode: Mode) -> None:
        source = dialogs.open_file(self._window, f"Apply {saved_at.name} to", FILTERS)
        if source is None:
            return
        stem = mode.description.applied_name.format(stem_of(source.name))
        suffixes = mode.description.applied_suffixes
        if target := dialogs.save_file(self._window, "Save the result", stem, suffixes):

            def write() -> Sequence[str]:
                work = read_work(saved_at)
                return apply_work(work, saved_at, source, str(target), force=True).notes

            self._write(target, write)

    def _write(
        self,
        target: Path,
        write: Callable[[], Iterable[str] | None],
        then: Callable[[], object] | None = None,
    ) -> None:
        def done(notes: Iterable[str] | None) -> None:
            self._document.told.emit(" ".join((f"Saved {target.name}.", *(notes or ()))))
            if then:
                then()

        self._document.workers.exports.submit(write, done, doing=f"Writing {target.name}")
