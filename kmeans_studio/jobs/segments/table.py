"""The measurements of one scan or a batch, as a table."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from kmeans_studio.jobs.presentation import Presentation
from kmeans_studio.jobs.segments.result import Segmentation

Record = dict[str, str | int | float | None]

_SIZE_COLUMNS = {"mm²": "area_mm2", "mm³": "volume_mm3"}


def records(result: Segmentation, presentation: Presentation, file: str) -> list[Record]:
    """One for each cluster."""
    scan, measured, channels = result.problem.scan, result.measurements, result.problem.columns
    size = scan.voxel_size()
    statistics = {
        "mean": measured.means,
        "deviation": measured.deviations,
        "min": measured.lows,
        "max": measured.highs,
    }
    rows = []
    for index, count in enumerate(measured.counts.tolist()):
        row: Record = {"file": file, "cluster": index + 1, "name": presentation.title(index)}
        row |= {"colour": presentation.colours[index], "count": round(count)}
        if size:
            row[_SIZE_COLUMNS[size[1]]] = count * size[0]
        for channel, called in enumerate(channels):
            ending = "" if len(channels) == 1 else "_" + called.replace(" ", "_")
            for statistic, values in statistics.items():
                value = float(values[index, channel])
                row[statistic + ending] = None if math.isnan(value) else value
        rows.append(row)
    return rows
