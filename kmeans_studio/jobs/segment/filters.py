"""Gaussian smoothing that is round in space, and that left-out voxels never bleed into."""

from dataclasses import replace

import cv2
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.files.scans.geometry import Geometry
from kmeans_studio.files.scans.scan import Scan

_REACH = 4
"""Sigmas."""
_UNCHANGED = np.ones(1)


def smooth(scan: Scan, sigma: float, geometry: Geometry, keep: Bools | None) -> Scan:
    """`sigma` is in voxels along the finest axis; thicker slices get proportionally fewer."""
    spacing = geometry.spacing
    finest = spacing[np.array(scan.shape) > 1].min(initial=np.inf)
    kernels = [_gaussian(sigma * min(1, finest / step)) for step in spacing]
    values = scan.stored.astype(np.float32, order="C")
    if keep is not None:
        np.copyto(values, 0, where=~keep[..., None])
    _blur(values, kernels)
    if keep is not None:
        share = keep[..., None].astype(np.float32)
        _blur(share, kernels)
        np.divide(values, share, out=values, where=keep[..., None])
    return replace(scan, stored=values)


def _gaussian(sigma: float) -> Floats:
    return np.asarray(cv2.getGaussianKernel(2 * round(_REACH * sigma) + 1, sigma), np.float64)


def _blur(volume: Array, kernels: list[Floats]) -> None:
    between, down, across = kernels
    passes = [(volume, across, down)]
    if len(volume) > 1:
        passes.append((volume.swapaxes(0, 1), _UNCHANGED, between))
    for done, (planes, along_rows, along_columns) in enumerate(passes):
        for index, plane in enumerate(planes):
            progress.report("Smoothing", (done + index / len(planes)) / len(passes))
            blurred = cv2.sepFilter2D(
                plane, -1, along_rows, along_columns, borderType=cv2.BORDER_REFLECT
            )
            plane[...] = blurred.reshape(plane.shape)
