"""One HTML file: the findings, then the evidence. It loads nothing and runs nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from kmeans_studio import progress
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.jobs.points.analysis import exhibits
from kmeans_studio.jobs.points.analysis.exhibits import Cell, Exhibit
from kmeans_studio.jobs.points.analysis.findings import Findings
from kmeans_studio.jobs.points.analysis.sweep import Sweep, sweep_figure
from kmeans_studio.jobs.points.scatter.figure import Scatter
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.recipe import Run

_MOST_ACROSS = 6
"""The columns of numbers that fit across a printed page."""
_BOX_PARTS = ((0, 4), (1, 3), (2, 2))
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Html(str):
    """Markup that is safe as it stands. Any other text is escaped on its way into a tag."""


def _tag(name: str, *parts: str, **attributes: str) -> _Html:
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(part if isinstance(part, _Html) else escape(part) for part in parts)
    return _Html(f"<{name}{pairs}>{inside}</{name}>" + "\n" * (name in ("tr", "section")))


def write_report(target: Path, findings: Findings, run: Run, sweep: Sweep | None = None) -> None:
    progress.report("Writing the report")
    problem, changes = findings.problem, findings.changes
    scatter = Scatter(project(problem), findings.snapshot, findings.presentation).figure()
    warnings = [_tag("p", text, class_="warning") for text in (changes.warnings if changes else ())]
    headlines = _tag("ul", *(_tag("li", text) for text in findings.headlines()))
    sections = [_section("Findings", *warnings, headlines)]
    if notes := findings.write_up.notes.strip():
        sections.append(_section("Notes", _tag("div", notes, class_="notes")))
    sections.append(
        _section("Segments", _segments(findings), _tag("p", exhibits.segments_key(findings)))
    )
    if changes and changes.moved:
        moved = _blocks(findings, exhibits.migration(findings))
        sections.append(_section(f"Who moved since {changes.since}", *moved))
    for clustered, title in ((True, "Profiles"), (False, "Columns that were not clustered")):
        if (exhibit := exhibits.profiles(findings, clustered=clustered)).height:
            key = [_tag("p", f"{exhibits.PROFILE_KEY} {exhibits.SPREAD_KEY}")] * clustered
            if exhibit.height > exhibits.MOST_TRAITS:
                key.append(
                    _tag("p", f"These are the first {exhibits.MOST_TRAITS} of {exhibit.height:,}.")
                )
            exhibit = exhibit.head(exhibits.MOST_TRAITS)
            sections.append(_section(title, *key, *_blocks(findings, exhibit, whole=True)))
    sections.append(_section("Scatter", _Html(scatter.svg())))
    if sweep:
        sections.append(_choice(sweep, findings.k))
    method = exhibits.method(findings, run).items()
    rows = ([_tag("th", title), _tag("td", value)] for title, value in method)
    sections.append(_section("Settings", _table([], rows, class_="settings")))
    byline = _tag("p", f"From {problem.source.origin.name}, by k-means Studio")
    body = _tag("main", _tag("h1", findings.title), byline, *sections)
    style = (files("kmeans_studio.resources") / "report.css").read_text("utf-8")
    page = (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', findings.title)}\n<style>\n{style}</style>\n</head>\n"
        f"{_tag('body', body)}\n</html>\n"
    )
    write_bytes(target, page.encode("utf-8", "replace"), problem.inputs)


def _section(title: str, *parts: str) -> _Html:
    return _tag("section", _tag("h2", title), *parts)


def _table(header: Sequence[_Html], rows: Iterable[Sequence[_Html]], **attributes: str) -> _Html:
    head = [_tag("thead", _tag("tr", *header))] if header else []
    return _tag("table", *head, _tag("tbody", *(_tag("tr", *row) for row in rows)), **attributes)


def _cell(tag: str, cell: Cell, findings: Findings, **attributes: str) -> _Html:
    parts = [cell.text]
    if cell.segment is not None:
        colour = findings.presentation.colours[cell.segment]
        parts.insert(0, _tag("span", class_="dot", style=f"background:{colour}"))
    if cell.under:
        parts.append(_tag("small", cell.under.text))
    if cell.box is not None:
        spans = [f"left:{cell.box[a]:.0%};right:{1 - cell.box[b]:.0%}" for a, b in _BOX_PARTS]
        parts.append(_tag("div", *(_tag("i", style=span) for span in spans), class_="box"))
    if cell.fill:
        attributes["style"] = "background:rgba({},{},{},{:.2f})".format(*cell.fill)
    return _tag(tag, *parts, **attributes)


def _segments(findings: Findings) -> _Html:
    """Each segment's numbers on one line, and its words beneath, across the page."""
    exhibit, bodies = exhibits.segments(findings), []
    for name, *numbers, words, right, finds in exhibit.rows:
        told = [words.text]
        if words.under and (rule := words.under.text):
            told.append(_tag("small", f"Rule: {rule} (right {right.text}, finds {finds.text})"))
        cells = _cell("th", name, findings), *(_cell("td", each, findings) for each in numbers)
        beneath = _tag("td", *told, colspan=str(len(cells)))
        bodies.append(_tag("tbody", _tag("tr", *cells), _tag("tr", beneath)))
    header = _tag("tr", *(_tag("th", cell.text) for cell in exhibit.header[:-3]))
    return _tag("table", _tag("thead", header), *bodies, class_="segments")


def _blocks(findings: Findings, exhibit: Exhibit, *, whole: bool = False) -> Iterator[_Html]:
    """Side by side, as many as fit a page. Each block repeats the names, and any `whole`."""
    rows, width = exhibit.rows, len(exhibit.header) - 1 - whole
    step = math.ceil(width / math.ceil(width / (_MOST_ACROSS - whole)))
    for first in range(1, width + 1, step):
        progress.report()
        shown = [0, *range(first, min(first + step, width + 1)), *[-1] * whole]
        yield _table(
            [_cell("th", exhibit.header[at], findings) for at in shown],
            ([_cell("td" if at else "th", row[at], findings) for at in shown] for row in rows),
            class_="heat",
        )


def _choice(sweep: Sweep, k: int) -> _Html:
    words = _tag("p", f"{sweep.advice} {sweep.sampling}")
    return _section("Choosing K", words, _Html(sweep_figure(sweep, k).svg()))
