"""A CSV of a million rows by ten columns, from file to labelled file, as whole processes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_table, whole_process

ROWS, COLUMNS, K = 1_000_000, 10, 8

PEER = f"""
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv(sys.argv[1])
scaled = StandardScaler().fit_transform(frame)
frame["cluster"] = KMeans({K}, random_state=0).fit_predict(scaled) + 1
frame.to_csv(sys.argv[2], index=False)
"""


def make_points():
    """Overlapping blobs, in columns of different scales."""
    random = np.random.default_rng(0)
    centers = random.normal(0, 2, (K, COLUMNS))
    points = centers[random.integers(0, K, ROWS)] + random.normal(size=(ROWS, COLUMNS))
    return (points * 10.0 ** (np.arange(COLUMNS) % 3)).round(4)


def write_source(path):
    names = ",".join(f"x{at}" for at in range(COLUMNS))
    np.savetxt(path, make_points(), "%.4f", ",", header=names, comments="")


def cost(labelled):
    """Of the labels in the file, in standardised units."""
    frame = pd.read_csv(labelled)
    labels = frame.pop("cluster")
    scaled = (frame - frame.mean()) / frame.std(ddof=0)
    return float(((scaled - scaled.groupby(labels).transform("mean")) ** 2).to_numpy().sum())


def main():
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, f"{name}.csv") for name in ("in", "ours", "theirs"))
        write_source(source)
        command = [sys.executable, "-m", "kmeans_studio", "cluster", source, "-k", str(K)]
        # The first run compiles the kernels.
        first = subprocess.run([*command, "--json"], capture_output=True, check=True)
        assert json.loads(first.stdout)["rows_used"] == ROWS
        runs = [
            (
                whole_process([*command, "-o", ours, "--force"]),
                whole_process([sys.executable, "-c", PEER, source, theirs]),
            )
            for _ in range(2)
        ]
        (seconds, megabytes), (peer_seconds, peer_megabytes) = map(min, zip(*runs, strict=True))
        print_table(
            ("1M x 10 CSV, K=8", "k-means Studio", "pandas and scikit-learn", "ratio", "target"),
            [
                (
                    "time",
                    f"{seconds:.1f} s",
                    f"{peer_seconds:.1f} s",
                    f"{peer_seconds / seconds:.1f}x",
                    "2x",
                ),
                (
                    "peak memory",
                    f"{megabytes:.0f} MB",
                    f"{peer_megabytes:.0f} MB",
                    "",
                    "under 1,500 MB",
                ),
                ("cost", f"{cost(ours):,.0f}", f"{cost(theirs):,.0f}", "", "no worse"),
            ],
        )


if __name__ == "__main__":
    main()
