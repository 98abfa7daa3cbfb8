"""The constants of error diffusion.

They were fitted on the odd-numbered Kodak photos to bytes at an equal SSIMULACRA2 score, with
penalties for what that score forgives and eyes don't: coloured speckle, streaks and hue bands.
"""

import numpy as np

from kmeans_studio.arrays import Array
from kmeans_studio.engine.palette.trellis import Tuning

USUAL_STRENGTH = 0.8
_WINDOW = 32768 - 16
"""How far back deflate can copy from."""
_SOURCES = ((1, 8), (1, 0), (2, 8), (2, 0))


def tuning(k: int, width: int, strength: float, thrift: float) -> Tuning:
    """As `strength` falls to 0, so does the trade for bytes: each pixel gets its nearest entry."""
    sources = [(up, left) for up, left in _SOURCES if thrift and up * (width + 1) < _WINDOW]
    reach = np.array(sources, np.int64).reshape(-1, 2)
    return Tuning(
        gains=_floats(strength, strength**0.7, strength**0.7),
        taps=_floats(0.68, 0.135, 0.165, 0.02),
        limits=_floats(40, 40, 60),
        drift=_floats(1, 0.22, 0.25),
        grain=_floats(0.28, 0.6, 0.2, 2),
        sources=reach,
        copy_bits=_floats(*12 + np.log2(reach[:, 0])),
        run_bits=4.0,
        length_bits=0.08,
        thrift=float(7.5 * (64 / k) ** 0.25 * thrift * min(1, strength / USUAL_STRENGTH) ** 2),
    )


def visibility(texture: Array, relief: Array) -> Array:
    """(rows, 3, columns): how plainly drift in lightness, error in hue and grain show in a block."""
    masking = 1 + relief / 14**2
    return np.stack([masking**-1, masking**-0.5, (1 + texture / 4**2) ** -0.6], 1)


def _floats(*values: float) -> Array:
    return np.array(values, np.float32)
