"""The scatter as a figure, and its run as an animation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
from kmeans_studio.ui.widgets.figures import MOST_FRAMES, REST_MS, thinned

_GLIDE = (0.16, 0.5, 0.84)
_GLIDE_MS = 60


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
        return (
            f"{name}: k-means with K = {len(snapshot.centers)}",
            narration.progress_line(snapshot, "point"),
        )

    def frames(self) -> Iterator[tuple[Figure, int]]:
        stops = thinned(self.stops)
        glide = _GLIDE if len(stops) * (1 + len(_GLIDE)) <= MOST_FRAMES else ()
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
            rest = REST_MS if glide else REST_MS // 3
            yield scatter.figure(*self._titles(scatter.snapshot)), rest
            shown = scatter
