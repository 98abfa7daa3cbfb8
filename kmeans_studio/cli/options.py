"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click

from kmeans_studio.engine.plan import Start
from kmeans_studio.errors import InputError
from kmeans_studio.files.targets import Destination, check_targets, path_key
from kmeans_studio.jobs.exports import Export
from kmeans_studio.jobs.recipe import Centers, Run, parse_centers
from kmeans_studio.limits import MAX_SEED

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.problem import Problem

T = TypeVar("T")
PATH = click.Path(path_type=Path, readable=False)
_STARTS = get_args(Start)

force = click.option("--force", is_flag=True, help="Replace existing outputs (never an input).")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per input.")
as_of = click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="Count days and ages back from this date (the day after the last).",
)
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

    def save_work(self, problem: Problem, run: Run, snapshot: Snapshot) -> None:
        """If --save was given."""
        if self.save:
            from kmeans_studio.jobs.work.model import Work
            from kmeans_studio.jobs.work.save import save_work

            save_work(self.save, Work.of(problem, run, snapshot))


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of `Shared`, and hands them to the command as its argument `shared`."""

    @wraps(command)
    def bundled(**given: Any) -> None:
        command(shared=Shared(*[given.pop(field.name) for field in fields(Shared)]), **given)

    for add in reversed(_SHARED):
        add(bundled)
    return bundled


def exports(table: Sequence[Export[T]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds an option for each export. The command's `exports` maps those given to their paths."""
    flagged = [export for export in table if export.flags]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def bundled(**given: Any) -> None:
            paths = {export: given.pop(f"export_{export.name}") for export in flagged}
            command(exports={export: path for export, path in paths.items() if path}, **given)

        for export in reversed(flagged):
            hint = f"{export.title}: {', '.join(export.suffixes)}."
            name = f"export_{export.name}"
            click.option(*export.flags, name, type=PATH, metavar="FILE", help=hint)(bundled)
        return bundled

    return decorate


def destination(text: str, suffixes: Sequence[str], *, several: bool) -> Destination:
    try:
        return Destination.of(text, suffixes, several=several)
    except InputError as error:
        raise click.BadParameter(str(error), param_hint="-o") from None


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], *, force: bool) -> None:
    """Before the work, which may be long."""
    named = [path for path in outputs if path]
    if len(set(map(path_key, named))) < len(named):
        raise click.UsageError("Two outputs have the same name. Give each its own.")
    check_targets(named, inputs, force=force)


def check_exports(
    exports: Mapping[Export[T], Path],
    others: Iterable[Path | None],
    inputs: Iterable[Path],
    *,
    force: bool,
) -> None:
    """A table's exports and any other outputs."""
    from kmeans_studio.files.tables.write import is_workbook

    check_outputs([*exports.values(), *others], inputs, force=force)
    for export, target in exports.items():
        if ".xlsx" in export.suffixes:
            is_workbook(target)


def check_apart(outputs: Iterable[Path | None], written: Iterable[Path]) -> None:
    """Refuse an output that would land on one that the command named by itself."""
    taken = set(map(path_key, written))
    for path in outputs:
        if path and path_key(path) in taken:
            raise InputError(f"{path} is another of the outputs. Choose another name.")


def _centers(text: str) -> Centers:
    if centers := parse_centers(text):
        return centers
    raise click.BadParameter(
        f'give one of {", ".join(_STARTS)}, or centres such as "3,3;6,2;8,5".', param_hint="--init"
    )
