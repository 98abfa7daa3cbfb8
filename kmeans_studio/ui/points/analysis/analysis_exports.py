"""The profiles and the report, for the Export menu."""

from pathlib import Path

from kmeans_studio.jobs.points.analysis.profile_export import export_profiles
from kmeans_studio.jobs.points.analysis.report import write_report
from kmeans_studio.jobs.points.analysis.sweep import Sweep
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets.workspace import Export


def analysis_exports(document: Document, sweep: Sweep | None) -> list[Export]:
    state, problem, snapshot = document.state, document.problem_as(PointsProblem), document.result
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
