"""A run in words: where it stands, and what its last step did."""

from collections.abc import Iterable

from kmeans_studio.engine.snapshot import Phase, Snapshot, Stop


def figure(value: float) -> str:
    """A cost, to seven digits."""
    return f"{value:,.0f}" if 1e6 <= value < 1e13 else f"{value:,.7g}"


def count(number: float, noun: str) -> str:
    return f"{round(number):,} {noun}{'' if round(number) == 1 else 's'}"


def standing(snapshot: Snapshot, member: str) -> str:
    """The iteration, and why the run ended if it has."""
    if snapshot.stop is Stop.OPTIMAL:
        return "Converged: this is the exact optimum"
    if snapshot.stop is Stop.HELD:
        return "Saved centres applied, with no refit"
    ending = {
        None: f" · Trial with {count(len(snapshot.centers), 'centroid')}" * snapshot.trial,
        Stop.CONVERGED: f" · Converged: no {member} changed cluster",
        Stop.SETTLED: " · Converged: the centres have stopped moving visibly",
        Stop.LIMIT: " · Stopped at the iteration limit",
    }[snapshot.stop]
    return f"Iteration {snapshot.iteration}{ending}"


def last_step(snapshot: Snapshot, before: Snapshot | None, member: str | None) -> str:
    """What led from `before` to `snapshot`. With no `member`, the weights are not counts."""
    centroids = count(len(snapshot.centers), "centroid")
    if snapshot.phase is Phase.SEED:
        return f"k-means++ has picked {centroids}. Points far from them are likelier to be next."
    if before is None or before.phase is Phase.SEED:
        cost = figure(snapshot.inertia)
        return f"Each {member or 'pixel'} takes the nearest of {centroids}; cost {cost}."
    if snapshot.stop and (snapshot.attempts or before.best):
        return f"This is the cheapest result found; cost {figure(snapshot.inertia)}."
    if before.best and before.trial and not snapshot.trial:
        gained = snapshot.inertia < before.best.inertia * (1 - 1e-9)
        cost = _cost_change(before.best.inertia, snapshot.inertia)
        return f"{'This beats' if gained else 'Back to'} the best so far; {cost}."
    cost = _cost_change(before.inertia, snapshot.inertia)
    sentence = _deed(snapshot, before, member)
    moved = [
        str(index + 1) for index, each in enumerate(snapshot.ids) if each in snapshot.relocated
    ]
    if moved:
        whose = (
            f"Cluster {', '.join(moved)} was empty, so its centre moved to the worst-served point"
        )
        return f"{whose}. {sentence}; {cost}."
    return f"{sentence}; {cost}."


def _deed(snapshot: Snapshot, before: Snapshot, member: str | None) -> str:
    difference = count(abs(len(snapshot.centers) - len(before.centers)), "centroid")
    if snapshot.phase is Phase.ADD:
        return f"The search added {difference} where the error is largest"
    if snapshot.phase is Phase.REMOVE:
        return f"The search removed {difference} that did least"
    if snapshot.phase is Phase.MOVE:
        return f"Each centroid moved to the mean of its {member or 'pixel'}s"
    if snapshot.leap:
        return "The search found a cheaper arrangement"
    if snapshot.iteration == before.iteration and before.phase.whole:
        return "The run carries on from new centroids"
    if member is None:
        return "The centres moved and pixels took the nearest"
    return f"{count(snapshot.changed, member)} changed cluster"


def _cost_change(old: float, new: float) -> str:
    for digits in range(4, 11):
        was, now = (f"{float(f'{value:.{digits}g}'):,.12g}" for value in (old, new))
        if was != now:
            return f"cost {'fell' if new < old else 'rose'} from {was} to {now}"
    return f"cost stays at {figure(new)}"


def aligned(rows: Iterable[Iterable[str]]) -> list[str]:
    """Rows of cells as right-aligned lines."""
    cells = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def progress_line(snapshot: Snapshot, member: str) -> str:
    """For under a figure's title."""
    cost = f" · cost {figure(snapshot.inertia)}" if snapshot.sizes.any() else ""
    return standing(snapshot, member) + cost
