"""Fits a table at each K of a range, recommends one, and says how stable its segments are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.svg import INK, MARGIN, MUTED, PAPER, Axes, Figure, round_ticks
from kmeans_studio.jobs.labels import default_colour
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.limits import MAX_SWEEP_K

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

DEFAULT_MAX_K = 12
_FINDINGS = {
    "separate": "The rows fall into separate groups.",
    "overlapping": "The rows form groups that overlap, so some rows could belong to either of two.",
    "continuum": "The rows form a continuum, with no convincing clusters, so segments are slices.",
}


@dataclass(frozen=True)
class Sweep:
    """Plain data, which can be saved and shown again without refitting."""

    run: Run
    """Repeats the fit at the recommended K."""
    costs: tuple[float, ...]
    """At each K, from 1 up."""
    silhouettes: tuple[float, ...]
    """At each K, from 2 up."""
    references: tuple[float, ...]
    """The silhouettes of like data with no clusters."""
    sampling: str
    """A sentence, if the silhouettes come from a sample of the rows."""
    verdict: Literal["separate", "overlapping", "continuum"]
    k: int
    """The recommendation."""
    runners_up: tuple[int, ...]
    stability: tuple[float, ...]
    """Of each cluster at the recommended K."""
    smallest: float
    """The share of the rows in its smallest cluster."""
    less_stable: tuple[int, ...] = ()
    """The Ks that scored better, but were passed over."""

    def __post_init__(self) -> None:
        whole = len(self.costs) - 1 == len(self.silhouettes) == len(self.references)
        if not whole or len(self.stability) != self.k or {self.k, *self.runners_up} - {*self.ks}:
            raise ValueError("its sweep of K is incomplete")

    @property
    def ks(self) -> range:
        return range(2, len(self.costs) + 1)

    def adopt(self, k: int) -> Run:
        """The run that was scored for `k`."""
        return self.run if k == self.k else replace(self.run, k=k, seed=0)

    @property
    def relative_costs(self) -> list[float]:
        """From K = 1, whose cost counts as 1."""
        return [cost / (self.costs[0] or 1) for cost in self.costs]

    @property
    def structure(self) -> bool:
        return self.verdict != "continuum"

    @property
    def finding(self) -> str:
        return _FINDINGS[self.verdict]

    @property
    def reason(self) -> str:
        score, reference = self.silhouettes[self.k - 2], self.references[self.k - 2]
        weakest = min(self.stability)
        reason = (
            f"K = {self.k} is recommended: its silhouette is {score:.2f}, where data with no "
            f"clusters gives {reference:.2f}. Its smallest segment has {self.smallest:.1%} of the "
            f"rows, and its weakest is {stability_word(weakest)} ({weakest:.2f})."
        )
        if self.less_stable:
            others = ", ".join(map(str, sorted(self.less_stable)))
            reason += f" Distinct too, but less stable: K = {others}."
        if self.structure and self.k == self.ks[-1] and self.relative_costs[-1] > 1e-12:
            reason += " It is the largest K tried, so try a wider range."
        return reason

    @property
    def stability_lines(self) -> list[str]:
        pairs = enumerate(self.stability, 1)
        return [f"Segment {at} is {stability_word(each)} ({each:.2f})." for at, each in pairs]

    @property
    def advice(self) -> str:
        """The finding, the recommendation with its reason, and the runners-up."""
        others = " and ".join(f"K = {k}" for k in self.runners_up)
        return f"{self.finding} {self.reason}" + f" Next best: {others}." * bool(others)


def stability(problem: PointsProblem, snapshot: Snapshot) -> tuple[float, ...]:
    """From 0 to 1 for each cluster: how much of it is found again when the rows are resampled."""
    from kmeans_studio.engine.choose_k.stability import Bootstrap

    return tuple(Bootstrap(problem.dataset.points, snapshot.centers).stabilities().tolist())


def stability_word(stability: float) -> str:
    """By the usual reading of clusterboot's figure, as it is shown: to two places."""
    words = {0.85: "very stable", 0.75: "stable", 0.6: "doubtful"}
    return next((word for least, word in words.items() if round(stability, 2) >= least), "unstable")


def sweep_k(problem: PointsProblem, run: Run, max_k: int | None = None) -> tuple[Sweep, Snapshot]:
    """The findings, and the fit at the recommended K."""
    from kmeans_studio.engine.choose_k.choice import choose
    from kmeans_studio.engine.choose_k.silhouette import SAMPLE_ROWS, scored
    from kmeans_studio.engine.run import solve

    points = problem.dataset.points
    max_k = DEFAULT_MAX_K if max_k is None else max_k
    if not 2 <= max_k <= MAX_SWEEP_K:
        raise InputError(f"The largest K to try must be from 2 to {MAX_SWEEP_K}.")
    if len(points) < 3:
        raise InputError("Choosing K needs at least 3 rows. Set K yourself, or add rows.")
    run = Run(run.k, seed=run.seed, max_iter=run.max_iter)
    # The advice always rests on seed 0, so that it cannot change with the user's.
    single, *fits = _fits(problem, replace(run, seed=0), min(max_k, len(points) - 1))
    if not fits:
        raise InputError("Every row is the same, so there is no K to choose. Use other columns.")
    last = len(fits) + 1
    progress.report("Comparing with data that has no clusters", last / (last + 1))
    choice = choose(points, [fit.centers for fit in fits], _categories(problem))
    best, *others = choice.ranking
    scores, stable = choice.silhouettes, tuple(choice.stability.tolist())
    run = replace(run, k=best + 2)
    if run.seed:
        fits[best] = solve(problem.dataset, problem.plan(run))
        scores[best] = scored(points, [fits[best].centers])[-1][0]
        stable = stability(problem, fits[best])
    sweep = Sweep(
        run=run,
        costs=tuple(float(fit.inertia) for fit in (single, *fits)),
        silhouettes=tuple(scores.tolist()),
        references=tuple(choice.references.tolist()),
        sampling=f"Scores are of {SAMPLE_ROWS:,} sampled rows." * (len(points) > SAMPLE_ROWS),
        verdict=choice.verdict,
        k=run.k,
        runners_up=tuple(index + 2 for index in others[:2]),
        stability=stable,
        less_stable=tuple(index + 2 for index in choice.unstable),
        smallest=float(fits[best].sizes.min() / len(points)),
    )
    return sweep, fits[best]


def _fits(problem: PointsProblem, run: Run, max_k: int) -> list[Snapshot]:
    """At each K from 1, for as long as there are that many distinct rows."""
    from kmeans_studio.engine.run import solve

    fits = []
    for k in range(1, max_k + 1):
        progress.report(f"Trying K = {k} of {max_k}", (k - 1) / (max_k + 1))
        fit = solve(problem.dataset, problem.plan(replace(run, k=k)))
        if len(fit.centers) < k:
            break
        fits.append(fit)
    return fits


def _categories(problem: PointsProblem) -> list[slice]:
    """The coordinates of each one-hot column."""
    features = problem.features
    ends = accumulate(len(feature.coordinates) for feature in features)
    pairs = zip(features, ends, strict=True)
    return [slice(end - len(feature.levels), end) for feature, end in pairs if feature.levels]


_WIDTH, _HEIGHT, _TOP, _LABELS = 920, 340, 48, 70
_LINE = default_colour(0)


def sweep_figure(sweep: Sweep, chosen: int) -> Figure:
    """Both curves side by side, with a ring at the K in use."""
    figure = Figure(_WIDTH, _HEIGHT)
    costs = [100 * cost for cost in sweep.relative_costs]
    elbow = _axes(figure, 0, "Elbow", "Cost, % of that at K = 1", sweep, costs)
    _curve(figure, elbow, list(enumerate(costs, 1)), chosen)
    scores, references = sweep.silhouettes, sweep.references
    quality = _axes(figure, 1, "Silhouette", "Mean silhouette", sweep, scores + references)
    reference = quality.place(list(zip(sweep.ks, references, strict=True)))
    figure.line(reference, MUTED, 1.5, stroke_dasharray="5 4")
    _curve(figure, quality, list(zip(sweep.ks, scores, strict=True)), chosen)
    right = quality.left + quality.width
    figure.text(
        right, _TOP - 16, "dashed: data with no clusters", size=11, colour=MUTED, anchor="end"
    )
    return figure


def _axes(
    figure: Figure, place: int, title: str, y_label: str, sweep: Sweep, values: Sequence[float]
) -> Axes:
    half, last = (_WIDTH - MARGIN) / 2, sweep.ks[-1]
    y_range = (min(0, *values), 1.08 * max(0.1, *values))
    left, width = MARGIN + place * half + _LABELS - 14, half - _LABELS - 14
    axes = Axes(left, _TOP, width, _HEIGHT - _TOP - 60, (0.6, last + 0.4), y_range)
    axes.draw(figure, "K", y_label, [k for k in round_ticks(1, last, 12) if k == int(k)])
    figure.text(left, _TOP - 16, title, font_weight="bold")
    return axes


def _curve(figure: Figure, axes: Axes, points: Sequence[tuple[int, float]], chosen: int) -> None:
    placed = axes.place(points)
    figure.line(placed, _LINE, 2)
    for (k, _), (x, y) in zip(points, placed.tolist(), strict=True):
        if k == chosen:
            figure.add("circle", cx=x, cy=y, r=7, fill=PAPER, stroke=INK, stroke_width=1.5)
        figure.add("circle", cx=x, cy=y, r=3.5, fill=_LINE)
