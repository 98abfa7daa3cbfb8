"""A table's result in brief, as the commands print it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self

from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.narration import aligned
from kmeans_studio.jobs.recipe import Centers

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

_MOST_COLUMNS, _WIDEST = 12, 40


def _heading(name: str) -> str:
    """A survey's long questions differ at their ends."""
    return name if len(name) <= _WIDEST else f"{name[:12]}…{name[13 - _WIDEST :]}"


@dataclass(frozen=True)
class Summary:
    columns: tuple[str, ...]
    centers: Centers
    """In original units."""
    sizes: tuple[int, ...]
    inertia: float
    iterations: int
    rows_skipped: int

    @classmethod
    def of(cls, problem: PointsProblem, snapshot: Snapshot) -> Self:
        sizes = tuple(round(size) for size in problem.sizes(snapshot).tolist())
        centers = problem.model(snapshot).centers
        cost = float(snapshot.inertia)
        return cls(problem.columns, centers, sizes, cost, snapshot.iteration, problem.skipped)

    def fields(self) -> dict[str, object]:
        return {"k": len(self.sizes), **asdict(self), "rows_used": sum(self.sizes)}

    def lines(self, presentation: Presentation) -> list[str]:
        shown = self.columns[:_MOST_COLUMNS]
        rows = [["cluster", "rows", *map(_heading, shown)]]
        for at, (size, center) in enumerate(zip(self.sizes, self.centers, strict=True)):
            title = f"{at + 1} {presentation.names[at]}".strip()
            values = (f"{value:.6f}" if value == value else "-" for value in center[: len(shown)])
            rows.append([title, f"{size:,}", *values])
        total = f"{sum(self.sizes):,} rows, cost {self.inertia:.7g}"
        total += f", {self.iterations} iterations" * (self.iterations > 1)
        hidden = len(self.columns) - len(shown)
        return [
            *aligned(rows),
            total + "." + f" --json gives {hidden} more columns." * bool(hidden),
        ]
