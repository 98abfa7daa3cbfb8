"""Fits a table at each K of a range, and recommends one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.svg import INK, MARGIN, MUTED, PAPER, Axes, Figure, round_ticks
from kmeans_studio.jobs.labels import default_colour
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.limits import MAX_SWEEP_K

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

DEFAULT_MAX_K = 12


@dataclass(frozen=True, eq=False)
class Sweep:
    run: Run
    """`adopt(run, k)` repeats the fit at K."""
    fits: tuple[Snapshot, ...]
    """The finished fit at each K, from 2 up."""
    single_cost: float
    """The cost at K = 1, where the elbow starts."""
    silhouettes: Floats
    references: Floats
    """The silhouettes of like data with no clusters."""
    sampling: str
    """A sentence, if the silhouettes come from a sample of the rows."""
    k: int
    """The recommendation."""
    structure: bool
    """False when the data has no convincing clusters."""

    @property
    def ks(self) -> range:
        return range(2, len(self.fits) + 2)

    @property
    def relative_costs(self) -> list[float]:
        """From K = 1, whose cost counts as 1."""
        return [1.0, *(fit.inertia / (self.single_cost or 1) for fit in self.fits)]

    @property
    def snapshot(self) -> Snapshot:
        return self.fits[self.k - 2]

    @property
    def verdict(self) -> str:
        score, reference = self.silhouettes[self.k - 2], self.references[self.k - 2]
        if not self.structure:
            return (
                f"No convincing clusters for K up to {self.ks[-1]}: the rows look like one cloud. "
                f"You can still split it into segments; K = {self.k} is a fair choice."
            )
        verdict = (
            f"K = {self.k} is recommended: its silhouette is {score:.2f}, "
            f"where data with no clusters gives {reference:.2f}."
        )
        if self.k == self.ks[-1] and self.snapshot.inertia > 1e-12 * self.single_cost:
            verdict += " It is the largest K tried, so try a wider range."
        return verdict


def adopt(run: Run, k: int) -> Run:
    """The run that a sweep scores for `k`."""
    return Run(k, seed=run.seed, max_iter=run.max_iter)


def sweep_k(problem: PointsProblem, run: Run, max_k: int | None = None) -> Sweep:
    from kmeans_studio.engine.choose_k.choice import SAMPLE_ROWS, choose
    from kmeans_studio.engine.run import solve

    points = problem.dataset.points
    max_k = DEFAULT_MAX_K if max_k is None else max_k
    if not 2 <= max_k <= MAX_SWEEP_K:
        raise InputError(f"The largest K to try must be from 2 to {MAX_SWEEP_K}.")
    if len(points) < 3:
        raise InputError("Choosing K needs at least 3 rows. Set K yourself, or add rows.")
    max_k = min(max_k, len(points) - 1)
    fits = []
    for k in range(1, max_k + 1):
        progress.report(f"Trying K = {k} of {max_k}", (k - 1) / (max_k + 1))
        fit = solve(problem.dataset, problem.plan(adopt(run, k)))
        if len(fit.centers) < k:
            break
        fits.append(fit)
    single, *fits = fits
    if not fits:
        raise InputError("Every row is the same, so there is no K to choose. Use other columns.")
    progress.report("Comparing with data that has no clusters", max_k / (max_k + 1))
    choice = choose(points, [fit.centers for fit in fits], _categories(problem))
    return Sweep(
        run=run,
        fits=tuple(fits),
        single_cost=single.inertia,
        silhouettes=choice.silhouettes,
        references=choice.references,
        sampling=f"Silhouettes are of {SAMPLE_ROWS:,} sampled rows." * (len(points) > SAMPLE_ROWS),
        k=choice.index + 2,
        structure=choice.structure,
    )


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
    scores, references = sweep.silhouettes.tolist(), sweep.references.tolist()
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
