"""`KMeans`: scikit-learn's estimator, fitted by this engine."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from kmeans_studio.api.clustering import fit
from kmeans_studio.arrays import Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels.jit import cores
from kmeans_studio.errors import InputError

try:
    from sklearn import cluster
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'ks.KMeans needs scikit-learn: pip install "kmeans-studio[sklearn]". ks.fit does not.',
        name="sklearn",
    ) from error

_MOST_DENSIFIED = 2**24
"""A sparse matrix of more cells than this is left to scikit-learn."""
_STARTS_IN_A_SEARCH = 10


class KMeans(cluster.KMeans):  # type: ignore[misc]
    """`sklearn.cluster.KMeans`, with its parameters, attributes and methods, over `ks.fit`.

    The default `init`, "k-means++", goes on to search past local minima, once for each ten of
    `n_init`. Any other runs plain Lloyd. Lloyd runs until no label changes and X is never written
    to, so `tol`, `algorithm`, `copy_x` and `verbose` have no effect.
    """

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:  # noqa: N803
        """Cluster the rows of (n_samples, n_features) X. `y` is ignored."""
        if issparse(X) and np.prod(X.shape, dtype=float) > _MOST_DENSIFIED:
            super().fit(X, y, sample_weight)
            return self
        self._validate_params()
        points = validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32])
        points, k = points.toarray() if issparse(points) else points, self.n_clusters
        if len(points) < k:
            raise InputError(f"n_samples={len(points)} should be >= n_clusters={k}.")
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(points), sample_weight)
        found = min(
            (fit(points, k, weights=sample_weight, **run) for run in self._runs(points)),
            key=lambda each: each.inertia,
        )
        # With too few distinct points there are still K centres, of which some are repeats.
        centers = np.resize(found.centers, (k, points.shape[1]))
        self.cluster_centers_ = centers.astype(points.dtype)
        self.labels_ = found.labels.astype(np.int32, copy=False)
        self.inertia_ = found.inertia
        self.n_iter_ = min(max(found.iterations, 1), self.max_iter)
        self._n_features_out, self._n_threads = k, cores()  # The inherited methods read these.
        return self

    def predict(self, X: Any) -> Ints:  # noqa: N803
        """(n_samples,) each row's nearest centre, with ties settled as in `labels_`."""
        check_is_fitted(self)
        if issparse(X):
            return np.asarray(super().predict(X))
        points = validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        return Dataset(points).nearest(self.cluster_centers_)

    def _runs(self, points: Any) -> list[dict[str, Any]]:
        """The other arguments of `ks.fit`, for each call of it."""
        random, seed = check_random_state(self.random_state), self.random_state
        seed = seed if isinstance(seed, Integral) else random.randint(2**31 - 1)
        run = {"init": self.init, "seed": seed, "max_iter": self.max_iter}
        count = _STARTS_IN_A_SEARCH if self.n_init == "auto" else self.n_init
        if callable(self.init):
            starts = (self.init(points, self.n_clusters, random_state=random) for _ in range(count))
            return [run | {"init": start} for start in starts]
        if not isinstance(self.init, str):
            return [run]
        if self.init == "random":
            return [run | {"restarts": count}]
        return [run | {"init": "best", "restarts": -(-count // _STARTS_IN_A_SEARCH)}]
