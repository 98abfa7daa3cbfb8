"""What the scatter's gestures do to the document."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.scatter.projection import Projection
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Recipe, as_centers
from kmeans_studio.jobs.samples.catalogue import drawn_points, points_of
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.model.state import Continuation


def put_centroid(
    document: Document,
    projection: Projection,
    spot: tuple[float, float],
    center_id: int | None = None,
    *,
    merge: bool = False,
) -> None:
    """Move the centroid with this id to `spot`, or add one."""

    def place(center: list[float]) -> None:
        centers, ids = document.centers()
        if center_id is None:
            document.place("Add centroid", [*centers, center])
        elif center_id in ids:
            centers[ids.index(center_id)] = center
            document.place("Move centroid", centers, merge=merge)

    if projection.problem is not document.problem:
        return
    if projection.complete:
        place(projection.lift(*spot))
    else:
        document.workers.views.submit(partial(projection.lift, *spot), place)


@dataclass(eq=False)
class Stroke:
    """In plot coordinates."""

    radii: tuple[float, float]
    added: list[tuple[float, float]] = field(default_factory=list)
    erased: list[tuple[float, float]] = field(default_factory=list)
    """Centres of the eraser's dabs."""

    def applied_to(self, table: Table) -> Table:
        points = points_of(table)
        for dab in self.erased:
            points = points[np.hypot(*((points - dab) / self.radii).T) > 1]
        return drawn_points(np.vstack([points, np.reshape(self.added, (-1, 2))]), table.origin.name)


class Brush:
    """Applies strokes in turn, each to the points that the one before left."""

    def __init__(self, document: Document, applied: Callable[[Stroke], None]) -> None:
        self._document, self._applied = document, applied
        self._waiting: list[Stroke] = []

    def apply(self, stroke: Stroke) -> None:
        self._waiting.append(stroke)
        if len(self._waiting) == 1:
            self._submit()

    def _submit(self) -> None:
        if self._waiting and (table := self._document.source_as(Table)):
            work = partial(self._waiting[0].applied_to, table)
            self._document.workers.tasks.submit(work, partial(self._adopt, table), ended=self._next)
        else:
            self._waiting.clear()

    def _next(self) -> None:
        self._applied(self._waiting.pop(0))
        self._submit()

    def _adopt(self, old: Table, table: Table) -> None:
        document, stroke = self._document, self._waiting[0]
        state = document.state
        if state is None or state.source is not old or table.row_count == old.row_count:
            return
        centers, ids = document.centers()
        placed = as_centers(centers)
        run = replace(
            state.run,
            k=len(placed) or state.run.k,
            placed=placed,
            held=(),
            restarts=1,
            improve=False,
        )
        recipe = Recipe(run, replace(document.settings_as(Settings), left_out=()))
        continuation = Continuation(run, (), tuple(ids)) if placed else None
        document.commit(
            "Paint points" if stroke.added else "Erase points",
            replace(state, source=table, recipe=recipe, continuation=continuation),
            Goal.START if placed else Goal.WAIT,
        )
