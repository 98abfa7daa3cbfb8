"""Whether a new file's columns lie far from those that saved work was fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Array, Floats

_MOST_ROWS, _LEAST_ROWS, _MOST_VALUES = 50_000, 200, 1_000_000
_TRIMMED = 0.02
_FAR_LEVEL = 1.0
"""In standard deviations."""
_FAR_SPREAD = 1.8
_STANDARD_ERRORS = 3
"""Of leeway on top, so that a file of a few rows is not blamed for chance."""
_MOST_TOLD, _MOST_LISTED = 3, 20


@dataclass(frozen=True)
class Baseline:
    """A column's winsorised mean and standard deviation, which a few wild values don't move."""

    name: str
    level: float
    spread: float
    rows: int
    varied: float
    """The share of values that differ from the median: the ones that show the spread."""


def sampled(points: Array, weights: Floats | None = None) -> Array:
    """Enough of the (n, d) points for their baselines, each as likely as its weight."""
    size = min(_MOST_ROWS, max(_LEAST_ROWS, _MOST_VALUES // points.shape[1]))
    if weights is None and len(points) <= size:
        return points
    chances = None if weights is None else weights / weights.sum()
    return points[np.random.default_rng(0).choice(len(points), size, p=chances)]


def baselines(names: Sequence[str], points: Array) -> tuple[Baseline, ...]:
    """Of each column of (n, len(names)) points."""
    values = np.sort(sampled(points).T.astype(np.float64))
    rows = values.shape[1]
    varied = (values != values[:, rows // 2, None]).mean(1)
    # Where nearly all values are one, the few others are the column's substance.
    cut = np.rint(_TRIMMED * varied * rows).astype(np.intp)[:, None]
    values = values.clip(*(np.take_along_axis(values, at, 1) for at in (cut, rows - 1 - cut)))
    units = np.abs(values).max(1).clip(1e-300)
    values /= units[:, None]
    figures = np.column_stack([values.mean(1) * units, values.std(1) * units, varied]).tolist()
    return tuple(
        Baseline(name, level, spread, rows, share)
        for name, (level, spread, share) in zip(names, figures, strict=True)
    )


def find_drift(saved: Sequence[Baseline], new: Sequence[Baseline]) -> dict[str, str]:
    """Each column that is far off, and a sentence that says how."""
    found = ((old.name, _moved(old, now)) for old, now in zip(saved, new, strict=False))
    return {name: f"{name} {moved}." for name, moved in found if moved}


def _moved(old: Baseline, new: Baseline) -> str:
    leeway = _STANDARD_ERRORS / math.sqrt(max(1, min(old.rows, new.rows) * old.varied))
    gap, (narrow, wide) = abs(new.level - old.level), sorted((old.spread, new.spread))
    shifted = gap > (_FAR_LEVEL + leeway) * old.spread and not math.isclose(new.level, old.level)
    stretched = leeway < 1 and wide > narrow * _FAR_SPREAD * math.exp(leeway)
    if shifted or (stretched and gap > narrow):
        side = "higher" if new.level > old.level else "lower"
        return f"is far {side} than in the saved work: typically {_pair(new.level, old.level)}"
    if stretched:
        side = "more" if new.spread > old.spread else "less"
        return f"varies far {side} than in the saved work: by {_pair(new.spread, old.spread)}"
    return ""


def _pair(*values: float) -> str:
    return " against ".join(f"{float(f'{value:.3g}'):,.12g}" for value in values)


def drift_warning(drift: dict[str, str]) -> list[str]:
    """One note for all, or none."""
    told, others = list(drift.values())[:_MOST_TOLD], list(drift)[_MOST_TOLD:]
    if others:
        more = ", …" * (len(others) > _MOST_LISTED)
        told.append(f"Also far off: {', '.join(others[:_MOST_LISTED])}{more}.")
    advice = "The saved clusters may not suit this file: check its units, or fit it afresh."
    return [" ".join([*told, advice])] if drift else []
