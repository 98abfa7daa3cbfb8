"""What the scatter shows at one place on the timeline, half-steps included."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.snapshot import Phase, Snapshot
from kmeans_studio.jobs.points.scatter.dots import Dots
from kmeans_studio.jobs.points.scatter.projection import Projection

UNASSIGNED = "#8791a5"
_CHANCE_SHADES = [
    "#" + bytes(np.linspace((176, 184, 200), (226, 60, 20), 24)[shade].astype(np.uint8)).hex()
    for shade in range(24)
]


@dataclass(frozen=True, eq=False)
class Moment:
    snapshot: Snapshot
    labelled: Snapshot
    """Whose labels the points wear: in a MOVE, still those of the step before."""
    before: Snapshot | None = None
    """If set, points that have changed cluster since then stand out."""

    @classmethod
    def at(cls, timeline: Sequence[Snapshot], position: int, *, half_steps: bool) -> Self:
        snapshot = timeline[position]
        earlier = (timeline[at] for at in range(position - 1, -1, -1))
        whole = next((each for each in earlier if each.phase.whole), None)
        if snapshot.phase is Phase.MOVE and whole:
            return cls(snapshot, whole)
        assigned = half_steps and position > 0 and timeline[position - 1].phase is Phase.MOVE
        return cls(snapshot, snapshot, whole if assigned else None)


@dataclass(eq=False)
class Colouring:
    """Turns moments into dots. It keeps the last labels, which a pan or a glide asks for again."""

    projection: Projection
    _recent: list[tuple[Floats, Ints]] = field(default_factory=list)

    def labels(self, moment: Moment) -> Ints:
        """(n,) index into the centres of `moment.snapshot`."""
        labels = self._nearest(moment.labelled.centers)
        if moment.labelled is moment.snapshot:
            return labels
        return self._renumbered(labels, moment.labelled, moment.snapshot)

    def dots(self, moment: Moment | None, colours: Sequence[str]) -> Dots:
        if moment is None:
            return Dots(np.zeros(len(self.projection.x), np.int32), [UNASSIGNED], [0])
        snapshot, labels = moment.snapshot, self.labels(moment)
        if snapshot.phase is Phase.SEED:
            chance = snapshot.dataset.errors(snapshot.centers, labels)
            shades = chance * ((len(_CHANCE_SHADES) - 1) / (chance.max() or 1))
            return Dots(shades.astype(np.int32), _CHANCE_SHADES, [0] * len(_CHANCE_SHADES))
        changed = None
        if moment.before:
            was = self._renumbered(self._nearest(moment.before.centers), moment.before, snapshot)
            changed = np.flatnonzero(was != labels)
        return Dots(labels, colours, snapshot.ids.tolist(), changed)

    def _nearest(self, centers: Floats) -> Ints:
        for known, labels in self._recent:
            if known is centers:
                return labels
        labels = self.projection.problem.dataset.nearest(centers)
        self._recent = [(centers, labels), *self._recent[:1]]
        return labels

    @staticmethod
    def _renumbered(labels: Ints, old: Snapshot, new: Snapshot) -> Ints:
        places = {center: index for index, center in enumerate(new.ids.tolist())}
        return np.array([places.get(center, 0) for center in old.ids.tolist()], np.int32)[labels]
