"""Bytes at an equal SSIMULACRA2 score, against pngquant, on the Kodak photos.

python -m benchmarks.compress_quality          six photos that the constants were not fitted to
python -m benchmarks.compress_quality --all    all 24; also redraws docs/images/size-score.png
"""

import io
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import kmeans_studio as ks
from benchmarks.measure import DATA, print_table

KS = (32, 64, 128, 256)
PLOT = Path(__file__).resolve().parents[1] / "docs" / "images" / "size-score.png"
SCORE, BYTES, PSNR = range(3)


def rgb(source: Path | io.BytesIO) -> np.ndarray:
    return np.asarray(Image.open(source).convert("RGB"))


def judge(photo: Path, file: bytes) -> tuple[float, int, float]:
    error = np.mean((rgb(photo).astype(float) - rgb(io.BytesIO(file))) ** 2)
    return compute_ssimulacra2(photo, io.BytesIO(file)), len(file), 10 * np.log10(255**2 / error)


def measure(photo: Path) -> np.ndarray:
    """(ours and pngquant, K, score and bytes and PSNR)."""
    ours = [ks.quantize(rgb(photo), k).encode() for k in KS]
    theirs = [
        subprocess.check_output(["pngquant", str(k), "-"], input=photo.read_bytes()) for k in KS
    ]
    return np.array([[judge(photo, file) for file in files] for files in (ours, theirs)])


def ratio_at_equal(curves: np.ndarray, quality: int) -> float:
    """Mean ratio of bytes over the range of `quality` that both curves reach; NaN if none."""
    low, high = curves[..., quality].min(1).max(), curves[..., quality].max(1).min()
    levels = np.linspace(low, high, 50)
    ours, theirs = (
        np.interp(levels, curve[:, quality], np.log(curve[:, BYTES]))
        for curve in (curve[curve[:, quality].argsort()] for curve in curves)
    )
    return float(np.exp(np.mean(ours - theirs))) if low < high else np.nan


def plot(means: np.ndarray) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for curve, name in zip(means, ("k-means Studio", "pngquant"), strict=True):
        axes.plot(curve[:, BYTES] / 1000, curve[:, SCORE], "o-", label=name)
        for k, (score, size, _) in zip(KS, curve, strict=True):
            axes.annotate(f"K={k}", (size / 1000, score), (7, -11), textcoords="offset points")
    axes.set(xlabel="File size (kB)", ylabel="SSIMULACRA2 (higher is better)")
    axes.set(title="Means over the 24 Kodak photos", xlim=(0, means[..., BYTES].max() / 880))
    axes.margins(y=0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    PLOT.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PLOT, dpi=120)


def main() -> None:
    everything = "--all" in sys.argv
    photos = sorted((DATA / "kodak").glob("*.png"))[
        slice(None) if everything else slice(3, None, 4)
    ]
    with ProcessPoolExecutor() as pool:
        results = np.array(list(pool.map(measure, photos)))
    means = results.mean(0)
    print_table(
        ("K", "Score", "kB", "PSNR", "pngquant: score", "kB", "PSNR"),
        (
            (k, *(f"{value:.1f}" for value in (means[:, at] / (1, 1000, 1)).ravel()))
            for at, k in enumerate(KS)
        ),
    )
    print()
    ratios = np.array([[ratio_at_equal(curves, q) for q in (SCORE, PSNR)] for curves in results])
    even = np.array([int(photo.stem[-2:]) % 2 == 0 for photo in photos])
    typical, unseen = (np.exp(np.nanmean(np.log(part), 0)) for part in (ratios, ratios[even]))
    print_table(
        ("Bytes against pngquant's", "Measured", "Target"),
        [
            (f"At an equal score, {len(photos)} photos", f"{typical[0]:.2f}x", "0.70x; goal 0.5x"),
            ("The same, only photos not used in fitting", f"{unseen[0]:.2f}x", ""),
            ("The same, worst photo", f"{ratios[:, 0].max():.2f}x", ""),
            ("At an equal PSNR", f"{typical[1]:.2f}x", ""),
        ],
    )
    if everything:
        plot(means)


if __name__ == "__main__":
    main()
