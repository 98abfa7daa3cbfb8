"""Keeps a copy of unsaved work in the user's state folder, and finds those that a crash left."""

import secrets
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from kmeans_studio.errors import InputError
from kmeans_studio.jobs.work.format import Home, read_work
from kmeans_studio.jobs.work.model import Work
from kmeans_studio.jobs.work.save import save_recovery_copy
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.shell.saving import Saver

_EVERY_MS = 700
# Not one of the document's workers: no edit cancels it, and nothing on screen waits for it.
_writer = ThreadPoolExecutor(1, "recovery")


def _folder() -> Path:
    state = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericStateLocation)
    return Path(state, "kmeans-studio", "recovery")


def _lock_of(copy: Path) -> QLockFile:
    """Held for as long as the process that keeps `copy` lives."""
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


def abandoned() -> tuple[Path, str] | None:
    """The newest copy that no running window keeps, and what its source is called."""
    with suppress(OSError):
        for copy in sorted(_folder().glob("[!.]*.kmeans"), key=lambda path: -path.stat().st_mtime):
            if (lock := _lock_of(copy)).tryLock(0):
                lock.unlock()
                with suppress(InputError):
                    return copy, read_work(copy)[0].source.name
    return None


class Recovery(QObject):
    def __init__(self, document: Document, saver: Saver) -> None:
        super().__init__(saver)
        self._document, self._saver = document, saver
        self._copy = _folder() / f"{secrets.token_hex(6)}.kmeans"
        self._lock = _lock_of(self._copy)
        self._copied: Work | None = None
        self._writing: Future[None] | None = None
        self.replaces: Path | None = None
        """An abandoned copy that was recovered. It goes once this window has its own."""
        self._timer = QTimer(self, singleShot=True, interval=_EVERY_MS)
        self._timer.timeout.connect(self._update)
        document.changed.connect(self._schedule)
        saver.saved.connect(self._schedule)

    def discard(self) -> None:
        self._timer.stop()
        for copy in filter(None, (self._copy if self._copied else None, self.replaces)):
            _writer.submit(copy.unlink, missing_ok=True)
        _writer.submit(self._lock.unlock)
        self._copied = self.replaces = None

    def _schedule(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _update(self) -> None:
        work, copied = self._document.work, self._copied
        if work is None or not self._saver.unsaved:
            self.discard()
        elif self._writing and not self._writing.done():
            self._schedule()
        elif not copied or work.source is not copied.source or _has_moved_on(work, copied):
            self._copied, replaces, self.replaces = work, self.replaces, None
            self._writing = _writer.submit(
                _write,
                self._copy,
                self._lock,
                self._saver.to_save(work),
                self._saver.home,
                replaces,
            )


def _has_moved_on(work: Work, copied: Work) -> bool:
    def snapshots(each: Work) -> list[object]:
        return [part.result and part.result.snapshot for part in each.modes.values()]

    return work.differs_from(copied, runs_count=True) or snapshots(work) != snapshots(copied)


def _write(
    copy: Path, lock: QLockFile, work: Work, home: Home | None, replaces: Path | None
) -> None:
    # Where nothing can be written, the app works on, and Save still does.
    with suppress(OSError, InputError):
        copy.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not lock.isLocked():
            lock.tryLock(0)
        save_recovery_copy(copy, work, home)
        if replaces:
            replaces.unlink(missing_ok=True)
