"""Columns to coordinates and back: filling, one-hot encoding, logs and standardising."""

from collections.abc import Sequence

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.prepare.roles import MAX_LEVELS
from kmeans_studio.jobs.points.settings import Feature


def fit_number(
    name: str, known: Floats, *, scale: bool, log: bool, fill: bool, gaps: int
) -> Feature:
    """From the used rows' values. `gaps` more rows will be filled with the median."""
    median = float(np.median(known)) if fill and len(known) else None
    values = np.append(known, np.full(gaps, median)) if gaps else known
    unit = None
    if log:
        # Adding 1 would flatten a column of small fractions.
        sizes = np.abs(values[values != 0])
        typical = float(np.median(sizes)) if len(sizes) else 1.0
        unit = 1.0 if typical >= 1 else typical / 10
        values = _log(values, unit)
    if not scale or not len(values):
        return Feature(name, log_unit=unit, fill=median)
    low, high = float(values.min()), float(values.max())
    if low == high:
        return Feature(name, low, 1.0, unit, fill=median)
    # A power of two divides exactly, and keeps the squares from overflowing.
    size = float(2.0 ** (np.frexp(max(-low, high))[1] - 1))
    shrunk = values / size
    return Feature(name, float(shrunk.mean()) * size, float(shrunk.std()) * size, unit, fill=median)


def fit_category(
    name: str, known: Floats, levels: Sequence[str], *, fill: bool, gaps: int
) -> Feature:
    """`known` are codes into `levels`. The coordinates' variances add up to 1, as one column's."""
    counts = np.bincount(known.astype(np.intp), minlength=len(levels))
    present = np.flatnonzero(counts)
    if len(present) > MAX_LEVELS:
        raise InputError(
            f"{name} has {len(present):,} different values, and a category may have "
            f"{MAX_LEVELS}. Leave it out."
        )
    counts = counts[present]
    commonest = int(counts.argmax())
    counts[commonest] += gaps
    shares = counts / counts.sum()
    spread = float(np.sqrt((shares * (1 - shares)).sum())) or 1.0
    kept = tuple(levels[at] for at in present.tolist())
    return Feature(name, spread=spread, levels=kept, fill=commonest if fill else None)


def raw_values(table: Table, index: int, *, one_hot: bool) -> Floats:
    """(rows,) a column's numbers or its category codes, NaN where missing."""
    numbers = table.columns[index].numbers
    if numbers is not None and not one_hot:
        return numbers
    codes, _ = table.categories(index)
    return np.where(codes < 0, np.nan, codes)


def original_values(
    table: Table, indices: Sequence[int], features: Sequence[Feature], used: Bools
) -> Floats:
    """(used rows, coordinates) in original units, filled. An unknown category is all zeros."""
    width = sum(len(feature.coordinates) for feature in features)
    values = np.empty((width, int(used.sum())))
    at = 0
    for index, feature in zip(indices, features, strict=True):
        progress.report()
        raw = raw_values(table, index, one_hot=bool(feature.levels))[used]
        gaps = np.isnan(raw) | np.isin(raw, feature.stand_ins)
        if feature.levels:
            codes = {level: code for code, level in enumerate(table.categories(index)[1])}
            for place, level in enumerate(feature.levels):
                values[at + place] = np.where(
                    gaps, place == feature.fill, raw == codes.get(level, -1)
                )
        else:
            values[at] = raw
            values[at, gaps] = feature.fill
        at += len(feature.coordinates)
    return values.T


def encode(features: Sequence[Feature], values: Floats) -> Floats:
    """(n, coordinates) from original units to the engine's."""
    offsets, spreads, logs = _layout(features)
    points = np.empty(values.shape)
    for part in chunks(*values.shape):
        points[part] = values[part]
        for at, unit in logs:
            points[part, at] = _log(values[part, at], unit)
        points[part] -= offsets
        points[part] /= spreads
    return points


def decode(features: Sequence[Feature], points: Floats) -> Floats:
    offsets, spreads, logs = _layout(features)
    values = points * spreads + offsets
    for at, unit in logs:
        logged = values[..., at]
        values[..., at] = np.sign(logged) * np.expm1(np.minimum(np.abs(logged), 700)) * unit
    return values


def _layout(features: Sequence[Feature]) -> tuple[Floats, Floats, list[tuple[int, float]]]:
    each = [feature for feature in features for _ in feature.coordinates]
    logs = [(at, feature.log_unit) for at, feature in enumerate(each) if feature.log_unit]
    return np.array([f.offset for f in each]), np.array([f.spread for f in each]), logs


def _log(values: Floats, unit: float) -> Floats:
    logged: Floats = np.sign(values) * np.log1p(np.abs(values) / unit)
    return logged
