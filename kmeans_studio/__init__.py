"""k-means Studio. Each name loads on first use, so importing is instant."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmeans_studio.api.clustering import fit, iterate
    from kmeans_studio.api.pictures import quantize

__all__ = ["fit", "iterate", "quantize"]


def __getattr__(name: str) -> object:
    match name:
        case "fit" | "iterate":
            from kmeans_studio.api import clustering

            return getattr(clustering, name)
        case "quantize":
            from kmeans_studio.api.pictures import quantize

            return quantize
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
