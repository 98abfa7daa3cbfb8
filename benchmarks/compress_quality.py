"""Looks and bytes against pngquant: python -m benchmarks.compress_quality [--whole]

It needs pngquant and butteraugli_main. Judging is slow, so pictures are cut to their top left
1024 x 768 pixels unless --whole is given, and the peers' files and all scores are cached.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import oxipng
from joblib import Memory
from PIL import Image
from scipy.ndimage import uniform_filter

import kmeans_studio as ks
from benchmarks.measure import DATA, print_table
from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2

KS = (16, 64, 256)
DITHERINGS = ("--nofs", "--floyd=0.5", "--floyd=1")
FITTED = ("graph", "gui", "terminal", "penguins_logo", "pngquant_test", "transparent")
"""Marked *: the constants were fitted on these, `cases/` and odd-numbered Kodak photos."""
BYTES, SCORE, BUTTERAUGLI, WORST_SPOT, STREAKS = range(5)

cached = Memory(Path(tempfile.gettempdir()) / "kmeans-studio-benchmarks", verbose=0).cache


def pixels_of(source: Path | bytes) -> np.ndarray:
    image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    pixels = np.asarray(image.convert("RGBA"))
    return pixels if pixels[..., 3].min() < 255 else np.ascontiguousarray(pixels[..., :3])


def laid_on(pixels: np.ndarray, level: int) -> np.ndarray:
    alpha = pixels[..., 3:] / 255 if pixels.shape[2] == 4 else 1
    return np.rint(pixels[..., :3] * alpha + level * (1.0 - alpha)).astype(np.uint8)


@cached
def pngquant(pixels: np.ndarray, k: int, dithering: str | None = None) -> bytes:
    """On its defaults or, given a `dithering`, the careful chain: its slowest, and then oxipng."""
    source = io.BytesIO()
    Image.fromarray(pixels).save(source, "PNG", compress_level=1)
    options = ["--speed=1", dithering] if dithering else []
    file = subprocess.check_output(["pngquant", *options, str(k), "-"], input=source.getvalue())
    return oxipng.optimize_from_memory(file, strip=oxipng.StripChunks.all()) if dithering else file


def butteraugli(original: np.ndarray, result: np.ndarray) -> tuple[float, float]:
    """Its 3-norm and its maximum. Lower is better."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("original.ppm", "result.ppm")]
        for path, pixels in zip(paths, (original, result), strict=True):
            Image.fromarray(pixels).save(path)
        command = ["butteraugli_main", *paths, "--pnorm", "3"]
        words = subprocess.check_output(command, stderr=subprocess.DEVNULL).split()
    return float(words[-1]), float(words[0])


def streaks(original: np.ndarray, result: np.ndarray) -> float:
    """In smooth parts, the fine error that outlasts a blur along rows, over that down columns."""
    grey, error = original.mean(2, np.float32), result - original.astype(np.float32)
    smooth = uniform_filter(grey**2, 9) - uniform_filter(grey, 9) ** 2 < 16
    error -= uniform_filter(error, 9, axes=(0, 1))
    along, down = (uniform_filter(error, 15, axes=axis)[smooth].std() for axis in (1, 0))
    return float(along / max(down, 1e-9))


@cached
def judge(original: np.ndarray, file: bytes) -> list[float]:
    """Transparency is judged on black and on white, and the worse counts."""
    result = pixels_of(file)
    levels = (0, 255) if original.shape[2] == 4 else (0,)
    pairs = [(laid_on(original, level), laid_on(result, level)) for level in levels]
    score = min(ssimulacra2(*pair) for pair in pairs)
    return [
        len(file),
        score,
        *np.max([butteraugli(*pair) for pair in pairs], 0),
        streaks(*pairs[0]),
    ]


def bytes_at_equal(ours: np.ndarray, chains: np.ndarray, column: int) -> float:
    """Our bytes over those of the best chain, averaged over the qualities that both reach."""

    def curve(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        damage = 100 - rows[:, column] if column == SCORE else rows[:, column]
        return np.maximum.accumulate(-np.log(damage + 0.01)), np.log(rows[:, BYTES])

    own, others = curve(ours), [curve(chain) for chain in chains]
    low = max(own[0][0], min(quality[0] for quality, _ in others))
    high = min(own[0][-1], max(quality[-1] for quality, _ in others))
    levels = np.linspace(min(low, high), high, 50)
    best = np.min([np.interp(levels, *other, right=np.inf) for other in others], 0)
    return float(np.exp(np.mean(np.interp(levels, *own) - best)))


def measure(path: Path) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Our figures at each K, pngquant's, and the bytes at equal quality by each judge."""
    pixels = pixels_of(path)
    pixels = pixels if "--whole" in sys.argv else np.ascontiguousarray(pixels[:768, :1024])
    ours = np.array([judge(pixels, ks.quantize(pixels, k).encode()) for k in KS])
    peers = np.array(
        [[judge(pixels, pngquant(pixels, k, way)) for k in KS] for way in (None, *DITHERINGS)]
    )
    return ours, peers[0], [bytes_at_equal(ours, peers[1:], by) for by in (SCORE, BUTTERAUGLI)]


def rows(name: str, paths: list[Path]) -> Iterator[tuple[str, ...]]:
    """One for each picture, and then one for them all."""
    results = []
    for path in paths:
        results.append(measure(path))
        yield summary(path.stem + "*" * (path.stem in FITTED), results[-1:])
    yield summary(f"**{name}**", results)


def summary(
    name: str, results: list[tuple[np.ndarray, np.ndarray, list[float]]]
) -> tuple[str, ...]:
    ours, theirs, equal = map(np.array, zip(*results, strict=True))
    ratios, lead = (ours + 0.01) / (theirs + 0.01), (ours - theirs)[..., SCORE]
    allowed = 1.25 * np.maximum(1, theirs[..., STREAKS])
    return (
        name,
        *(f"{ratio:.2f}x" for ratio in np.exp(np.log(equal).mean(0))),
        " ".join(f"{points:+.1f}" for points in lead.mean(0)) + f" ({lead.min():+.1f})",
        *(
            f"{np.exp(np.log(ratios[..., at]).mean()):.2f}x ({ratios[..., at].max():.2f}x)"
            for at in (BUTTERAUGLI, WORST_SPOT, BYTES)
        ),
        f"{(ours[..., STREAKS] / allowed).max():.2f}",
    )


if __name__ == "__main__":
    photos = sorted(DATA.glob("kodak/*.png"))[1::2]
    drawings = sorted([*DATA.glob("screens/*.png"), *DATA.glob("images/rgba/*.png")])
    header = ("Picture", "Bytes at an equal score", "At an equal butteraugli")
    header += (f"Score's lead at K={KS} (least)", "Butteraugli (worst)", "Its maximum (worst)")
    header += ("Bytes (worst)", "Streaks over their limit")
    for group in (("Photos", photos), ("Screenshots and transparency", drawings)):
        print_table(header, rows(*group))
        print()
