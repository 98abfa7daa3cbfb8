"""A run's history as rows: one for each cluster at each iteration."""

from collections.abc import Iterator, Sequence
from typing import Any

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.problem import Problem


def history_rows(
    problem: Problem[Any, Any], timeline: Sequence[Snapshot]
) -> Iterator[list[object]]:
    """`centroid` follows one centre through the run, while `cluster` is its number at the time."""
    yield ["iteration", "phase", "cost", "cluster", "centroid", "size", *problem.columns]
    for snapshot in timeline:
        if snapshot.phase.whole:
            moment = snapshot.iteration, snapshot.phase.value, snapshot.inertia
            sizes, centers = problem.sizes(snapshot), problem.to_original(snapshot.centers)
            for at, center in enumerate(snapshot.ids.tolist()):
                yield [*moment, at + 1, center + 1, round(sizes[at]), *centers[at].tolist()]
