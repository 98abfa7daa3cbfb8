"""The best-looking result that fits in a number of bytes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_studio import limits, progress
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Format
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.jobs.compress.result import Quantized, compress
from kmeans_studio.jobs.compress.sizes import size_text
from kmeans_studio.jobs.recipe import Run

Choice = tuple[int, float]
"""K and thrift."""

_THRIFTS = (*(round(2 ** (step / 8), 3) for step in range(56, -33, -1)), 0.0)
_TURN = 16.0
"""Up to here, more thrift looks better than fewer colours at the same size."""
_FULL = 0.97
"""A result that uses this share of the bytes allowed ends the search."""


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
    """Choose K, up to `most_colours`, and the thrift. Raises `InputError` if nothing fits."""
    settings = problem.settings
    fewest = min(max(2, len(problem.required) + 1), most_colours)
    ks = [run.k] if settings.palette else range(fewest, most_colours + 1)
    diffusing = settings.dither == "diffusion" and settings.strength and not settings.textbook
    search = _Search(problem, run, max_bytes, kind)
    search.climb(_ladder(ks) if diffusing else [(k, settings.thrift) for k in ks])
    if search.best is None:
        raise InputError(
            f"Nothing fits {problem.source.origin.name} in {size_text(max_bytes)}: the smallest "
            f"result takes {size_text(min(search.sizes.values()))}. "
            "Allow more, or resize the picture."
        )
    # One more colour was too much, so what room is left goes to less thrift.
    k, reached = search.best.run.k, search.best.problem.settings.thrift
    if diffusing and k < ks[-1]:
        less = [thrift for thrift in _THRIFTS if reached / 2 <= thrift < reached]
        search.climb([(k, thrift) for thrift in (reached, *less)])
    best = search.best
    return (
        best
        if settings.palette
        else replace(best, run=replace(best.run, k=len(best.result.palette)))
    )


def _ladder(ks: Sequence[int]) -> list[Choice]:
    """From the smallest file to the best-looking. Past the turn, K falls as thrift rises."""
    middle = [(k, min(round(_TURN * (ks[-1] / k) ** 0.5, 1), _THRIFTS[0])) for k in ks]
    return (
        [(ks[0], thrift) for thrift in _THRIFTS if thrift > middle[0][1]]
        + middle
        + [(ks[-1], thrift) for thrift in _THRIFTS if thrift < _TURN]
    )


class _Search:
    def __init__(self, problem: CompressProblem, run: Run, max_bytes: int, kind: Format) -> None:
        self._problem, self._run, self._max_bytes, self._kind = problem, run, max_bytes, kind
        self.sizes: dict[Choice, int] = {}
        self.best: Fit | None = None

    def climb(self, ladder: Sequence[Choice]) -> None:
        """Leave in `best` the last choice that fits, of a ladder from small files to large."""
        low, high = -1, len(ladder) - 1
        if self.sizes.get(ladder[0], math.inf) <= self._max_bytes:
            low = 0
        if self._full(ladder[0]) or self._fits(ladder[high]):
            return
        while high - low > 1 and not (low >= 0 and self._full(ladder[low])):
            rung = self._guess(ladder, low, high)
            low, high = (rung, high) if self._fits(ladder[rung]) else (low, rung)

    def _guess(self, ladder: Sequence[Choice], low: int, high: int) -> int:
        """Bytes go about as log K and as log thrift, so interpolate in those."""
        share = 0.5
        if low >= 0:
            under, over = self.sizes[ladder[low]], self.sizes[ladder[high]]
            share = min(max((self._max_bytes - under) / (over - under), 0.15), 0.85)
        heights = [math.log(k) - math.log(thrift + 0.04) for k, thrift in ladder]
        wanted = heights[max(low, 0)] * (1 - share) + heights[high] * share
        return min(range(low + 1, high), key=lambda rung: abs(heights[rung] - wanted))

    def _full(self, choice: Choice) -> bool:
        return _FULL * self._max_bytes <= self.sizes.get(choice, 0) <= self._max_bytes

    def _fits(self, choice: Choice) -> bool:
        if choice not in self.sizes:
            k, thrift = choice
            progress.report(f"Trying {k} colours")
            settings = replace(self._problem.settings, thrift=thrift)
            problem, run = (
                replace(self._problem, settings=settings),
                replace(self._run, k=k, placed=()),
            )
            fit = Fit(problem, run, *compress(problem, run))
            self.sizes[choice] = len(fit.result.encode(self._kind))
            if self.sizes[choice] <= self._max_bytes:
                self.best = fit
        return self.sizes[choice] <= self._max_bytes
