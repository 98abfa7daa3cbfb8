"""The `compress` command against pngquant, whole process: python -m benchmarks.compress_speed"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.compress_quality import pixels_of
from benchmarks.measure import DATA, print_table, whole_process
from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2

COMPRESS = (sys.executable, "-m", "kmeans_studio", "compress", "--force")
SIZE = (3264, 2448)


def fastest(command: tuple[object, ...], repeats: int) -> float:
    return min(whole_process(command)[0] for _ in range(repeats))


def batch(photos: list[Path], k: int, folder: Path) -> Iterator[tuple[str, ...]]:
    ours = fastest((*COMPRESS, "-k", k, "-o", folder, *photos), 2)
    theirs = fastest(("pngquant", "--force", "--ext", f"-peer{k}.png", k, *photos), 1)
    name = f"{len(photos)} PNGs of 8 MP, K={k}"
    yield f"{name}: time", f"{ours:.1f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}x as fast", "2x"
    pairs = [[folder / f"{p.stem}-{tag}{k}.png" for tag in ("k", "peer")] for p in photos]
    sizes = np.array([[path.stat().st_size for path in pair] for pair in pairs]) / 1e6
    worst = f"at worst {(sizes[:, 0] / sizes[:, 1]).max():.2f}x"
    yield f"{name}: size", *(f"{size:.2f} MB" for size in sizes.sum(0)), worst, "no larger"
    scores = np.array(
        [
            [ssimulacra2(pixels_of(photo), pixels_of(path)) for path in pair]
            for photo, pair in zip(photos, pairs, strict=True)
        ]
    )
    worst = f"at worst {(scores[:, 0] - scores[:, 1]).min():+.1f}"
    yield f"{name}: score", *(f"{score:.1f}" for score in scores.mean(0)), worst, "no lower"


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    large, small = DATA / "photos" / "Louvre_24MP.jpg", DATA / "kodak" / "kodim04.png"
    command = (*COMPRESS, "-k", 256, "-o", folder)
    whole_process((*command, small))  # Compiles the kernels, if this is the first run.
    # A child's peak memory starts from its parent's, so this comes before any picture is loaded.
    seconds, megabytes = whole_process((*command, large))
    yield "24 MP JPEG, K=256", f"{seconds:.1f} s, {megabytes:.0f} MB", "", "", "under 1 GB"
    ours = fastest((*command, small), 3)
    theirs = fastest(("pngquant", "--force", "-o", folder / "small.png", small), 3)
    ratio = f"{theirs / ours:.2f}x as fast"
    yield "768 x 512 from a cold start, K=256", f"{ours:.2f} s", f"{theirs:.2f} s", ratio, ""
    photos = []
    for source in sorted(set((DATA / "photos").glob("*.jpg")) - {large}):
        photos.append(folder / f"{source.stem}.png")
        Image.fromarray(np.asarray(ImageOps.fit(Image.open(source), SIZE))).save(photos[-1])
    for k in (16, 256):
        yield from batch(photos, k, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("Job", "k-means Studio", "pngquant", "", "Target"), rows(Path(scratch)))
