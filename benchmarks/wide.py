"""Ten of Lloyd's iterations on real wide data, beside exact and approximate peers.

`python -m benchmarks.wide [NAME:K...]`, such as `fashion:100` or `text:1000`. Fashion-MNIST comes
from Debian's `dataset-fashion-mnist`, and the text vectors are downloaded once. With the one
argument `default`, it races the default fits of the text vectors instead.
"""

import gzip
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from rabitqlib import RaBitQKMeans
from safetensors import safe_open
from scipy.sparse import csr_array
from superkmeans import SuperKMeans

import kmeans_studio as ks
from benchmarks import peers
from benchmarks.engine import cost, first_centers
from benchmarks.measure import best_time, print_table
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import snapshots

ITERATIONS = 10


def fashion() -> np.ndarray:
    """70,000 x 784."""
    files = sorted(Path("/usr/share/datasets/fashion-mnist").glob("*images*.gz"), reverse=True)
    pixels = b"".join(gzip.decompress(file.read_bytes())[16:] for file in files)
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784).astype(np.float32)


def text() -> np.ndarray:
    """100,000 x 384: the first rows and columns of multilingual BERT's word embeddings."""
    path = hf_hub_download("google-bert/bert-base-multilingual-cased", "model.safetensors")
    with safe_open(path, "np") as model:
        return model.get_tensor("bert.embeddings.word_embeddings.weight")[:100_000, :384].copy()


def rabitq(points: np.ndarray, k: int) -> tuple:
    model = RaBitQKMeans(points.shape[1], k, niter=ITERATIONS)
    model.train(points)
    return model.centroids, model.assignments


def super_kmeans(points: np.ndarray, k: int) -> tuple:
    # By default it trains on a sample and stops early, which is another job.
    whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(points)}
    model = SuperKMeans(k, points.shape[1], iters=ITERATIONS, early_termination=False, **whole)
    centers = model.train(points)
    return centers, model.assign_training_points(points, centers)


def plain_lloyd(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Labels, in float64. scikit-learn would not do: it shifts the points, which breaks ties."""
    for _ in range(ITERATIONS + 1):
        parts, squares = np.array_split(points, 50), np.square(centers).sum(1)
        labels = np.concatenate([(squares - 2 * (part @ centers.T)).argmin(1) for part in parts])
        members = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        centers = members @ points / members.sum(1)[:, None]
    return labels


def timed(fit: Callable[[], tuple]) -> tuple[float, tuple]:
    """The best of three runs, or of one if it is slow."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2.5:
        start = time.perf_counter()
        answer = fit()
        times.append(time.perf_counter() - start)
    return min(times), answer


def row(name: str, k: int) -> list[str]:
    points = {"fashion": fashion, "text": text}[name]()
    start = first_centers(points, k)
    ours = partial(ks.fit, points, k, init=start, max_iter=ITERATIONS)
    result, seconds = ours(), best_time(ours)
    exact = peers.from_start(points, start, ITERATIONS)
    rivals = [exact["scikit-learn"], exact["faiss"], partial(rabitq, points, k)]
    rivals.append(partial(super_kmeans, points, k))
    cells = [f"{name}, K={k}", f"{seconds:.2f} s"]
    for rival in rivals:
        theirs, answer = timed(rival)
        excess = cost(points, *answer) / result.inertia - 1
        cells.append(f"{theirs / seconds:.1f}x ({excess:+.2%})")
    labels = plain_lloyd(points.astype(np.float64), start)
    return [*cells, str(np.count_nonzero(labels != result.labels))]


def default_fit(points: np.ndarray, k: int) -> list[str]:
    """Both on their defaults. Ours is watched, as the window does."""
    theirs, centers = timed(lambda: SuperKMeans(k, points.shape[1]).train(points))
    goal = ks.fit(points, k, init=centers, max_iter=0).inertia
    for _ in range(2):
        start = time.perf_counter()
        steps = [
            (time.perf_counter() - start, s.inertia) for s in snapshots(Dataset(points), Plan(k))
        ]
    reached, (seconds, inertia) = next(at for at, now in steps if now <= goal), steps[-1]
    return [f"{theirs:.2f} s", f"{reached:.2f} s", f"{seconds:.2f} s", f"{inertia / goal - 1:+.1%}"]


if __name__ == "__main__":
    if sys.argv[1:] == ["default"]:
        header = ("SuperKMeans takes", "we reach its cost in", "and end in", "at a cost of")
        print_table(header, [default_fit(text(), 100)])
        sys.exit()
    jobs = sys.argv[1:] or ["fashion:100", "fashion:1000", "text:100", "text:1000"]
    print(f"Peer's time over ours (and its extra cost). OpenBLAS: {peers.blas_kernels()}\n")
    rivals = ("scikit-learn", "faiss", "rabitqlib", "SuperKMeans")
    header = ("data", "ours", *rivals, "labels unlike plain Lloyd's")
    print_table(header, (row(name, int(k)) for name, k in (job.split(":") for job in jobs)))
