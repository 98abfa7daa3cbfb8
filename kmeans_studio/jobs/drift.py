"""Whether a new file's columns lie far from those that saved work was fitted on."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_studio.arrays import Array

_SAMPLE = 200_000
_TRIMMED = 0.02
_FAR_LEVEL = 1.0
"""In standard deviations."""
_FAR_SPREAD = 1.8
_STANDARD_ERRORS = 3
"""Of leeway on top, so that a file of a few rows is not blamed for chance."""


@dataclass(frozen=True)
class Baseline:
    """A column's winsorised mean and standard deviation, which a few wild values don't move."""

    name: str
    level: float
    spread: float
    varied: float = 1.0
    """The share of values that differ from the median: the ones that show the spread."""

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        values = sampled(values).astype(np.float64)
        if not len(values := values[np.isfinite(values)]):
            return cls(name, 0, 0, 0)
        varied = float((values != np.median(values)).mean())
        # Where nearly all values are one, the few others are the column's substance.
        values = values.clip(*np.quantile(values, (_TRIMMED * varied, 1 - _TRIMMED * varied)))
        unit = float(np.abs(values).max()) or 1.0
        scaled = values / unit
        return cls(name, float(scaled.mean()) * unit, float(scaled.std()) * unit, varied)


@dataclass(frozen=True)
class Drift:
    column: str
    warning: str


def sampled(values: Array) -> Array:
    """At random, since a regular stride can fall in step with a picture's rows."""
    if len(values) <= _SAMPLE:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def baselines(names: Sequence[str], points: Array) -> tuple[Baseline, ...]:
    """Of the columns of (n, len(names)) points."""
    return tuple(map(Baseline.of, names, sampled(points).T))


def find_drift(saved: Iterable[Baseline], new: Iterable[Baseline], rows: int) -> list[Drift]:
    now = {each.name: each for each in new}
    found = ((old.name, _moved(old, now[old.name], rows)) for old in saved if old.name in now)
    return [Drift(name, f"{name} {moved}.") for name, moved in found if moved]


def _moved(old: Baseline, new: Baseline, rows: int) -> str:
    leeway = _STANDARD_ERRORS / math.sqrt(max(1, rows * old.varied))
    shifted = abs(new.level - old.level) > (_FAR_LEVEL + leeway) * old.spread + 1e-9 * abs(
        old.level
    )
    narrow, wide = sorted((old.spread, new.spread))
    stretched = leeway < 1 and wide > narrow * _FAR_SPREAD * math.exp(leeway)
    if shifted or (stretched and abs(new.level - old.level) > narrow):
        side = "higher" if new.level > old.level else "lower"
        return f"is far {side} than in the saved work: {_pair(new.level, old.level)} on average"
    if stretched:
        side = "more" if new.spread > old.spread else "less"
        return f"varies far {side} than in the saved work: by {_pair(new.spread, old.spread)}"
    return ""


def _pair(*values: float) -> str:
    return " against ".join(f"{float(f'{value:.3g}'):,.12g}" for value in values)


def drift_warning(drifts: Sequence[Drift]) -> list[str]:
    """One note for all, or none."""
    if not drifts:
        return []
    told = [drift.warning for drift in drifts[:3]]
    if others := [drift.column for drift in drifts[3:]]:
        told.append(f"Also far off: {', '.join(others[:20])}{', …' * (len(others) > 20)}.")
    return [" ".join([*told, "Check the units, or fit this file afresh."])]
