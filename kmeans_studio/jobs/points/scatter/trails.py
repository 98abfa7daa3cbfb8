"""Where each centroid has been: one segment for each iteration."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.snapshot import Phase, Snapshot


@dataclass(frozen=True, eq=False)
class Trails:
    segments: Floats
    """(m, 2, 2), each from an iteration's position to the next, the newest first."""
    owners: Ints
    """(m,) index of each segment's centroid among those of the last snapshot."""
    newest: int = 0
    """How many segments lead to the last snapshot itself."""


NO_TRAILS = Trails(np.empty((0, 2, 2)), np.empty(0, int))


def trails(
    timeline: Sequence[Snapshot], place: Callable[[Floats], Floats], most: int = 100_000
) -> Trails:
    """Up to the last of `timeline`, in about `most` segments. `place` maps centres to the plot."""
    shown = {center: index for index, center in enumerate(timeline[-1].ids.tolist())}
    segments, owners, newest = [], [], 0
    for earlier, later in _moves(timeline):
        _, before, after = np.intersect1d(earlier.ids, later.ids, return_indices=True)
        owner = np.array([shown.get(center, -1) for center in later.ids[after].tolist()], int)
        ends = np.stack([place(earlier.centers)[before], place(later.centers)[after]], axis=1)
        segments.append(ends[owner >= 0])
        owners.append(owner[owner >= 0])
        if len(owners) == 1 and np.array_equal(later.centers, timeline[-1].centers):
            newest = len(owners[0])
        if len(owners) * len(shown) >= most:
            break
    return Trails(np.concatenate(segments), np.concatenate(owners), newest) if owners else NO_TRAILS


def _moves(timeline: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Snapshot]]:
    """Iterations, latest first. Of a search or restarts, only the descent that led here."""
    later, at = timeline[-1], len(timeline) - 1
    searching = any(each.best for each in timeline[-3:])
    if later.stop and searching:
        # The answer's cost is counted afresh, so its last digits differ from the descent's.
        found = (
            n
            for n, each in enumerate(timeline)
            if each.phase.whole and math.isclose(each.inertia, later.inertia)
        )
        at = next(found)
        later = timeline[at]
    for earlier in reversed(timeline[:at]):
        if not earlier.phase.whole:
            continue
        if later.iteration > earlier.iteration and later.phase in (Phase.ASSIGN, Phase.MOVE):
            yield earlier, later
        elif searching:
            return
        later = earlier
