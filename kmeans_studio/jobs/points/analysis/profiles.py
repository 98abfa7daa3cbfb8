"""What sets each segment apart: its size and, for each column, its mean, spread and total.

One statistic, a segment's mean against that of all rows, gives the number, the colour and the word.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.jobs.points.prepare.features import known_values
from kmeans_studio.jobs.points.prepare.roles import Role

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.files.tables.table import Column
    from kmeans_studio.jobs.points.problem import PointsProblem

QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)

_AMOUNTS = (Role.MEASURE, Role.GAPPY)
_MOST_LEVELS = 12
_MOST_PHRASES = 3
_LONG_NAME = 50
_RANKED_VALUES, _LEAST_RANKED_ROWS = 1_000_000, 2000
# In mean absolute deviations: 0.4 and 2 standard deviations, on a bell curve.
_NOTABLE, _EXTREME = 0.5, 2.5
_BELOW, _ABOVE = (59, 130, 246), (240, 110, 40)


def percent(share: float) -> str:
    """Never rounded to nothing or to everything."""
    if np.isnan(share):
        return "–"
    if 0 < abs(share) <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}" if share else "none"


@dataclass(frozen=True, eq=False)
class Trait:
    """A column of numbers, or one level of a category. Missing values count in no figure.

    Each array has an entry for each segment and a last one for all rows, NaN where there is no
    value.
    """

    column: str
    clustered: bool
    means: Floats
    """(k + 1,) in original units. For a level, or a column of 0 and 1, they are shares."""
    deviation: float
    """The mean absolute deviation of all rows. A few giants would inflate the standard one."""
    separation: float
    """The share of the column's variation, in ranks, that lies between segments: eta squared."""
    level: str | None = None
    quantiles: Floats | None = None
    """(k + 1, 5) at `QUANTILES`. None for shares."""
    total_shares: Floats | None = None
    """(k + 1,) of the column's sum, if that is positive."""

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    @cached_property
    def contrasts(self) -> Floats:
        """(k + 1,) how far each mean is from that of all rows, in deviations."""
        gaps: Floats = self.means - self.means[-1]
        return np.nan_to_num(gaps / (self.deviation or np.inf))

    @cached_property
    def medians(self) -> Floats:
        return self.means * np.nan if self.quantiles is None else self.quantiles[:, 2]

    @cached_property
    def boxes(self) -> Floats | None:
        """`quantiles`, from 0 to 1 along one axis for all segments."""
        if self.quantiles is None:
            return None
        low, high = np.nanmin(self.quantiles), np.nanmax(self.quantiles)
        boxes: Floats = (self.quantiles - low) / (high - low or 1)
        return boxes

    @cached_property
    def decimals(self) -> int:
        """Three figures of the distance between means, or of a deviation if that is less."""
        span = float(np.nanmax(self.means) - np.nanmin(self.means))
        unit = min(span, 3 * self.deviation) or abs(self.means[-1]) or 1
        return max(0, 2 - int(np.floor(np.log10(unit))))

    def text(self, value: float) -> str:
        if self.quantiles is None or np.isnan(value):
            return percent(value)
        if self.decimals > 7 or abs(value) >= 1e15:
            return f"{value:.4g}"
        return f"{value:z,.{self.decimals}f}"

    def heat(self, segment: int) -> tuple[int, int, int, float]:
        """A cell's red, green, blue and opacity: blue below all rows, orange above."""
        contrast = self.contrasts[segment]
        return *(_ABOVE if contrast > 0 else _BELOW), 0.62 * min(abs(contrast) / _EXTREME, 1)


@dataclass(frozen=True, eq=False)
class Profiles:
    sizes: Ints
    traits: tuple[Trait, ...]
    """In the table's order, but those that were clustered come first."""
    descriptions: tuple[str, ...]
    brief: dict[str, str]
    """What rules call each clustered column."""
    words: dict[str, str]
    """What sentences call it."""
    ticks: frozenset[str]
    """The columns of 0 and 1, whose share of ones says all."""

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = self.sizes / self.sizes.sum()
        return shares

    def ranked(self, *, clustered: bool) -> list[Trait]:
        """Those that separate the segments best come first."""
        chosen = (
            replace(t, level=None) if t.column in self.ticks and t.level == "1" else t
            for t in self.traits
            if t.clustered is clustered and not (t.column in self.ticks and t.level == "0")
        )
        return sorted(chosen, key=lambda trait: -trait.separation)


def profile(problem: PointsProblem, snapshot: Snapshot) -> Profiles:
    groups = _Groups(problem, snapshot)
    table, features = problem.source, {feature.name: feature for feature in problem.features}
    traits: list[Trait] = []
    for at, (column, role) in enumerate(zip(table.columns, problem.roles, strict=True)):
        progress.report("Profiling segments", at / len(table.columns))
        feature, name = features.get(column.name), column.name
        if feature.levels if feature else role.role in (Role.CATEGORY, Role.CODE, Role.CLUSTER):
            traits += groups.make_up(name, *table.categories(at), clustered=bool(feature))
        elif feature:
            traits += groups.measure(name, known_values(table, at, feature), clustered=True)
        elif column.numbers is not None and (role.role in _AMOUNTS or column.kind == "date"):
            traits += groups.measure(name, column.numbers, clustered=False)
    traits.sort(key=lambda trait: not trait.clustered)
    clustered = [trait for trait in traits if trait.clustered]
    brief = _brief_names([column for column in table.columns if column.name in features])
    # A survey's item is often a proper name, and keeps its capitals.
    words = plain_names(list(brief)) | {name: item for name, item in brief.items() if item != name}
    ticks = frozenset(role.name for role in problem.roles if role.yes_no)
    descriptions = [
        _describe(clustered, words, at) if size else "no rows"
        for at, size in enumerate(groups.sizes)
    ]
    return Profiles(groups.sizes, tuple(traits), tuple(descriptions), brief, words, ticks)


class _Groups:
    """The clustered rows, sorted by segment, so that each segment is a slice of any column."""

    def __init__(self, problem: PointsProblem, snapshot: Snapshot) -> None:
        labels = snapshot.label().astype(np.int16)
        order = np.argsort(labels, kind="stable")
        self.rows, self.labels = problem.rows[order], labels[order].astype(np.intp)
        self.sizes = np.bincount(labels, minlength=len(snapshot.centers))
        self._starts = np.cumsum(self.sizes) - self.sizes
        wanted = max(_LEAST_RANKED_ROWS, _RANKED_VALUES // len(problem.source.columns))
        self._ranked = slice(None, None, len(labels) // wanted + 1)

    def measure(self, column: str, numbers: Floats, *, clustered: bool) -> Iterator[Trait]:
        values, k = numbers[self.rows], len(self.sizes)
        known = ~np.isnan(values)
        if not known.any():
            return
        separation = _separation(values[self._ranked], self.labels[self._ranked])
        whole, labels = values[known], self.labels[known]
        # In a unit that divides exactly, and keeps the sums from overflowing.
        unit = float(2.0 ** (np.frexp(np.abs(whole).max())[1] - 1))
        counts, sums = np.bincount(labels, minlength=k), np.bincount(labels, whole / unit, k)
        counts, sums = np.append(counts, len(whole)), np.append(sums, sums.sum())
        means = sums / np.where(counts, counts, np.nan)
        deviation = float(np.abs(whole / unit - means[-1]).mean()) * unit
        quantiles = None
        if not (deviation and ((whole == 0) | (whole == 1)).all()):
            whole.sort()
            for start, size in zip(self._starts.tolist(), self.sizes.tolist(), strict=True):
                values[start : start + size].sort()
            each = _quantiles(values, self._starts, counts[:-1])
            quantiles = np.vstack([each, _quantiles(whole, np.zeros(1, int), counts[-1:])])
        shares = sums / sums[-1] if sums[-1] > 0 else None
        yield Trait(column, clustered, means * unit, deviation, separation, None, quantiles, shares)

    def make_up(
        self, column: str, codes: Ints, levels: Sequence[str], *, clustered: bool
    ) -> Iterator[Trait]:
        codes, k = codes[self.rows], len(self.sizes)
        totals = np.bincount(codes[codes >= 0], minlength=len(levels))
        shown = np.sort(np.argsort(-totals, kind="stable")[: None if clustered else _MOST_LEVELS])
        names = [*(levels[code] for code in shown), "(others)", "(missing)"]
        places = np.full(len(levels) + 1, len(shown))
        places[shown], places[-1] = np.arange(len(shown)), len(shown) + 1
        cells = np.bincount(places[codes] * k + self.labels, minlength=len(names) * k)
        shares = cells.reshape(-1, k) / np.where(self.sizes, self.sizes, np.nan)
        overall = cells.reshape(-1, k).sum(1) / len(codes)
        # Eta squared over all the levels, which is Goodman and Kruskal's tau.
        between = np.nansum((shares - overall[:, None]) ** 2 * self.sizes) / len(codes)
        separation = float(between / ((overall * (1 - overall)).sum() or 1))
        for name, each, whole in zip(names, shares, overall.tolist(), strict=True):
            if whole:
                deviation = 2 * whole * (1 - whole)
                yield Trait(column, clustered, np.append(each, whole), deviation, separation, name)


def _quantiles(values: Floats, starts: Ints, counts: Ints) -> Floats:
    """(runs, 5) of sorted runs of `values`, interpolated as numpy's are."""
    places = starts[:, None] + np.outer(counts - 1, QUANTILES)
    low, high = (values.take(f(places).astype(np.intp), mode="clip") for f in (np.floor, np.ceil))
    return np.where(counts[:, None], low + (high - low) * (places % 1), np.nan)


def _separation(values: Floats, labels: Ints) -> float:
    known = ~np.isnan(values)
    _, codes, ties = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties + len(codes)) / 2)[codes]
    between = np.bincount(labels[known], ranks) ** 2 / np.bincount(labels[known]).clip(1)
    return float(between.sum() / ((ranks**2).sum() or 1))


def _brief_names(columns: Sequence[Column]) -> dict[str, str]:
    """An item under a survey's long question goes by its own heading or, if another has that too,
    by the question's first words as well."""
    options = {}
    for column in columns:
        name, item = column.name, " ".join("".join(column.headings[-1:]).split())
        long = len(name) > _LONG_NAME and item not in ("", name) and name.endswith(item)
        options[name] = [item, f"{' '.join(name.split()[:3])}… {item}"] if long else []
    uses = Counter([*options, *(option for each in options.values() for option in each)])
    return {name: next((o for o in each if uses[o] == 1), name) for name, each in options.items()}


def plain_names(columns: Sequence[str]) -> dict[str, str]:
    """ "Annual Income (k$)" reads as "annual income", unless two columns would then read alike."""
    plain = {}
    for column in columns:
        words = re.sub(r"(?<=\S)\s+[(\[][^()\[\]]*[)\]]$", "", column).replace("_", " ").split()
        shouted = column.isupper() and len(column) > 4
        lower = (word.lower() if shouted or word[1:].islower() else word for word in words)
        plain[column] = " ".join(lower) or column
    return plain if len(set(plain.values())) == len(plain) else {name: name for name in columns}


def _describe(traits: Sequence[Trait], words: dict[str, str], segment: int) -> str:
    notable = [
        trait
        for trait in traits
        if abs(trait.contrasts[segment]) >= _NOTABLE
        and (trait.level is None or (trait.means[segment] > 0.5 and trait.contrasts[segment] > 0))
    ]
    said = sorted(notable, key=lambda trait: -abs(trait.contrasts[segment]))[:_MOST_PHRASES]
    if len(words) <= _MOST_PHRASES:
        said = [trait for trait in traits if trait in said or trait.level is None]
    phrases = [_phrase(trait, words[trait.column], segment) for trait in said]
    return ", ".join(phrases) or "close to the average in every column"


def _phrase(trait: Trait, name: str, segment: int) -> str:
    mean, contrast = trait.means[segment], trait.contrasts[segment]
    if np.isnan(mean):
        return f"unknown {name}"
    if trait.level is not None:
        return f"{name} {'always' if mean == 1 else 'mostly'} {trait.level}"
    if abs(contrast) < _NOTABLE:
        return f"average {name}"
    if trait.quantiles is None:
        if contrast > 0:
            return f"{'mostly' if mean > 0.5 else 'more often'} {name}"
        return f"{'rarely' if mean < 0.25 else 'less often'} {name}"
    return f"{'very ' * bool(abs(contrast) >= _EXTREME)}{'high' if contrast > 0 else 'low'} {name}"
