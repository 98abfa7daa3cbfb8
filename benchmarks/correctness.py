"""How often the default fit finds every true cluster, beside scikit-learn."""

from collections.abc import Iterator

from sklearn.cluster import KMeans

import kmeans_studio as ks
from benchmarks import franti
from benchmarks.measure import print_table

SEEDS = range(20)


def rates() -> Iterator[tuple[object, ...]]:
    for name in franti.NAMES:
        points, truth = franti.load(name)
        k = len(truth)
        runs = [[ks.fit(points, k, seed=seed).centers for seed in SEEDS]]
        for restarts, seeds in ((1, SEEDS), (10, SEEDS[:10])):
            models = [KMeans(k, n_init=restarts, random_state=seed) for seed in seeds]
            runs.append([model.fit(points).cluster_centers_ for model in models])
        found = [sum(franti.centroid_index(centers, truth) == 0 for centers in run) for run in runs]
        ours, default, restarted = (
            f"{n} of {len(run)}" for n, run in zip(found, runs, strict=True)
        )
        yield name, k, ours, f"{len(SEEDS)} of {len(SEEDS)}", default, restarted


if __name__ == "__main__":
    print_table(("set", "K", "ours", "target", "scikit-learn", "with n_init=10"), rates())
