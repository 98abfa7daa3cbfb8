"""The command group, and `apply`, which is the same for every mode."""

from pathlib import Path

import click

from kmeans_studio.cli import console, options
from kmeans_studio.cli.cluster import cluster
from kmeans_studio.cli.compress import compress
from kmeans_studio.cli.segment import segment


@click.command()
@click.argument("work", type=options.PATH, metavar="WORK.kmeans")
@click.argument("file", type=options.PATH)
@click.option("-o", "--output", metavar="FILE|FOLDER", help="Where to write the result.")
@click.option(
    "--mode",
    type=click.Choice(["compress", "segment"], case_sensitive=False),
    help="For work on a picture that holds both (the one that it opens in).",
)
@options.force
@options.as_json
def apply(
    work: Path, file: Path, output: str | None, mode: str | None, force: bool, as_json: bool
) -> None:
    """Apply saved work to another table, picture or scan."""
    from kmeans_studio.jobs.mode import Mode
    from kmeans_studio.jobs.work.reopen import apply_work

    with console.attempt():
        applied = apply_work(work, file, output, Mode(mode) if mode else None, force=force)
        console.note(*applied.notes)
        console.result(applied.fields, applied.lines, as_json=as_json)


@click.group(
    commands=[cluster, compress, segment, apply],
    subcommand_metavar="[FILE | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kmeans-studio")
def studio() -> None:
    """k-means for tables, photos and scans. With no command, opens the window."""
