"""How work leaves: exports, the .kmeans file, and applying a result to another file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kmeans_studio.files.atomic import check_target
from kmeans_studio.files.tables.write import write_rows
from kmeans_studio.jobs.exports import history_rows
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.work.saved import apply_work, read_work, save_work
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.state import State
from kmeans_studio.ui.shell.loading import FILTERS, WORK_FILTER
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.workspace import Export, Workspace

_APPLIED = {
    Mode.POINTS: ("-labelled.csv", ("CSV (*.csv)", "Excel workbook (*.xlsx)")),
    Mode.COMPRESS: ("-palette.png", ("PNG (*.png)", "GIF (*.gif)", "WebP (*.webp)")),
    Mode.SEGMENT: ("-labels.nii.gz", ("NIfTI (*.nii.gz *.nii)", "TIFF (*.tif)", "PNG (*.png)")),
}


def _stem(state: State) -> str:
    """A DICOM file can be named after its patient, and outputs must not be."""
    return "scan" if getattr(state.source, "names_patient", False) else state.source.origin.stem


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
            base = clean.recipe if now.mode is clean.mode else now.mode.default_recipe()
            return now.mode.edits(now.recipe.settings) != now.mode.edits(base.settings)

        return self.handiwork_unsaved or any(map(edited, filter(None, (state, self.other_mode))))

    def exports(self, workspace: Workspace | None) -> list[Export]:
        document = self._document
        state, problem, player = document.state, document.problem, document.player
        if not (workspace and state and problem and document.snapshot):
            return []
        offered = workspace.exports() if document.result else []
        if draw := workspace.figure():

            def write(target: Path) -> None:
                from kmeans_studio.ui.widgets.figures import write_figure

                write_figure(target, draw(), problem.inputs)

            kinds = ("PNG picture (*.png)", "SVG drawing (*.svg)")
            offered.append(
                Export("Figure of this view", f"{_stem(state)}-figure.png", kinds, write)
            )
        timeline = player.timeline[: player.reached + 1]

        def write_history(target: Path) -> None:
            write_rows(target, history_rows(problem, timeline), problem.inputs)

        name = f"{_stem(state)}-history.csv"
        return [*offered, Export("History of the run", name, ("CSV (*.csv)",), write_history)]

    def export(self, export: Export) -> None:
        title = f"Export: {export.title}"
        if target := dialogs.save_file(self._window, title, export.name, export.filters):
            self._write(target, partial(export.write, target))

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
                self._window, "Save", f"{_stem(state)}.kmeans", (WORK_FILTER,)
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
        ending, kinds = _APPLIED[mode]
        stem = "scan" if mode is Mode.SEGMENT else source.stem
        if target := dialogs.save_file(self._window, "Save the result", stem + ending, kinds):

            def write() -> str:
                work = read_work(saved_at)
                check_target(target, work.source_paths(saved_at))
                return " ".join(apply_work(work, source, target, force=True)[2])

            self._write(target, write)

    def _write(
        self,
        target: Path,
        write: Callable[[], str | None],
        then: Callable[[], object] | None = None,
    ) -> None:
        def done(remark: str | None) -> None:
            self._document.told.emit(f"Saved {target.name}. {remark or ''}".strip())
            if then:
                then()

        self._document.workers.exports.submit(write, done, doing=f"Writing {target.name}")
