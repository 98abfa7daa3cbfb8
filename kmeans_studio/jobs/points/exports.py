"""What a clustered table can be written as."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.jobs.exports import Export

if TYPE_CHECKING:
    from kmeans_studio.arrays import Ints
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.labels import Presentation
    from kmeans_studio.jobs.points.analysis.sweep import Sweep
    from kmeans_studio.jobs.points.problem import PointsProblem
    from kmeans_studio.jobs.recipe import Run


@dataclass(frozen=True, eq=False)
class PointsOutcome:
    problem: PointsProblem
    run: Run
    snapshot: Snapshot
    presentation: Presentation
    sweep: Sweep | None = None

    def stem(self, ending: str) -> str:
        return f"{self.problem.source.origin.stem}-{ending}"


def export_rows(target: Path, table: Table, labels: Ints, presentation: Presentation) -> list[str]:
    """Every original cell plus `cluster`. `labels` count from 0, with -1 for a row left out."""
    from kmeans_studio.files.tables.labelled import Added, write_labelled
    from kmeans_studio.files.targets import free_name

    taken = {name.lower() for name in table.names}
    count = 2 if any(presentation.names) else 1
    names = [free_name(name, taken.__contains__, "_") for name in ("cluster", "cluster_name")]
    choices = [(at + 1, name)[:count] for at, name in enumerate(presentation.names)]
    added = Added(names[:count], choices, labels)
    return write_labelled(target, table, added, table.origin.paths)


def _write_labelled(outcome: PointsOutcome, target: Path) -> list[str]:
    labels = outcome.problem.row_labels(outcome.snapshot)
    return export_rows(target, outcome.problem.source, labels, outcome.presentation)


def _own_format_first(outcome: PointsOutcome) -> list[str]:
    table = outcome.problem.source
    own = ".xlsx" if table.understood.format == "sheet" else ".csv"
    if table.understood.separator == "\t" and table.origin.name.lower().endswith(".tsv"):
        own = ".tsv"
    return sorted(LABELLED.suffixes, key=own.__ne__)


def _write_profiles(outcome: PointsOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.points.analysis.profile_export import export_profiles

    return export_profiles(target, outcome.problem, outcome.snapshot, outcome.presentation)


def _write_report(outcome: PointsOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.points.analysis.report import write_report

    problem, run, snapshot = outcome.problem, outcome.run, outcome.snapshot
    write_report(target, problem, run, snapshot, outcome.presentation, outcome.sweep)
    return []


LABELLED: Export[PointsOutcome] = Export(
    "labelled",
    "Labelled table",
    ("-o", "--output"),
    (".csv", ".xlsx", ".tsv"),
    lambda outcome: outcome.stem("clusters"),
    _write_labelled,
    suited=_own_format_first,
)
EXPORTS: tuple[Export[PointsOutcome], ...] = (
    LABELLED,
    Export(
        "profiles",
        "Profiles",
        ("--profiles",),
        (".csv", ".xlsx", ".tsv"),
        lambda outcome: outcome.stem("profiles"),
        _write_profiles,
    ),
    Export(
        "report",
        "Report",
        ("--report",),
        (".html",),
        lambda outcome: outcome.stem("report"),
        _write_report,
    ),
)
