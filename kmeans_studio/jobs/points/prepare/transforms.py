"""The automatic steps for a column of numbers: log a long tail, cap outliers, standardise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.jobs.points.prepare.distribution import (
    Bulk,
    fitting_log,
    ordinary_range,
    sample_of,
)
from kmeans_studio.jobs.points.prepare.features import logged, plain_log_unit, standardised
from kmeans_studio.jobs.points.prepare.relations import quantiles, standard
from kmeans_studio.jobs.points.settings import Feature, Settings

_LEAST_ROWS = 20
"""Fewer show no shape to go by."""


class Transforms:
    def __init__(self, settings: Settings, raws: Sequence[Floats], used: Bools) -> None:
        """`raws` are the ticked columns, each (table rows,)."""
        rows = np.flatnonzero(used)
        rows = rows[sample_of(len(rows), len(raws))]
        self._settings, self._sample = settings, np.array([raw[rows] for raw in raws]).T

    def fit(self, feature: Feature, place: int, values: Floats) -> Feature:
        """For the ticked column at `place`, whose used rows hold `values`."""
        settings, known = self._settings, ~np.isnan(self._sample[:, place])
        sample = self._sample[known, place]
        judged = len(sample) >= _LEAST_ROWS
        if judged and feature.name not in settings.never_log and (log := fitting_log(sample)):
            feature = replace(feature, log_unit=log[0], log_origin=log[1])
        elif feature.name in settings.also_log:
            feature = replace(feature, log_unit=plain_log_unit(values))
        if judged and feature.name not in settings.never_cap:
            low, high = ordinary_range(
                logged(feature, sample),
                len(values),
                lambda: np.delete(self._ranks[known], place, 1),
            )
            bent = logged(feature, values)
            if (over := bent > high).any():
                feature = replace(feature, high=float(values[~over].max()))
            if (under := bent < low).any():
                feature = replace(feature, low=float(values[~under].min()))
        feature = standardised(feature, values)
        if feature.yes_no or (judged and Bulk.of(sample).one_value):
            # Standardised, a rare yes would lie so far out as to claim a centre.
            ends = logged(feature, np.array([values.min(), values.max()]).clip(*feature.caps))
            feature = replace(feature, spread=max(feature.spread, float(ends[1] - ends[0]) / 2))
        return feature

    @cached_property
    def _ranks(self) -> Floats:
        return standard(quantiles(self._sample))
