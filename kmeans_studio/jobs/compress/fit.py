"""Choosing K and thrift: the best-looking result within a size, or the smallest of a quality."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kmeans_studio import limits, progress
from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Format, Picture
from kmeans_studio.jobs.compress.problem import CompressProblem, prepare
from kmeans_studio.jobs.compress.result import Quantized, finish
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.recipe import Run

Choice = tuple[int, float]
"""K and thrift."""

_THRIFTS = (0.0, *(round(2 ** (step / 8), 3) for step in range(-32, 57)))
_TURN = 16.0
"""Up to here, more thrift looks better than fewer colours at the same size."""
_CLOSE_SHARE, _CLOSE_POINTS = 0.03, 0.5
"""A search ends this near under the size, or over the quality."""
_USUAL_SLOPE = 8.0
"""Of a margin, in those units, against log K or log thrift."""
_UNDER, _OVER = 3, 6
"""A score may lie so far under the quality asked for, where none lies within so far over."""
_TILE, _SAMPLE_PIXELS = 256, 1 << 20


class OutOfReachError(InputError):
    """No result has the quality that was asked for."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`run` and `problem.settings` are the recipe that gives `result` again."""

    problem: CompressProblem
    run: Run
    snapshot: Snapshot
    result: Quantized


def fit_size(
    problem: CompressProblem,
    run: Run,
    max_bytes: int,
    kind: Format = "png",
    most_colours: int = limits.MAX_PALETTE,
) -> Fit:
    """The best-looking result that is no larger. Raises `InputError` if there is none."""
    trials = _Trials(problem, run, most_colours)
    ks, sizes = trials.ks, []

    def room(fit: Fit) -> float:
        sizes.append(len(fit.result.encode(kind)))
        return math.log(max_bytes / sizes[-1]) / _CLOSE_SHARE

    ladder = [(k, problem.settings.thrift) for k in reversed(ks)]
    if problem.settings.diffuses:
        # From the best-looking to the smallest. Past the turn, K falls as thrift rises.
        middle = [(k, min(round(_TURN * (ks[-1] / k) ** 0.5, 1), _THRIFTS[-1])) for k, _ in ladder]
        ladder = [(ks[-1], thrift) for thrift in _THRIFTS if thrift < _TURN] + middle
        ladder += [(ks[0], thrift) for thrift in _THRIFTS if thrift > middle[-1][1]]
    if (best := trials.climb(ladder, room)) is None:
        raise InputError(
            f"Nothing fits {problem.source.origin.name} in {size_text(max_bytes)}: the smallest "
            f"result takes {size_text(min(sizes))}. Allow more, or resize the picture."
        )
    # One more colour was too much, so what room is left goes to less thrift.
    k, reached = best.run.k, best.problem.settings.thrift
    if problem.settings.diffuses and k < ks[-1] and room(best) >= 1:
        less = [(k, thrift) for thrift in _THRIFTS if reached / 2 <= thrift < reached]
        best = trials.climb(less, room) or best
    return best


def fit_quality(
    problem: CompressProblem,
    run: Run,
    quality: float,
    kind: Format = "png",
    most_colours: int = limits.MAX_PALETTE,
) -> Fit:
    """The smallest result with that SSIMULACRA2 score, or `OutOfReachError`."""
    if not 0 <= quality <= 100:
        raise InputError(f"Quality runs from 0 to 100, so {quality} can't be used.")
    search = _QualitySearch(problem, run, most_colours, quality, kind)
    ks = search.ks
    if len(ks) > 1 and (sample := _sample(problem)):
        # A part of the picture is enough to choose K.
        rough = _QualitySearch(sample, run, most_colours, quality, kind)
        if guess := rough.smallest():
            search.thrift = guess.problem.settings.thrift
            found = search.thriftiest(guess.run.k)
            if found and found.result.score_as(kind) <= quality + _OVER / 2:
                return found
        elif not rough.near_miss:
            search.ks = ks[-1:]
    best, miss = search.smallest(), search.near_miss
    if best and not (miss and best.result.score_as(kind) > quality + _OVER):
        return best
    if miss:
        return min(filter(None, (best, miss)), key=search.size)
    remedy = "allow more colours" if ks[-1] < limits.MAX_PALETTE else "keep the source"
    raise OutOfReachError(
        f"No palette of {ks[-1]} colours takes {problem.source.origin.name} to quality "
        f"{quality:g}: the best scores {search.highest:.0f}. Ask for less, or {remedy}."
    )


class _Trials:
    def __init__(self, problem: CompressProblem, run: Run, most_colours: int) -> None:
        self.problem, self._run = problem, replace(run, placed=())
        problem.plan(replace(self._run, k=most_colours))  # Refuses a K that can't be.
        most = min(most_colours, max(2, len(problem.tally.counts) + len(problem.required)))
        fewest = min(max(2, len(problem.required) + 1), most)
        self.ks = range(fewest, most + 1)
        if problem.settings.palette:
            self.ks = range(len(problem.settings.palette), len(problem.settings.palette) + 1)
        self._snapshots: dict[int, Snapshot] = {}

    def attempt(self, k: int, thrift: float) -> Fit:
        progress.report(f"Trying {k} colours")
        problem = replace(self.problem, settings=replace(self.problem.settings, thrift=thrift))
        run = replace(self._run, k=k)
        if k not in self._snapshots:
            self._snapshots[k] = solve(problem.dataset, problem.plan(run))
        snapshot = self._snapshots[k]
        run = replace(run, k=min(k, len(snapshot.centers)))
        return Fit(problem, run, snapshot, finish(problem, snapshot))

    def climb(
        self, ladder: Sequence[Choice], margin: Callable[[Fit], float], rung: int = 0
    ) -> Fit | None:
        """The first choice with a margin of 0 or more, where margins rise along the ladder.

        It is the secant method, from `rung`. Any margin from 0 to 1 is near enough.
        """
        # Bytes and scores go about as log K and as log thrift.
        heights = np.array([math.log(k / (thrift + 0.3)) for k, thrift in ladder])
        heights *= np.sign(heights[-1] - heights[0]) if ladder else 1
        low, high, best, last = -1, len(ladder), None, None
        while high - low > 1:
            value = margin(fit := self.attempt(*ladder[rung]))
            low, high, best = (rung, high, best) if value < 0 else (low, rung, fit)
            if 0 <= value < 1 or high - low == 1:
                break
            slope = (value - last[1]) / (heights[rung] - last[0]) if last else _USUAL_SLOPE
            last = heights[rung], value
            wanted = heights[rung] + (0.5 - value) / max(slope, 1e-9)
            if low >= 0 and high < len(ladder):
                edge = 0.15 * (heights[high] - heights[low])
                wanted = np.clip(wanted, heights[low] + edge, heights[high] - edge)
            rung = low + 1 + int(np.argmin(np.abs(heights[low + 1 : high] - wanted)))
        return best


class _QualitySearch(_Trials):
    def __init__(
        self, problem: CompressProblem, run: Run, most_colours: int, quality: float, kind: Format
    ) -> None:
        super().__init__(problem, run, most_colours)
        self._quality, self._kind = quality, kind
        self.thrift = 4.0
        """Where the next search of thrifts begins."""
        self.highest = -math.inf
        self.near_miss: Fit | None = None
        self._nearest = quality - _UNDER

    def size(self, fit: Fit) -> int:
        return len(fit.result.encode(self._kind))

    def smallest(self) -> Fit | None:
        """Halve K for as long as the file shrinks. If looks are then to spare, spend them on K."""
        best, k = None, self.ks[-1]
        while found := self.thriftiest(k):
            if best and self.size(found) > self.size(best) and self._margin(best) < 2:
                return best
            best = min(filter(None, (best, found)), key=self.size)
            if k == self.ks[0]:
                return best
            k = max(k // 2, self.ks[0])
        if best and self._margin(best) >= 2:
            fewer = [(k, best.problem.settings.thrift) for k in range(k + 1, best.run.k)]
            found = self.climb(fewer, self._margin, len(fewer) // 2)
            best = min(filter(None, (best, found)), key=self.size)
        return best

    def thriftiest(self, k: int) -> Fit | None:
        settings = self.problem.settings
        thrifts = _THRIFTS[::-1] if settings.diffuses else (settings.thrift,)
        start = int(np.argmin([abs(thrift - self.thrift) for thrift in thrifts]))
        if found := self.climb([(k, thrift) for thrift in thrifts], self._margin, start):
            self.thrift = found.problem.settings.thrift / 2
        return found

    def _margin(self, fit: Fit) -> float:
        score = fit.result.score_as(self._kind)
        self.highest = max(self.highest, score)
        if self._nearest <= score < self._quality:
            self.near_miss, self._nearest = fit, score
        return (score - self._quality) / _CLOSE_POINTS


def _sample(problem: CompressProblem) -> CompressProblem | None:
    """Tiles from all over a large picture, or a stretch of a long animation."""
    pixels, animation = problem.pixels, problem.animation
    height, width = pixels.shape[:2]
    if (animation.stacked if animation else pixels)[..., 0].size < 2 * _SAMPLE_PIXELS:
        return None
    origin, settings = problem.source.origin, replace(problem.settings, max_side=None)
    if animation:
        count = max(4, _SAMPLE_PIXELS // (height * width))
        frames = animation.frames[max(0, len(animation.frames) - count) // 2 :][:count]
        part = partial(replace, animation, frames=frames)
        return prepare(Picture(origin, frames[0], animation=part), settings)
    share = math.sqrt(_SAMPLE_PIXELS / (height * width))
    rows, columns = (
        np.flatnonzero((np.arange(side) // _TILE * share) % 1 < share) for side in (height, width)
    )
    return prepare(Picture(origin, pixels[np.ix_(rows, columns)]), settings)
