"""The constant that fills a CT outside its field of view, which few scanners declare."""

from dataclasses import replace

import numpy as np

from kmeans_studio.files.scans.scan import Scan

# Hounsfield units.
_LOWEST_AIR = -1024
_AIR, _AIR_NOISE = -1000, 100
_SOME_AIR = 0.02


def without_fill(scan: Scan) -> Scan:
    """With the fill marked as padding."""
    stored = scan.stored[..., 0]
    corners = stored[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    fill = corners.flat[0]
    if (
        scan.colour
        or (corners != fill).any()
        or (scan.valid is not None and not scan.valid[0, 0, 0])
    ):
        return scan
    padding = stored == fill
    if fill * scan.slope + scan.intercept >= _LOWEST_AIR:
        # Air can have this value too, so only what lies outside a round field of view is fill.
        rows, columns = stored.shape[1:]
        down, across = np.ogrid[:rows, :columns]
        beyond = (
            np.hypot(down - (rows - 1) / 2, across - (columns - 1) / 2) - min(rows, columns) / 2
        )
        always = padding.all(axis=0)
        inner = always[(beyond > -4) & (beyond < -2)]
        if not always[beyond > 1].all() or 2 * inner.sum() >= inner.size:
            return scan
        padding &= always & (beyond > -2)
    valid = ~padding if scan.valid is None else scan.valid & ~padding
    return replace(scan, valid=valid, uncalibrated=scan.uncalibrated or scan)


def without_fill_if_ct(scan: Scan) -> Scan:
    """For formats that name no modality. A CT shows by its air, with nothing lower but the fill."""
    fill = scan.values((0, 0, 0))[0]
    if not fill < _AIR - _AIR_NOISE:
        return scan
    values = scan.values(scan.sample())
    rest = values[values != fill]
    air, lower = np.abs(rest - _AIR) <= _AIR_NOISE, rest < _AIR - _AIR_NOISE
    return without_fill(scan) if air.sum() > max(_SOME_AIR * len(rest), 10 * lower.sum()) else scan
