"""Whole columns of numbers: their decimal marks, their stray cells and their stand-ins."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables import spelling
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.options import Decimal, DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import number, number_text, number_with
from kmeans_studio.files.tables.table import Column

Samples = Mapping[int, Sequence[str]]
_WIDE = 400
"""Beyond this many columns, runs of ever fewer rows would be all overhead."""
_CODE = re.compile(r"(?P<nines>-?99+(\.9+)?|-9)|-(888+|777+|3276[78]|[1-9]00+)")


class Parsed:
    """One column, read a run of cells at a time."""

    def __init__(self, height: int, reading: ReadOptions, decimal: Decimal, doubt: str) -> None:
        """Where the decimal mark is a guess, `doubt` is a cell that reads both ways."""
        self.numbers = np.full(height, np.nan)
        self.decimal, self._doubt, self._reading = decimal, doubt, reading
        # Cells that mean missing, cells such as <0.1 that count as their numbers, and any others.
        self.marks, self.qualified, self.strays = Counter[str](), Counter[str](), Counter[str]()
        self._blanks: set[object] = set()

    def read(self, part: slice, cells: Sequence[object]) -> None:
        quick = ["nan" if c in self._blanks else c for c in cells] if self._blanks else cells
        if self.decimal == ",":
            quick = [c.replace(".", "?").replace(",", ".") if type(c) is str else c for c in quick]
        try:
            # For bare numbers, msgspec rounds as `float` does, in a third of the time.
            values = np.fromiter(msgspec.convert(quick, list[float], strict=False), float)
        except msgspec.ValidationError:
            values = np.array([self._value(cell) for cell in cells], np.float64)
        gaps = np.flatnonzero(~np.isfinite(values)).tolist()
        odd = {cell: self._odd(cell, n) for cell, n in Counter([cells[at] for at in gaps]).items()}
        values[gaps] = [odd[cells[at]] for at in gaps]
        self.numbers[part] = values

    def _value(self, cell: object) -> object:
        if isinstance(cell, str):
            return cell.points if isinstance(cell, spelling.Percent) else number(cell, self.decimal)
        return cell if type(cell) in (float, int) else None

    def _odd(self, cell: object, count: int) -> float:
        text = str(cell).strip()
        if text in self._reading.missing or spelling.is_missing_number(text):
            self._blanks.add(cell)
            self.marks[text] += count
            return np.nan
        value = None if self._reading.legacy else spelling.qualified_number(text, self.decimal)
        (self.strays if value is None else self.qualified)[text] += count
        return np.nan if value is None else value

    def notes(self, name: str, strays: Counter[str]) -> Iterator[str]:
        if strays:
            yield stray_note(name, strays.total(), next(iter(strays)))
        if self._doubt:
            value = number_text(number(self._doubt, self.decimal) or 0.0)
            doubt = f"In {name}, “{self._doubt}” is ambiguous and was read as {value}."
            yield f"{doubt} If that is wrong, set the decimal mark."


def stray_note(name: str, count: int, example: str) -> str:
    cells = f"{count:,} cells are not numbers and count"
    cells = "1 cell is not a number and counts" if count == 1 else cells
    return f"In {name}, {cells} as missing, such as “{example[:40]}”."


def parse_columns(
    grid: Cells, first: int, samples: Samples, reading: ReadOptions, found: DetectedLayout
) -> dict[int, Parsed]:
    """By place, the columns that hold more numbers than words from the record `first` on."""
    parsed, untyped = {}, []
    for place, decimal in _decimal_marks(samples, reading, found).items():
        progress.report()
        column = parsed[place] = Parsed(grid.height, reading, *decimal)
        if (typed := grid.typed_numbers(place)) is None:
            untyped.append(place)
        else:
            column.numbers = np.ma.filled(typed.astype(np.float64), np.nan)
            column.numbers[np.isinf(column.numbers)] = np.nan
    rows = grid.height - first if untyped else 0
    for run in chunks(rows, min(grid.width, _WIDE), "Reading numbers"):
        part = slice(first + run.start, first + run.stop)
        columns = grid.values(np.arange(part.start, part.stop), untyped)
        for place, cells in zip(untyped, columns, strict=True):
            parsed[place].read(part, cells)
    for column in parsed.values():
        for mark in reading.missing:
            if (value := number(mark, column.decimal)) is not None:
                column.numbers[column.numbers == value] = np.nan
    odd = {place: column.strays.total() for place, column in parsed.items()}
    return {p: c for p, c in parsed.items() if not odd[p] or np.isfinite(c.numbers).sum() > odd[p]}


def _decimal_marks(
    samples: Samples, reading: ReadOptions, found: DetectedLayout
) -> dict[int, tuple[Decimal, str]]:
    """By a column's own cells, or else by the other columns', or else by what is likelier."""
    typed = found.format == "parquet" and not reading.legacy
    if typed or (reading.decimal and not reading.tentative):
        return dict.fromkeys(samples, (reading.decimal or ".", ""))
    own, doubts, hundreds = dict[int, Decimal](), dict.fromkeys(samples, ""), set[int]()
    for place, sample in samples.items():
        votes, largest = Counter[Decimal](), 0.0
        for text in sample:
            match number_with(text, "."), number_with(text, ","):
                case (float(), None) | (None, float()) as both:
                    votes["," if both[0] is None else "."] += 1
                case float(point), comma if point == comma:
                    largest = max(largest, abs(point))
                case float(), _:
                    doubts[place] = text.strip()
        own |= {place: "," if votes[","] > votes["."] else "."} if votes else {}
        hundreds |= {place} if 100 <= largest < 1000 and doubts[place] else set()
    if usual := Counter(own.values()).most_common(1)[0][0] if own else reading.decimal:
        return {place: (own.get(place, usual), "") for place in samples}
    # A bare 987 beside 1,234 speaks for grouped thousands, in the other columns too.
    doubt = doubts[min(hundreds)] if hundreds else next(filter(None, doubts.values()), "")
    grouped = bool(hundreds) and found.separator in ";\t"
    if (found.separator == ";" and not hundreds) if "," in doubt else grouped:
        return {place: (",", doubt) for place, doubt in doubts.items()}
    usual_point = found.separator != ";"
    return {p: (".", "" if usual_point and "." in doubt else doubt) for p, doubt in doubts.items()}


def blank_stand_ins(columns: list[Column], legacy: bool) -> Iterator[str]:
    """Take out values such as -999 that lie far outside a column and recur, and say so."""
    suspects = {at: _suspects(c.numbers) for at, c in enumerate(columns) if c.numbers is not None}
    for value in dict.fromkeys(value for found in suspects.values() for value in found):
        homes = {at: found[value] for at, found in suspects.items() if value in found}
        sure = [count for count, far in homes.values() if far]
        # A round -100 is as likely a refund, unless it is all over the table.
        is_round = not legacy and value % 100 == 0
        if sum(sure) < (10 if is_round else 2) or len(sure) < 1 + is_round:
            continue
        for at in homes:
            numbers = columns[at].numbers
            assert numbers is not None
            numbers[numbers == value] = np.nan
            columns[at] = replace(columns[at], stand_ins=(*columns[at].stand_ins, value))
        names = ", ".join(columns[at].name for at in homes)
        yield (
            f"{number_text(value)} lies far outside the other values, so it counts as missing: "
            f"{sum(count for count, _ in homes.values()):,} cells in "
            + (f"{names}." if len(homes) < 4 else f"{len(homes)} columns.")
        )


def _suspects(numbers: Floats) -> dict[float, tuple[int, bool]]:
    """Extremes that look like codes and stand apart: how often, and whether beyond doubt."""
    progress.report()
    found: dict[float, tuple[int, bool]] = {}
    for extreme in (np.fmin, np.fmax):
        value = float(extreme.reduce(numbers, initial=np.nan))
        if not (code := _CODE.fullmatch(number_text(value))):
            continue
        rest = numbers[(numbers != value) & ~np.isnan(numbers) & ~np.isin(numbers, list(found))]
        count = int((numbers == value).sum())
        if not len(rest):
            found[value] = (count, False)
            continue
        low, lower, upper, high = np.percentile(rest, [0, 25, 75, 100])
        gap = max(low - value, value - high)
        varied = len(np.unique(rest[:: len(rest) // 1000 + 1])) >= 3
        if value < 0 <= low:
            far = gap > (upper - lower) / 2 or (code["nines"] and value <= -99)
            found[value] = (count, varied and bool(far))
        elif gap > (high - low) * (2 if value > 0 else 1) and (value > 0) == (value > high):
            priced = value > 0 and (rest.round() % 10 == 9).mean() > 0.5
            # Beside prices of 49, 99 and 199, one of 999 is a price.
            found |= {} if priced else {value: (count, varied)}
    return found
