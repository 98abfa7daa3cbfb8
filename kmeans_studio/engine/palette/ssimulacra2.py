"""SSIMULACRA2, Jon Sneyers' score of how like its original a picture looks.

Both pictures are compared in XYB at six scales, by SSIM, by edges gained and by edges lost. The
mean and the 4-norm of each of those maps are weighted and summed. 100 is identical, 90 cannot be
told apart, 70 is high quality and 30 is low.
"""

from collections.abc import Callable

import numpy as np

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.colour import to_linear
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel, map_chunks, subroutine

_WEIGHTS = np.array(
    [
        [0, 0.00074, 0, 0, 0.00078, 0],
        [0, 0.00044, 0, 1.10417, 0.00066, 0.00015],
        [0, 0.0016, 0, 1.84225, 11.4412, 0],
        [0.0008, 0.00018, 0, 1.87876, 10.9491, 0],
        [0.00073, 0.967794, 0, 0.00014, 0.998177, 0.00032],
        [0.00046, 0, 0, 0.0014, 0, 0],
        [0, 0, 0, 7.46689, 0, 17.4458],
        [0.00062, 0, 0, 6.68368, 0.00038, 1.02789],
        [225.205, 0, 0, 19.2132, 0.0011, 0.0012],
        [176.393, 0, 0, 24.433, 0.285208, 0.00045],
        [0, 0, 0, 34.7791, 44.8356, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0.00087, 0, 0, 0, 0],
        [0, 0.00053, 0, 0.00017, 0, 0],
        [0, 0, 0, 0.00042, 0.0017, 0],
        [0.0021, 0, 0, 8.82698, 23.1924, 0],
        [95.108, 0.986398, 0.983438, 0.0012, 171.267, 0.980786],
        [0, 0, 0, 0.00051, 0, 0.00011],
    ]
)
"""A row for each scale of X, then of Y, then of B: the three maps' means, then their 4-norms."""
_NEGLIGIBLE = 0.001
"""A plane with no weight above this is skipped. Two of the three largest are such."""
_BACKDROPS = (26, 230)
_SCALES, _SMALLEST_SIDE, _BAND_ROWS = 6, 8, 128
_RADIUS = 5
_BELL = np.exp(-0.5 * (np.arange(-_RADIUS, _RADIUS + 1) / 1.5) ** 2)
_GAUSSIAN = (_BELL / _BELL.sum()).astype(np.float32)
_LIGHT = to_linear(np.arange(256)).astype(np.float32)
_BIAS = 0.0037930732552754493
_BLACK = _BIAS ** (1 / 3)
f32 = np.float32


Rows = Callable[[int, int], Array]
"""A picture's rows from top to bottom, as (rows, 3, W) linear light. They are made a band at a
time, since the two largest scales of a photo would take several times its room."""


def ssimulacra2(original: Bytes, changed: Bytes, palette: Bytes | None = None) -> float:
    """The score, at most 100, of two (H, W, 3 or 4) sRGB pictures.

    With a `palette`, `changed` is (H, W) indices into it. With transparency the score is the lower
    of those on a dark and on a light backdrop.
    """
    if (zoom := -(-_SMALLEST_SIDE // min(original.shape[:2]))) > 1:
        original, changed = (each.repeat(zoom, 0).repeat(zoom, 1) for each in (original, changed))
    opaque = original.shape[2] == (changed if palette is None else palette).shape[-1] == 3
    return min(
        _score([_lit(original, None, grey), _lit(changed, palette, grey)], *original.shape[:2])
        for grey in _BACKDROPS[: 1 if opaque else 2]
    )


def _lit(picture: Bytes, palette: Bytes | None, backdrop: int) -> Rows:
    def rows(top: int, bottom: int) -> Array:
        band = picture[top:bottom]
        return _to_light(frozen(band if palette is None else palette.take(band, axis=0)), backdrop)

    return rows


def _halved(picture: Rows) -> Rows:
    def rows(top: int, bottom: int) -> Array:
        light = picture(2 * top, 2 * bottom)
        half = np.empty((bottom - top, 3, -(-light.shape[2] // 2)), f32)
        _halve(light, half)
        return half

    return rows


def _held(light: Array) -> Rows:
    return lambda top, bottom: light[top:bottom]


def _score(pair: list[Rows], height: int, width: int) -> float:
    scales = sum(-(-min(height, width) // 2**scale) >= _SMALLEST_SIDE for scale in range(_SCALES))
    # With fewer scales, the published method still reads the weights from the top without gaps.
    weights, total = _WEIGHTS[: 3 * scales].reshape(3, scales, 6), 0.0
    for scale in range(scales):
        wanted = weights[:, scale].max(axis=1) > _NEGLIGIBLE
        norms, pair = _compare(pair, height, width, wanted, hold=scale > 0)
        height, width = -(-height // 2), -(-width // 2)
        total += 0.9562382616834844 * float((norms * weights[:, scale]).sum())
    total *= 2.326765642916932 - 0.020884521182843837 * total + 6.248496625763138e-5 * total**2
    return float(100 - 10 * total**0.6276336467831387)


def _compare(
    pair: list[Rows], height: int, width: int, wanted: Array, *, hold: bool
) -> tuple[Floats, list[Rows]]:
    """One scale's (3, 6) norms, and the pair at half the size, which it may `hold` in memory."""
    halves = [np.empty((-(-height // 2), 3, -(-width // 2)), f32) for _ in pair if hold]

    def band(start: int, stop: int) -> Floats:
        top, bottom = max(0, start - _RADIUS), min(height, stop + _RADIUS)
        lights = [rows(top, bottom) for rows in pair]
        for light, half in zip(lights, halves, strict=False):
            _halve(light[start - top : stop - top], half[start // 2 :])
        sums = np.zeros((3, 6))
        for channel in np.flatnonzero(wanted).tolist():
            first, second = (_xyb_plane(light, channel) for light in lights)
            _sum_maps(first, second, start - top, stop - top, sums[channel])
        return sums

    means = np.sum(map_chunks(band, height, _BAND_ROWS), axis=0) / (height * width)
    return means ** [1, 1, 1, 0.25, 0.25, 0.25], [*map(_held, halves)] or [*map(_halved, pair)]


@kernel
def _to_light(pixels: Bytes, backdrop: int) -> Array:
    height, width, channels = pixels.shape
    light = np.empty((height, 3, width), f32)
    for y in range(height):
        for channel in range(3):
            if channels == 3:
                for x in range(width):
                    light[y, channel, x] = _LIGHT[pixels[y, x, channel]]
            else:
                for x in range(width):
                    alpha = np.int32(pixels[y, x, 3])
                    laid = pixels[y, x, channel] * alpha + backdrop * (255 - alpha)
                    light[y, channel, x] = _LIGHT[np.uint32(laid + 127) // np.uint32(255)]
    return light


@kernel
def _halve(light: Array, half: Array) -> None:
    height, _, width = light.shape
    for y in range((height + 1) // 2):
        for channel in range(3):
            upper, lower = light[2 * y, channel], light[min(2 * y + 1, height - 1), channel]
            out = half[y, channel]
            for x in range(width // 2):
                block = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
                out[x] = f32(0.25) * block
            if width % 2:
                out[-1] = f32(0.5) * (upper[-1] + lower[-1])


@subroutine
def _response(light: Array, y: int, x: int, red: float, green: float) -> Array:
    """A cone's cube root, by a guess and one step of Halley's method, which unlike cbrt is SIMD."""
    mixed = f32(red) * light[y, 0, x] + f32(green) * light[y, 1, x] + f32(_BIAS)
    mixed += f32(1 - red - green) * light[y, 2, x]
    root = np.sqrt(mixed)
    guess = f32(0.3463) * root + f32(0.7003) * np.sqrt(root) - f32(0.0401)
    cube = guess * guess * guess
    response: Array = guess * (cube + mixed + mixed) / (cube + cube + mixed)
    return response


@kernel
def _xyb_plane(light: Array, channel: int) -> Array:
    """(H, W): X, Y or B - Y, moved and scaled to lie within about 0 to 1."""
    height, _, width = light.shape
    plane = np.empty((height, width), f32)
    for y in range(height):
        for x in range(width):
            long, medium = _response(light, y, x, 0.3, 0.622), _response(light, y, x, 0.23, 0.692)
            if channel == 0:
                plane[y, x] = f32(7) * (long - medium) + f32(0.42)
            else:
                plane[y, x] = f32(0.5) * (long + medium) + f32(0.01 - _BLACK)
        if channel == 2:
            for x in range(width):
                short = _response(light, y, x, 0.2434226892, 0.2047674442)
                plane[y, x] = short - plane[y, x] + f32(0.56 - _BLACK)
    return plane


@kernel
def _sum_maps(first: Array, second: Array, start: int, stop: int, sums: Floats) -> None:
    """Add to (6,) `sums` the three maps and their fourth powers, over some rows of two planes.

    The blur sees mirrored rows above and below and zeros to each side, as PyPI's ssimulacra2 does.
    """
    height, width = first.shape
    # SSIM is taken from the planes' difference, as the usual form cancels badly in 32 bits.
    moments = np.empty((height, 4, width), f32)
    line = np.zeros(width + 2 * _RADIUS, f32)
    for y in range(height):
        for moment in range(4):
            _moment(first[y], second[y], moment, line[_RADIUS:])
            out = moments[y, moment]
            for x in range(width):
                total = f32(0)
                for tap in range(2 * _RADIUS + 1):
                    total += _GAUSSIAN[tap] * line[x + tap]
                out[x] = total
    blurred = np.empty((4, width), f32)
    for y in range(start, stop):
        blurred[:] = 0
        for tap in range(2 * _RADIUS + 1):
            row = y + tap - _RADIUS
            row = min(max(row, -1 - row), 2 * height - 1 - row)
            source, out = moments[row].ravel(), blurred.ravel()
            for x in range(4 * width):
                out[x] += _GAUSSIAN[tap] * source[x]
        _sum_row(first[y], second[y], blurred, sums)


@subroutine
def _moment(first: Array, second: Array, moment: int, out: Array) -> None:
    for x in range(len(first)):
        a, b = first[x], second[x]
        if moment < 2:
            out[x] = a if moment == 0 else b - a
        else:
            out[x] = a * a + b * b if moment == 2 else (b - a) * (b - a)


def _row_sums(first: Array, second: Array, blurred: Array, sums: Floats) -> None:
    one, zero = f32(1), f32(0)
    ssim = gained = lost = ssim4 = gained4 = lost4 = zero
    for x in range(len(first)):
        mean, shift = blurred[0, x], blurred[1, x]
        variances = blurred[2, x] - mean * mean - (mean + shift) * (mean + shift) + f32(0.0009)
        noise = (blurred[3, x] - shift * shift) / variances
        unlike = max(zero, shift * shift + noise * (one - shift * shift))
        edge = abs(first[x] - mean)
        growth = (abs(first[x] - mean + (second[x] - first[x] - shift)) - edge) / (one + edge)
        more, less = max(zero, growth), max(zero, -growth)
        ssim, gained, lost = ssim + unlike, gained + more, lost + less
        ssim4, gained4, lost4 = ssim4 + unlike**4, gained4 + more**4, lost4 + less**4
    for at, value in enumerate((ssim, gained, lost, ssim4, gained4, lost4)):
        sums[at] += value


_sum_row = subroutine(_row_sums, reorder=True)
