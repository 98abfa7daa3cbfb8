"""What sets each segment apart: its size, its means, its make-up, and a line in plain words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.jobs.points.prepare.roles import Role

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

HEAT_KEY = "Means and shares: orange is above that of all rows, blue below."

_MOST_LEVELS = 12
_MOST_PHRASES = 3
# In standard deviations from the mean of all rows.
_NOTABLE, _EXTREME = 0.4, 2.0
_BELOW, _ABOVE = (59, 130, 246), (240, 110, 40)


@dataclass(frozen=True, eq=False)
class Trait:
    """A column's mean in each cluster or, for one level of a category, that level's share."""

    column: str
    means: Floats
    """(k,) in original units; NaN where a cluster has no value."""
    overall: float
    contrasts: Floats
    """(k,) how far each mean is from the overall one, in standard deviations."""
    level: str | None = None
    clustered: bool = False

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    def text(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        if self.level is not None:
            return f"{value:.0%}"
        # One precision for the whole trait: three figures of the distance between its means.
        span = float(np.nanmax(self.means) - np.nanmin(self.means)) or abs(value) or 1
        if span < 1e-5 or abs(value) >= 1e15:
            return f"{value:.4g}"
        return f"{value:z,.{max(0, 2 - int(np.floor(np.log10(span))))}f}"


@dataclass(frozen=True, eq=False)
class Profiles:
    sizes: Ints
    traits: tuple[Trait, ...]
    """Those that were clustered come first."""
    descriptions: tuple[str, ...]

    @property
    def shares(self) -> Floats:
        shares: Floats = self.sizes / self.sizes.sum()
        return shares


def heat(contrast: float) -> tuple[int, int, int, float]:
    """The red, green, blue and opacity of a heat map's cell: blue below the whole, orange above."""
    return *(_ABOVE if contrast > 0 else _BELOW), 0.7 * min(abs(contrast) / _EXTREME, 1)


def profile(problem: PointsProblem, snapshot: Snapshot) -> Profiles:
    labels = snapshot.label().astype(np.intp)
    sizes = np.bincount(labels, minlength=len(snapshot.centers))
    clustered = list(_clustered(problem, labels, len(sizes)))
    words = _plain_names([feature.name for feature in problem.features])
    return Profiles(
        sizes,
        (*clustered, *_unclustered(problem, labels, sizes)),
        tuple(
            _describe(clustered, words, at) if size else "no rows" for at, size in enumerate(sizes)
        ),
    )


def _clustered(problem: PointsProblem, labels: Ints, k: int) -> Iterator[Trait]:
    each = [(feature, level) for feature in problem.features for level in feature.levels or [None]]
    for at, (feature, level) in enumerate(each):
        progress.report("Profiling segments", at / len(each))
        trait = _means(feature.name, problem.values[:, at], labels, k)
        if feature.log_unit:
            # A few giants would make every other segment of a skewed column look average.
            logged = _means(feature.name, problem.dataset.points[:, at], labels, k)
            trait = replace(trait, contrasts=logged.contrasts)
        yield replace(trait, level=level, clustered=True)


def _unclustered(problem: PointsProblem, labels: Ints, sizes: Ints) -> Iterator[Trait]:
    table, clustered = problem.source, {feature.name for feature in problem.features}
    for at, (column, role) in enumerate(zip(table.columns, problem.roles, strict=True)):
        progress.report()
        if column.name in clustered:
            continue
        if role.role in (Role.CATEGORY, Role.CODE, Role.CLUSTER):
            codes, levels = table.categories(at)
            yield from _make_up(column.name, codes[problem.rows], levels, labels, sizes)
        elif column.numbers is not None and role.role in (Role.MEASURE, Role.GAPPY):
            values = column.numbers[problem.rows]
            if (known := ~np.isnan(values)).any():
                yield _means(column.name, values[known], labels[known], len(sizes))


def _means(column: str, values: Floats, labels: Ints, k: int) -> Trait:
    # In units of the largest value, so that squares can't overflow.
    unit = float(np.abs(values).max()) or 1.0
    scaled = values / unit
    with np.errstate(invalid="ignore"):
        means = np.bincount(labels, scaled, k) / np.bincount(labels, minlength=k)
    overall, spread = float(scaled.mean()), float(scaled.std())
    contrasts = np.nan_to_num((means - overall) / (spread or np.inf))
    return Trait(column, means * unit, overall * unit, contrasts)


def _make_up(
    column: str, codes: Ints, levels: Sequence[str], labels: Ints, sizes: Ints
) -> Iterator[Trait]:
    totals = np.bincount(codes[codes >= 0], minlength=len(levels))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_LEVELS])
    names = [*(levels[code] for code in shown), "(others)", "(missing)"]
    places = np.full(len(levels) + 1, len(shown))
    places[shown], places[-1] = np.arange(len(shown)), len(shown) + 1
    cells = np.bincount(places[codes] * len(sizes) + labels, minlength=len(names) * len(sizes))
    for name, counts in zip(names, cells.reshape(len(names), -1), strict=True):
        if overall := float(counts.sum() / len(labels)):
            shares = counts / np.where(sizes, sizes, np.nan)
            spread = (overall * (1 - overall)) ** 0.5 or np.inf
            yield Trait(column, shares, overall, np.nan_to_num((shares - overall) / spread), name)


def _plain_names(columns: Sequence[str]) -> dict[str, str]:
    """ "Annual Income (k$)" reads as "annual income", unless two columns would then read alike."""
    plain = {}
    for column in columns:
        words = re.sub(r"(?<=\S)\s+[(\[][^()\[\]]*[)\]]$", "", column).replace("_", " ").split()
        plain[column] = " ".join(w.lower() if w[1:].islower() else w for w in words) or column
    return plain if len(set(plain.values())) == len(plain) else {name: name for name in columns}


def _describe(traits: Sequence[Trait], words: dict[str, str], cluster: int) -> str:
    notable = [
        trait
        for trait in traits
        if abs(trait.contrasts[cluster]) >= _NOTABLE
        and (trait.level is None or (trait.means[cluster] > 0.5 and trait.contrasts[cluster] > 0))
    ]
    strongest = sorted(notable, key=lambda trait: -abs(trait.contrasts[cluster]))[:_MOST_PHRASES]
    if len(words) <= _MOST_PHRASES:
        strongest += [trait for trait in traits if trait.level is None]
    phrases = [_phrase(t, words[t.column], cluster) for t in traits if t in strongest]
    return ", ".join(phrases) or "close to the average in every column"


def _phrase(trait: Trait, name: str, cluster: int) -> str:
    if trait.level is not None:
        return f"{name} {'always' if trait.means[cluster] == 1 else 'mostly'} {trait.level}"
    contrast = trait.contrasts[cluster]
    if abs(contrast) < _NOTABLE:
        return f"average {name}"
    return f"{'very ' * bool(abs(contrast) >= _EXTREME)}{'high' if contrast > 0 else 'low'} {name}"
