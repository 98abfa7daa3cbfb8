"""k-means Studio. Each name loads on first use, so importing is instant."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmeans_studio.api.clustering import fit, iterate
    from kmeans_studio.api.estimator import KMeans as KMeans
    from kmeans_studio.api.pictures import quantize
    from kmeans_studio.api.scans import segment
    from kmeans_studio.api.tables import cluster, load

# Without KMeans, so that `import *` needs no scikit-learn.
__all__ = ["cluster", "fit", "iterate", "load", "quantize", "segment"]


def __getattr__(name: str) -> object:
    match name:
        case "fit" | "iterate":
            from kmeans_studio.api import clustering

            return getattr(clustering, name)
        case "KMeans":
            from kmeans_studio.api.estimator import KMeans

            return KMeans
        case "cluster" | "load":
            from kmeans_studio.api import tables

            return getattr(tables, name)
        case "quantize":
            from kmeans_studio.api.pictures import quantize

            return quantize
        case "segment":
            from kmeans_studio.api.scans import segment

            return segment
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
