"""One palette for many pictures."""

from collections.abc import Iterable
from dataclasses import replace

from kmeans_studio.engine.palette.tally import merge
from kmeans_studio.engine.run import solve
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.problem import prepare, weighted_points
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.recipe import Run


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
    return together.model(solve(dataset, together.plan(run))).palette
