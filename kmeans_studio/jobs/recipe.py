"""Every setting that shapes a result: shared by flags, panels, undo and the saved file."""

from collections.abc import Iterable
from dataclasses import Field, dataclass
from typing import ClassVar, Protocol, runtime_checkable

from kmeans_studio.engine.plan import Start

Centers = tuple[tuple[float, ...], ...]


@runtime_checkable
class ModeSettings(Protocol):
    """A mode's frozen `Settings`, from which its problem is prepared."""

    __dataclass_fields__: ClassVar[dict[str, Field[object]]]


@runtime_checkable
class ModeModel(Protocol):
    """A mode's frozen `Model`: what applying a result to another file needs."""

    __dataclass_fields__: ClassVar[dict[str, Field[object]]]


def as_centers(rows: Iterable[Iterable[float]]) -> Centers:
    return tuple(tuple(map(float, row)) for row in rows)


@dataclass(frozen=True)
class Run:
    """The run bar: the same in every mode. Changing it keeps the prepared problem."""

    k: int
    start: Start = "best"
    placed: Centers = ()
    """Starting centres in the source's own units. If there are any, they overrule k and start."""
    seed: int = 0
    max_iter: int = 300
    restarts: int = 1
    improve: bool = False


@dataclass(frozen=True)
class Recipe:
    run: Run
    settings: ModeSettings
