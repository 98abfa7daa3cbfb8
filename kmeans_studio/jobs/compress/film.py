"""An animation on one palette, ready to be written."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_studio.arrays import Bytes
from kmeans_studio.engine.palette.animate import animate
from kmeans_studio.engine.palette.points import with_alpha
from kmeans_studio.engine.palette.survey import packed
from kmeans_studio.files.images.animation import Layer, apng, gif, webp
from kmeans_studio.files.images.picture import Animation, Format
from kmeans_studio.files.images.write import check_sides
from kmeans_studio.limits import MAX_PALETTE


@dataclass(frozen=True, eq=False)
class Film:
    source: Animation
    indices: Bytes
    """(N, H, W): what each frame shows."""
    palette: Bytes
    """(k or k + 1, 4): the result's, with a clear entry to say that a pixel stays as it is."""
    layers: tuple[Layer, ...]

    @classmethod
    def of(
        cls,
        source: Animation,
        indices: Bytes,
        palette: Bytes,
        steady: Bytes,
        strength: float = 0.0,
        thrift: float = 0.0,
    ) -> Self:
        """From each frame's (N, H, W) undithered `indices`. The rest is as for `animate`."""
        palette, indices = _with_one_clear_entry(with_alpha(palette), indices, steady)
        # Translucent pixels can't be laid over the frame before, so their box replaces it.
        blended = not (palette[:, 3] % 255).any()
        stored = animate(source.frames, indices, palette, steady, strength, thrift)
        layers = []
        for at, (box, symbols, lzw, erased) in enumerate(stored):
            held = symbols if blended else indices[at][box]
            left, top = box[1].start, box[0].start
            layers.append(Layer(left, top, held, lzw, erased, source.milliseconds[at], blended))
        return cls(source, indices, palette, tuple(layers))

    def encode(self, kind: Format) -> bytes:
        check_sides(self.indices.shape[1:], kind)
        if kind == "gif" and not self.layers[0].blended:
            hard = hardened(self.palette)
            return self.of(self.source, self.indices, hard, hard[:0]).encode(kind)
        writer = {"gif": gif, "png": apng, "webp": webp}[kind]
        return writer(self.layers, self.palette, self.source.plays)


def hardened(palette: Bytes) -> Bytes:
    """As a GIF shows it, with nothing between clear and opaque."""
    hard = palette.copy()
    hard[:, 3:] = 255 * (hard[:, 3:] >= 128)
    return hard


def _with_one_clear_entry(palette: Bytes, indices: Bytes, steady: Bytes) -> tuple[Bytes, Bytes]:
    """A full palette gives up the entry that is missed the least."""
    palette, merged = palette.copy(), np.arange(len(palette), dtype=np.uint8)
    if len(clear := np.flatnonzero(palette[:, 3] == 0)):
        merged[clear] = clear[0]
    elif len(palette) < MAX_PALETTE:
        palette = np.pad(palette, ((0, 1), (0, 0)))
    else:
        gaps = ((palette[:, None] - palette.astype(float)) ** 2).sum(2)
        np.fill_diagonal(gaps, np.inf)
        uses = sum(np.bincount(frame.ravel(), minlength=MAX_PALETTE) for frame in indices)
        loss = uses * gaps.min(1) * np.where(np.isin(packed(palette), packed(steady)), 1e9, 1)
        spare = int(np.argmin(loss))
        merged[spare], palette[spare] = np.argmin(gaps[spare]), 0
    return palette, merged[indices]
