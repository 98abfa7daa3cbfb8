"""Bytes of animated GIFs at an equal quality, against gifsicle and gifski.

python -m benchmarks.animation [CLIP...]    needs gifsicle, gifski and butteraugli_main on the PATH

All three get the same GIF. Only iss634 was among the clips that the constants were fitted on.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from benchmarks.measure import DATA, print_table
from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2
from kmeans_studio.files.images.read import read_picture
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import compress
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Settings

DELAY_MS = 50
OURS = ((256, 0.25), (256, 1), (256, 4), (256, 16), (128, 32), (64, 32))
"""K and thrift."""
LOSSES, QUALITIES = (10, 30, 80, 200), (50, 70, 90, 100)


def frames_of(source: Path | io.BytesIO, timed: bool = False) -> np.ndarray:
    """With `timed`, a frame that stands for several equal ones is repeated."""
    frames = []
    for frame in ImageSequence.Iterator(Image.open(source)):
        repeats = round(frame.info["duration"] / DELAY_MS) if timed else 1
        frames += [np.asarray(frame.convert("RGB"))] * repeats
    return np.array(frames)


def photo(number: int) -> np.ndarray:
    return np.asarray(Image.open(DATA / "kodak" / f"kodim{number:02}.png").reduce(2))


def panning() -> list[np.ndarray]:
    return [photo(22)[40:200, 5 * at : 5 * at + 240] for at in range(16)]


def noisy_camera() -> list[np.ndarray]:
    """A still scene that something crosses."""
    frames = np.repeat(photo(16)[None, 40:220, :320], 16, 0)
    for at, frame in enumerate(frames):
        frame[70:150, 12 * at : 12 * at + 70] = photo(23)[60:140, 190:260]
    noise = np.random.default_rng(0).normal(0, 1.5, frames.shape)
    return list((frames + noise).round().clip(0, 255).astype(np.uint8))


def scrolling() -> list[np.ndarray]:
    page = np.asarray(Image.open(DATA / "screens" / "codec_wiki.png").convert("RGB").reduce(3))
    return [page[12 * at : 12 * at + 240, 150:550] for at in range(16)]


CLIPS = {
    "iss634": lambda: list(frames_of(DATA / "images" / "formats" / "iss634.gif")),
    "panning": panning,
    "camera": noisy_camera,
    "scrolling": scrolling,
}


def ours(source: Path) -> Iterator[bytes]:
    for k, thrift in OURS:
        problem = prepare(read_picture(source), Settings(thrift=thrift))
        yield compress(problem, replace(DEFAULT_RUN, k=k))[1].encode("gif")


def gifsicle(source: Path) -> Iterator[bytes]:
    for loss in LOSSES:
        yield subprocess.check_output(["gifsicle", "-w", "-O3", f"--lossy={loss}", source])


def gifski(source: Path) -> Iterator[bytes]:
    """It takes the frames as PNGs, at 20 a second."""
    frames = sorted(source.parent.glob("frame*.png"))
    for quality in QUALITIES:
        yield subprocess.check_output(["gifski", "-q", "-Q", str(quality), "-o", "-", *frames])


def judge(original: np.ndarray, file: bytes, folder: Path) -> tuple[float, float, float]:
    """Log bytes, the mean SSIMULACRA2, and minus the mean butteraugli 3-norm of two frames."""
    frames = frames_of(io.BytesIO(file), timed=True)
    pairs, distances = list(zip(original, frames, strict=False)), []
    for pair in (pairs[len(pairs) // 3], pairs[-2]):
        paths = folder / "a.png", folder / "b.png"
        for path, pixels in zip(paths, pair, strict=True):
            Image.fromarray(pixels).save(path, compress_level=0)
        told = subprocess.check_output(["butteraugli_main", *paths], stderr=subprocess.DEVNULL)
        distances.append(float(told.split()[-1]))
    score = np.mean([ssimulacra2(*pair) for pair in pairs])
    return np.log(len(file)), score, -np.mean(distances)


def ratio_at_equal(mine: np.ndarray, theirs: np.ndarray, judge: int) -> str:
    """Our bytes over theirs, across the qualities that both reach."""
    curves = [curve[curve[:, judge].argsort()] for curve in (mine, theirs)]
    low, high = max(c[0, judge] for c in curves), min(c[-1, judge] for c in curves)
    logs = [np.interp(np.linspace(low, high), c[:, judge], c[:, 0]) for c in curves]
    return f"{np.exp(np.mean(logs[0] - logs[1])):.2f}x" if low < high else "no overlap"


def measure(name: str, folder: Path) -> tuple[str, ...]:
    first, *rest = map(Image.fromarray, CLIPS[name]())
    source = folder / "source.gif"
    if name != "iss634":
        first.save(source, save_all=True, append_images=rest, duration=DELAY_MS, loop=0)
    else:
        real = DATA / "images" / "formats" / "iss634.gif"
        subprocess.run(["gifsicle", "-w", f"-d{DELAY_MS // 10}", real, "-o", source], check=True)
    original, curves, seconds = frames_of(source), [], []
    for at, frame in enumerate(original):
        Image.fromarray(frame).save(folder / f"frame{at:03}.png", compress_level=1)
    next(ours(source))  # Loads the kernels.
    for tool in (ours, gifsicle, gifski):
        start = sum(os.times()[:4])
        files = list(tool(source))
        seconds.append(f"{(sum(os.times()[:4]) - start) / len(files):.2f}")
        curves.append(np.array([judge(original, file, folder) for file in files]))
        points = (
            f"{score:.0f} ({-far:.1f}) in {np.exp(size):,.0f}" for size, score, far in curves[-1]
        )
        print(name, tool.__name__, *points, sep="; ", file=sys.stderr)
    ratios = [ratio_at_equal(curves[0], peer, judge) for peer in curves[1:] for judge in (1, 2)]
    return name, *ratios, " / ".join(seconds)


def main() -> None:
    header = [
        f"{peer}: {by}" for peer in ("gifsicle", "gifski") for by in ("SSIMULACRA2", "butteraugli")
    ]
    rows = []
    for name in sys.argv[1:] or CLIPS:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(name, Path(folder)))
    print_table(("Clip", *header, "CPU seconds: ours / gifsicle / gifski"), rows)


if __name__ == "__main__":
    main()
