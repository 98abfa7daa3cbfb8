"""The constants of error diffusion.

They were fitted on the odd-numbered Kodak photos to bytes at an equal SSIMULACRA2 score, with
penalties for what that score forgives and eyes don't: coloured speckle, streaks and hue bands.
"""

from typing import NamedTuple

import numpy as np

from kmeans_studio.arrays import Array

_FULL_THRIFT_STRENGTH = 0.8
_WINDOW = 32768 - 16
"""How far back deflate can copy from."""
_COPIED_ROWS = 2


class Tuning(NamedTuple):
    gain: np.float32
    """The share of error that is passed on."""
    taps: Array
    """(4,) how it is split: right, below left, below, below right."""
    drift: Array
    """(4,) weight of each axis's accumulated error, which is seen from afar."""
    grain: Array
    """(4,) weight of each axis's error in the pixel itself."""
    copy_bits: Array
    """What it costs to open a copy from one row up, from two, and so on."""
    thrift: np.float32
    """What a bit costs, in weighted squared error."""


def tuning(gap: float, shape: tuple[int, ...], strength: float, thrift: float) -> Tuning:
    """`gap` is the mean distance from a pixel to its nearest entry: a coarse palette hides more.

    As `strength` falls to 0, so does the trade for bytes, and each pixel gets its nearest entry.
    """
    rows = min(_COPIED_ROWS, _WINDOW // (shape[1] + 1)) if thrift else 0
    bit = 1.2 * min(max(gap, 1), 18) ** 1.42
    # Large pictures are smoother from pixel to pixel, so the same price would cost them more looks.
    bit *= min(1, 400_000 / (shape[0] * shape[1])) ** 0.2
    return Tuning(
        gain=np.float32(strength),
        taps=_floats(0.62, 0.09, 0.28, 0.01),
        drift=_floats(1, 0.12, 0.19, 1),
        grain=_floats(0.28, 0.55, 0.19, 0.3),
        copy_bits=_floats(*range(15, 15 + rows)),
        thrift=np.float32(bit * thrift * min(1, strength / _FULL_THRIFT_STRENGTH) ** 2),
    )


def visibility(texture: Array, relief: Array) -> Array:
    """(rows, 3, columns): how plainly drift in lightness, error in hue and grain show."""
    masking = 1 + relief / 22**2
    return np.stack([1 / masking, masking**-0.3, 1 / (1 + texture / 5.3**2)], 1)


def _floats(*values: float) -> Array:
    return np.array(values, np.float32)
