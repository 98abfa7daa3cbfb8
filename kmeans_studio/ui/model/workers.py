"""Threads that do everything but paint. Results come back on the GUI thread."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QDeadlineTimer, QObject, QThread, Signal

from kmeans_studio import progress
from kmeans_studio.errors import NO_MEMORY, InputError

T = TypeVar("T")

# macOS gives a thread 512 KB, too little for LLVM.
_STACK_BYTES = 16 << 20
_NICENESS = 8
_running: set["Worker"] = set()


@dataclass(eq=False)
class Job:
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[str], object] | None
    ended: Callable[[], object] | None
    key: object
    doing: str
    fraction: float | None = None
    each: Callable[[Any], object] | None = None
    started: float | None = None
    cancelled: bool = False

    def cancel(self) -> None:
        """Stop at the next progress report. Whatever it has yet to deliver is dropped."""
        self.cancelled = True

    def on_progress(self, doing: str, fraction: float | None) -> None:
        if self.cancelled:
            raise progress.Cancelled
        if doing:
            self.doing, self.fraction = doing, fraction


class Worker(QThread):
    """One long-lived thread that takes jobs in turn."""

    yielded = Signal(object, object)
    """A streaming job and one of its items: for the engine, once per iteration."""
    refused = Signal(str)
    """A message for the user, from a job with no `failed` of its own."""
    idle = Signal()
    _returned = Signal(object, object, object)

    def __init__(self, name: str, parent: QObject) -> None:
        super().__init__(parent)
        self.setObjectName(name)
        self.setStackSize(_STACK_BYTES)
        self.jobs: list[Job] = []
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._closed = False
        self.yielded.connect(self._deliver_item)
        self._returned.connect(self._deliver)

    def submit(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        *,
        key: object = None,
        interrupt: bool = True,
        failed: Callable[[str], object] | None = None,
        ended: Callable[[], object] | None = None,
        doing: str = "",
    ) -> Job:
        """Run `work` here, then `done(result)` or `failed(message)` on the GUI thread.

        The latest job with a `key` wins. With `interrupt` off, an earlier one that has begun still
        delivers, so that a stream of requests (a drag) keeps painting. `ended` is called last,
        however the job ends. A job that says what it is `doing` shows progress and Cancel.
        """
        return self._enqueue(Job(work, done, failed, ended, key, doing), interrupt=interrupt)

    def stream(
        self,
        items: Iterable[T],
        each: Callable[[T], object],
        *,
        key: object = None,
        failed: Callable[[str], object] | None = None,
        ended: Callable[[], object] | None = None,
        doing: str = "",
    ) -> Job:
        """Exhaust a lazy iterable here, calling `each(item)` on the GUI thread."""

        def work() -> None:
            for item in items:
                self.yielded.emit(job, item)
                progress.report()

        job = Job(work, None, failed, ended, key, doing, each=each)
        return self._enqueue(job, interrupt=True)

    def cancel(self, key: object = None) -> None:
        """Cancel the jobs with this key, or all."""
        for job in self.jobs:
            if key is None or job.key == key:
                job.cancel()

    def close(self, patience_ms: int | None = None) -> None:
        """Cancel everything and end the thread. One that is still compiling is awaited at exit."""
        self._closed = True
        self.cancel()
        self._queue.put(None)
        if self.wait(QDeadlineTimer(-1 if patience_ms is None else patience_ms)):
            _running.discard(self)
        else:
            self.setParent(None)

    def _enqueue(self, job: Job, *, interrupt: bool) -> Job:
        if self._closed:
            return job
        for earlier in self.jobs:
            if (
                job.key is not None
                and earlier.key == job.key
                and (interrupt or not earlier.started)
            ):
                earlier.cancel()
        self.jobs.append(job)
        self._queue.put(job)
        if self not in _running:
            _running.add(self)
            self.start(QThread.Priority.LowPriority)
        return job

    def run(self) -> None:
        # Linux ignores Qt's priority. Its niceness is per thread, and the pool inherits it.
        if sys.platform == "linux":
            os.nice(_NICENESS)
        while self._work(self._queue.get()):
            pass

    def _work(self, job: Job | None) -> bool:
        if job is None:
            return False
        job.started = time.monotonic()
        try:
            with progress.listening(job.on_progress):
                progress.report()
                self._returned.emit(job, job.work(), None)
        except (Exception, progress.Cancelled) as error:
            self._returned.emit(job, None, error)
        return True

    def _deliver_item(self, job: Job, item: object) -> None:
        if job.each and not job.cancelled:
            job.each(item)

    def _deliver(self, job: Job, result: object, error: Exception | None) -> None:
        self.jobs.remove(job)
        try:
            if not job.cancelled:
                self._conclude(job, result, error)
        finally:
            if job.ended and not self._closed:
                job.ended()
            # A streaming job refers to itself, and would keep its data until a collection.
            vars(job).update(work=None, done=None, each=None, failed=None, ended=None)
            if not self.jobs:
                self.idle.emit()

    def _conclude(self, job: Job, result: object, error: Exception | None) -> None:
        refuse = job.failed or self.refused.emit
        if error is None:
            if job.done:
                job.done(result)
        elif isinstance(error, InputError):
            refuse(str(error))
        elif isinstance(error, MemoryError):
            refuse(NO_MEMORY)
        else:
            refuse("That failed unexpectedly. Try again, or change the settings.")
            raise error


class Workers(QObject):
    """A thread for each kind of wait, so that none queues behind another."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.engine = Worker("engine", self)
        """Prepares the problem and runs it."""
        self.views = Worker("views", self)
        """Rasters, slices and previews: milliseconds each. Cancelled when the problem changes."""
        self.analysis = Worker("analysis", self)
        """What follows a result, such as profiles or the full picture. Cancelled likewise."""
        self.tasks = Worker("tasks", self)
        """Long work that the user asks for, such as a sweep."""
        self.batch = Worker("batch", self)
        """A batch of pictures, which carries on while other work is opened."""
        self.opening = Worker("opening", self)
        self.exports = Worker("exports", self)
        """Never cancelled by an edit, and finished before the window closes."""
        self.all = (
            *(self.exports, self.opening, self.tasks),
            *(self.engine, self.analysis, self.views, self.batch),
        )
        self.destroyed.connect(partial(_close, self.all))

    @property
    def busy(self) -> bool:
        return any(worker.jobs for worker in self.all)

    def close(self) -> None:
        for worker in self.all:
            worker.cancel()
        for worker in self.all:
            worker.close(patience_ms=15)


def _close(workers: Iterable[Worker], *_: object) -> None:
    """Qt aborts if a running thread is destroyed."""
    for worker in _running.intersection(workers):
        worker.close()


atexit.register(_close, _running)
