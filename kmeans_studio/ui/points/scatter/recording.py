"""The scatter as a figure, and its run as an animation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kmeans_studio import progress
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.svg import Figure
from kmeans_studio.jobs import narration
from kmeans_studio.jobs.labels import ClusterLabels, Presentation
from kmeans_studio.jobs.points.scatter.figure import Scatter
from kmeans_studio.jobs.points.scatter.moment import Colouring, Moment
from kmeans_studio.jobs.points.scatter.projection import Projection
from kmeans_studio.jobs.points.scatter.trails import trails
from kmeans_studio.ui.widgets.figures import write_animation

_MOST_FRAMES = 120
_GLIDE = (0.16, 0.5, 0.84)
_GLIDE_MS, _REST_MS, _END_MS = 60, 480, 2200


@dataclass(frozen=True, eq=False)
class Recording:
    """The run up to the moment on screen."""

    projection: Projection
    timeline: Sequence[Snapshot]
    stops: Sequence[int]
    presentation: Presentation
    with_regions: bool

    def figure(self) -> Figure:
        return self._scatter(len(self.timeline) - 1).figure(*self._titles(self.timeline[-1]))

    def write_gif(self, target: Path) -> None:
        write_animation(target, self._frames(), self.projection.problem.inputs)

    def _scatter(self, position: int) -> Scatter:
        projection, snapshot = self.projection, self.timeline[position]
        last = position == len(self.timeline) - 1
        return Scatter(
            projection,
            snapshot,
            self.presentation
            if last
            else ClusterLabels.blank(projection.problem, snapshot).presentation(),
            trails(self.timeline[: position + 1], projection.place, 4000),
            self.with_regions,
            Colouring(projection).labels(Moment.at(self.timeline, position, half_steps=False)),
        )

    def _titles(self, snapshot: Snapshot) -> tuple[str, str]:
        name = self.projection.problem.source.origin.name
        cost = f" · cost {narration.figure(snapshot.inertia)}" if snapshot.sizes.any() else ""
        return (
            f"{name}: k-means with K = {len(snapshot.centers)}",
            narration.standing(snapshot, "point") + cost,
        )

    def _frames(self) -> Iterator[tuple[Figure, int]]:
        picks = np.linspace(0, len(self.stops) - 1, min(len(self.stops), _MOST_FRAMES))
        stops = [self.stops[pick] for pick in picks.round().astype(int)]
        glide = _GLIDE if len(stops) * (1 + len(_GLIDE)) <= _MOST_FRAMES else ()
        spots = [self.projection.place(self.timeline[stop].centers) for stop in stops]
        window = self.projection.framing(np.vstack(spots))
        shown: Scatter | None = None
        for at, stop in enumerate(stops):
            progress.report("Drawing the animation", at / len(stops))
            scatter = replace(self._scatter(stop), window=window)
            if shown and set(shown.snapshot.ids) == set(scatter.snapshot.ids):
                ranks = shown.snapshot.ids.argsort().argsort()
                goal = spots[at][scatter.snapshot.ids.argsort()][ranks]
                for share in () if np.array_equal(goal, spots[at - 1]) else glide:
                    between = replace(shown, centers=spots[at - 1] * (1 - share) + goal * share)
                    yield between.figure(*self._titles(shown.snapshot)), _GLIDE_MS
            rest = _END_MS if stop == stops[-1] else _REST_MS if glide else _REST_MS // 3
            yield scatter.figure(*self._titles(scatter.snapshot)), rest
            shown = scatter
