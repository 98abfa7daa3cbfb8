"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from kmeans_studio.engine.plan import Start
from kmeans_studio.limits import MAX_SEED

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.problem import Problem
    from kmeans_studio.jobs.recipe import Centers, Run

PATH = click.Path(path_type=Path, readable=False)
_STARTS = get_args(Start)

force = click.option("--force", is_flag=True, help="Replace existing outputs (never an input).")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per input.")
_SHARED = (
    click.option(
        "--init", metavar="START", help=f'{", ".join(_STARTS)}, or centres such as "3,3;6,2;8,5".'
    ),
    click.option(
        "--max-iter", type=click.IntRange(0), metavar="N", help="Stop a run after N iterations."
    ),
    click.option(
        "--restarts",
        type=click.IntRange(1),
        default=1,
        metavar="N",
        help="Run N starts and keep the cheapest.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, MAX_SEED),
        default=0,
        metavar="N",
        help="Seed of the random choices.",
    ),
    click.option(
        "--save", type=PATH, metavar="WORK.kmeans", help="Save the work, to reopen or apply."
    ),
    force,
    as_json,
)


@dataclass(frozen=True)
class Shared:
    """What `cluster`, `compress` and `segment` all take."""

    init: str | None
    max_iter: int | None
    restarts: int
    seed: int
    save: Path | None
    force: bool
    as_json: bool

    def run(self, base: Run, k: int | None) -> Run:
        """`base`, overruled by the options that were given."""
        run = replace(base, k=k or base.k, restarts=self.restarts, seed=self.seed)
        if self.max_iter is not None:
            run = replace(run, max_iter=self.max_iter)
        if self.init is None:
            return run
        if self.init.lower() in _STARTS:
            return replace(run, start=self.init.lower())  # type: ignore[arg-type]
        placed = _centers(self.init)
        if k not in (None, len(placed)):
            raise click.BadParameter(
                f"it has {len(placed)} centres, but -k is {k}.", param_hint="--init"
            )
        return replace(run, k=len(placed), placed=placed)

    def save_work(self, problem: Problem[Any, Any], run: Run, snapshot: Snapshot) -> None:
        """If --save was given."""
        if self.save:
            from kmeans_studio.jobs.labels import Presentation
            from kmeans_studio.jobs.work.saved import save_work

            save_work(self.save, problem, run, snapshot, Presentation.plain(len(snapshot.centers)))


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of `Shared`, and hands them to the command as its argument `shared`."""

    @wraps(command)
    def bundled(**given: Any) -> None:
        command(shared=Shared(*[given.pop(field.name) for field in fields(Shared)]), **given)

    for add in reversed(_SHARED):
        add(bundled)
    return bundled


def _centers(text: str) -> Centers:
    try:
        rows = filter(str.strip, text.split(";"))
        if centers := tuple(tuple(float(cell) for cell in row.split(",")) for row in rows):
            return centers
    except ValueError:
        pass
    raise click.BadParameter(
        f'give one of {", ".join(_STARTS)}, or centres such as "3,3;6,2;8,5".', param_hint="--init"
    )
