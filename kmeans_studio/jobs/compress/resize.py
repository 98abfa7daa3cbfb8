"""Shrinking a picture or an animation before it is cut to a palette."""

from dataclasses import replace

import numpy as np
from PIL import Image

from kmeans_studio import progress
from kmeans_studio.arrays import Bytes
from kmeans_studio.files.images.picture import Animation, Picture
from kmeans_studio.limits import MAX_PALETTE

_SPRITE_COLOURS, _SPRITE_SIDE = 64, 512


def shrink(picture: Picture, max_side: int | None) -> tuple[Bytes, Animation | None]:
    """The first frame and the animation, with no side longer than `max_side`. Never enlarged."""
    animation = picture.animation() if picture.animation else None
    frames = animation.frames if animation else picture.pixels[None]
    height, width = frames.shape[1:3]
    if max_side is None or max(height, width) <= max_side:
        return frames[0], animation
    scale = max_side / max(height, width)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    blocky = all(map(_is_pixel_art, frames[:: 1 + len(frames) // 8]))
    method = Image.Resampling.NEAREST if blocky else Image.Resampling.LANCZOS
    shrunk = np.empty((len(frames), *size[::-1], frames.shape[3]), np.uint8)
    for at, frame in enumerate(frames):
        progress.report()
        # Pillow weights colour by alpha as it resamples, so hidden colours never reach an edge.
        shrunk[at] = Image.fromarray(frame).resize(size, method)
    return shrunk[0], animation and replace(animation, frames=shrunk)


def _is_pixel_art(pixels: Bytes) -> bool:
    """Few colours, in blocks that have been enlarged or in the flat patches of a small sprite.

    Text, thin lines and dithered photos have few colours too, but must be averaged.
    """
    if (colours := Image.fromarray(pixels).getcolors(MAX_PALETTE)) is None:
        return False
    across, down = pixels[:, 1:] != pixels[:, :-1], pixels[1:] != pixels[:-1]
    cuts = across.any(axis=0).any(axis=1), down.any(axis=(1, 2))
    if not any((each[1:] & each[:-1]).any() for each in cuts):
        return True
    if len(colours) > _SPRITE_COLOURS or max(pixels.shape) > _SPRITE_SIDE:
        return False
    edges = across[1:].any(axis=2) | down[:, 1:].any(axis=2)
    return bool(edges.sum() <= 0.6 * edges.size)
