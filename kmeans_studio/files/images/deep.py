"""The true numbers of pictures that are deeper than 8 bits, which Pillow would cut or clip."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.pixels import check_size

_UNUSUAL = (
    "it is damaged, or stores its pixels in an unusual way (such as deep CMYK). "
    "Save it again as an RGB or grey PNG."
)
_SIGNED = 2


def pillow_would_cut(image: Image.Image) -> bool:
    """Whether an image, not yet loaded, is a PNG of 16-bit colour, which `decode` reads in full."""
    if image.format != "PNG" or image.mode not in ("RGB", "RGBA"):
        return False
    layout = getattr(image, "tile")[0].args  # noqa: B009
    raw: str = layout if isinstance(layout, str) else layout[0]
    return raw.startswith(("RGB;16", "RGBA;16", "LA;16"))


def pillow_would_misread(image: Image.Image) -> bool:
    """Whether it is a TIFF of 16-bit colour, signed bytes or bands, which is for `decode_tiff`."""
    if image.format != "TIFF":
        return False
    tags = getattr(image, "tag_v2", {})
    if image.mode in ("RGB", "RGBA"):
        return bool(np.max(tags.get(ExifTags.Base.BitsPerSample, 8)) > 8)
    signed = image.mode == "L" and _SIGNED in tags.get(ExifTags.Base.SampleFormat, ())
    return signed or (len(image.getbands()) == 1 < tags.get(ExifTags.Base.SamplesPerPixel, 1))


def decode_tiff(path: Path) -> tuple[Array, dict[str, Any]]:
    """The first page as (H, W, 1, 3 or 4), and its `icc_profile`, `turn`, `bands` and `pages`."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_size(page.imagewidth, page.imagelength)
        colour = page.photometric == tifffile.PHOTOMETRIC.RGB
        if page.photometric > tifffile.PHOTOMETRIC.RGB or page.imagedepth > 1:
            raise InputError(_UNUSUAL)
        numbers = page.asarray()
        numbers = np.moveaxis(numbers, 0, -1) if page.axes == "SYX" else np.atleast_3d(numbers)
        alpha = [-1] if any(page.extrasamples) else []
        shown = [0, 1, 2] if colour else [0] * (3 if alpha else 1)
        facts = {
            "icc_profile": page.iccprofile,
            "turn": int(page.tags.valueof("Orientation", 1)),
            "bands": 1 if colour else page.samplesperpixel - len(alpha),
            "pages": len(file.pages),
        }
    numbers = numbers.take(shown + alpha, 2)
    return numbers.astype(np.float32) if numbers.dtype == np.float16 else numbers, facts


def decode(path: Path) -> Array:
    """(H, W) or (H, W, 3 or 4), in the file's own type."""
    import cv2

    # Silent. OpenCV 4.13 moved the function.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    # From memory, as OpenCV can't open every path on Windows.
    numbers = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if numbers is None:
        raise InputError(_UNUSUAL)
    if numbers.ndim == 3:
        for line in numbers:
            line[:, 0], line[:, 2] = line[:, 2], line[:, 0].copy()
    return numbers


def decode_signal(image: Image.Image, path: Path) -> tuple[Array, int]:
    """A PNG, HEIF or AVIF as (H, W, 3 or 4) whole numbers, and the largest that it could hold."""
    if image.format == "AVIF":
        import imagecodecs

        data = path.read_bytes()
        numbers = imagecodecs.avif_decode(data, index=0)
        twelve_bits = data[data.index(b"av1C") + 6] & 0x20
        white = 255 if numbers.dtype == np.uint8 else 4095 if twelve_bits else 1023
    else:
        import pi_heif

        heif = image.format == "HEIF"
        numbers = (
            np.array(pi_heif.open_heif(path, convert_hdr_to_8bit=False)) if heif else decode(path)
        )
        white = np.iinfo(numbers.dtype).max
    planes = np.atleast_3d(numbers)
    return planes if planes.shape[2] > 2 else planes[
        ..., [0, 0, 0, 1][: planes.shape[2] + 2]
    ], white


def greys(image: Image.Image) -> Array:
    """(H, W) of a loaded image in one of Pillow's deep grey modes."""
    numbers = np.asarray(image)
    if image.format == "PPM" and image.mode == "I":
        return numbers.astype(np.uint16)
    if image.mode == "I" and _tag(image, ExifTags.Base.SampleFormat) in (None, (1,)):
        return numbers.view(np.uint32)
    white_is_zero = _tag(image, ExifTags.Base.PhotometricInterpretation) == 0
    return ~numbers if white_is_zero and numbers.dtype.kind == "u" else numbers


def _tag(image: Image.Image, tag: int) -> object:
    return getattr(image, "tag_v2", {}).get(tag)
