import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kmeans_studio.errors import InputError
from kmeans_studio.files.images.write import FORMATS, encode, format_of


def decoded(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGBA"))


@given(
    st.sampled_from(FORMATS),
    st.sampled_from([1, 2, 3, 4, 5, 16, 17, 256]),
    st.integers(1, 40),
    st.integers(1, 70),
)
def test_pillow_reads_back_every_pixel(kind, k, height, width):
    random = np.random.default_rng(k)
    palette = random.integers(0, 256, (k, 4), np.uint8)
    if kind == "gif":
        palette[:, 3] = 255
        palette[k // 2, 3] = 0
    indices = random.integers(0, k, (height, width), np.uint8)
    np.testing.assert_array_equal(decoded(encode(indices, palette, kind)), palette[indices])


def test_gif_rounds_soft_alpha():
    palette = np.array([[9, 9, 9, alpha] for alpha in (0, 100, 200, 255)], np.uint8)
    file = encode(np.arange(4, dtype=np.uint8)[None], palette, "gif")
    assert decoded(file)[0, :, 3].tolist() == [0, 0, 255, 255]


def test_what_a_format_cannot_hold_is_refused():
    with pytest.raises(InputError, match="16,383"):
        encode(np.zeros((1, 20000), np.uint8), np.zeros((1, 3), np.uint8), "webp")
    with pytest.raises(InputError, match=r"\.png, \.gif or \.webp"):
        format_of(Path("a.jpg"))
    assert format_of(Path("A.PNG")) == "png"
