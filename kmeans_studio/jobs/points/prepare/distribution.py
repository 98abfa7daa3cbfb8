"""What one column's values show: groups of their own, a long tail, and outliers."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.engine.choose_k.valleys import column_valleys

_Ranks = Callable[[], Floats]
_NORMAL = NormalDist()
_TAIL = 0.05
"""The share of rows at each end that has no say in where the bulk lies."""
_SKEWED = 1.0
_RATING_STEPS = 10
_LEAST_GROUP, _LEAST_SHARE = 6, 0.005


def sample_of(rows: int, columns: int) -> Ints:
    """The rows on which columns are judged, in random order: all of a small table."""
    count = min(rows, int(np.clip(1_000_000 // columns, 1000, 10_000)))
    return np.random.default_rng(0).choice(rows, count, replace=False)


def signed_log(values: Floats, unit: float, origin: float = 0.0) -> Floats:
    """Straight within `unit` of `origin`, and logarithmic further out on either side."""
    logged: Floats = np.sign(values - origin) * np.log1p(np.abs(values - origin) / unit)
    return logged


@dataclass(frozen=True)
class Bulk:
    """Where nine values in ten lie."""

    low: float
    high: float
    span: float
    one_value: bool
    """Whether they are all the same, such as no spend. The other values then set the limits."""

    @classmethod
    def of(cls, values: Floats) -> "Bulk":
        ordered = np.sort(values)
        trim = int(np.ceil(_TAIL * len(values))) * (len(values) > 2)
        low, high = ordered[trim], ordered[-1 - trim]
        one_value = low == high
        if one_value and (others := ordered[ordered != low]).size:
            rest = cls.of(others)
            low, high = min(low, rest.low), max(high, rest.high)
        steps = np.diff(ordered.clip(low, high))
        steps = steps[steps > 0]
        # A rare answer on a five-point scale is no outlier.
        return cls(low, high, max(high - low, 4 * steps.min()) if steps.size else 0.0, one_value)

    def fences(self, rows: int) -> tuple[float, float]:
        """What a normal column of that many rows oversteps in one table of a hundred."""
        reach = self.span * (_NORMAL.inv_cdf(0.005 / rows) / _NORMAL.inv_cdf(_TAIL) - 1) / 2
        return self.low - reach, self.high + reach


def valleys(values: Floats) -> Floats:
    """Where the (n,) values part into groups, outliers aside."""
    return column_valleys(_near(values))


def _near(values: Floats) -> Floats:
    return values[~beyond(values, *Bulk.of(values).fences(len(values)))]


def beyond(values: Floats, low: float, high: float) -> Bools:
    return (values < low) | (values > high)


def fitting_log(values: Floats) -> tuple[float, float] | None:
    """The unit and origin of the `signed_log` that evens out a long tail, if there is one."""
    # Neither a typing slip nor a distant group is a tail, and a rating has none.
    near = _near(values)
    skew = _skew(near)
    if abs(skew) < _SKEWED or np.ptp(near) <= _RATING_STEPS * np.diff(np.unique(near)).min():
        return None
    if (cuts := column_valleys(near)).size:
        groups = np.searchsorted(cuts, near)
        within = near - (np.bincount(groups, near) / np.maximum(np.bincount(groups), 1))[groups]
        if _skew(within) * np.sign(skew) < _SKEWED:
            return None
    origin = near.min() if skew > 0 else near.max()
    reach = np.abs(near - origin)
    units = np.median(reach[reach > 0]) * 2.0 ** np.arange(3, -6, -1)
    evened = np.flatnonzero(_skew(np.log1p(reach / units[:, None])) <= 0)
    return float(units[evened[0] if evened.size else -1]), float(origin)


def _skew(values: Floats) -> Floats:
    """Along the last axis."""
    count = values.shape[-1]
    gaps = values - values.sum(-1, keepdims=True) / count
    gaps /= np.abs(gaps).max() or 1
    squares = gaps * gaps
    skew: Floats = (squares * gaps).sum(-1) * count**0.5 / (squares.sum(-1) ** 1.5 + 1e-300)
    return skew


def ordinary_range(values: Floats, rows: int, others: _Ranks) -> tuple[float, float]:
    """The limits past which a value is an outlier, from a sample of a column of `rows` values.

    A small, tight group beyond the fences moves them out. `others` gives (n, d): the same rows'
    ranks in the other columns, with mean 0 and variance 1.
    """
    bulk = Bulk.of(values)
    low, high = bulk.fences(rows)
    return -_past_groups(-values, -low, -bulk.low, bulk.span, others), _past_groups(
        values, high, bulk.high, bulk.span, others
    )


def _past_groups(values: Floats, fence: float, edge: float, span: float, others: _Ranks) -> float:
    least = max(_LEAST_GROUP, _LEAST_SHARE * len(values))
    far = np.sort(values[values > fence])
    for middle in far[:: int(least) // 2] if len(far) >= least else ():
        for reach in (span / 2, (middle - edge) / 3):
            members = np.abs(values - middle) <= reach
            count = members.sum()
            before = np.histogram(values, middle - reach * np.arange(2.5, 0, -1))[0].min()
            # A tail only thins out, and a code for "refused" is one value over and over.
            if count < max(least, 6 * before) or len(np.unique(values[members])) < 4:
                continue
            # Slips strike rows at random, while a group's rows are alike in other columns too.
            alike = np.abs(others()[members].mean(0)).max(initial=0) * count**0.5 > 3.5
            if alike or reach == span / 2:
                fence = max(fence, middle + 2 * reach)
    return float(fence)
