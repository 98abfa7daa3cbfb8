"""All that the Segments page, the report and the workbook say about one result."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.engine.snapshot import Snapshot, Stop
from kmeans_studio.jobs.labels import Presentation, WriteUp
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis.changes import Changes, Moves
from kmeans_studio.jobs.points.analysis.profiles import (
    Profiles,
    Trait,
    percent,
    plain_names,
    profile,
)
from kmeans_studio.jobs.points.analysis.rules import Rule, find_rules
from kmeans_studio.jobs.points.analysis.sweep import stability, stability_word
from kmeans_studio.jobs.points.prepare.derive import derivation_of
from kmeans_studio.jobs.points.prepare.vocabulary import words_of

if TYPE_CHECKING:
    from kmeans_studio.jobs.points.problem import PointsProblem

_MOST_STUDIED = 50
"""More segments than this get no rules and no stability, which would take long."""
_MOST_RESAMPLED = 3000
"""Nor is there stability where K times the coordinates is more than this."""
_ADDS_UP = re.compile(
    r"\b(monetary|revenue|sales|turnover|spen[dt]|spending|purchases|amount|profit)\b"
)
_DOES_NOT_ADD_UP = re.compile(r"\b(score|rate|ratio|frequency|share|avg|average|mean|per|id|num)\b")


@dataclass(frozen=True, eq=False)
class Findings:
    problem: PointsProblem
    snapshot: Snapshot
    profiles: Profiles
    rules: tuple[Rule | None, ...]
    stability: tuple[float, ...]
    """Empty where it would take long, or the result was not fitted to the end on these rows."""
    presentation: Presentation
    write_up: WriteUp
    changes: Changes | None
    moves: Moves | None

    @property
    def k(self) -> int:
        return len(self.rules)

    @property
    def member(self) -> str:
        """What a row is called."""
        return "customer" if derivation_of(self.problem.source).orders else "row"

    @property
    def title(self) -> str:
        return self.write_up.title.strip() or f"Segments of {self.problem.source.origin.name}"

    @property
    def summable(self) -> list[Trait]:
        return [trait for trait in self.profiles.traits if trait.total_shares is not None]

    @property
    def total(self) -> Trait | None:
        """The chosen column or, of those named like money, the largest."""
        if self.write_up.total is not None:
            return next((t for t in self.summable if t.column == self.write_up.total), None)
        named = ((trait, words_of(trait.column)) for trait in self.summable)
        money = [
            t for t, words in named if _ADDS_UP.search(words) and not _DOES_NOT_ADD_UP.search(words)
        ]
        return max(money, key=lambda trait: trait.means[-1], default=None)

    def headlines(self) -> list[str]:
        """The findings in a few sentences."""
        return [*self._sizes(), *self._differences(), *self._movements()]

    def _sizes(self) -> Iterator[str]:
        name, shares, total = self.presentation.title, self.profiles.shares, self.total
        largest = int(shares.argmax())
        yield (
            f"{count(len(self.problem.rows), self.member)} in {count(self.k, 'segment')}"
            + f", and {self.problem.skipped:,} left out" * bool(self.problem.skipped)
            + f". The largest is {name(largest)}, with {percent(shares[largest])}" * (self.k > 1)
            + "."
        )
        if total and total.total_shares is not None and self.k > 1:
            top = int((total.total_shares[:-1] - shares).argmax())
            yield (
                f"{name(top)}: {percent(shares[top])} of {self.member}s, "
                f"{percent(total.total_shares[top])} of {total_name(total)}."
            )

    def _differences(self) -> Iterator[str]:
        ranked = list(dict.fromkeys(t.column for t in self.profiles.ranked(clustered=True)))
        if len(ranked) > 1 and self.k > 1:
            best = [self.profiles.words[name] for name in ranked[: min(3, len(ranked) - 1)]]
            yield f"The segments differ most in {_listed(best)}."
        shaky = [at for at, each in enumerate(self.stability) if stability_word(each) == "unstable"]
        if shaky:
            names = _listed([self.presentation.title(at) for at in shaky])
            yield f"Another sample of {self.member}s might not give {names}."

    def _movements(self) -> Iterator[str]:
        if (changes := self.changes) is None:
            return
        if not changes.sizes:
            yield f"Nothing is compared with {changes.since}: {changes.unmatched}"
            return
        before = np.divide(changes.sizes, sum(changes.sizes))
        now, most = self.profiles.shares, int(np.abs(self.profiles.shares - before).argmax())
        if percent(before[most]) != percent(now[most]):
            yield (
                f"Since {changes.since}, {self.presentation.title(most)} changed most: "
                f"from {percent(before[most])} of {self.member}s to {percent(now[most])}."
            )
        if changes.moved:
            counts = np.array(changes.moved)
            stayed = int(counts.trace())
            yield (
                f"By {changes.by}, {count(stayed, self.member)} stayed in the same segment, "
                f"{counts[:-1, :-1].sum() - stayed:,} moved, {counts[-1].sum():,} joined and "
                f"{counts[:, -1].sum():,} lapsed{' or were left out' * bool(self.problem.skipped)}."
            )
        else:
            yield f"Only sizes are compared with {changes.since}: {changes.unmatched}"


def study(
    problem: PointsProblem,
    snapshot: Snapshot,
    presentation: Presentation,
    write_up: WriteUp,
    changes: Changes | None,
    moves: Moves | None,
) -> Findings:
    profiles = profile(problem, snapshot)
    k = len(profiles.sizes)
    few = 1 < k <= _MOST_STUDIED
    rules = find_rules(problem, snapshot, profiles) if few else (None,) * k
    fitted = few and snapshot.stop not in (None, Stop.LIMIT, Stop.HELD)
    quick = snapshot.centers.size <= _MOST_RESAMPLED
    stable = stability(problem, snapshot) if fitted and quick else ()
    return Findings(
        problem, snapshot, profiles, rules, stable, presentation, write_up, changes, moves
    )


def total_name(trait: Trait) -> str:
    name = plain_names([trait.column])[trait.column]
    return "monetary value" if name == "monetary" else name


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
