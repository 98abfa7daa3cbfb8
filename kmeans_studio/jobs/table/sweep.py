"""Fits a table at each K of a range, and recommends one."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.errors import InputError
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.limits import MAX_SWEEP_K

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.table.problem import TableProblem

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


def sweep_k(problem: TableProblem, run: Run, max_k: int | None = None) -> Sweep:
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


def _categories(problem: TableProblem) -> list[slice]:
    """The coordinates of each one-hot column."""
    features = problem.features
    ends = accumulate(len(feature.coordinates) for feature in features)
    pairs = zip(features, ends, strict=True)
    return [slice(end - len(feature.levels), end) for feature, end in pairs if feature.levels]
