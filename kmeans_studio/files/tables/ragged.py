"""Lines of text with more cells than their header has names."""

import numpy as np

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.layout import is_filled
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.spelling import is_missing_number, number


def align_row_names(grid: LineCells, header: int) -> None:
    """R writes no header cell above its row names, which would shift every name by one."""
    body = np.arange(header + 1, min(grid.height, header + 50))
    body = body[grid.lengths[body] > 1]
    if not len(body) or (grid.lengths[body] != grid.lengths[header] + 1).any():
        return
    firsts, lasts = grid.text(body, [0, int(grid.lengths[header])])
    counted = all(text.isdigit() for text in firsts) and sorted(firsts, key=int) == list(firsts)
    named = all(number(text) is None for text in firsts)
    if (counted or named) and len(set(firsts)) == len(body) and all(map(is_filled, lasts)):
        grid.indent(header)


def check_overflow(grid: LineCells, header: int, data: Bools, numbers: dict[int, Floats]) -> None:
    """Refuse a row whose numbers were pushed along by a separator that was not quoted."""
    width = int(grid.lengths[header])
    long = np.flatnonzero(data & (grid.lengths > width))
    named = [place for place in numbers if place < width]
    for part in chunks(len(long), grid.width):
        for record, row in zip(long[part], grid.rows(long[part]), strict=True):
            if not any(map(is_filled, row[width:])):
                continue
            wordy = any(
                np.isnan(numbers[p][record]) and not is_missing_number(row[p]) for p in named
            )
            if (
                wordy
                or any(number(text) is not None for text in row[width:])
                or (width - 1 not in numbers and number(row[width - 1]) is not None)
            ):
                raise InputError(
                    f"row {record + 1:,} has {grid.lengths[record]} cells, but the header has "
                    f"{width} ({grid.lines(record[None])[0][:60]}). Put quotes around any cell "
                    "that holds the separator, or set the separator."
                )
