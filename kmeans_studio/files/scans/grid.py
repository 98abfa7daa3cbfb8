"""Checks that two scans cover the same voxels, whichever way round their files store them."""

from dataclasses import replace
from itertools import product

import numpy as np

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.scan import Scan, describe_shape

_APART = 0.1
"""Voxels by which the corners of one grid may miss the other's."""


def onto_grid(other: Scan, scan: Scan) -> Scan:
    """`other`, with its axes swapped and flipped to index like `scan`. Nothing is resampled."""
    placed = other.geometry.oriented and scan.geometry.oriented
    turned = _turn(other, scan) if placed else other
    if turned is not None and turned.shape == scan.shape:
        return turned
    sizes = [describe_shape(each.shape) for each in (other, scan)]
    why = (
        "it lies elsewhere in space" if sizes[0] == sizes[1] else "it is {}, not {}".format(*sizes)
    )
    raise InputError(
        f"{other.origin.name} is not on the grid of {scan.origin.name}: {why}. "
        "Register and resample it to that grid first."
    )


def _turn(other: Scan, scan: Scan) -> Scan | None:
    """None unless each voxel of `other` falls on one of `scan`."""
    mapping = np.linalg.solve(other.geometry.affine, scan.geometry.affine)
    steps, start = mapping[2::-1, 2::-1], mapping[2::-1, 3]
    order = np.abs(steps).argmax(axis=0)
    if len(set(order)) < 3:
        return None
    signs = np.sign(steps[order, range(3)]).astype(int)
    last = np.array(scan.shape) - 1
    corners = np.array(list(product((0, 1), repeat=3))) * last
    found = (corners @ steps.T + start)[:, order]
    if np.abs(found - np.where(signs > 0, corners, last - corners)).max() > _APART:
        return None

    def turn(voxels: Array) -> Array:
        swapped = voxels.transpose(*order, *range(3, voxels.ndim))
        return swapped[tuple(slice(None, None, sign) for sign in signs)]

    valid = None if other.valid is None else turn(other.valid)
    return replace(other, stored=turn(other.stored), valid=valid, geometry=scan.geometry)
