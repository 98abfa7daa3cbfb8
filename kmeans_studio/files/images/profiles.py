"""Colour management: from the colours that a file declares to sRGB."""

import io
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from kmeans_studio.arrays import Array, Bytes, Floats

Converter = Callable[[Image.Image], Bytes]
"""From an image in the mode that the converter was made for, to (H, W, 3) sRGB."""

# White, red, green and blue as x, y: the order of a PNG's cHRM chunk.
_SRGB = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
# ITU-T H.273 numbers primaries and transfer curves, for PNG's cICP chunk, HEIF and AVIF.
_PRIMARIES = {
    5: (0.3127, 0.329, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (0.3127, 0.329, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS = {5: 1 / 2.8, 8: 1.0, 17: 1 / 2.6}
_PQ, _HLG = 16, 18
_KNEE = 0.6
"""The share of white from which an HDR picture's light is pressed together."""
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_SPACES = {"L": "GRAY", "RGB": "RGB ", "CMYK": "CMYK"}
_RAMP = np.arange(256, dtype=np.uint8)
_SRGB_LIGHT = np.where(_RAMP <= 10, _RAMP / 255 / 12.92, ((_RAMP / 255 + 0.055) / 1.055) ** 2.4)
_LIGHT_STEPS = 65535
_HEADER_BYTES = 1 << 20


def note_cicp(image: Image.Image, file: io.BufferedReader) -> None:
    """Put the numbered primaries and transfer curve in `info["cicp"]`, as Pillow does not."""
    if nclx := image.info.get("nclx_profile"):
        image.info["cicp"] = nclx["color_primaries"], nclx["transfer_characteristics"]
    elif image.format in ("PNG", "AVIF"):
        at, _ = file.tell(), file.seek(0)
        head = file.read(min(at, _HEADER_BYTES))
        file.seek(at)
        if found := re.search(rb"\0\0\0\x04cICP(.)(.)|\x13colrnclx\0(.)\0(.)", head, re.DOTALL):
            image.info["cicp"] = tuple(ord(code) for code in found.groups() if code)
            if image.format == "PNG":  # There it overrules all other statements.
                for other in ("icc_profile", "srgb", "gamma", "chromaticity"):
                    image.info.pop(other, None)


def is_wide(info: dict[Any, Any]) -> bool:
    return info.get("cicp", (0, 0))[0] in _PRIMARIES


def is_hdr(info: dict[Any, Any]) -> bool:
    return info.get("cicp", (0, 0))[1] in (_PQ, _HLG)


def tone_mapper(info: dict[Any, Any], white: int, brightest: int) -> Callable[[Array], Bytes]:
    """From (H, W, 3) PQ or HLG numbers, which run from 0 to `white`, to sRGB.

    Paper white (203 nits, by ITU-R BT.2408) becomes white. Where `brightest` is above it,
    the highlights are rolled off to make room.
    """
    primaries, transfer = info["cicp"]
    signal = np.arange(white + 1) / white
    if transfer == _PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        nits = 10_000 * ratio ** (8192 / 1305)
    else:
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, high) ** 1.2
    light, mix = (nits / 203).astype(np.float32), _mix(_PRIMARIES.get(primaries, _SRGB))
    # A hyperbola that leaves the knee at a slope of 1, and brings the brightest light to white.
    bend = 1 / (1 - _KNEE) - 1 / (max(1, float(light[brightest])) - _KNEE)

    def convert(numbers: Array) -> Bytes:
        linear = light.take(numbers) @ mix
        peak = np.maximum(linear.max(axis=2, keepdims=True), _KNEE)
        rolled = _KNEE + (peak - _KNEE) / (1 + bend * (peak - _KNEE))
        return _encoded(linear * (np.minimum(rolled, 1) / peak))

    return convert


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
    """From a PNG's gamma and chromaticities, or from numbered primaries and curves."""
    if "srgb" in info:
        return None
    numbered, transfer = info.get("cicp", (0, 0))
    gamma = _GAMMAS.get(transfer) or info.get("gamma") or 1 / 2.2
    primaries = _PRIMARIES.get(numbered) or info.get("chromaticity", _SRGB)
    if len(primaries) != len(_SRGB) or min(primaries[1::2]) <= 0:
        primaries = _SRGB
    # Writers say 1/2.2 when they mean sRGB, and viewers take them so.
    usual_curve = abs(gamma * 2.2 - 1) < 0.02
    usual_primaries = np.allclose(primaries, _SRGB, atol=0.005)
    if usual_curve and usual_primaries:
        return None
    light = (_SRGB_LIGHT if usual_curve else (_RAMP / 255) ** (1 / gamma)).astype(np.float32)
    mix = _mix(_SRGB if usual_primaries else primaries)
    return lambda image: _encoded(light.take(np.asarray(image.convert("RGB"))) @ mix)


def _mix(primaries: Sequence[float]) -> Array:
    """Linear light in these primaries, times this, is linear sRGB."""
    return np.linalg.solve(_cones(_SRGB), _cones(primaries)).T.astype(np.float32)


def _cones(primaries: Sequence[float]) -> Floats:
    """From linear RGB to cone responses, adapted so that white is (1, 1, 1)."""
    x, y = np.reshape(primaries, (4, 2)).T
    cones = _BRADFORD @ (np.array([x, y, 1 - x - y]) / y)
    white, colours = cones[:, 0], cones[:, 1:]
    adapted: Floats = colours * np.linalg.solve(colours, white) / white[:, None]
    return adapted


@cache
def _srgb_curve() -> Bytes:
    steps = np.linspace(0, 1, _LIGHT_STEPS + 1)
    return np.interp(steps, _SRGB_LIGHT, _RAMP).round().astype(np.uint8)


def _encoded(linear: Array) -> Bytes:
    coded: Bytes = _srgb_curve().take((linear.clip(0, 1) * _LIGHT_STEPS + 0.5).astype(np.uint16))
    return coded
