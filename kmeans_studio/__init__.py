"""k-means Studio. `fit`, `iterate` and `quantize` load on first use, so importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmeans_studio.api.clustering import fit, iterate
    from kmeans_studio.api.pictures import quantize

__all__ = ["fit", "iterate", "quantize"]

_HOMES = {"fit": "clustering", "iterate": "clustering", "quantize": "pictures"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)
