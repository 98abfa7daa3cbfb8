"""Dithers the frames of an animation, and stores only what changes from one to the next.

A pixel that stands still keeps its entry, so it cannot flicker. It is therefore chosen with the
more care the longer it will stay, and aims at its mean over that time, which removes noise.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Bytes
from kmeans_studio.engine.colour import LOOKS
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.engine.palette.lzw import FREE, spell
from kmeans_studio.engine.palette.points import to_planes, to_points, with_alpha
from kmeans_studio.engine.palette.survey import packed

Box = tuple[slice, slice]

# Shifts in blue show more in broad areas than in single pixels, and a phrase is broad.
_SPACE = replace(LOOKS, axes=LOOKS.axes * [[1], [1], [1.7]])
_PRICE = 3.0
"""The squared error that a code is worth, in mean errors of the undithered frames."""
_LEAST_ERROR = 2.0
"""Stands in for that mean where thrift is above 1, so that a close palette can be thrifty too."""
_MASKING = 150.0
"""The variance from which texture starts to hide error."""
_HORIZON = 32
_FADE = 0.7
"""What each later frame counts for in a pixel's aim, against the one before."""
_SAMPLE_PIXELS = 1 << 16


def animate(
    frames: Bytes, indices: Bytes, palette: Bytes, steady: Bytes, strength: float, thrift: float
) -> Iterator[tuple[Box, Bytes, Bytes, bool]]:
    """For each frame: the box that is stored, its symbols, their LZW, and whether it is erased.

    frames   (N, H, W, 3 or 4)
    indices  (N, H, W) undithered entries, which become those that are shown
    palette  (k, 4) with a clear entry, which in a box lets the frame before show through
    steady   (n, 4) colours that keep their undithered entry. With no `strength`, all do.
    """
    import cv2

    clear, solid = int(np.argmin(palette[:, 3])), palette[:, 3] == 255
    entries = np.where(solid[:, None], to_points(_SPACE, palette[:, :3]), np.inf).astype(np.float32)
    gap = _mean_error(frames, indices, entries)
    # Up to a thrift of 1, frames that the palette holds exactly stay as they are.
    price = _PRICE * (thrift * gap + _LEAST_ERROR * max(0, thrift - 1)) + 1e-3
    canvas = np.full(indices.shape[1:], clear, np.uint8)
    for now, frame in enumerate(frames):
        progress.report("Choosing each pixel's colour", now / len(frames))
        moved = _moved(frame, frames[now - 1]) if now else np.ones(canvas.shape, bool)
        locked = np.where(moved, indices[now], indices[now - 1]).astype(np.int16)
        free = moved & solid[indices[now]] & bool(strength)
        # Nothing drawn can make a pixel clear again: the box before must be erased.
        vanishing = (indices[min(now + 1, len(frames) - 1)] == clear) & (locked != clear)
        box = _around(free | vanishing | (locked != canvas))
        if not now:
            box = slice(0, frames.shape[1]), slice(0, frames.shape[2])
        if len(steady):
            held = np.isin(_codes(frame[box]), packed(steady)).astype(np.uint8)
            # Thin lines and the outlines of flat shapes fray when dithered, so only thrift may.
            free[box] &= (held if thrift > 1 else cv2.dilate(held, np.ones((3, 3), np.uint8))) == 0
        locked[free] = FREE
        wanted = _wanted(frames, now, box, free[box], entries[indices[now][box]], price)
        shown, symbols = canvas[box].flatten(), np.empty(canvas[box].shape, np.uint8)
        stream = spell(wanted, locked[box].flatten(), shown, entries, clear, strength, symbols)
        canvas[box] = shown.reshape(symbols.shape)
        indices[now] = canvas
        if erased := bool(vanishing.any()):
            canvas[box] = clear
        yield box, symbols, stream, erased


def _mean_error(frames: Bytes, indices: Bytes, entries: Array) -> float:
    picked = np.random.default_rng(0).integers(0, indices.size, _SAMPLE_PIXELS)
    points = _points(frames.reshape(-1, frames.shape[3])[None, picked])[0]
    errors = ((points - entries[indices.ravel()[picked]]) ** 2).sum(1)
    errors = errors[np.isfinite(errors)]
    # What is left where the colours are equal is the rounding of `to_planes`.
    return float(errors[errors > 0.01].sum() / max(1, len(errors)))


def _points(pixels: Bytes) -> Array:
    return to_planes(_SPACE, pixels[..., :3])[:, :3].transpose(0, 2, 1)


def _codes(pixels: Bytes) -> Array:
    return packed(with_alpha(pixels.reshape(-1, pixels.shape[2]))).reshape(pixels.shape[:2])


def _moved(frame: Bytes, before: Bytes) -> Bools:
    moved: Bools = np.logical_or.reduce([*np.moveaxis(frame != before, 2, 0)])
    return moved


def _around(changed: Bools) -> Box:
    """The rows and columns that hold all changes. WebP wants their corner on even numbers."""
    rows, columns = (np.flatnonzero(changed.any(axis)).tolist() or [0] for axis in (1, 0))
    return slice(rows[0] & ~1, rows[-1] + 1), slice(columns[0] & ~1, columns[-1] + 1)


def _wanted(frames: Bytes, now: int, box: Box, free: Bools, nearest: Array, price: float) -> Array:
    """What `spell` takes. Error counts for less in texture, and for more where it stays."""
    import cv2

    aims, stays = frames[now][box][..., :3].copy(), np.ones(free.shape, np.float32)
    ahead = frozen(frames[now : now + _HORIZON])
    _look_ahead(ahead, box[0].start, box[1].start, free.copy(), 0.6 * price, aims, stays)
    wanted = np.zeros((free.size + free.shape[1] + 2, 5), np.float32)
    table = wanted[: free.size].reshape(*free.shape, 5)
    table[..., :3] = points = _points(aims)
    mean, square = (cv2.GaussianBlur(points[..., 0] ** power, (0, 0), 1.5) for power in (1, 2))
    table[..., 3] = (1 + (square - mean**2) / _MASKING) ** -0.25 * stays**0.7 / price
    off = np.where(free[..., None], points - nearest, 0)
    table[..., 4] = 2 * table[..., 3] * np.einsum("yxc,yxc->yx", off, off)
    return wanted


@kernel
def _look_ahead(
    frames: Bytes,
    top: int,
    left: int,
    free: Bools,
    noise: float,
    aims: Bytes,
    stays: Array,
) -> None:
    """Set how many frames each free pixel should stay for, and its mean colour over them.

    A change with a mean square of `noise` halves the chance that it stays.
    """
    for y in range(free.shape[0]):
        for x in range(free.shape[1]):
            if not free[y, x]:
                continue
            track = frames[:, top + y, left + x]
            chance = share = shares = 1.0
            red, green, blue = float(track[0, 0]), float(track[0, 1]), float(track[0, 2])
            for later in range(1, len(track)):
                change = 0.0
                for channel in range(track.shape[1]):
                    change += (float(track[later, channel]) - track[later - 1, channel]) ** 2
                kept = noise / (noise + change / 3)
                chance, share = chance * kept, share * kept * _FADE
                if chance < 0.05:
                    break
                stays[y, x] += chance
                red, green = red + share * track[later, 0], green + share * track[later, 1]
                blue, shares = blue + share * track[later, 2], shares + share
            for channel, total in enumerate((red, green, blue)):
                aims[y, x, channel] = total / shares + 0.5
