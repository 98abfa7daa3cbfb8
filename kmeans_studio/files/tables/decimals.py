"""Whether a column's decimal mark is a point or a comma."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from kmeans_studio.files.tables.options import Decimal, DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import number_with


@dataclass(frozen=True)
class Verdict:
    mark: Decimal
    doubtful: str = ""
    """Where the mark is a guess, a cell that shows the doubt."""


@dataclass(frozen=True)
class _Evidence:
    """What a sample of a column says about its decimal mark."""

    points: int
    commas: int
    doubtful: str
    """A cell such as 1,234, which has a value either way; empty if there is none."""
    hundreds: bool
    """Whether it has bare hundreds, as it would beside grouped thousands."""

    @classmethod
    def of(cls, sample: Sequence[str]) -> Self:
        points = commas = 0
        doubtful, largest = "", 0.0
        for text in sample:
            as_point, as_comma = number_with(text, "."), number_with(text, ",")
            if as_point is None or as_comma is None:
                points += as_point is not None
                commas += as_comma is not None
            elif as_point != as_comma:
                doubtful = text.strip()
            else:
                largest = max(largest, abs(as_point))
        return cls(points, commas, doubtful, 100 <= largest < 1000)

    @property
    def mark(self) -> Decimal | None:
        if self.points == self.commas == 0:
            return None
        return "," if self.commas > self.points else "."

    def guess(self, separator: str) -> Decimal:
        """The likelier mark, where nothing in the file settles it."""
        if "," in self.doubtful:
            return "," if separator == ";" and not self.hundreds else "."
        return "," if self.doubtful and self.hundreds and separator in ";\t" else "."


def decimal_marks(
    samples: Mapping[int, Sequence[str]], reading: ReadOptions, found: DetectedLayout
) -> dict[int, Verdict]:
    """By a column's own cells, or else by the other columns', or else by what is likelier."""
    if found.format == "parquet" or (reading.decimal and not reading.tentative):
        return dict.fromkeys(samples, Verdict(reading.decimal or "."))
    evidence = {place: _Evidence.of(sample) for place, sample in samples.items()}
    votes = Counter(each.mark for each in evidence.values() if each.mark)
    usual = votes.most_common(1)[0][0] if votes else reading.decimal
    # One column's 987 beside 1,234 speaks for the others too.
    witness = max(evidence.values(), key=lambda e: (bool(e.doubtful), e.hundreds), default=None)
    verdicts = {}
    for place, each in evidence.items():
        if settled := each.mark or usual:
            verdicts[place] = Verdict(settled)
            continue
        mark = (witness or each).guess(found.separator)
        ordinary = mark == "." and found.separator != ";" and "." in each.doubtful
        verdicts[place] = Verdict(mark, "" if ordinary else each.doubtful)
    return verdicts
