"""What shapes a compressed picture, besides the run bar."""

from dataclasses import dataclass
from typing import Literal

from kmeans_studio.jobs.recipe import Run

Dither = Literal["diffusion", "ordered", "none"]

DEFAULT_STRENGTH = 0.8
DEFAULT_QUALITY = 70
DEFAULT_RUN = Run(k=16)
TEXTBOOK_RUN = Run(k=16, start="random", max_iter=10)


@dataclass(frozen=True)
class Settings:
    """Colours are written #rrggbb, or #rrggbbaa where they are not opaque."""

    dither: Dither = "diffusion"
    strength: float = DEFAULT_STRENGTH
    """Of the dithering, from 0 to 1."""
    thrift: float = 1.0
    """How much looks error diffusion trades for bytes. At 0 it ignores the file's size."""
    keep: tuple[str, ...] = ()
    """Colours that are in the palette exactly, counted in K."""
    palette: tuple[str, ...] = ()
    """A fixed palette, in its own order. If there is one, nothing is clustered and K is unused."""
    max_side: int | None = None
    """Shrink the picture first, so that neither side is longer."""
    textbook: bool = False
    """Plain RGB, every pixel counted alike and given its nearest centre. Goes with TEXTBOOK_RUN."""
    accents: bool = False
    """Favour distinct, vivid colours over those that cover the most, as a designer would."""

    @property
    def diffuses(self) -> bool:
        """Whether error is diffused, and so whether thrift has any effect."""
        return self.dither == "diffusion" and self.strength > 0 and not self.textbook


@dataclass(frozen=True)
class Model:
    palette: tuple[str, ...]
