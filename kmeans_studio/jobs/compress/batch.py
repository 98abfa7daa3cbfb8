"""Compresses many files, several at a time. One that fails does not stop the rest."""

import math
import os
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kmeans_studio import limits, progress
from kmeans_studio.engine.palette.tally import merge
from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target, file_identity
from kmeans_studio.files.images.picture import Format, Picture
from kmeans_studio.files.images.read import read_picture
from kmeans_studio.files.images.write import format_of
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables import ARRAY_SUFFIXES
from kmeans_studio.jobs.compress.fit import Fit, fit_quality, fit_size
from kmeans_studio.jobs.compress.problem import prepare, weighted_points
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.compress.sizes import change_text, growth_note, size_text
from kmeans_studio.jobs.compress.targets import Target
from kmeans_studio.jobs.recipe import Run

_AT_ONCE = min(4, os.cpu_count() or 1)
_LARGE_PIXELS = 16_000_000


@dataclass(frozen=True)
class BatchOptions:
    """What is done to every picture."""

    run: Run
    settings: Settings
    kind: Format | None = None
    """By default an animation keeps its format, and the rest become PNG."""
    max_bytes: int | None = None
    quality: float | None = None
    most_colours: int = limits.MAX_PALETTE
    """The largest K that is tried for `max_bytes` or `quality`."""
    shared: bool = False
    force: bool = False
    spared: tuple[Path, ...] = ()
    """Inputs besides the pictures, such as a palette file."""


@dataclass(frozen=True)
class Failed:
    source: Path
    message: str


@dataclass(frozen=True, eq=False)
class Done:
    source: Path
    output: Path
    size: int
    scored: bool
    """Whether a quality was asked for. Otherwise the score is worked out only for `fields`."""
    fit: Fit
    """Holds the pixels, so keep no `Done` for longer than it takes to report it."""

    @property
    def source_size(self) -> int:
        return self.fit.problem.source.origin.size

    def fields(self) -> dict[str, object]:
        result = self.fit.result
        return {
            "input": str(self.source),
            "output": str(self.output),
            "bytes": self.size,
            "source_bytes": self.source_size,
            "palette": list(result.hex_palette),
            "psnr": result.psnr if math.isfinite(result.psnr) else None,
            "quality": result.score_as(format_of(self.output)),
            "frames": len(result.frames),
            "width": result.indices.shape[1],
            "height": result.indices.shape[0],
        }

    def line(self) -> str:
        result, kind = self.fit.result, format_of(self.output)
        frames = f"{len(result.frames):,} frames, " if result.film else ""
        score = f"quality {result.score_as(kind):.0f}, " if self.scored else ""
        return (
            f"{self.output}: {frames}{len(result.palette)} colours, {score}"
            f"{size_text(self.size)} from "
            f"{size_text(self.source_size)} ({change_text(self.size, self.source_size)})"
        )

    def notes(self) -> list[str]:
        growth = growth_note(self.size, self.source_size)
        lost = format_note(self.fit.result, format_of(self.output))
        notes = (*self.fit.problem.notes, *self.fit.snapshot.notes, lost, growth)
        name = self.source.name
        return [note if name in note else f"{name}: {note}" for note in notes if note]


def format_note(result: Quantized, kind: Format) -> str:
    """What the format can't hold of the result, if anything."""
    if kind != "gif" or not (result.palette[:, 3:] % 255).any():
        return ""
    return "GIF has no partial transparency, so soft edges become hard. PNG and WebP keep them."


def compress_all(
    targets: Sequence[Target], options: BatchOptions
) -> Generator[Done | Failed, None, None]:
    """One outcome for each target, in order."""
    sources = [target.source for target in targets]
    if options.shared and not options.settings.palette:
        if options.quality is not None:
            options = replace(options, run=replace(options.run, k=options.most_colours))
        palette = shared_palette(_readable(sources), options.settings, options.run)
        options = replace(options, settings=replace(options.settings, palette=palette))
    runner = BatchRunner(options, (*sources, *options.spared))
    with ThreadPoolExecutor(_AT_ONCE, "batch") as pool:
        try:
            begun = deque(pool.submit(runner.attempt, target) for target in targets[:_AT_ONCE])
            for index, source in enumerate(sources):
                _await(begun[0], f"Compressing {source.name}", index / len(sources) or None)
                for target in targets[index + _AT_ONCE :][:1]:
                    begun.append(pool.submit(runner.attempt, target))
                yield begun.popleft().result()
        finally:
            runner.dismissed.set()


def _await(future: Future[Done | Failed], doing: str, fraction: float | None) -> None:
    while True:
        progress.report(doing, fraction)
        if wait([future], timeout=0.1).done:
            return


def _read(path: Path) -> Picture:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return read_picture(path)
    from kmeans_studio.jobs.sources import open_source

    if isinstance(source := open_source([path]), Picture):
        return source
    raise InputError(f"{path.name} is no picture. Save one as H x W x 3 numbers from 0 to 255.")


def _readable(sources: Sequence[Path]) -> Iterator[Picture]:
    for source in sources:
        with suppress(InputError):  # It fails again, and is reported, when its turn comes.
            picture = _read(source)
            if picture.animation:
                picture.animation()
            yield picture


class BatchRunner:
    """What the threads of one batch share."""

    def __init__(self, options: BatchOptions, inputs: tuple[Path, ...]) -> None:
        self._options = options
        self._inputs = {_identity(path): path for path in inputs}
        self._room_for_large = threading.Lock()
        self.dismissed = threading.Event()

    def attempt(self, target: Target) -> Done | Failed:
        name = target.source.name
        try:
            with progress.listening(self._stop_if_dismissed):
                return self._compress(target)
        except InputError as error:
            message = str(error)
            return Failed(target.source, message if name in message else f"{name}: {message}")
        except MemoryError:
            advice = "Close other programs, or scale it down."
            return Failed(target.source, f"There is not enough memory for {name}. {advice}")

    def _stop_if_dismissed(self, doing: str, fraction: float | None) -> None:
        if self.dismissed.is_set():
            raise progress.Cancelled

    def _compress(self, target: Target) -> Done:
        options = self._options
        with reading(target.source, "a picture"):
            if target.source.is_dir():
                raise InputError("it holds no pictures. Choose another folder.")
        picture, name = _read(target.source), target.destination.name
        kind = format_of(Path(name)) if name else options.kind or picture.usual_format
        aimless = options.max_bytes is None and options.quality is None
        known_k = aimless or options.settings.palette
        k = options.run.k if options.shared else len(options.settings.palette) or options.run.k
        if name or known_k:
            self._check(target.path(k, kind))
        large = picture.frames * picture.pixels[..., 0].size > _LARGE_PIXELS
        with self._room_for_large if large else nullcontext():
            problem, run, most = (
                prepare(picture, options.settings),
                options.run,
                options.most_colours,
            )
            if options.max_bytes is not None:
                fit = fit_size(problem, run, options.max_bytes, kind, most)
            elif options.quality is not None:
                fit = fit_quality(problem, run, options.quality, kind, most)
            else:
                fit = Fit(problem, run, *compress(problem, run))
            self._check(output := target.path(k if known_k else fit.run.k, kind))
            target.destination.make_folder()
            size = fit.result.save(output)
            return Done(target.source, output, size, options.quality is not None, fit)

    def _check(self, output: Path) -> None:
        """Looks the output up among the inputs: comparing it with each would be quadratic."""
        same = self._inputs.get(_identity(output))
        check_target(output, [same] if same else [], replace=self._options.force)


def _identity(path: Path) -> object:
    try:
        return file_identity(path)
    except OSError:
        return path


def shared_palette(pictures: Iterable[Picture], settings: Settings, run: Run) -> tuple[str, ...]:
    """A value for `Settings.palette`; empty if there are no pictures.

    Only each picture's tally is kept, so pass a generator that reads them in turn.
    """
    together = None
    for picture in pictures:
        problem = prepare(picture, settings)
        if together is not None:
            columns = max(problem.columns, together.columns, key=len)
            problem = replace(problem, tally=merge(together.tally, problem.tally), columns=columns)
        together = problem
    if together is None:
        return ()
    dataset = weighted_points(together.tally, len(together.columns), textbook=settings.textbook)
    together = replace(together, dataset=dataset)
    return together.model(solve(dataset, together.plan(run))).palette
