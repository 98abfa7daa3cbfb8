"""Refuses a plan that cannot be run, naming the cause."""

from dataclasses import replace
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.dataset import Dataset, magnitude, numbers
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.errors import InputError
from kmeans_studio.limits import MAX_K


def _whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _centers(values: ArrayLike, name: str, d: int) -> Floats:
    centers = np.array(numbers(values, name), np.float64, order="C")
    if centers.ndim == 1 and (d == 1 or not centers.size):
        centers = centers.reshape(-1, d)
    if centers.ndim != 2 or centers.shape[1] != d:
        raise InputError(f"The {name} must have the shape (k, {d}), not {centers.shape}.")
    if centers.size:
        magnitude(centers, name)
    return centers


def checked(plan: Plan, dataset: Dataset) -> Plan:
    """The plan with plain integers, and its own float64 copy of each array."""
    d = dataset.points.shape[1]
    k = _whole(plan.k, "K", 1)
    if k > MAX_K:
        raise InputError(f"K is {k:,}, and the limit is {MAX_K:,}. Ask for fewer clusters.")
    pinned = None if plan.pinned is None else _centers(plan.pinned, "pinned centres", d)
    pins = 0 if pinned is None else len(pinned)
    if pins > k:
        raise InputError(f"{pins} centres are pinned, but K is only {k}. Raise K.")
    start = plan.start
    if not isinstance(start, str):
        start = _centers(start, "starting centres", d)
        if len(start) not in (k, k - pins):
            raise InputError(f"K is {k}, but the start has {len(start)} centres. Make them agree.")
    elif start not in get_args(Start):
        raise InputError(
            f"There is no start called {start!r}. "
            f"Use {', '.join(map(repr, get_args(Start)))} or an array of centres."
        )
    return replace(
        plan,
        k=k,
        start=start,
        seed=_whole(plan.seed, "The seed", 0),
        max_iter=_whole(plan.max_iter, "The iteration limit (max_iter)", 0),
        restarts=_whole(plan.restarts, "The number of restarts", 1),
        pinned=pinned if pins else None,
        order_by=None if plan.order_by is None else np.array(plan.order_by, np.float64).reshape(d),
    )
