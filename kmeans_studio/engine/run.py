"""Runs a plan, as a stream of snapshots."""

from collections.abc import Iterator

from kmeans_studio.arrays import Ints
from kmeans_studio.engine.checks import checked
from kmeans_studio.engine.course import Course
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.snapshot import Snapshot


def snapshots(dataset: Dataset, plan: Plan) -> Iterator[Snapshot]:
    """Yield the start, then each iteration. The last snapshot has `stop` set.

    A bad plan is refused at the call, not at the first step.
    """
    return Course(dataset, checked(plan, dataset), watched=True).follow()


def solve(dataset: Dataset, plan: Plan) -> Snapshot:
    """The last of `snapshots`, without the cost of making the others."""
    (last,) = Course(dataset, checked(plan, dataset), watched=False).follow()
    return last


def solve_labelled(dataset: Dataset, plan: Plan) -> tuple[Snapshot, Ints]:
    """`solve`, and the (n,) uint16 labels that the run ended with, which saves a pass."""
    course = Course(dataset, checked(plan, dataset), watched=False)
    (last,) = course.follow()
    return last, course.winner.numbered_labels()
