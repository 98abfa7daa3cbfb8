"""Loads the common kernels ahead of the first job, compiling them if this is the first run."""

from collections.abc import Callable

import numpy as np

from kmeans_studio.progress import report


def warm_up() -> None:
    """Run tiny jobs of each kind. It reports progress, and can be cancelled between them."""
    doing = "Preparing the engine"
    report(doing, 0.0)
    # Importing numba is itself slow enough to come after the first report.
    from kmeans_studio.engine.dataset import Dataset
    from kmeans_studio.engine.distinct import distinct
    from kmeans_studio.engine.plan import Plan
    from kmeans_studio.engine.run import solve

    # Evenly spaced, so that the search has doubts and runs its own kernels too.
    pixels = np.arange(24, dtype=np.uint8).reshape(8, 3)
    jobs: tuple[Callable[[], object], ...] = (
        lambda: Dataset(pixels.astype(np.float64)).nearest(np.eye(3)),
        lambda: solve(Dataset(pixels.astype(np.float64)), Plan(2)),
        lambda: Dataset(pixels).nearest(np.eye(3)),
        lambda: solve(Dataset(pixels), Plan(2)),
        lambda: distinct(pixels).spread(pixels[:, 0]),
        lambda: distinct(pixels[:, 0]).spread(pixels[:, 0]),
        lambda: solve(Dataset(pixels[:, 0], np.ones(8)), Plan(2)),
    )
    for done, job in enumerate(jobs, 1):
        job()
        report(doing, done / len(jobs))
