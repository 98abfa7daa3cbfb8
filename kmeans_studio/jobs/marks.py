"""The names and colours that the user gave, tied to the result that they were given on."""

from dataclasses import dataclass, replace
from typing import Any, Self

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.naming import match_clusters
from kmeans_studio.jobs.presentation import Presentation, default_colour
from kmeans_studio.jobs.problem import Problem


@dataclass(frozen=True)
class Mark:
    name: str = ""
    colour: str = ""


@dataclass(frozen=True, eq=False)
class Marks:
    problem: Problem[Any, Any]
    snapshot: Snapshot
    each: tuple[Mark, ...]

    @classmethod
    def blank(cls, problem: Problem[Any, Any], snapshot: Snapshot) -> Self:
        return cls(problem, snapshot, (Mark(),) * len(snapshot.centers))

    def edited(self, index: int, **changes: str) -> Self:
        each = list(self.each)
        each[index] = replace(each[index], **changes)
        return replace(self, each=tuple(each))

    def carried_to(self, problem: Problem[Any, Any], snapshot: Snapshot) -> "Marks":
        """Each mark on the cluster that has the same members, or on none."""
        old, new = self.problem.members(self.snapshot), problem.members(snapshot)
        if len(old) != len(new):
            return Marks.blank(problem, snapshot)
        matches = match_clusters(old, new, len(self.each), len(snapshot.centers))
        each = tuple(Mark() if match is None else self.each[match] for match in matches)
        return Marks(problem, snapshot, each)

    def presentation(self) -> Presentation:
        pairs = zip(self.each, self.snapshot.ids.tolist(), strict=True)
        colours = tuple(mark.colour or default_colour(center) for mark, center in pairs)
        return Presentation(tuple(mark.name for mark in self.each), colours)
