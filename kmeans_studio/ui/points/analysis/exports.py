"""What a clustered table can be exported as."""

from functools import partial
from pathlib import Path

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.exports import export_labelled
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets.workspace import Export

_FILTERS = {
    ".csv": "CSV (*.csv)",
    ".xlsx": "Excel workbook (*.xlsx)",
    ".tsv": "Tab-separated (*.tsv)",
}


def labelled_exports(document: Document) -> list[Export]:
    """Suggests the source's own format."""
    problem, snapshot = document.problem_as(PointsProblem), document.result
    if problem is None or snapshot is None:
        return []
    table = problem.source
    suffix = ".xlsx" if table.understood.format == "sheet" else ".csv"
    if table.understood.separator == "\t" and table.origin.name.lower().endswith(".tsv"):
        suffix = ".tsv"
    filters = tuple(dict.fromkeys([_FILTERS[suffix], *_FILTERS.values()]))
    write = partial(_write, problem, snapshot, document.presentation)
    return [Export("Labelled table", f"{table.origin.stem}-clusters{suffix}", filters, write)]


def _write(problem: PointsProblem, snapshot: Snapshot, looks: Presentation, target: Path) -> str:
    return " ".join(export_labelled(target, problem, snapshot, looks))
