"""The `cluster` command."""

import csv
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeans_studio.cli import console, options
from kmeans_studio.files.tables.options import SEPARATORS, ReadOptions
from kmeans_studio.jobs.exports import Export
from kmeans_studio.jobs.points.exports import EXPORTS, PointsOutcome
from kmeans_studio.limits import MAX_K, MAX_ROWS, MAX_SWEEP_K

if TYPE_CHECKING:
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.points.problem import PointsProblem


def _k(context: click.Context, option: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text.lower() == "auto":
        return text and "auto"
    if not text.isdecimal() or not 1 <= int(text) <= MAX_K:
        raise click.BadParameter(f"give a whole number from 1 to {MAX_K:,}, or auto.")
    return int(text)


def _separator(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    separator = {**SEPARATORS, "\\t": "\t"}.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n':
        raise click.BadParameter(f"give one character, or one of {', '.join(SEPARATORS)}.")
    return separator


@click.command()
@click.argument("path", metavar="TABLE", type=options.PATH)
@click.option("-k", metavar="N|auto", callback=_k, help="How many clusters (3), or auto to choose.")
@click.option(
    "--max-k",
    type=click.IntRange(2, MAX_SWEEP_K),
    metavar="N",
    help="Largest K that auto tries (12).",
)
@click.option("--columns", multiple=True, metavar="A,B", help="Columns to use (the measurements).")
@click.option("--scale/--no-scale", default=None, help="Standardise (yes, but not .mat and .npy).")
@click.option("--log", multiple=True, metavar="A,B", help="Log these columns only; implies --raw.")
@click.option("--raw", is_flag=True, help="No automatic log, outlier cap or dropped column.")
@click.option("--fill-median", is_flag=True, help="Fill missing values instead of skipping rows.")
@click.option("--per", metavar="COLUMN", help="Make one row for each customer of order lines.")
@click.option("--date", metavar="COLUMN", help="With --per: each line's date (guessed).")
@click.option("--amount", metavar="COLUMN|A*B", help="With --per: each line's amount (guessed).")
@click.option("--order", metavar="COLUMN", help="With --per: count these orders, not lines.")
@options.as_of
@click.option("--names", metavar="A,B,C", help="Name the segments, in order; K is their number.")
@options.exports(EXPORTS)
@click.option("--title", default="", metavar="TEXT", help="Of the report and the workbook.")
@click.option("--notes", default="", metavar="TEXT", help="For the report and the workbook.")
@click.option("--total", metavar="COLUMN", help="Give each segment's share of this sum (guessed).")
@click.option("--distances", is_flag=True, help="Put each row's distance in the workbook.")
@options.shared
@click.option("--sheet", "--variable", metavar="NAME", help="A workbook's sheet or .mat variable.")
@click.option(
    "--skip-rows",
    type=click.IntRange(0, MAX_ROWS),
    metavar="N",
    help="Title rows above the header.",
)
@click.option(
    "--header-rows", type=click.IntRange(0, 100), metavar="N", help="Rows of column names."
)
@click.option("--separator", metavar="CHAR", callback=_separator, help="A character, tab or space.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024.")
@click.option("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or gb18030.")
@click.option("--missing", multiple=True, metavar="MARK", help="Means missing; can be repeated.")
@click.option(
    "--stand-ins/--no-stand-ins", default=True, help="Take a far, repeated -999 as missing (yes)."
)
def cluster(
    path: Path,
    k: int | str | None,
    max_k: int | None,
    columns: tuple[str, ...],
    scale: bool | None,
    log: tuple[str, ...],
    raw: bool,
    fill_median: bool,
    per: str | None,
    date: str | None,
    amount: str | None,
    order: str | None,
    as_of: datetime | None,
    names: str | None,
    title: str,
    notes: str,
    total: str | None,
    distances: bool,
    exports: dict[Export[PointsOutcome], Path],
    shared: options.Shared,
    **reading: Any,
) -> None:
    """Cluster the rows of a CSV, spreadsheet, Parquet, .mat or .npy file.

    How the file is laid out is found by itself; the options from --sheet on overrule that.
    """
    from kmeans_studio.files.tables.read import read_table
    from kmeans_studio.jobs.labels import WriteUp
    from kmeans_studio.jobs.points.analysis.summary import Summary
    from kmeans_studio.jobs.points.clustering import as_work, cluster_table
    from kmeans_studio.jobs.points.prepare.derivation import Derivation
    from kmeans_studio.jobs.points.prepare.order_columns import choose_orders
    from kmeans_studio.jobs.points.settings import DEFAULT_RUN, Settings
    from kmeans_studio.jobs.work.save import save_work

    if k == "auto" and (shared.init not in (None, "best") or shared.restarts > 1):
        raise click.UsageError("-k auto chooses its own starts. Leave out --init and --restarts.")
    if max_k and k != "auto":
        raise click.UsageError("--max-k goes with -k auto.")
    if (date or amount or order) and not per:
        raise click.UsageError("--date, --amount and --order go with --per.")
    cells = csv.reader([(names or "").replace("\n", " ")], skipinitialspace=True)
    given = tuple(name.strip() for name in next(cells))
    run = shared.run(DEFAULT_RUN, k if isinstance(k, int) else len(given) or None)
    with console.attempt():
        options.check_exports(exports, [shared.save], [path], force=shared.force)
        table = read_table(path, ReadOptions(**reading), whole=not per)
        orders = choose_orders(table, per, date, amount, order) if per else None
        chosen, logged = _names(columns, table) or None, _names(log, table)
        settings = Settings(table.reading, chosen, scale, logged, fill_median, raw=raw)
        settings = replace(settings, derivation=Derivation(orders, as_of and as_of.date()))
        write_up = WriteUp(title, notes, total, distances)
        found = cluster_table(
            table, settings, run, auto=k == "auto", max_k=max_k, names=given, write_up=write_up
        )
        problem, snapshot, sweep = found.problem, found.snapshot, found.sweep
        console.note(*_sheet_notes(table), *problem.notes, *_column_notes(problem))
        console.note(*([sweep.advice] if sweep else []), *snapshot.notes)
        for export, target in exports.items():
            console.note(*export.write(found, target))
        if shared.save:
            save_work(shared.save, as_work(found))
        summary = Summary.of(problem, snapshot)
        lines = summary.lines(found.presentation) + (sweep.stability_lines if sweep else [])
        console.result(summary.fields() | _findings(found), lines, as_json=shared.as_json)


def _findings(found: PointsOutcome) -> dict[str, object]:
    rows = (found.problem.rows[found.problem.outliers] + 1).tolist()
    advice = ("structure", "verdict", "runners_up", "stability") if found.sweep else ()
    return {"outliers": len(rows), "outlier_rows": rows} | {
        name: getattr(found.sweep, name) for name in advice
    }


def _names(lists: tuple[str, ...], table: "Table") -> tuple[str, ...]:
    """Split at commas, but for those inside a column's name or inside quotes."""
    names: list[str] = []
    for text in lists:
        parts = next(csv.reader([text.replace("\n", " ")]), [])
        while parts:
            whole = (
                n for n in range(len(parts), 1, -1) if ",".join(parts[:n]).strip() in table.names
            )
            count = next(whole, 1)
            names.append(",".join(parts[:count]).strip())
            del parts[:count]
    return tuple(filter(None, names))


def _sheet_notes(table: "Table") -> list[str]:
    found = table.understood
    if len(found.sheets) < 2 or table.reading.sheet:
        return []
    return [f"Read “{found.sheet}”. --sheet chooses from: {', '.join(found.sheets)}."]


def _column_notes(problem: "PointsProblem") -> list[str]:
    from kmeans_studio.jobs.points.problem import listed

    left = (role for role in problem.roles if not (role.ticked or role.unrelated))
    unused = [f"{role.name} ({role.reason})" for role in left]
    notes = [f"Not used: {listed(unused, 10)}."] * bool(unused and problem.settings.columns is None)
    if problem.preparation:
        notes += [*problem.preparation, "--raw takes the columns as they are."]
    return (
        notes
        + ["The columns are standardised; centres are in original units."] * problem.standardised
    )
