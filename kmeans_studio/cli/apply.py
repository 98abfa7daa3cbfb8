"""`kmeans-studio apply`."""

from pathlib import Path

import click

from kmeans_studio.cli import console, options
from kmeans_studio.cli.targets import names_folder


@click.command()
@click.argument("work", type=options.PATH, metavar="WORK.kmeans")
@click.argument("file", type=options.PATH)
@click.option("-o", "--output", "named", metavar="OUT", help="Where to write the result.")
@options.force
@options.as_json
def apply(work: Path, file: Path, named: str | None, force: bool, as_json: bool) -> None:
    """Apply saved work to another table, picture or scan."""
    from kmeans_studio.files.atomic import check_target
    from kmeans_studio.jobs.mode import Mode
    from kmeans_studio.jobs.work.saved import apply_work, read_work

    output = Path(named) if named else None
    with console.attempt():
        saved = read_work(work)
        if output:
            check_target(output, [work, *saved.source_paths(work)])
        if named and names_folder(named) and saved.mode is not Mode.POINTS:
            Path(named).mkdir(parents=True, exist_ok=True)
        fields, lines, notes = apply_work(saved, file, output, force=force)
        console.note(*notes)
        console.result(fields, lines, as_json=as_json)
