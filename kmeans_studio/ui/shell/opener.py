"""Opens work in the background, so that what is on screen stays until the new work is ready."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from kmeans_studio.jobs.samples.catalogue import Lesson
from kmeans_studio.jobs.work.format import Home
from kmeans_studio.jobs.work.reopen import MissingSourceError
from kmeans_studio.ui.model import preferences
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.shell import loading
from kmeans_studio.ui.shell.loading import Arrival
from kmeans_studio.ui.shell.saving import Saver
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.controls import finish_typing

_MOST_RECENT = 10


class Opener(QObject):
    arrived = Signal(object)
    """An `Arrival`, or None when the work is closed."""
    remedy = Signal(str, object)
    """A button for the error that was just shown: its text, and what it does."""
    recent_changed = Signal()

    def __init__(self, document: Document, saver: Saver, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._saver, self._window = document, saver, window
        saver.saved.connect(self._remember)

    def ask(self) -> None:
        self.files(dialogs.open_files(self._window, "Open", loading.FILTERS))

    def ask_folder(self) -> None:
        if folder := dialogs.choose_folder(self._window, "Open a folder of DICOM or of pictures"):
            self.files([folder])

    def ask_to_apply(self) -> None:
        work = dialogs.open_file(self._window, "Choose the saved work", (loading.WORK_FILTER,))
        if work and (
            file := dialogs.open_file(self._window, f"Apply {work.name} to", loading.FILTERS)
        ):
            self._load(partial(loading.from_applying, work, file), file.name, [work])

    def files(self, paths: Sequence[Path]) -> None:
        if paths:
            self._load(partial(loading.from_paths, paths), paths[0].name, paths)

    def sample(self, name: str) -> None:
        self._load(partial(loading.from_sample, name), name)

    def lesson(self, lesson: Lesson) -> None:
        self._load(partial(loading.from_lesson, lesson), lesson.sample)

    def paste(self) -> None:
        self.content(QApplication.clipboard().mimeData())

    def content(self, data: QMimeData | None) -> None:
        if data and (paths := loading.local_paths(data)):
            self.files(paths)
        elif data and (read := loading.from_mime(data)):
            self._load(read, "what was pasted")
        else:
            self._document.refused.emit(
                "Nothing here can be opened. Copy cells, a picture or a file."
            )

    def close_work(self) -> None:
        self.after_asking(partial(self.arrived.emit, None))

    def after_asking(self, proceed: Callable[[], object]) -> None:
        """Proceed, at once or after saving, unless the user would rather keep working."""
        finish_typing()
        state = self._document.state
        answer = (
            dialogs.ask_to_save(self._window, state.source.origin.name)
            if state and self._saver.unsaved
            else "discard"
        )
        if answer == "save":
            self._saver.save(proceed)
        elif answer == "discard":
            proceed()

    def recover(self, copy: Path) -> None:
        self._load(partial(loading.from_work, copy, recovering=True), "the recovered work")

    def recent(self) -> list[Path]:
        return [Path(name) for name in preferences.recall().recent]

    def forget_recent(self) -> None:
        preferences.remember(recent=())
        self.recent_changed.emit()

    def _remember(self, path: Path) -> None:
        path = path.absolute()
        paths = [path, *(each for each in self.recent() if each != path)][:_MOST_RECENT]
        preferences.remember(recent=tuple(map(str, paths)), folder=str(path.parent))
        self.recent_changed.emit()

    def _load(self, read: Callable[..., Arrival], name: str, paths: Sequence[Path] = ()) -> None:
        def work() -> Arrival | str:
            try:
                return read()
            except MissingSourceError as error:
                return str(error)

        def locate() -> None:
            if moved_to := dialogs.open_file(self._window, "Locate the source", loading.FILTERS):
                self._load(partial(read, moved_to=moved_to), name, paths)

        def done(arrival: Arrival | str) -> None:
            if isinstance(arrival, str):
                self._document.refused.emit(arrival)
                self.remedy.emit("Locate…", locate)
                return
            if paths and not arrival.state.source.origin.gives_away(str(paths[0].absolute())):
                self._remember(paths[0])
            self.after_asking(partial(show, arrival, self._saver.home))

        def show(arrival: Arrival, before: Home | None) -> None:
            # Answering Save may have rewritten the very file that was read.
            if self._saver.home is not before and self._saver.path in {*map(Path.absolute, paths)}:
                self._load(read, name, paths)
            else:
                self.arrived.emit(arrival)

        self._document.workers.opening.submit(work, done, key="open", doing=f"Opening {name}")
