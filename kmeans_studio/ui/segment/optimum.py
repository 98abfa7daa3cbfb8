"""The cost on screen beside the lowest that there is, which one channel lets us know exactly."""

from functools import partial

from PySide6.QtCore import Qt

from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Phase, Stop
from kmeans_studio.jobs.narration import figure
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets.controls import ElidedLabel

_SAME_COST = 1e-9


def _lowest_cost(problem: SegmentProblem, k: int) -> float:
    return solve(problem.dataset, problem.plan(Run(k))).inertia


class OptimumLabel(ElidedLabel):
    def __init__(self, document: Document) -> None:
        super().__init__("muted")
        self.setObjectName("optimum")
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._document = document
        self._costs: dict[int, float | None] = {}
        """By K. None while it is being found."""

    def forget(self) -> None:
        self._costs = {}
        self.setText("")

    def refresh(self) -> None:
        problem, snapshot = self._document.problem_as(SegmentProblem), self._document.snapshot
        if not (problem and problem.levels and snapshot) or snapshot.phase is Phase.SEED:
            self.setText("")
            return
        k, cost = len(snapshot.centers), snapshot.inertia
        if snapshot.stop is Stop.OPTIMAL:
            self._costs[k] = cost
        elif k not in self._costs:
            self._costs[k] = None
            work = partial(_lowest_cost, problem, k)
            self._document.workers.analysis.submit(work, partial(self._learn, k))
        lowest, text = self._costs[k], f"Cost {figure(cost)}"
        if lowest is not None and cost <= lowest * (1 + _SAME_COST):
            text += ", the optimum"
        elif lowest is not None:
            text += f", optimum {figure(lowest)}"
        self.setText(text)

    def _learn(self, k: int, cost: float) -> None:
        self._costs[k] = cost
        self.refresh()
