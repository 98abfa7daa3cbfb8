"""What is said of a result: a table of measurements, and the command line's fields."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Array
from kmeans_studio.files.scans.scan import describe_shape
from kmeans_studio.files.tables.write import guard_notes, write_rows
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment.result import Segmentation

Record = dict[str, str | int | float | None]

_STATISTICS = ("mean", "deviation", "min", "max")
_LAST = ("percent", "objects")
_SIZE_COLUMNS = {"mm²": "area_mm2", "mm³": "volume_mm3"}


def records(result: Segmentation, presentation: Presentation, file: str) -> list[Record]:
    """One for each cluster."""
    scan, measured, channels = result.problem.scan, result.measurements, result.problem.columns
    size = scan.voxel_size()
    statistics = (measured.means, measured.deviations, measured.lows, measured.highs)
    rows = []
    for number in result.numbers:
        index = number - 1
        row: Record = {"file": file, "cluster": number, "name": presentation.title(index)}
        row |= {"colour": presentation.colours[index], "count": round(measured.counts[index])}
        if size:
            row[_SIZE_COLUMNS[size[1]]] = float(measured.extents[index] * size[0])
        for channel, called in enumerate(channels):
            ending = _ending(called, channels)
            for statistic, values in zip(_STATISTICS, statistics, strict=True):
                value = float(values[index, channel])
                row[statistic + ending] = None if math.isnan(value) else value
        row["percent"] = float(measured.percents[index])
        if result.problem.settings.objects:
            row["objects"] = len(result.objects) if number == result.objects_in else None
        rows.append(row)
    return rows


def _ending(channel: str, channels: Sequence[str]) -> str:
    return "" if len(channels) == 1 else "_" + channel.replace(" ", "_")


def object_columns(result: Segmentation) -> dict[str, Array]:
    """The table of objects. Positions are in voxels from 0: x is the column, and z the slice."""
    scan, objects, channels = result.problem.scan, result.objects, result.problem.columns
    size = scan.voxel_size()
    extents = objects.extents * (size[0] if size else 1)
    table: dict[str, Array] = {"object": np.arange(1, len(objects) + 1)}
    table["area_pixels" if scan.flat else "volume_voxels"] = objects.counts.astype(int)
    if size:
        table[_SIZE_COLUMNS[size[1]]] = extents
    table |= zip("xy" if scan.shape[0] == 1 else "xyz", objects.centroids.T[::-1], strict=False)
    for called, means in zip(channels, objects.means.T, strict=True):
        table["mean" + _ending(called, channels)] = means
    across = np.sqrt(4 * extents / np.pi) if scan.flat else np.cbrt(6 * extents / np.pi)
    table["diameter_mm" if size else "diameter_pixels"] = across
    return table | {"elongation": objects.elongations, "at_edge": objects.at_edge.astype(int)}


def object_records(result: Segmentation, file: str) -> list[Record]:
    """One for each object."""
    columns = object_columns(result)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [{"file": file, **dict(zip(columns, row, strict=True))} for row in rows]


def write_objects(target: Path, rows: Sequence[Record], inputs: Iterable[Path]) -> list[str]:
    """Returns notes."""
    header = dict.fromkeys(("file", "object", *(column for row in rows for column in row)))
    return _write(target, list(header), rows, inputs)


def write_table(target: Path, rows: Sequence[Record], inputs: Iterable[Path]) -> list[str]:
    """Scans of different kinds share one header, and leave blank what they lack. Returns notes."""
    columns = dict.fromkeys(column for row in rows for column in row)
    header = sorted(columns, key=lambda name: (name in _LAST, name.startswith(_STATISTICS)))
    return _write(target, header, rows, inputs)


def _write(
    target: Path, header: list[str], rows: Sequence[Record], inputs: Iterable[Path]
) -> list[str]:
    cells = ([row.get(column) for column in header] for row in rows)
    return guard_notes(write_rows(target, [header, *cells], inputs))


def fields(result: Segmentation, inertia: float) -> dict[str, object]:
    return {
        "k": result.k,
        "centers": result.problem.to_original(result.centers).tolist(),
        "sizes": result.sizes(),
        "inertia": inertia,
        **({"objects": len(result.objects)} if result.problem.settings.objects else {}),
    }


def lines(result: Segmentation, inertia: float, presentation: Presentation, name: str) -> list[str]:
    problem = result.problem
    size = problem.scan.voxel_size()
    shape = describe_shape(problem.scan.shape, "x")
    printed = [f"{name}: {shape}, K = {result.k}, cost {inertia:.10g}"]
    centers, counts = problem.to_original(result.centers), result.sizes()
    extents = counts if problem.scan.geometry.heights is None else result.measurements.extents
    for index in (number - 1 for number in result.numbers):
        merged = centers[result.merged[1:] == index + 1].tolist()
        where = " and ".join(", ".join(f"{value:.7g}" for value in each) for each in merged)
        # Plain digits for the powers: some consoles can't show superscripts.
        extent = f", {extents[index] * size[0]:,.7g} {_SIZE_COLUMNS[size[1]][-3:]}" if size else ""
        amount = f"{counts[index]:,} {'pixels' if problem.scan.flat else 'voxels'}{extent}"
        printed.append(f"  {presentation.title(index)}: centre {where}; {amount}")
    if problem.settings.objects:
        title = presentation.title(result.objects_in - 1)
        printed.append(f"  Objects in {title}: {len(result.objects):,}")
    return printed
