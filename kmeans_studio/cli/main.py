"""The command group, and `apply`, which is the same for every mode."""

import io
import sys
from datetime import datetime
from pathlib import Path

import click

from kmeans_studio.cli import console, options
from kmeans_studio.cli.cluster import cluster
from kmeans_studio.cli.compress import compress
from kmeans_studio.cli.segment import segment
from kmeans_studio.cli.shortcut import shortcut
from kmeans_studio.jobs.exports import Export
from kmeans_studio.jobs.points.exports import EXPORTS, LABELLED, PointsOutcome


@click.command()
@click.argument("work", type=options.PATH, metavar="WORK.kmeans")
@click.argument("file", type=options.PATH)
@click.option("-o", "--output", metavar="FILE|FOLDER", help="Where to write the result.")
@click.option(
    "--mode",
    type=click.Choice(["compress", "segment"], case_sensitive=False),
    help="For work on a picture that holds both (the one that it opens in).",
)
@options.as_of
@options.exports([export for export in EXPORTS if export is not LABELLED])
@options.force
@options.as_json
def apply(
    work: Path,
    file: Path,
    output: str | None,
    mode: str | None,
    as_of: datetime | None,
    exports: dict[Export[PointsOutcome], Path],
    force: bool,
    as_json: bool,
) -> None:
    """Apply saved work to another table, picture or scan."""
    from kmeans_studio.jobs.mode import Mode
    from kmeans_studio.jobs.work.apply import SavedFit

    day = as_of and as_of.date()
    with console.attempt():
        fit = SavedFit.read(work, Mode(mode) if mode else None)
        if exports and fit.mode is not Mode.POINTS:
            raise click.UsageError("--profiles, --workbook and --report are for work on a table.")
        options.check_exports(exports, [], [file, work, *fit.work.source_paths(work)], force=force)
        options.check_apart([Path(output) if output else None], exports.values())
        applied = fit.write(file, output, day, force=force)
        console.note(*applied.notes)
        if exports:
            from kmeans_studio.jobs.points.clustering import outcome_of

            outcome = outcome_of(fit.matched(fit.open(file, day)))
            for export, target in exports.items():
                console.note(*export.write(outcome, target))
        console.result(applied.fields, applied.lines, as_json=as_json)


@click.group(
    commands=[cluster, compress, segment, apply, shortcut],
    subcommand_metavar="[FILE | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kmeans-studio")
def studio() -> None:
    """k-means for tables, photos and scans. With no command, opens the window."""
    # Windows gives a pipe its legacy code page, which a column's name may not fit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
