"""How near the default fit comes to the best known cost on real tables, and how fast.

The best known cost is the least of scikit-learn's 200 restarts and every run here. The restarts
take some minutes: name a JSON file, and they are kept in it for the next time.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

import kmeans_studio as ks
from benchmarks.measure import DATA, print_table

KS, SEEDS = range(3, 13), range(5)
BUSINESS = {
    "credit_cards.csv": {},
    "marketing_campaign.csv": {"sep": ";"},
    "online_retail.csv.gz": {},
    "star_wars.csv": {"encoding": "latin-1", "skiprows": [1]},
}


def tables() -> Iterator[tuple[str, np.ndarray]]:
    """Each table's numeric columns, standardised: as they are, and after taking logarithms."""
    files = dict.fromkeys(sorted((DATA / "groups").glob("*.csv")), {})  # noqa: RUF024
    files |= {DATA / "tables/business" / name: options for name, options in BUSINESS.items()}
    for path, options in files.items():
        frame = pd.read_csv(path, **options).select_dtypes("number")
        frame = frame.drop(columns=["group", "ID", "CustomerID", "RespondentID"], errors="ignore")
        raw = frame.loc[:, frame.nunique() > 1].dropna().to_numpy(float)
        for kind, values in (("raw", raw), ("logged", np.sign(raw) * np.log1p(abs(raw)))):
            standardised = (values - values.mean(0)) / values.std(0)
            yield f"{path.name.split('.')[0]}, {kind}", np.ascontiguousarray(standardised)


def restarted(points: np.ndarray) -> list[float]:
    """For each K. Repeated rows become weights, which changes no cost."""
    distinct, counts = np.unique(points, axis=0, return_counts=True)
    models = (KMeans(k, n_init=200, tol=0, random_state=99) for k in KS)
    return [model.fit(distinct, sample_weight=counts).inertia_ for model in models]


def theirs(points: np.ndarray, k: int, seed: int) -> float:
    return KMeans(k, n_init=10, random_state=seed).fit(points).inertia_


def ours(points: np.ndarray, k: int, seed: int) -> float:
    return ks.fit(points, k, seed=seed).inertia


def measured(fit, points: np.ndarray) -> np.ndarray:
    """(2, K, seed) costs and seconds."""
    found = np.empty((2, len(KS), len(SEEDS)))
    fit(points, KS[0], 0)
    for row, seed in np.ndindex(found.shape[1:]):
        start = time.perf_counter()
        found[:, row, seed] = fit(points, KS[row], seed), time.perf_counter() - start
    return found


def summary(name: str, excess: np.ndarray, seconds: np.ndarray) -> tuple[str, ...]:
    """Both arrays are (ours or theirs, case, seed). A case's time is its median seed's."""
    ours, theirs = np.median(seconds, axis=2)
    return (
        name,
        *(f"{(each <= 1e-3).mean():.1%}; {each.max():.2%}" for each in excess),
        f"{ours.mean() * 1000:.1f} ms",
        f"{theirs.sum() / ours.sum():.1f}x; {(theirs / ours).min():.1f}x",
    )


def rows(known: dict[str, list[float]]) -> Iterator[tuple[str, ...]]:
    everything = []
    for name, points in tables():
        if name not in known:
            known[name] = restarted(points)
        costs, seconds = np.stack([measured(fit, points) for fit in (ours, theirs)], axis=1)
        best = np.minimum(known[name], costs.min(axis=(0, 2)))
        known[name] = best.tolist()
        everything.append(np.stack([costs / best[:, None] - 1, seconds]))
        yield summary("{}, {:,} x {}".format(name, *points.shape), *everything[-1])
    yield summary("all", *np.concatenate(everything, axis=2))


if __name__ == "__main__":
    kept = Path(sys.argv[1]) if sys.argv[1:] else None
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    header = ("table", "within 0.1%; worst", "n_init=10", "ours takes", "ratio; least")
    print_table(header, rows(known))
    if kept:
        kept.write_text(json.dumps(known))
