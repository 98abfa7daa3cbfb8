"""How work leaves: exports, and the .kmeans file."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from kmeans_studio.jobs.exports import Offer, history_offer
from kmeans_studio.jobs.work.format import Home
from kmeans_studio.jobs.work.model import Work
from kmeans_studio.jobs.work.save import changed_on_disk, save_work
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.workspace import Workspace


class Saver(QObject):
    saved = Signal(object)
    """The path of the .kmeans file."""

    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._window = document, window
        self.home: Home | None = None
        self._clean: Work | None = None
        self._seen: set[str] = set()
        """Digests of the files that this work was read from or saved as."""

    @property
    def path(self) -> Path | None:
        return Path(self.home.file) if self.home else None

    @property
    def unsaved(self) -> bool:
        work, clean = self._document.work, self._clean
        return bool(work and (not clean or work.differs_from(clean, runs_count=bool(self.home))))

    def begin(self, clean: Work | None, home: Home | None) -> None:
        """`clean` is the work as it was opened or saved; None for what was recovered."""
        self._clean, self.home, self._seen = clean, home, {home.sha256} if home else set()

    def to_save(self, work: Work) -> Work:
        so_far = self._clean.mode if self._clean and self.home else None
        return replace(work, mode=work.leading_mode(so_far))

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
        if (work := self._document.work) is None:
            return
        work, target = self.to_save(work), self.path
        if ask or target is None:
            stem = target.stem if target else work.source.origin.public_stem()
            if target := dialogs.save_file(self._window, "Save", stem, (".kmeans",)):
                self._save(work, target, then, replacing=True)
        else:
            self._save(work, target, then, replacing=False)

    def _save(
        self, work: Work, target: Path, then: Callable[[], object] | None, *, replacing: bool
    ) -> None:
        seen = self._seen

        def write() -> Home | None:
            if not replacing and changed_on_disk(target, seen):
                return None
            home = save_work(target, work)
            # Here, since the next save may be queued before this one is reported.
            seen.add(home.sha256)
            return home

        def done(home: Home | None) -> None:
            if home is None:
                question = (
                    f"{target.name} has changed on disk since it was read. Replace it? "
                    "To keep both, cancel and use Save as."
                )
                if dialogs.confirm(self._window, question, "Replace"):
                    self._save(work, target, then, replacing=True)
                return
            self._document.told.emit(f"Saved {target.name}.")
            if self._seen is seen:
                self._clean, self.home = work, home
            self.saved.emit(target)
            if then:
                then()

        self._document.workers.exports.submit(write, done, doing=f"Writing {target.name}")

    def _write(self, target: Path, write: Callable[[], Iterable[str] | None]) -> None:
        def done(notes: Iterable[str] | None) -> None:
            self._document.told.emit(" ".join((f"Saved {target.name}.", *(notes or ()))))

        self._document.workers.exports.submit(write, done, doing=f"Writing {target.name}")
