"""A short rule for each segment, such as "recency > 150 and frequency ≤ 2".

Conditions are added greedily, each the one that most raises the F1 score on a sample, at
thresholds that are round numbers. How often a rule is right is then counted on all rows.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.jobs.points.analysis.profiles import Profiles, Trait
from kmeans_studio.jobs.points.prepare.features import raw_values

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

_MOST_CONDITIONS = 3
_MOST_TRAITS = 16
_SAMPLE_ROWS = 20_000
_CUTS = np.linspace(0, 1, 101)
_WORTHWHILE = 0.02
"""What a further condition must add to the F1 score."""


@dataclass(frozen=True)
class Rule:
    text: str
    precision: float
    """Of the rows that meet it, the share that is in the segment."""
    recall: float
    """Of the segment's rows, the share that meets it."""


@dataclass(frozen=True, eq=False)
class _Cuts:
    """The thresholds worth trying on one trait."""

    trait: Trait
    thresholds: Floats
    bins: Ints
    """(sample,) how many thresholds each row exceeds; one more than their number if missing."""
    least: float
    """Of all rows."""


@dataclass(frozen=True)
class _Condition:
    cuts: _Cuts
    at: int
    above: bool

    def sample_meets(self) -> Bools:
        bins = self.cuts.bins
        return (
            (bins > self.at) & (bins <= len(self.cuts.thresholds))
            if self.above
            else bins <= self.at
        )

    def meets(self, values: Floats) -> Bools:
        threshold = float(self.cuts.thresholds[self.at])
        return values > threshold if self.above else values <= threshold

    def text(self, names: Mapping[str, str]) -> str:
        trait, name = self.cuts.trait, names[self.cuts.trait.column]
        if trait.level is not None:
            return f"{name} {'=' if self.above else '≠'} {trait.level}"
        if trait.quantiles is None:
            return f"{name} = {'yes' if self.above else 'no'}"
        threshold = self.cuts.thresholds[self.at]
        sign = ">" if self.above else "=" if threshold == self.cuts.least else "≤"
        return f"{name} {sign} {threshold:z,.15g}"


def find_rules(
    problem: PointsProblem, snapshot: Snapshot, profiles: Profiles
) -> tuple[Rule | None, ...]:
    """None for a segment that no condition helps to find."""
    k, labels = len(profiles.sizes), snapshot.label()
    sample = np.arange(len(labels))
    if len(labels) > _SAMPLE_ROWS:
        sample = np.random.default_rng(0).choice(len(labels), _SAMPLE_ROWS, replace=False)
    traits = [t for t in profiles.traits if t.clustered and t.level != "(missing)"]
    known: dict[Trait, _Cuts] = {}
    rules: list[Rule | None] = []
    for segment in range(k):
        progress.report("Finding rules", segment / k)
        telling = sorted(traits, key=lambda trait: -abs(trait.contrasts[segment]))[:_MOST_TRAITS]
        for trait in set(telling) - set(known):
            known[trait] = _cuts(trait, _values(problem, trait), sample)
        inside = labels == segment
        conditions = _search([known[trait] for trait in telling], inside[sample])
        met = np.ones(len(labels), bool)
        for each in conditions:
            met &= each.meets(_values(problem, each.cuts.trait))
        hits = int((met & inside).sum())
        text = " and ".join(each.text(profiles.brief) for each in conditions)
        found = hits and conditions
        rules.append(Rule(text, hits / int(met.sum()), hits / int(inside.sum())) if found else None)
    return tuple(rules)


def _values(problem: PointsProblem, trait: Trait) -> Floats:
    """(n,) NaN where missing, which meets no condition. A level is 1 or 0."""
    table, rows = problem.source, problem.rows
    index = table.names.index(trait.column)
    if trait.level is None:
        return raw_values(table, index, one_hot=False)[rows]
    codes, levels = table.categories(index)
    return np.where(codes[rows] < 0, np.nan, codes[rows] == levels.index(str(trait.level)))


def _cuts(trait: Trait, values: Floats, sample: Ints) -> _Cuts:
    least, values = np.fmin.reduce(values), values[sample]
    known = values[~np.isnan(values)]
    marks = np.unique(np.quantile(known, _CUTS, method="lower")) if len(known) else known
    thresholds = np.array([_roundest(*pair) for pair in pairwise(marks.tolist())])
    bins = np.where(np.isnan(values), len(thresholds) + 1, np.searchsorted(thresholds, values))
    return _Cuts(trait, thresholds, bins, least)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not, `high`."""
    first = int(np.floor(np.log10(max(abs(low), abs(high))))) + 1
    for power in range(first, max(first - 15, -300), -1):
        rounded = float(f"{np.ceil(low / 10.0**power):.0f}e{power}")
        if low <= rounded < high:
            return rounded
    return low


def _search(candidates: Sequence[_Cuts], inside: Bools) -> list[_Condition]:
    chosen: list[_Condition] = []
    score = 2 * inside.sum() / (inside.sum() + len(inside))
    while len(chosen) < _MOST_CONDITIONS:
        trial = list(chosen)
        # After adding one, revisit each in turn: the first was chosen to work alone.
        for step in range(2 * len(chosen) + 1):
            better, condition = _best(candidates, trial[bool(step) :], inside)
            if condition is None:
                return chosen
            trial = [*trial[bool(step) :], condition]
        if better < score + _WORTHWHILE:
            break
        chosen, score = trial, better
    return sorted(chosen, key=lambda each: (candidates.index(each.cuts), each.at))


def _best(
    candidates: Sequence[_Cuts], given: Sequence[_Condition], inside: Bools
) -> tuple[float, _Condition | None]:
    """The condition that, with those given, has the highest F1 score; and that score."""
    met = np.flatnonzero(np.all([np.ones_like(inside), *(c.sample_meets() for c in given)], 0))
    size, weights = inside.sum(), inside[met]
    best, found = 0.0, None
    for cuts in candidates:
        if count := len(cuts.thresholds):
            bins = cuts.bins[met]
            rows, hits = (np.bincount(bins, w, count + 2)[:-1].cumsum() for w in (None, weights))
            picked = np.stack([rows, rows[-1] - rows])[:, :-1]
            scores = 2 * np.stack([hits, hits[-1] - hits])[:, :-1] / (picked + size).clip(1)
            above, at = divmod(int(scores.argmax()), count)
            if scores[above, at] > best:
                best, found = float(scores[above, at]), _Condition(cuts, at, bool(above))
    return best, found
