"""One HTML file with the plots, profiles and settings. It loads nothing and runs nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio import progress
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.narration import count, figure
from kmeans_studio.jobs.points.analysis.profiles import HEAT_KEY, Profiles, Trait, heat, profile
from kmeans_studio.jobs.points.analysis.sweep import Sweep, sweep_figure
from kmeans_studio.jobs.points.scatter.figure import Scatter
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.recipe import Run

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Html(str):
    """Markup that is safe as it stands. Any other text is escaped on its way into a tag."""


def _tag(name: str, *parts: str, **attributes: str) -> _Html:
    pairs = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(part if isinstance(part, _Html) else escape(part) for part in parts)
    return _Html(f"<{name}{pairs}>{inside}</{name}>" + "\n" * (name in ("tr", "section")))


def write_report(
    target: Path,
    problem: PointsProblem,
    run: Run,
    snapshot: Snapshot,
    presentation: Presentation,
    sweep: Sweep | None = None,
) -> None:
    profiles = profile(problem, snapshot)
    progress.report("Writing the report")
    k, name = len(snapshot.centers), problem.source.origin.name
    scatter = Scatter(project(problem), snapshot, presentation).figure()
    sections = [
        _section("Segments", _segments(profiles, presentation)),
        _section("Scatter", _Html(scatter.svg())),
        *_heat_maps(profiles, presentation),
        *([_choice(sweep, k)] if sweep else []),
        _section("Settings", _settings(problem, run, snapshot)),
    ]
    summary = f"{count(len(problem.rows), 'row')} in {count(k, 'segment')}, by k-means Studio"
    body = _tag("main", _tag("h1", f"Segments of {name}"), _tag("p", summary), *sections)
    style = (files("kmeans_studio.resources") / "report.css").read_text("utf-8")
    page = (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', f'Segments of {name}')}\n<style>\n{style}</style>\n</head>\n"
        f"{_tag('body', body)}\n</html>\n"
    )
    write_bytes(target, page.encode("utf-8", "replace"), problem.inputs)


def _section(title: str, *parts: str) -> _Html:
    return _tag("section", _tag("h2", title), *parts)


def _table(header: Sequence[_Html], rows: Iterable[Sequence[_Html]], **attributes: str) -> _Html:
    head = [_tag("thead", _tag("tr", *header))] if header else []
    return _tag("table", *head, _tag("tbody", *(_tag("tr", *row) for row in rows)), **attributes)


def _cluster(presentation: Presentation, index: int) -> _Html:
    dot = _tag("span", class_="dot", style=f"background:{presentation.colours[index]}")
    name = presentation.names[index]
    return _tag("th", dot, f"{index + 1} {name}" if name else presentation.title(index))


def _segments(profiles: Profiles, presentation: Presentation) -> _Html:
    def numbers(tag: str, *texts: str) -> list[_Html]:
        return [_tag(tag, text, class_="number") for text in texts]

    each = zip(profiles.sizes, profiles.shares, profiles.descriptions, strict=True)
    return _table(
        [_tag("th", "Segment"), *numbers("th", "Rows", "Share"), _tag("th", "In plain words")],
        (
            [
                _cluster(presentation, at),
                *numbers("td", f"{size:,}", f"{share:.1%}"),
                _tag("td", words),
            ]
            for at, (size, share, words) in enumerate(each)
        ),
    )


def _heat_maps(profiles: Profiles, presentation: Presentation) -> Iterator[_Html]:
    clusters = [_cluster(presentation, at) for at in range(len(profiles.sizes))]
    header = [_tag("th", "Column"), *clusters, _tag("th", "All rows")]
    for clustered, title, words in (
        (True, "Profiles", HEAT_KEY),
        (False, "Make-up", "Columns that played no part in the clustering."),
    ):
        if rows := [_heat_row(t) for t in profiles.traits if t.clustered is clustered]:
            yield _section(title, _tag("p", words), _table(header, rows, class_="heat"))


def _heat_row(trait: Trait) -> list[_Html]:
    progress.report()
    cells = [
        _tag(
            "td", trait.text(mean), style="background:rgba({},{},{},{:.2f})".format(*heat(contrast))
        )
        for mean, contrast in zip(trait.means, trait.contrasts, strict=True)
    ]
    return [_tag("th", trait.name), *cells, _tag("td", trait.text(trait.overall))]


def _choice(sweep: Sweep, k: int) -> _Html:
    words = _tag("p", f"{sweep.advice} {sweep.sampling}")
    return _section("Choosing K", words, _Html(sweep_figure(sweep, k).svg()))


def _settings(problem: PointsProblem, run: Run, snapshot: Snapshot) -> _Html:
    table, features = problem.source, problem.features
    clustered = {feature.name for feature in features}
    unused = [role for role in problem.roles if role.name not in clustered]
    by_hand = problem.skipped - problem.incomplete
    settings = {
        "Source": table.origin.name,
        "Sheet or variable": table.understood.sheet,
        "Rows used": f"{len(problem.rows):,} of {table.row_count:,}",
        "Left out by hand": by_hand and count(by_hand, "row"),
        "Columns used": ", ".join(feature.name for feature in features),
        "Not used": ", ".join(f"{role.name} ({role.reason or 'unticked'})" for role in unused),
        "Scaling": "standardised" if problem.standardised else "none",
        "Logarithm of": ", ".join(feature.name for feature in features if feature.log_unit),
        "One-hot encoded": ", ".join(feature.name for feature in features if feature.levels),
        "Missing values": "filled with the median"
        if problem.settings.fill_median
        else "row left out",
        "K": str(len(snapshot.centers)),
        "Start": ("given centres" if run.placed else run.start) + ", improved" * run.improve,
        "Restarts": run.restarts > 1 and run.restarts,
        "Seed": str(run.seed),
        "Iterations": f"{snapshot.iteration:,} (at most {run.max_iter:,} in a run)",
        "Cost": figure(snapshot.inertia),
        "Notes": " ".join((*problem.notes, *snapshot.notes)),
    }
    given = [(title, str(value)) for title, value in settings.items() if value]
    return _table([], ([_tag("th", title), _tag("td", value)] for title, value in given))
