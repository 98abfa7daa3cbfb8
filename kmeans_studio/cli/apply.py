"""`kmeans-studio apply`."""

from pathlib import Path

import click

from kmeans_studio.cli import console, options


@click.command()
@click.argument("work", type=options.PATH, metavar="WORK.kmeans")
@click.argument("file", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, metavar="OUT", help="Where to write the result.")
@options.force
@options.as_json
def apply(work: Path, file: Path, output: Path | None, force: bool, as_json: bool) -> None:
    """Apply saved work to another table, picture or scan."""
    from kmeans_studio.files.atomic import check_target
    from kmeans_studio.jobs.work import apply_work, read_work

    with console.attempt():
        saved = read_work(work)
        if output:
            check_target(output, [work, *saved.source_paths(work)])
        fields, lines, notes = apply_work(saved, file, output, force=force)
        console.note(*notes)
        console.result(fields, lines, as_json=as_json)
