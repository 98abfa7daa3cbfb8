"""Redraws docs/images/crops.png: python -m benchmarks.compress_crops"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import kmeans_studio as ks
from benchmarks.compress_quality import pixels_of, pngquant

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
WIDTH, HEIGHT, ZOOM, CAPTION, GAP = 120, 84, 3, 30, 8


def row(name: str, pixels: np.ndarray, k: int, left: int, top: int) -> np.ndarray:
    """The original, pngquant's result and ours. Sizes are those of the whole pictures."""
    files = {"pngquant": pngquant(pixels, k), "k-means Studio": ks.quantize(pixels, k).encode()}
    shown = {f"{name}, at {ZOOM}x": pixels} | {
        f"{maker}, K={k}: {len(file) / 1000:.0f} kB": pixels_of(file)
        for maker, file in files.items()
    }
    cells = []
    for caption, picture in shown.items():
        crop = picture[top : top + HEIGHT, left : left + WIDTH].repeat(ZOOM, 0).repeat(ZOOM, 1)
        cell = Image.new("RGB", (WIDTH * ZOOM + GAP, HEIGHT * ZOOM + CAPTION), "white")
        cell.paste(Image.fromarray(crop), (GAP // 2, CAPTION))
        ImageDraw.Draw(cell).text((GAP // 2, GAP), caption, "black", ImageFont.load_default(15))
        cells.append(np.asarray(cell))
    return np.hstack(cells)


if __name__ == "__main__":
    rows = [
        row("A sky", data.rocket(), 64, 340, 250),
        row("A face", data.astronaut(), 128, 165, 85),
        row("A screenshot", pixels_of(IMAGES / "window.png"), 16, 870, 415),
    ]
    Image.fromarray(np.vstack(rows)).save(IMAGES / "crops.png", optimize=True)
