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


def measured(fit, points: np.ndarray, seeds: range) -> tuple[np.ndarray, np.ndarray]:
    """(K, seed) costs, and for each K the median seed's seconds."""
    found = np.empty((2, len(KS), len(seeds)))
    fit(points, KS[0], 0)
    for row, seed in np.ndindex(found.shape[1:]):
        start = time.perf_counter()
        found[:, row, seed] = fit(points, KS[row], seed), time.perf_counter() - start
    return found[0], np.median(found[1], axis=1)


def summary(name: str, *columns: np.ndarray) -> tuple[str, ...]:
    *excesses, our_time, their_time = columns
    return (
        name,
        *(f"{(each <= 1e-3).mean():.1%}; {each.max():.2%}" for each in excesses),
        f"{our_time.mean() * 1000:.1f} ms",
        f"{their_time.sum() / our_time.sum():.1f}x; {(their_time / our_time).min():.1f}x",
    )


def rows(known: dict[str, list[float]]) -> Iterator[tuple[str, ...]]:
    everything = []
    for name, points in tables():
        if name not in known:
            known[name] = restarted(points)
        our_costs, our_time = measured(ours, points, SEEDS)
        their_costs, their_time = measured(theirs, points, SEEDS[:1])
        best = np.column_stack([known[name], our_costs, their_costs]).min(axis=1, keepdims=True)
        known[name] = best.ravel().tolist()
        everything.append((our_costs / best - 1, their_costs / best - 1, our_time, their_time))
        yield summary("{}, {:,} x {}".format(name, *points.shape), *everything[-1])
    yield summary("all", *map(np.concatenate, zip(*everything, strict=True)))


if __name__ == "__main__":
    kept = Path(sys.argv[1]) if sys.argv[1:] else None
    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    header = ("table", "within 0.1%; worst", "n_init=10", "ours takes", "ratio; least")
    print_table(header, rows(known))
    if kept:
        kept.write_text(json.dumps(known))
