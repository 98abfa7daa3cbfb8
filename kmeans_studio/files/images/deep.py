"""The true numbers of pictures that are deeper than 8 bits, which Pillow would cut or clip."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

UNUSUAL = (
    "it is damaged, or stores its pixels in an unusual way (such as half floats, or CMYK or deep "
    "grey with transparency). Save it again as an RGB or grey PNG."
)
_BIG_TIFF = 43


def pillow_would_cut(image: Image.Image) -> bool:
    """Whether an image, not yet loaded, is 16-bit colour that `decode` reads in full."""
    if image.format not in ("PNG", "TIFF") or image.mode not in ("RGB", "RGBA"):
        return False
    layout = getattr(image, "tile")[0].args  # noqa: B009
    planar = _tag(image, ExifTags.Base.PlanarConfiguration) == 2
    raw = layout if isinstance(layout, str) else layout[0]
    return not planar and raw.startswith(("RGB;16", "RGBA;16", "LA;16"))


def decode(path: Path) -> Array:
    """(H, W) or (H, W, 3 or 4), in the file's own type."""
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # From memory, as OpenCV can't open every path on Windows.
    numbers = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if numbers is None:
        raise InputError(UNUSUAL)
    if numbers.ndim == 3:
        for line in numbers:
            line[:, 0], line[:, 2] = line[:, 2], line[:, 0].copy()
    return numbers


def greys(image: Image.Image) -> Array:
    """(H, W) of a loaded image in one of Pillow's deep grey modes."""
    numbers = np.asarray(image)
    if image.format == "PPM" and image.mode == "I":
        return numbers.astype(np.uint16)
    if image.mode == "I" and _tag(image, ExifTags.Base.SampleFormat) in (None, (1,)):
        return numbers.view(np.uint32)
    white_is_zero = _tag(image, ExifTags.Base.PhotometricInterpretation) == 0
    return ~numbers if white_is_zero and numbers.dtype.kind == "u" else numbers


def tiff_tags(file: IO[bytes]) -> "ImageFileDirectory_v2 | None":
    """The tags of a TIFF's first page, or None if the file has none that give a size."""
    from PIL import TiffImagePlugin

    file.seek(0)
    header = file.read(16)
    if len(header) < 16 or not header.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return None
    tags = TiffImagePlugin.ImageFileDirectory_v2(header if header[2] == _BIG_TIFF else header[:8])
    file.seek(tags.next)
    tags.load(file)
    return tags if ExifTags.Base.ImageWidth in tags and ExifTags.Base.ImageLength in tags else None


def _tag(image: Image.Image, tag: int) -> object:
    return getattr(image, "tag_v2", {}).get(tag)
