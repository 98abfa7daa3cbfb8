"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from kmeans_studio.engine.plan import Start

if TYPE_CHECKING:
    from kmeans_studio.jobs.recipe import Centers, Run

PATH = click.Path(path_type=Path, readable=False)
_STARTS = get_args(Start)

init = click.option(
    "--init",
    metavar="START",
    help=f'{", ".join(_STARTS)}, or centres such as "3,3;6,2;8,5".',
)
max_iter = click.option(
    "--max-iter", type=click.IntRange(0), metavar="N", help="Stop a run after N iterations."
)
restarts = click.option(
    "--restarts",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Run N starts and keep the cheapest.",
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the random choices."
)
save = click.option(
    "--save", type=PATH, metavar="WORK.kmeans", help="Save the work, to reopen or apply."
)
force = click.option("--force", is_flag=True, help="Replace existing outputs (never an input).")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per input.")


def build_run(
    base: "Run", k: int | None, init: str | None, max_iter: int | None, restarts: int, seed: int
) -> "Run":
    """`base`, overruled by the options that were given."""
    from dataclasses import replace

    run = replace(base, k=k or base.k, restarts=restarts, seed=seed)
    if max_iter is not None:
        run = replace(run, max_iter=max_iter)
    if init is None:
        return run
    if init.lower() in _STARTS:
        return replace(run, start=init.lower())  # type: ignore[arg-type]
    placed = _centers(init)
    if k not in (None, len(placed)):
        raise click.BadParameter(
            f"it has {len(placed)} centres, but -k is {k}.", param_hint="--init"
        )
    return replace(run, k=len(placed), placed=placed)


def _centers(text: str) -> "Centers":
    try:
        rows = filter(str.strip, text.split(";"))
        if centers := tuple(tuple(float(cell) for cell in row.split(",")) for row in rows):
            return centers
    except ValueError:
        pass
    raise click.BadParameter(
        f'give one of {", ".join(_STARTS)}, or centres such as "3,3;6,2;8,5".', param_hint="--init"
    )
