"""The profiles and the report, for the Export menu."""

from pathlib import Path

from kmeans_studio.jobs.table.problem import TableProblem
from kmeans_studio.jobs.table.profile_export import export_profiles
from kmeans_studio.jobs.table.report import write_report
from kmeans_studio.jobs.table.sweep import Sweep
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.workspace import Export


def analysis_exports(document: Document, sweep: Sweep | None) -> list[Export]:
    state, problem, snapshot = document.state, document.problem_as(TableProblem), document.result
    if not (state and problem and snapshot):
        return []
    looks, stem = document.presentation, problem.source.origin.stem

    def profiles(target: Path) -> str:
        return " ".join(export_profiles(target, problem, snapshot, looks))

    def report(target: Path) -> None:
        write_report(target, problem, state.run, snapshot, looks, sweep)

    tables = ("CSV (*.csv)", "Excel workbook (*.xlsx)")
    return [
        Export("Profiles", f"{stem}-profiles.csv", tables, profiles),
        Export("Report", f"{stem}-report.html", ("Web page (*.html)",), report),
    ]
