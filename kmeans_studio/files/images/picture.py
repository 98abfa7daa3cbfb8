"""A picture as loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.files.origin import Origin

Format = Literal["png", "gif", "webp"]
"""What an indexed picture or animation can be written as."""


@dataclass(frozen=True, eq=False)
class Animation:
    frames: Bytes
    """(N, H, W, 3 or 4): each as it is shown, in the form of `Picture.pixels`."""
    milliseconds: tuple[float, ...]
    plays: int = 0
    """How many times it is played. 0 is for ever."""

    @property
    def stacked(self) -> Bytes:
        """(N * H, W, 3 or 4): the frames as one tall picture."""
        return self.frames.reshape(-1, *self.frames.shape[2:])


@dataclass(frozen=True, eq=False)
class Picture:
    origin: Origin
    pixels: Bytes
    """(H, W, 3 or 4): upright sRGB, with straight alpha only where some pixel is not opaque."""
    grey: bool = False
    """Whether every visible pixel has R = G = B, however the file stored it."""
    values: Array | None = None
    """(H, W) or (H, W, 3): the file's own numbers, upright, where they are deeper than 8 bits,
    or are greys that the file's gamma or profile changed."""
    frames: int = 1
    notes: tuple[str, ...] = ()
    """Where there are several frames, the first note says that only one is used."""
    animation: Callable[[], Animation] | None = None
    """Reads the frames of an animation, once. `pixels` is the first of them."""
    usual_format: Format = "png"
    """What it is written as by default: an animation keeps its own format."""
