"""Columns to coordinates and back: filling, one-hot encoding, caps, logs and standardising."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.prepare.distribution import beyond, signed_log
from kmeans_studio.jobs.points.prepare.vocabulary import YES_NO
from kmeans_studio.jobs.points.settings import Feature

MAX_LEVELS = 100


def plain_log_unit(values: Floats) -> float:
    """1, for log(1 + x), unless adding 1 would flatten a column of small fractions."""
    sizes = np.abs(values[values != 0])
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    return 1.0 if typical >= 1 else typical / 10


def standardised(feature: Feature, values: Floats) -> Feature:
    """With the mean and standard deviation of the (n,) values, once capped and logged."""
    values = logged(feature, _capped(feature, values))
    low, high = float(values.min()), float(values.max())
    if low == high:
        return replace(feature, offset=low)
    # A power of two divides exactly, and keeps the squares from overflowing.
    size = float(2.0 ** (np.frexp(max(-low, high))[1] - 1))
    shrunk = values / size
    return replace(feature, offset=float(shrunk.mean()) * size, spread=float(shrunk.std()) * size)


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
    """(rows,) a column's category codes, or its numbers (yes is 1, no is 0); NaN where missing."""
    numbers = table.columns[index].numbers
    if numbers is not None and not one_hot:
        return numbers
    codes, levels = table.categories(index)
    if one_hot:
        return np.where(codes < 0, np.nan, codes)
    return np.array([*(YES_NO.get(level.casefold(), np.nan) for level in levels), np.nan])[codes]


def known_values(table: Table, index: int, feature: Feature) -> Floats:
    """`raw_values`, where the feature's stand-ins for a missing value are NaN too."""
    raw = raw_values(table, index, one_hot=bool(feature.levels))
    return np.where(np.isin(raw, feature.stand_ins), np.nan, raw) if feature.stand_ins else raw


def level_places(feature: Feature, levels: Sequence[str]) -> list[int]:
    """Where each is among the feature's levels, as it is written or else in any case; or -1."""
    exact = {level: at for at, level in enumerate(feature.levels)}
    folded = {level.casefold(): at for level, at in exact.items()}
    return [exact.get(level, folded.get(level.casefold(), -1)) for level in levels]


def original_values(
    table: Table, indices: Sequence[int], features: Sequence[Feature], used: Bools
) -> Floats:
    """(used rows, coordinates) in original units, filled. An unknown category is all zeros."""
    width = sum(len(feature.coordinates) for feature in features)
    values = np.empty((width, int(used.sum())))
    at = 0
    for index, feature in zip(indices, features, strict=True):
        progress.report()
        raw = known_values(table, index, feature)[used]
        gaps = np.isnan(raw)
        if feature.levels:
            places = np.array([*level_places(feature, table.categories(index)[1]), -1])
            found = places[np.where(gaps, -1, raw).astype(np.intp)]
            for place in range(len(feature.levels)):
                values[at + place] = np.where(gaps, place == feature.fill, found == place)
        else:
            values[at] = raw
            values[at, gaps] = feature.fill
        at += len(feature.coordinates)
    return values.T


def encode(features: Sequence[Feature], values: Floats, *, cap: bool = True) -> Floats:
    """(n, coordinates) from original units to the engine's."""
    each, offsets, spreads = _layout(features)
    bent = [(at, f) for at, f in enumerate(each) if f.log_unit or f.capped]
    points = np.empty(values.shape)
    # Each bent column costs calls in every chunk, so a very wide table takes longer chunks.
    for part in chunks(len(values), min(len(each), 100)):
        points[part] = values[part]
        for at, feature in bent:
            column = values[part, at]
            points[part, at] = logged(feature, _capped(feature, column) if cap else column)
        points[part] -= offsets
        points[part] /= spreads
    return points


def decode(features: Sequence[Feature], points: Floats) -> Floats:
    each, offsets, spreads = _layout(features)
    values = points * spreads + offsets
    for at, feature in enumerate(each):
        if feature.log_unit:
            logs = values[..., at]
            grown = np.sign(logs) * np.expm1(np.minimum(np.abs(logs), 700))
            values[..., at] = grown * feature.log_unit + feature.log_origin
    return values


def outlying(features: Sequence[Feature], values: Floats) -> dict[str, Bools]:
    """For each capped column, which of the (n, coordinates) original values lie past its caps."""
    each = enumerate(_layout(features)[0])
    return {f.name: beyond(values[:, at], *f.caps) for at, f in each if f.capped}


def logged(feature: Feature, values: Floats) -> Floats:
    return signed_log(values, feature.log_unit, feature.log_origin) if feature.log_unit else values


def _capped(feature: Feature, values: Floats) -> Floats:
    return values.clip(*feature.caps) if feature.capped else values


def _layout(features: Sequence[Feature]) -> tuple[list[Feature], Floats, Floats]:
    """Each coordinate's feature, offset and spread."""
    each = [feature for feature in features for _ in feature.coordinates]
    return each, np.array([f.offset for f in each]), np.array([f.spread for f in each])
