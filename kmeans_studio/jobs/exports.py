"""What a result can be written as.

Each mode has one table of `Export`s in its `exports.py`. The window's Export menu, the command's
options and Python's `export` are all made from it. `--help` reads those tables, so a writer
imports what it needs when it is called.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from kmeans_studio.errors import InputError

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.problem import Problem

T = TypeVar("T")


@dataclass(frozen=True)
class Offer:
    """An export with its data, ready to be written on any thread."""

    title: str
    stem: str
    suffixes: Sequence[str]
    """The first is suggested. The writer tells the format by the chosen path's."""
    write: Callable[[Path], Iterable[str] | None]
    """It may return notes for the user."""
    beside: Callable[[Path], Sequence[Path]] = lambda _: ()
    """The other files that it writes."""


@dataclass(frozen=True)
class Export(Generic[T]):
    """One way to write a mode's outcome, which is a `T`."""

    name: str
    """What Python calls it."""
    title: str
    flags: tuple[str, ...]
    """Its options on the command line; none where the command writes it for a whole batch."""
    suffixes: tuple[str, ...]
    stem: Callable[[T], str]
    write: Callable[[T, Path], Iterable[str]]
    suited: Callable[[T], Sequence[str]] | None = None
    """The suffixes that can hold this outcome, the best first. With none, it is not offered."""
    beside: Callable[[T, Path], Sequence[Path]] = lambda _outcome, _target: ()


def offers(table: Iterable[Export[T]], outcome: T) -> list[Offer]:
    return [
        Offer(
            export.title,
            export.stem(outcome),
            suffixes,
            partial(export.write, outcome),
            partial(export.beside, outcome),
        )
        for export in table
        if (suffixes := export.suited(outcome) if export.suited else export.suffixes)
    ]


def export_named(table: Sequence[Export[T]], name: str, outcome: T, target: Path) -> list[str]:
    for export in table:
        if export.name == name:
            return list(export.write(outcome, target))
    raise InputError(f"There is no export {name!r}. Choose from: {[each.name for each in table]}.")


def history_offer(problem: Problem, timeline: Sequence[Snapshot]) -> Offer:
    """A row for each cluster at each iteration, in any mode."""

    def rows() -> Iterator[list[object]]:
        # `centroid` follows one centre through the run, while `cluster` is its number at the time.
        yield ["iteration", "phase", "cost", "cluster", "centroid", "size", *problem.columns]
        for snapshot in timeline:
            if snapshot.phase.whole:
                moment = snapshot.iteration, snapshot.phase.value, snapshot.inertia
                sizes, centers = problem.sizes(snapshot), problem.to_original(snapshot.centers)
                for at, center in enumerate(snapshot.ids.tolist()):
                    yield [*moment, at + 1, center + 1, round(sizes[at]), *centers[at].tolist()]

    def write(target: Path) -> None:
        from kmeans_studio.files.tables.write import write_rows

        write_rows(target, rows(), problem.inputs)

    stem = f"{problem.source.origin.public_stem()}-history"
    return Offer("History of the run", stem, (".csv",), write)
