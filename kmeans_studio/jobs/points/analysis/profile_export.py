"""The profiles as a table: a row for each segment, and one for all rows."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.files.tables.write import guard_notes, write_rows
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.analysis.profiles import profile

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem


def export_profiles(
    target: Path, problem: PointsProblem, snapshot: Snapshot, presentation: Presentation
) -> list[str]:
    """Write CSV or xlsx, by the target's extension. Returns notes for the user."""
    profiles = profile(problem, snapshot)
    traits, sizes, shares = profiles.traits, profiles.sizes.tolist(), profiles.shares.tolist()
    titles = [f"{trait.name} ({'mean' if trait.level is None else 'share'})" for trait in traits]
    rows: list[list[object]] = [["cluster", "name", "description", "rows", "share", *titles]]
    for at, description in enumerate(profiles.descriptions):
        means = [_tidy(trait.means[at]) for trait in traits]
        rows.append([at + 1, presentation.names[at], description, sizes[at], shares[at], *means])
    rows.append(["all", "", "", sum(sizes), 1.0, *(_tidy(trait.overall) for trait in traits)])
    return guard_notes(write_rows(target, rows, problem.inputs))


def _tidy(value: float) -> float:
    """Without the last digits' rounding noise, as in 25.999999999999996."""
    return float(f"{value:.14g}")
