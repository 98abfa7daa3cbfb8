"""What a clustered table can be written as."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.jobs.exports import Export

if TYPE_CHECKING:
    from kmeans_studio.arrays import Ints
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.labels import Presentation, WriteUp
    from kmeans_studio.jobs.points.analysis.changes import Changes, Moves
    from kmeans_studio.jobs.points.analysis.findings import Findings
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
    write_up: WriteUp | None = None
    changes: Changes | None = None
    moves: Moves | None = None

    @cached_property
    def findings(self) -> Findings:
        from kmeans_studio.jobs.labels import WriteUp
        from kmeans_studio.jobs.points.analysis.findings import study

        write_up = self.write_up or WriteUp()
        return study(
            self.problem, self.snapshot, self.presentation, write_up, self.changes, self.moves
        )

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
    from kmeans_studio.files.tables.write import guard_notes, write_rows
    from kmeans_studio.jobs.points.analysis.exhibits import records

    each = records(outcome.findings)
    rows: list[list[object]] = [list(each[0]), *(list(record.values()) for record in each)]
    return guard_notes(write_rows(target, rows, outcome.problem.inputs))


def _write_workbook(outcome: PointsOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.points.analysis.workbook import write_workbook

    return write_workbook(target, outcome.findings, outcome.run)


def _write_report(outcome: PointsOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.points.analysis.report import write_report

    write_report(target, outcome.findings, outcome.run, outcome.sweep)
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
        "workbook",
        "Workbook",
        ("--workbook",),
        (".xlsx",),
        lambda outcome: outcome.stem("segments"),
        _write_workbook,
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
