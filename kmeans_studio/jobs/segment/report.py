"""What is said of a result: a table of measurements, and the command line's fields."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from kmeans_studio.files.scans.scan import describe_shape
from kmeans_studio.files.tables.write import guard_notes, write_rows
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment.result import Segmentation

Record = dict[str, str | int | float | None]

_STATISTICS = ("mean", "deviation", "min", "max")
_SIZE_COLUMNS = {"mm²": "area_mm2", "mm³": "volume_mm3"}


def records(result: Segmentation, presentation: Presentation, file: str) -> list[Record]:
    """One for each cluster."""
    scan, measured, channels = result.problem.scan, result.measurements, result.problem.columns
    size = scan.voxel_size()
    statistics = (measured.means, measured.deviations, measured.lows, measured.highs)
    rows = []
    for index, count in enumerate(measured.counts.tolist()):
        row: Record = {"file": file, "cluster": index + 1, "name": presentation.title(index)}
        row |= {"colour": presentation.colours[index], "count": round(count)}
        if size:
            row[_SIZE_COLUMNS[size[1]]] = count * size[0]
        for channel, called in enumerate(channels):
            ending = "" if len(channels) == 1 else "_" + called.replace(" ", "_")
            for statistic, values in zip(_STATISTICS, statistics, strict=True):
                value = float(values[index, channel])
                row[statistic + ending] = None if math.isnan(value) else value
        rows.append(row)
    return rows


def write_table(target: Path, rows: Sequence[Record], inputs: Iterable[Path]) -> list[str]:
    """Scans of different kinds share one header, and leave blank what they lack. Returns notes."""
    columns = dict.fromkeys(column for row in rows for column in row)
    header = sorted(columns, key=lambda column: column.startswith(_STATISTICS))
    cells = ([row.get(column) for column in header] for row in rows)
    return guard_notes(write_rows(target, [header, *cells], inputs))


def fields(result: Segmentation, inertia: float) -> dict[str, object]:
    return {
        "k": result.k,
        "centers": result.problem.to_original(result.centers).tolist(),
        "sizes": result.sizes(),
        "inertia": inertia,
    }


def lines(result: Segmentation, inertia: float, presentation: Presentation, name: str) -> list[str]:
    problem = result.problem
    size = problem.scan.voxel_size()
    shape = describe_shape(problem.scan.shape, "x")
    printed = [f"{name}: {shape}, K = {result.k}, cost {inertia:.10g}"]
    pairs = zip(problem.to_original(result.centers).tolist(), result.sizes(), strict=True)
    for index, (center, count) in enumerate(pairs):
        where = ", ".join(f"{value:.7g}" for value in center)
        # Plain digits for the powers: some consoles can't show superscripts.
        extent = f", {count * size[0]:,.7g} {_SIZE_COLUMNS[size[1]][-3:]}" if size else ""
        unit = "pixels" if problem.scan.flat else "voxels"
        printed.append(f"  {presentation.title(index)}: centre {where}; {count:,} {unit}{extent}")
    return printed
