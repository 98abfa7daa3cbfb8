"""From a frame to profiled segments, new rows' labels and a workbook, against pandas with
scikit-learn and XlsxWriter."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import kmeans_studio as ks
from benchmarks.measure import best_time, print_table
from kmeans_studio.jobs.points.analysis.profiles import QUANTILES

K = 6


def customers(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    points = random.normal(size=(rows, 10)) + random.normal(0, 2, (K, 10))[np.arange(rows) % K]
    return pd.DataFrame(points.round(3)).add_prefix("x")


def peer(frame: pd.DataFrame) -> Pipeline:
    pipeline = make_pipeline(StandardScaler(), KMeans(K, n_init=10, random_state=0)).fit(frame)
    groups = frame.groupby(pipeline[-1].labels_)
    groups.mean(), groups.quantile(QUANTILES)
    return pipeline


def main() -> None:
    large = customers(1_000_000)
    small = large[:20_000]
    with tempfile.TemporaryDirectory() as name:
        work, book = Path(name, "work.kmeans"), Path(name, "book.xlsx")
        found, pipeline = ks.cluster(small, K), peer(small)
        found.save(work)
        saved, labelled = ks.load(work), small.assign(cluster=found.labels)
        jobs = {
            "1M x 10 frame to profiles": (
                lambda: ks.cluster(large, K).profiles,
                lambda: peer(large),
            ),
            "apply to 1M x 10": (lambda: saved.apply(large), lambda: pipeline.predict(large)),
            "workbook of 20,000 x 10": (
                lambda: found.export("workbook", book),
                lambda: labelled.to_excel(book, engine="xlsxwriter"),
            ),
        }
        times = ((job, *(best_time(each, 1) for each in pair)) for job, pair in jobs.items())
        print_table(
            ("job", "ours", "peer", "ratio"),
            ((job, f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.1f}x") for job, a, b in times),
        )


if __name__ == "__main__":
    main()
