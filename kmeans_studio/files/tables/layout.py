"""Where the header and the data lie, among titles and empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from kmeans_studio.files.tables import spelling
from kmeans_studio.files.tables.cells import Cells
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.spelling import is_filled, is_missing_number, is_text, number
from kmeans_studio.files.targets import free_name

Row = Sequence[str]
_HEAD = 200
_FORM = re.compile(r"(\d+)|([A-Z]+)|([^\W\dA-Z]+)")
_WIDEST = 300
"""Enough columns to tell a header from data."""


@dataclass(frozen=True)
class _Shape:
    """What the table's usual row looks like."""

    live: list[int]
    numeric: list[int]
    fill: float
    marks: tuple[str, ...]

    def filled(self, row: Row) -> int:
        return sum(is_filled(row[place]) for place in self.live)

    def numbers(self, row: Row) -> list[float]:
        values = (spelling.qualified_number(row[place]) for place in self.numeric)
        return [value for value in values if value is not None]

    def words(self, row: Row) -> int:
        """Cells of text where numbers belong."""
        return sum(_is_word(row[place], self.marks) for place in self.numeric)

    def is_title(self, row: Row) -> bool:
        first = next((text.strip() for text in row if is_filled(text)), "")
        lone = len(self.live) > 1 and not any(is_filled(row[place]) for place in self.live[1:])
        remark = first.endswith(":") or first.startswith("# ")
        return not first or lone or (remark and self.filled(row) <= 2 and self.words(row) < 2)

    def is_data(self, row: Row) -> bool:
        full = self.filled(row) >= 0.6 * self.fill and not self.is_title(row)
        return full and len(self.numbers(row)) >= max(1, self.words(row))

    def is_header(self, row: Row) -> bool:
        return self.words(row) > len(self.numbers(row)) and not self.is_title(row)

    def is_complete(self, row: Row) -> bool:
        """Whether it is a header that gives every column a name of its own."""
        names = {row[place].strip() for place in self.live if is_filled(row[place])}
        return self.is_header(row) and len(names) >= self.fill


def _is_word(text: str, marks: tuple[str, ...]) -> bool:
    # A lone x marks a withheld value in official statistics, but more often names a column.
    missing = is_missing_number(text) and text.strip().lower() != "x"
    return is_text(text) and not missing and text.strip() not in marks


def find_header(grid: Cells, reading: ReadOptions) -> tuple[int, int]:
    """The number of title rows, and of header rows after them."""
    skip, count = reading.skip_rows, reading.header_rows
    if skip is not None and count is not None:
        return skip, count
    start, places = skip or 0, range(min(grid.width, _WIDEST))
    near = np.arange(start, min(grid.height, start + _HEAD))
    head = list(zip(*grid.text(near, places), strict=True))
    if not any(is_filled(text) for row in head for text in row):
        return start, count or 0
    if legacy := reading.legacy and not reading.tentative:
        # Version 1 work took a cell such as <0.1 for a word.
        head = [tuple("=" * (number(t) is None and not is_text(t)) + t for t in r) for r in head]
    top, body = _locate(head, _shape(head, reading.missing), legacy)
    if skip is not None:
        return skip, body * (body > top)
    return top, body - top if count is None else count


def _shape(head: Sequence[Row], marks: tuple[str, ...]) -> _Shape:
    rows = [row for row in head if any(map(is_filled, row))]
    counts = [sum(not is_text(text) for text in row) for row in rows]
    # Rows that hold numbers are the best guess at the data, whatever surrounds them.
    usual = [row for row, count in zip(rows, counts, strict=True) if 3 * count >= max(counts)]
    if len(usual) < 2 and len(rows) > 4:
        usual = rows
    columns = list(enumerate(zip(*usual, strict=True)))
    live = [place for place, texts in columns if any(map(is_filled, texts))]
    numeric = [
        place
        for place, texts in columns
        if sum(not is_text(t) for t in texts) >= max(1, sum(_is_word(t, marks) for t in texts))
    ]
    return _Shape(live, numeric, median(sum(map(is_filled, row)) for row in usual), marks)


def _locate(head: Sequence[Row], shape: _Shape, legacy: bool) -> tuple[int, int]:
    """The first header row and the first data row, which are the same where there is no header."""
    solid = _first_data(head, shape)
    if solid is None:
        top = next((at for at, row in enumerate(head) if shape.filled(row) >= shape.fill), 0)
        return top, top + 1
    last = next((at for at in reversed(range(solid)) if shape.is_header(head[at])), None)
    named = last is not None and shape.filled(head[last]) >= shape.fill
    # Below a complete header, a row that fills every column is data whatever its numbers.
    complete = last is not None and not legacy and shape.is_complete(head[last])
    full = complete and shape.filled(head[solid]) >= shape.fill
    if not full and _numbers_as_names(head[solid:], shape, named):
        last = solid
    if last is None:
        while solid and shape.numbers(head[solid - 1]) and not shape.words(head[solid - 1]):
            if any(text.strip().endswith(":") for text in head[solid - 1]):
                break
            solid -= 1
        return solid, solid
    top = last
    while top and _extends_header(head[top - 1], head[top : last + 1], shape):
        top -= 1
    for at in () if legacy else range(top, last):
        if shape.is_complete(head[at]) and _is_like_data(head[at + 1], head[solid:], shape):
            return top, at + 1
    named_places = sum(any(is_filled(row[p]) for row in head[top : last + 1]) for p in shape.live)
    if 2 * named_places < shape.fill:
        return last + 1, last + 1
    # A row of units may have only dashes to give.
    return top, last + 1 + (last + 1 < solid and set("".join(head[last + 1])) - {" "} == {"-"})


def _is_like_data(row: Row, body: Sequence[Row], shape: _Shape) -> bool:
    """Whether a row with words where numbers belong is data all the same, not a row of units."""
    labels = set(shape.live) - set(shape.numeric)
    if labels and not any(is_filled(row[place]) for place in labels):
        return False
    for place in shape.numeric:
        recurs = any(row[place] == below[place] for below in body if below != row)
        if not is_text(row[place]) or (recurs and is_filled(row[place])):
            return True
    # S1 and S24 have one form, and so have Ann and Pierre.
    forms = [
        [_FORM.sub(lambda run: str(run.lastindex), each[p]) for p in labels]
        for each in (row, *body)
    ]
    return bool(labels) and forms[0] in forms[1:]


def _first_data(head: Sequence[Row], shape: _Shape) -> int | None:
    for at, row in enumerate(head):
        if not shape.is_data(row):
            continue
        if any(map(shape.is_header, head[at + 1 : at + 2])) and _are_years(shape.numbers(row)):
            continue
        # "Year,2024" above the real header is part of the title.
        later = (
            shape.words(below) == len(shape.numeric)
            and below not in head[:at]
            and not shape.is_title(below)
            and (shape.filled(below) > shape.filled(row) or not any(head[at + gap]))
            and any(map(shape.is_data, head[at + gap + 2 : at + gap + 4]))
            for gap, below in enumerate(head[at + 1 : at + 8])
        )
        if shape.filled(row) > 2 or not any(later):
            return at
    return None


def _numbers_as_names(rows: Sequence[Row], shape: _Shape, named: bool) -> bool:
    """Whether the first of `rows` looks like data, but is a header of years or the like."""
    values = shape.numbers(rows[0])
    below = [shape.numbers(row) for row in rows[1:6] if shape.is_data(row)]
    if not below:
        return False
    if _are_years(values) and not all(map(_are_years, below)):
        if len(set(values)) > 1:
            return not named or len(values) > 2
        return not named and not any(1000 < value < 3000 for row in below for value in row)
    if named:
        return False
    if shape.words(rows[0]) and not any(map(shape.words, rows[1:6])):
        return True
    steps = {round(after - before, 9) for before, after in pairwise(values)}
    counting = values[0] in (0, 1) and steps == {1}
    fractions = any(value % 1 for row in below for value in row)
    unlike = not any(len(set(np.diff(row).round(9))) == 1 for row in below if len(row) > 2)
    plain = all(rows[0][place].strip().isdigit() for place in shape.numeric[1:])
    if counting and plain and (len(values) > 3 or (fractions and values[0] == 0)):
        return unlike
    # Wavelengths above spectra: in order, and of another size than any reading.
    ordered = len(values) > 3 and (min(steps) > 0 or max(steps) < 0)
    towering = min(values) > 10 * max(abs(value) for row in below for value in row)
    even = len(shape.numeric) < len(shape.live) and len(steps) == 1 and unlike
    return ordered and (towering or even)


def _are_years(values: Sequence[float]) -> bool:
    if not all(value.is_integer() and 1800 <= value <= 2100 for value in values):
        return False
    steps = np.diff(list(dict.fromkeys(values)))
    return bool((abs(steps) <= 10).all() and abs(np.sign(steps).sum()) == len(steps))


def _extends_header(above: Row, header: Sequence[Row], shape: _Shape) -> bool:
    if shape.is_title(above):
        return False
    if shape.filled(above) >= max(0.75 * shape.fill, min(3, len(shape.live))):
        return True
    names = {place: tuple(row[place].strip() for row in header) for place in shape.live}
    uses = Counter(names.values())
    return any(
        is_filled(above[place]) and (uses[name] > 1 or not any(name))
        for place, name in list(names.items())[shape.filled(above) < 2 :]
    )


def column_names(header: Sequence[Row], places: Sequence[int]) -> list[str]:
    """A distinct name for each of `places`. A merged upper cell covers the blanks beside it."""
    rows = [[" ".join(row[at].split()) for at in places] for row in header]
    rows = [[text if is_filled(text.replace("-", "")) else "" for text in row] for row in rows]
    for depth, row in enumerate(rows[:-1]):
        for at in range(1, len(row)):
            same_group = all(upper[at] == upper[at - 1] for upper in rows[:depth])
            if not row[at] and same_group and any(lower[at] for lower in rows[depth + 1 :]):
                spans = any(lower[at - 1] for lower in rows[depth + 1 :])
                row[at] = row[at - 1] if spans else ""
    wanted = [
        " ".join(dict.fromkeys(row[at] for row in rows if row[at])) or f"Column {at + 1}"
        for at in range(len(places))
    ]
    taken, names = set(wanted), dict[str, None]()
    for name in wanted:
        chosen = free_name(name, taken.__contains__, "_") if name in names else name
        names[chosen] = None
        taken.add(chosen)
    return list(names)
