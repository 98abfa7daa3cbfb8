"""Follows the document with pictures: a quick preview, then the full result, then its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.animation import played_ms
from kmeans_studio.files.images.picture import Format, Picture
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.compress.result import Quantized, finish, preview
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.model.workers import Job, Worker
from kmeans_studio.ui.widgets.image_raster import Raster

T = TypeVar("T")

# A picture this small is finished as soon as a preview of it would be.
_QUICK_PIXELS = 500_000


@dataclass(frozen=True, eq=False)
class Frame:
    """One snapshot as a picture."""

    problem: CompressProblem
    snapshot: Snapshot
    run: Run
    result: Quantized
    raster: Raster
    shares: list[float]
    final: bool
    """Whether it is at full size and dithered, as an export would be."""
    stills: tuple["Frame", ...] = ()
    """Each frame of a finished animation."""
    original: Raster | None = None
    """What one of those stands for."""

    @classmethod
    def of(cls, problem: CompressProblem, snapshot: Snapshot, run: Run, *, final: bool) -> "Frame":
        result = finish(problem, snapshot) if final else preview(problem, snapshot)
        height, width = problem.pixels.shape[:2]
        raster = Raster.of(result.indices, result.palette, size=(width, height))
        frame = cls(problem, snapshot, run, result, raster, result.shares.tolist(), final)
        return replace(frame, stills=tuple(map(frame._still, result.frames if result.film else ())))

    def _still(self, result: Quantized) -> "Frame":
        raster = Raster.of(result.indices, result.palette)
        return replace(self, result=result, raster=raster, original=Raster.of(result.original))

    def index_at(self, column: int, row: int) -> int:
        rows, columns = self.result.indices.shape
        at = (row * rows // self.raster.height, column * columns // self.raster.width)
        return int(self.result.indices[at])


@dataclass(frozen=True)
class Measure:
    size: int
    psnr: float
    score: float

    @classmethod
    def of(cls, result: Quantized, kind: Format) -> "Measure":
        return cls(len(result.encode(kind)), result.psnr, result.score_as(kind))


class Preview(QObject):
    changed = Signal()
    pointed = Signal()
    """`chosen` or `hovered` changed."""
    ticked = Signal()
    """An animation moved on a frame."""

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self.chosen_kind: Format | None = None
        self.original: Raster | None = None
        self.frame: Frame | None = None
        self.measure: Measure | None = None
        self.chosen: int | None = None
        """The palette entry whose swatch is selected."""
        self.hovered: int | None = None
        """The palette entry whose centroid is under the pointer."""
        self.position, self.playing = 0, True
        """Of an animation. It is played for ever here, whatever its file says."""
        self._asked: dict[str, tuple[tuple[object, ...], Job]] = {}
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)

    @property
    def kind(self) -> Format:
        source = self.document.source_as(Picture)
        return self.chosen_kind or (source.usual_format if source else "png")

    @property
    def shown(self) -> Frame | None:
        """The picture on the stage: of an animation, the frame that it has reached."""
        frame = self.frame
        return frame.stills[self.position] if frame and frame.stills else frame

    @property
    def lit(self) -> int | None:
        """The palette entry whose pixels stand out."""
        index = self.chosen if self.hovered is None else self.hovered
        return index if self.frame and (index or 0) < len(self.frame.result.palette) else None

    @property
    def current(self) -> Frame | None:
        """The frame, if it is the finished picture of the document's result."""
        frame, document = self.frame, self.document
        fresh = frame and frame.problem is document.problem and frame.snapshot is document.result
        return frame if frame and fresh and frame.final else None

    def awaited(self) -> tuple[CompressProblem, Snapshot] | None:
        """What the next finished picture will show, where that is known and slow to make."""
        document, frame = self.document, self.frame
        problem = document.problem_as(CompressProblem)
        if not (problem and frame and document.state) or self.current or _is_quick(problem):
            return None
        if problem.animation:
            return None
        if self._only_redithers(problem, document.state.run):
            return problem, frame.snapshot
        previewed = frame.problem is problem and frame.snapshot is document.result
        return (problem, frame.snapshot) if previewed else None

    def choose(self, index: int | None) -> None:
        if index != self.chosen:
            self.chosen = index
            self.pointed.emit()

    def hover(self, index: int | None) -> None:
        if index != self.hovered:
            self.hovered = index
            self.pointed.emit()

    def set_kind(self, kind: Format) -> None:
        self.chosen_kind, self.measure = kind, None
        self.forget("measure")
        self.refresh()

    def play(self, playing: bool) -> None:
        self.playing = playing
        self._wind_clock()
        self.changed.emit()

    def _wind_clock(self) -> None:
        self._clock.stop()
        if self.playing and self.frame and (film := self.frame.result.film):
            self._clock.start(round(played_ms(film.source.milliseconds[self.position])))

    def _tick(self) -> None:
        if self.frame and self.frame.stills:
            self.position = (self.position + 1) % len(self.frame.stills)
            self._wind_clock()
            self.ticked.emit()

    def result_getter(self) -> Callable[[], Quantized] | None:
        """Gives the document's result as it is now, on any worker, finished yet or not."""
        if frame := self.current:
            return lambda: frame.result
        problem, snapshot = self.document.problem_as(CompressProblem), self.document.result
        return partial(finish, problem, snapshot) if problem and snapshot else None

    def ask(
        self,
        worker: Worker,
        key: str,
        about: tuple[object, ...],
        work: Callable[[], T],
        done: Callable[[T], object],
        *,
        interrupt: bool = True,
        doing: str = "",
    ) -> None:
        """Submit `work`, unless the last job with this key was `about` the same things."""
        earlier = self._asked.get(key)
        if earlier is None or earlier[0] != about or earlier[1].cancelled:
            job = worker.submit(work, done, key=key, interrupt=interrupt, doing=doing)
            self._asked[key] = (about, job)

    def forget(self, *keys: str) -> None:
        for key in keys:
            self._asked.pop(key, None)
            self.document.workers.views.cancel(key)
            self.document.workers.analysis.cancel(key)

    def clear(self) -> None:
        self.forget(*self._asked)
        self.original = self.frame = self.measure = self.chosen = self.hovered = None
        self.chosen_kind, self.position = None, 0
        self.play(True)

    def refresh(self) -> None:
        document, problem = self.document, self.document.problem_as(CompressProblem)
        if source := document.source_as(Picture):
            self._ask_for_original(source, problem)
        if not self.current:
            self.measure = None
            self.forget("measure")
        if document.result is None:
            self.forget("finish")
        if problem and document.snapshot and document.state:
            self._ask_for_frame(problem, document.snapshot, document.state.run)
        elif (problem and not document.player.pending) or document.trouble:
            self.forget("preview")
            self.frame = None
        self.changed.emit()

    def _ask_for_original(self, source: Picture, problem: CompressProblem | None) -> None:
        if problem or self.original is None:
            pixels = problem.pixels if problem else source.pixels
            views, work = self.document.workers.views, partial(Raster.of, pixels)
            self.ask(views, "original", (source, pixels.shape), work, self._on_original)

    def _ask_for_frame(self, problem: CompressProblem, snapshot: Snapshot, run: Run) -> None:
        workers, about = self.document.workers, (problem, snapshot)
        if frame := self.current:
            measure = partial(Measure.of, frame.result, self.kind)
            self.ask(workers.analysis, "measure", (frame, self.kind), measure, self._on_measure)
            return
        render = partial(Frame.of, problem, snapshot, run)
        at_rest = self.document.result is not None
        quick = at_rest and _is_quick(problem)
        if not quick and not self._only_redithers(problem, run):
            work = partial(render, final=False)
            self.ask(workers.views, "preview", about, work, self._on_frame, interrupt=False)
        if at_rest:
            work = partial(render, final=True)
            self.ask(workers.analysis, "finish", about, work, self._on_frame, doing="Finishing")

    def _only_redithers(self, problem: CompressProblem, run: Run) -> bool:
        """Then the palette will end as it is, and previews would only flicker."""
        frame = self.frame
        if frame is None or not frame.final or frame.problem is problem or frame.run != run:
            return False
        if self.document.player.goal is not Goal.END and not self.document.player.finished:
            return False
        return frame.snapshot.stop is not None and _undithered(
            frame.problem.settings
        ) == _undithered(problem.settings)

    def _on_original(self, raster: Raster) -> None:
        self.original = raster
        self.changed.emit()

    def _on_frame(self, frame: Frame) -> None:
        if frame.final:
            self.forget("preview")
        if self.frame and len(self.frame.result.palette) != len(frame.result.palette):
            self.chosen = self.hovered = None
        self.frame = frame
        self._wind_clock()
        self.refresh()

    def _on_measure(self, measure: Measure) -> None:
        self.measure = measure
        self.changed.emit()


def _is_quick(problem: CompressProblem) -> bool:
    return not problem.animation and problem.pixels[..., 0].size <= _QUICK_PIXELS


def _undithered(settings: Settings) -> Settings:
    return replace(settings, dither="none", strength=0, thrift=0)
