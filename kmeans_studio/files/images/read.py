"""Opens a picture as a colour-managed viewer shows it, whatever its name says that it is."""

import io
import struct
import warnings
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.images import deep, profiles
from kmeans_studio.files.images.picture import Animation, Format, Picture
from kmeans_studio.files.images.pixels import check_size, from_image, from_numbers, from_signal
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading
from kmeans_studio.files.scans.recognise import is_tiff
from kmeans_studio.limits import MAX_FRAMES, MAX_PIXELS

# Left to itself, Pillow would also take EPS, and hand it to Ghostscript to run.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
# Pillow holds the interpreter while it decodes WebP, so larger ones would freeze the window.
_BRIEF_WEBP = 1_000_000
_ANIMATED: dict[str | None, Format] = {"GIF": "gif", "PNG": "png", "WEBP": "webp", "AVIF": "webp"}

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Photo editors leave megabytes of history in a PNG's text, which Pillow would refuse.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# Pillow warns of odd metadata, which is never used, and of sizes that `check_size` refuses.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)$")


class _ReportingFile(io.BufferedReader):
    """Decoders read as they go, so reads are where to show progress and to cancel."""

    def __init__(self, path: Path, size: int) -> None:
        super().__init__(io.FileIO(path))
        self._doing, self._size = f"Reading {path.name}", size

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size < io.DEFAULT_BUFFER_SIZE:
            progress.report(self._doing, min(1, self.tell() / self._size))
        return super().read(size)


def read_picture(path: Path) -> Picture:
    with reading(path, "a picture"):
        origin = Origin.of(path)
        with _ReportingFile(path, origin.size) as file:
            try:
                with Image.open(file, formats=_formats(file)) as image:
                    profiles.note_cicp(image, file)
                    return _first_frame(image, path, origin)
            except UnidentifiedImageError:
                return _beyond_pillow(path, origin)
            except Image.DecompressionBombError:
                raise InputError(
                    f"it has more pixels than the limit of {MAX_PIXELS // 10**6} megapixels. "
                    "Scale it down or crop it first."
                ) from None


def _formats(file: io.BufferedReader) -> tuple[str, ...]:
    if file.peek(8)[4:8] != b"ftyp":
        return _FORMATS
    _check_whole(file)
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return ("AVIF", "HEIF")


def _check_whole(file: io.BufferedReader) -> None:
    """libheif paints the tiles that a cut file lacks black, so measure its boxes first."""
    at, end = 0, file.seek(0, io.SEEK_END)
    while at + 16 <= end:
        file.seek(at)
        short, kind, long = struct.unpack(">I4sQ", file.read(16))
        length = long if short == 1 else short
        if length < 8:
            break
        at += length
        if at > end and kind in (b"meta", b"mdat"):
            raise EOFError("the file is truncated")
    file.seek(0)


def _first_frame(image: Image.Image, path: Path, origin: Origin) -> Picture:
    check_size(*image.size)
    if deep.pillow_would_misread(image):
        return _beyond_pillow(path, origin)
    # A camera JPEG's further frames are previews and gain maps.
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    # Asking a PNG for its EXIF would decode it.
    turn = _orientation(image) if "exif" in image.info else 1
    # Pillow cuts an AVIF to 8 bits coarsely, which converting from a wide gamut would magnify.
    if profiles.is_hdr(image.info) or (image.format == "AVIF" and profiles.is_wide(image.info)):
        picture = from_signal(*deep.decode_signal(image, path), origin, image.info, turn)
    elif deep.pillow_would_cut(image):
        picture = from_numbers(deep.decode(path), origin, image.info, turn)
    elif image.format == "WEBP" and frames == 1 and image.width * image.height > _BRIEF_WEBP:
        decoded = Image.fromarray(deep.decode(path))
        decoded.info = image.info
        picture = from_image(decoded, origin, _orientation(image))
    else:
        image.load()
        if image.mode.startswith(("I", "F")):
            picture = from_numbers(deep.greys(image), origin, image.info, _orientation(image))
        else:
            picture = from_image(image, origin, _orientation(image))
    kind = {"TIFF": "pages", "HEIF": "pictures"}.get(image.format or "", "frames")
    picture = _first_of(picture, frames, kind)
    if frames == 1 or image.format not in _ANIMATED:
        return picture
    colours = {key: value for key, value in image.info.items() if key != "transparency"}
    animation = cache(partial(_read_animation, path, origin, frames, colours))
    return replace(picture, animation=animation, usual_format=_ANIMATED[image.format])


def _read_animation(path: Path, origin: Origin, count: int, info: dict[Any, Any]) -> Animation:
    with reading(path, "an animation"), Image.open(path, formats=_FORMATS) as image:
        if count > MAX_FRAMES or count * image.width * image.height > MAX_PIXELS:
            raise InputError(
                f"it has {count:,} frames of {image.width:,} x {image.height:,} pixels, and the "
                f"limit is {MAX_FRAMES:,} frames and {MAX_PIXELS // 10**6} megapixels in all. "
                "Shorten it or scale it down first."
            )
        # A GIF counts its repeats, and has none unless it says so. The others count their plays.
        loop = image.info.get("loop", None if image.format == "GIF" else 0)
        plays = 1 if loop is None else loop + (image.format == "GIF" and loop > 0)
        turn, frames, milliseconds = _orientation(image) if "exif" in image.info else 1, [], []
        # An APNG may begin with a picture that is only for viewers that can't play it.
        for number in range(bool(image.info.get("default_image")), count):
            progress.report(f"Reading {path.name}", number / count)
            image.seek(number)
            frame = image.convert("RGBA")
            frame.info = info
            frames.append(from_image(frame, origin, turn).pixels)
            milliseconds.append(float(image.info.get("duration", 0)))
    height, width, channels = max(frame.shape for frame in frames)
    stack = np.full((len(frames), height, width, channels), 255, np.uint8)
    for whole in stack[::-1]:
        whole[..., : frames[-1].shape[2]] = frames[-1]
        frames.pop()
    return Animation(stack, tuple(milliseconds), plays)


def _first_of(picture: Picture, frames: int, kind: str) -> Picture:
    if frames == 1:
        return picture
    note = f"{picture.origin.name} has {frames} {kind}; only the first frame is used."
    return replace(picture, frames=frames, notes=(note, *picture.notes))


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError, OSError):
        return 1  # Damaged EXIF is no reason to refuse sound pixels.


def _beyond_pillow(path: Path, origin: Origin) -> Picture:
    """TIFFs that Pillow has no true mode for, such as colour in floats."""
    if not is_tiff(path):
        raise InputError(
            "it is damaged, or is not a picture of a kind that can be read "
            "(PNG, JPEG, GIF, WebP, BMP, TIFF, HEIC, AVIF or PPM). Save it again as one of those."
        )
    numbers, facts = deep.decode_tiff(path)
    picture = from_numbers(numbers, origin, {"icc_profile": facts["icc_profile"]}, facts["turn"])
    if facts["bands"] > 1:
        note = f"{path.name} has {facts['bands']} bands; as a picture, only the first is used."
        picture = replace(picture, notes=(note, *picture.notes))
    return _first_of(picture, facts["pages"], "pages")
