"""The findings as tables of cells, which the window, the report and the workbook each draw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.jobs.narration import count, figure
from kmeans_studio.jobs.points.analysis.changes import Moves
from kmeans_studio.jobs.points.analysis.findings import Findings, total_name
from kmeans_studio.jobs.points.analysis.profiles import Trait, percent
from kmeans_studio.jobs.points.analysis.sweep import stability_word
from kmeans_studio.jobs.recipe import Run

MOST_TRAITS = 100
"""That anyone reads through on a page. The workbook has all."""
PROFILE_KEY = (
    "Each cell has the mean, orange above that of all rows and blue below, then the median. "
    "Separation is how much of a column's variation lies between the segments."
)
SPREAD_KEY = "A bar spans the middle half of the rows, and its line the middle 80%."
_RULE_KEY = (
    "A rule is right for that share of the rows that meet it, and finds that share of the segment."
)
_STABILITY_KEY = "Stability is how much of a segment is found again when the rows are resampled."
_MOVED = (16, 150, 110)


@dataclass(frozen=True, eq=False)
class Cell:
    text: str = ""
    value: float | None = None
    """The number that the text rounds."""
    format: str = ""
    """How a spreadsheet shows the value."""
    under: Cell | None = None
    """A lesser cell: beneath this one, or in a sheet beside it."""
    segment: int | None = None
    """The segment that the text names."""
    fill: tuple[int, int, int, float] | None = None
    box: Floats | None = None
    """(5,) a box plot, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Exhibit:
    """Rows are made when they are asked for: a wide table has a great many."""

    header: list[Cell]
    height: int
    row: Callable[[int], list[Cell]]

    @property
    def rows(self) -> list[list[Cell]]:
        return [self.row(at) for at in range(self.height)]

    def head(self, most: int) -> Exhibit:
        """Its first rows, made now."""
        rows = [self.row(at) for at in range(min(most, self.height))]
        return Exhibit(self.header, len(rows), rows.__getitem__)


EMPTY = Exhibit([], 0, lambda _: [])


def _count(value: int, under: Cell | None = None) -> Cell:
    return Cell(f"{value:,}", value, "#,##0", under)


def _share(value: float, fill: tuple[int, int, int, float] | None = None) -> Cell:
    text = percent(value)
    return Cell(text, value, "0%" if text.strip("-%").isdigit() else f'"{text}"', fill=fill)


def _name(findings: Findings, segment: int, under: Cell | None = None) -> Cell:
    return Cell(findings.presentation.title(segment), under=under, segment=segment)


def segments(findings: Findings) -> Exhibit:
    """A row for each segment."""
    profiles, changes, total = findings.profiles, findings.changes, findings.total
    members = f"{findings.member}s"

    def columns(at: int) -> list[tuple[Cell, Cell]]:
        size, rule = int(profiles.sizes[at]), findings.rules[at]
        pairs = [
            (Cell("Segment"), _name(findings, at)),
            (Cell(members.title()), _count(size)),
            (Cell(f"Share of {members}"), _share(profiles.shares[at])),
        ]
        if total and total.total_shares is not None:
            pairs.append((Cell(f"Share of {total_name(total)}"), _share(total.total_shares[at])))
        if findings.stability:
            score = findings.stability[at]
            stable = Cell(f"{score:.2f}", score, "0.00", Cell(stability_word(score)))
            pairs.append((Cell("Stability", under=Cell()), stable))
        if changes and changes.sizes:
            gain = size - changes.sizes[at]
            change = Cell(f"{gain:+,}" if gain else "0", gain, "+#,##0;-#,##0;0")
            pairs += [(Cell("Before"), _count(changes.sizes[at])), (Cell("Change"), change)]
        words = Cell(profiles.descriptions[at], under=Cell(rule.text if rule else ""))
        right, finds = (rule.precision, rule.recall) if rule else (np.nan, np.nan)
        return [
            *pairs,
            (Cell("In plain words", under=Cell("Rule")), words),
            (Cell("Rule is right"), _share(right)),
            (Cell("Rule finds"), _share(finds)),
        ]

    header = [title for title, _ in columns(0)]
    return Exhibit(header, findings.k, lambda at: [cell for _, cell in columns(at)])


def segments_key(findings: Findings) -> str:
    return f"{_STABILITY_KEY} " * bool(findings.stability) + _RULE_KEY


def profiles(findings: Findings, *, clustered: bool, most: int | None = None) -> Exhibit:
    """A row for each trait, and a column for each of the first `most` segments and for all rows."""
    traits, sizes = findings.profiles.ranked(clustered=clustered), findings.profiles.sizes
    header = [
        Cell("Column", under=Cell("Separation")),
        *(_name(findings, at, _count(size)) for at, size in enumerate(sizes[:most].tolist())),
        Cell(f"All {findings.member}s", under=_count(int(sizes.sum()))),
    ]

    def row(at: int) -> list[Cell]:
        trait = traits[at]
        name = Cell(trait.name, under=_share(trait.separation))
        return [name, *(_measured(trait, segment) for segment in (*range(findings.k)[:most], -1))]

    return Exhibit(header, len(traits), row)


def _measured(trait: Trait, segment: int) -> Cell:
    mean, median, fill = trait.means[segment], trait.medians[segment], trait.heat(segment)
    if trait.boxes is None or np.isnan(mean):
        return _share(mean, fill)
    style = "General" if trait.decimals > 7 else f"#,##0.{'0' * trait.decimals}".rstrip(".")
    under = Cell(trait.text(median), median, style)
    return Cell(trait.text(mean), mean, style, under, fill=fill, box=trait.boxes[segment])


def records(findings: Findings) -> list[dict[str, object]]:
    """The profiles as plain data: a record for each segment, and a last one for all rows."""
    profiles, names = findings.profiles, findings.presentation.names
    measures = [trait for trait in profiles.traits if trait.quantiles is not None]

    def record(at: int) -> dict[str, object]:
        whole, rule = at == findings.k, (*findings.rules, None)[at]
        figures = {
            **{
                f"{t.name} ({'mean' if t.level is None else 'share'})": t.means[at]
                for t in profiles.traits
            },
            **{f"{trait.name} (median)": trait.medians[at] for trait in measures},
        }
        if (total := findings.total) and total.total_shares is not None:
            figures[f"{total.name} (share of total)"] = total.total_shares[at]
        return {
            "cluster": "all" if whole else at + 1,
            "name": "" if whole else names[at],
            "description": "" if whole else profiles.descriptions[at],
            "rows": int(profiles.sizes.sum() if whole else profiles.sizes[at]),
            "share": 1.0 if whole else float(profiles.shares[at]),
            # Without the last digits' rounding noise, as in 25.999999999999996.
            **{title: float(f"{value:.14g}") for title, value in figures.items()},
            "stability": findings.stability[at] if at < len(findings.stability) else None,
            "rule": rule.text if rule else "",
            "rule_right": rule and rule.precision,
            "rule_finds": rule and rule.recall,
        }

    return [record(at) for at in range(findings.k + 1)]


def _places(findings: Findings) -> tuple[list[Cell], list[Cell]]:
    """Where a row can come from, and go to. In brackets, as New and Lapsed are common names."""
    names = [_name(findings, at) for at in range(findings.k)]
    return [*names, Cell("(new)")], [*names, Cell("(lapsed)")]


def migration(findings: Findings) -> Exhibit:
    """From each earlier segment, or new, to each present one, or lapsed."""
    if not (moved := findings.changes.moved if findings.changes else ()):
        return EMPTY
    origins, ends = _places(findings)

    def row(at: int) -> list[Cell]:
        counts = moved[at]
        shares = np.divide(counts, sum(counts) or 1)
        return [
            origins[at],
            *(
                Cell(f"{rows:,}" if rows else "–", rows, "#,##0", fill=(*_MOVED, 0.55 * share))
                for rows, share in zip(counts, shares.tolist(), strict=True)
            ),
        ]

    return Exhibit([Cell("Was ↓  Now →"), *ends], len(origins), row)


def movers(findings: Findings, moves: Moves, between: tuple[int, int] | None = None) -> Exhibit:
    """Who is behind one cell of the migration table, or behind all."""
    chosen = np.arange(len(moves.was))
    if between:
        chosen = np.flatnonzero((moves.was == between[0]) & (moves.now == between[1]))
    origins, ends = _places(findings)

    def row(at: int) -> list[Cell]:
        who = Cell(moves.identifiers[chosen[at]])
        return [who, origins[moves.was[chosen[at]]], ends[moves.now[chosen[at]]]]

    return Exhibit([Cell(moves.column), Cell("Was"), Cell("Now")], len(chosen), row)


def method(findings: Findings, run: Run) -> dict[str, str]:
    """How the result was reached."""
    problem, snapshot = findings.problem, findings.snapshot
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
        "Automatic steps": " ".join(problem.steps),
        "Outliers, capped for the fit": int(problem.outliers.sum()),
        "One-hot encoded": ", ".join(feature.name for feature in features if feature.levels),
        "Missing values": "filled with the median"
        if problem.settings.fill_median
        else "row left out",
        "K": str(len(snapshot.centers)),
        "Start": "the saved work's centres, not refitted"
        if run.held
        else ("given centres" if run.placed else run.start) + ", improved" * run.improve,
        "Restarts": not run.held and run.restarts > 1 and run.restarts,
        "Seed": not run.held and str(run.seed),
        "Iterations": not run.held
        and f"{snapshot.iteration:,} (at most {run.max_iter:,} in a run)",
        "Cost": figure(snapshot.inertia),
        "Notes": " ".join((*problem.notes, *snapshot.notes)),
    }
    return {title: str(value) for title, value in settings.items() if value}
