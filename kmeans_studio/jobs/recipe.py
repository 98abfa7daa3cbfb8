"""Every setting that shapes a result: shared by flags, panels, undo and the saved file."""

import math
import re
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


def parse_centers(text: str) -> Centers | None:
    """`3,3;6,2`, or as Python, NumPy and MATLAB print them. None if it is no such list."""
    text = re.sub(r",\s*dtype=[\w.]+", "", text)
    if listed := re.fullmatch(r"[\w\s.=(]*?([\[(]\s*[\[(].*[])]|\[.*])[\s);]*", text, re.DOTALL):
        text = listed[1]
    rows = (row.replace(",", " ").replace("−", "-").split() for row in re.split(r"[][();\n]", text))
    try:
        centers = as_centers(map(float, row) for row in rows if row)
    except ValueError:
        return None
    finite = all(math.isfinite(value) for center in centers for value in center)
    return centers if finite and len(set(map(len, centers))) == 1 else None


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
    held: Centers = ()
    """Those of saved work that was applied. They are the result as they stand."""


@dataclass(frozen=True)
class Recipe:
    run: Run
    settings: ModeSettings
