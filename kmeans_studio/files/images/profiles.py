"""Colour management: from the colours that a file declares to sRGB."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from kmeans_studio.arrays import Array, Bytes, Floats

Converter = Callable[[Image.Image], Bytes]
"""From an image in the mode that the converter was made for, to (H, W, 3) sRGB."""

# White, red, green and blue as x, y: the order of a PNG's cHRM chunk.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_HEIF_PRIMARIES = {
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_SPACES = {"L": "GRAY", "RGB": "RGB ", "CMYK": "CMYK"}
_RAMP = np.arange(256, dtype=np.uint8)
_LIGHT_STEPS = 65535


def converter(mode: str, info: dict[Any, Any]) -> Converter | None:
    """For mode L, RGB, CMYK or LAB, and Pillow's `info`. None where it is sRGB already."""
    if mode == "LAB":
        return _through(ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")), mode)
    convert = _embedded(mode, info.get("icc_profile"))
    if mode == "CMYK":
        return convert or (lambda image: np.asarray(image.convert("RGB")))
    convert = convert or _declared(info)
    if convert is None:
        return None
    probe = Image.fromarray(_RAMP[None] if mode == "L" else _colour_cube())
    converted = convert(probe)
    # Most profiles are one of sRGB's many spellings, where converting would only add rounding.
    if np.abs(converted.astype(int) - np.asarray(probe.convert("RGB"))).max() <= 1:
        return None
    if mode == "L":
        greys = np.repeat(converted[0, :, 1:2], 3, axis=1)
        return lambda image: greys.take(np.asarray(image), axis=0)
    return convert


def _colour_cube() -> Bytes:
    return np.stack(np.meshgrid(*[_RAMP[::17]] * 3), -1).reshape(64, 64, 3)


def _embedded(mode: str, icc: bytes | None) -> Converter | None:
    if not icc:
        return None
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        if profile.profile.xcolor_space == _SPACES[mode]:
            return _through(profile, mode)
        if (mode, profile.profile.xcolor_space) == ("L", "RGB "):
            convert = _through(profile, "RGB")
            return lambda image: convert(image.convert("RGB"))
    except (OSError, ImageCms.PyCMSError):
        pass  # Viewers show a picture whose profile is damaged as if it had none.
    return None


def _through(profile: ImageCms.ImageCmsProfile, mode: str) -> Converter:
    # The optimised path steps visibly in dark greys, and a grey ramp is only 256 pixels.
    flags = ImageCms.Flags.NOOPTIMIZE if mode == "L" else ImageCms.Flags.NONE
    srgb = ImageCms.createProfile("sRGB")
    transform = ImageCms.buildTransform(profile, srgb, mode, "RGB", flags=flags)
    return lambda image: np.asarray(transform.apply(image))


def _declared(info: dict[Any, Any]) -> Converter | None:
    """From a PNG's gamma and chromaticities, or a HEIF's numbered primaries."""
    if "srgb" in info:
        return None
    gamma = info.get("gamma") or 1 / 2.2
    numbered = (info.get("nclx_profile") or {}).get("color_primaries", 0)
    primaries = _HEIF_PRIMARIES.get(numbered) or info.get("chromaticity", _SRGB)
    if len(primaries) != len(_SRGB) or min(primaries[1::2]) <= 0:
        primaries = _SRGB
    # Writers say 1/2.2 when they mean sRGB, and viewers take them so.
    usual_curve = abs(gamma * 2.2 - 1) < 0.02
    usual_primaries = np.allclose(primaries, _SRGB, atol=0.005)
    if usual_curve and usual_primaries:
        return None
    coded = _RAMP / 255
    srgb_light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    light = srgb_light if usual_curve else coded ** (1 / gamma)
    mix = np.eye(3) if usual_primaries else np.linalg.solve(_cones(_SRGB), _cones(primaries))
    steps = np.linspace(0, 1, _LIGHT_STEPS + 1)
    encode = np.interp(steps, srgb_light, _RAMP).round().astype(np.uint8)
    return partial(_relight, light.astype(np.float32), mix.astype(np.float32), encode)


def _cones(primaries: Sequence[float]) -> Floats:
    """From linear RGB to cone responses, adapted so that white is (1, 1, 1)."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ (np.array([x, y, 1 - x - y]) / y)
    white, colours = cones[:, 0], cones[:, 1:]
    adapted: Floats = colours * np.linalg.solve(colours, white) / white[:, None]
    return adapted


def _relight(light: Array, mix: Array, encode: Bytes, image: Image.Image) -> Bytes:
    linear = light.take(np.asarray(image.convert("RGB"))) @ mix.T
    coded: Bytes = encode.take((linear.clip(0, 1) * _LIGHT_STEPS + 0.5).astype(np.uint16))
    return coded
