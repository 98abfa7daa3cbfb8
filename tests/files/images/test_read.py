import io
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.pixels import is_picture, picture_from_array
from kmeans_studio.files.images.read import read_picture
from kmeans_studio.files.origin import Origin

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(0, 256, (48, 64, 3), np.uint8)
DEEP = RANDOM.integers(0, 65536, (48, 64, 3), np.uint16)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(path, pixels, **chunks):
    info = PngImagePlugin.PngInfo()
    for kind, body in chunks.items():
        info.add(kind.encode(), body)
    Image.fromarray(pixels).save(path, pnginfo=info)
    return path


def gap(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def srgb(light):
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"turned{suffix}"
    Image.fromarray(NOISE).save(path, exif=exif)
    with path.open("rb") as file:
        assert np.array_equal(read_picture(path).pixels, ImageOps.exif_transpose(Image.open(file)))


def test_a_large_webp_keeps_its_turn_and_alpha(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = np.tile(np.dstack([NOISE, NOISE[..., 0] | 1]), (20, 20, 1))
    Image.fromarray(pixels).save(tmp_path / "a.webp", exif=exif, lossless=True, method=0)
    assert np.array_equal(read_picture(tmp_path / "a.webp").pixels, np.rot90(pixels, -1))


def test_real_turned_files_match_their_upright_twins(data):
    twins = [("Landscape_1.jpg", f"Landscape_{turn}.jpg") for turn in range(2, 9)]
    twins += [("hopper.webp", "hopper_orientation_6.webp")]
    twins += [("g4_orientation_1.tif", "g4_orientation_6.tif")]
    for names in twins:
        upright, turned = (read_picture(data / "images/exif" / name).pixels for name in names)
        assert gap(upright[::4, ::4], turned[::4, ::4]).mean() < 6, names


@pytest.mark.parametrize(
    "name", ["rgb-to-gbr-test.png", "P3-sRGB-color-bars.jpg", "cmyk_with_profile.jpg"]
)
def test_profiles_are_converted_to_srgb(data, name):
    path = data / "images/formats" / name
    with Image.open(path) as image:
        own = io.BytesIO(image.info["icc_profile"])
        managed = ImageCms.profileToProfile(image, own, ImageCms.createProfile("sRGB"), 0, "RGB")
        assert gap(managed, image.convert("RGB")).mean() > 2
    assert gap(read_picture(path).pixels[..., :3], managed).max() <= 1


def test_lab_looks_like_its_rgb_twin(data):
    lab, rgb = (read_picture(data / f"images/formats/hopper.{end}") for end in ("Lab.tif", "bmp"))
    assert gap(lab.pixels, rgb.pixels).mean() < 3


def test_heic_is_upright_and_keeps_alpha(data):
    assert read_picture(data / "images/formats/arrow.heic").pixels.shape == (4032, 3024, 3)
    assert read_picture(data / "images/formats/RGBA_10__29x100.heif").pixels.shape == (100, 29, 4)


def test_pngsuite_matches_libpng_with_gamma_applied(data):
    for path in sorted((data / "images/pngsuite").glob("*.png")):
        raw = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        unit = raw / np.iinfo(raw.dtype).max
        with Image.open(path) as image:
            gamma, keyed = image.info.get("gamma"), "transparency" in image.info
        colour = unit[..., 2::-1] if unit.shape[2] > 1 else unit
        expected = srgb(colour ** (1 / gamma)) if gamma not in (None, 0.45) else 255 * colour
        pixels = read_picture(path).pixels
        assert gap(pixels[..., :3], expected).max() <= 1.5, path.name
        if unit.shape[2] == 4:
            assert gap(pixels[..., 3], 255 * unit[..., 3]).max() <= 1, path.name
        elif keyed:
            assert np.array_equal(pixels[..., 3] == 0, unit[..., 0] == 1), path.name


def test_the_usual_gamma_changes_nothing(tmp_path):
    path = with_chunks(tmp_path / "a.png", NOISE, gAMA=struct.pack(">I", 45455))
    assert np.array_equal(read_picture(path).pixels, NOISE)


def test_wide_primaries_without_a_profile(tmp_path):
    p3 = struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)
    srgb_red_in_p3 = np.array([[[234, 51, 35]]], np.uint8)
    path = with_chunks(tmp_path / "a.png", srgb_red_in_p3, cHRM=p3, gAMA=struct.pack(">I", 45455))
    assert gap(read_picture(path).pixels, (255, 0, 0)).max() <= 2


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("numbers", [DEEP, DEEP[..., 0]], ids=["colour", "grey"])
def test_sixteen_bits_keep_their_numbers(tmp_path, suffix, numbers):
    path = tmp_path / f"deep{suffix}"
    cv2.imwrite(str(path), numbers[..., ::-1] if numbers.ndim == 3 else numbers)
    picture = read_picture(path)
    assert np.array_equal(picture.values, numbers)
    assert gap(picture.pixels, np.atleast_3d(numbers) / 257).max() <= 0.5
    assert picture.grey == (numbers.ndim == 2)


def test_float_colour_tiff(tmp_path):
    numbers = (NOISE / 255).astype(np.float32)
    cv2.imwrite(str(tmp_path / "a.tif"), numbers[..., ::-1], [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    picture = read_picture(tmp_path / "a.tif")
    assert np.array_equal(picture.values, numbers)
    assert np.array_equal(picture.pixels, NOISE)


def test_measurements_are_stretched_and_say_so(tmp_path):
    Image.fromarray(np.array([[-40, 0, 160, np.nan]], np.float32)).save(tmp_path / "a.tif")
    picture = read_picture(tmp_path / "a.tif")
    assert picture.pixels[0, :, 0].tolist() == [0, 51, 255, 0]
    assert "-40 to 160" in picture.notes[0]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".tif"])
def test_only_the_first_frame_is_used(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue", "lime"))
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=rest, lossless=True)
    picture = read_picture(tmp_path / f"a{suffix}")
    assert picture.pixels[0, 0].tolist() == [255, 0, 0]
    assert picture.frames == 3
    assert "only the first frame" in picture.notes[0]


def test_unused_alpha_and_colour_are_noticed(tmp_path):
    Image.fromarray(NOISE[..., 0]).convert("RGBA").save(tmp_path / "a.png")
    picture = read_picture(tmp_path / "a.png")
    assert picture.grey
    assert picture.pixels.shape == NOISE.shape


@pytest.mark.parametrize("name", ["really a png.JPG", "снимок 写真 [1].PNG", "bare"])
def test_names_do_not_matter(tmp_path, name):
    Image.fromarray(NOISE).save(tmp_path / name, "PNG")
    assert np.array_equal(read_picture(tmp_path / name).pixels, NOISE)


def test_damaged_metadata_is_passed_over(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png", icc_profile=b"junk" * 50, exif=b"Exif\0\0junk")
    assert np.array_equal(read_picture(tmp_path / "a.png").pixels, NOISE)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".webp", ".bmp", ".tif", ".avif"])
@pytest.mark.parametrize("kept", [0, 0.002, 0.6])
def test_truncated_and_empty_files(tmp_path, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(NOISE).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"cut{suffix}.*(empty|damaged)"):
        read_picture(path)


def test_truncated_heic(tmp_path, data):
    (tmp_path / "cut.heic").write_bytes((data / "images/formats/arrow.heic").read_bytes()[:300_000])
    with pytest.raises(InputError, match=r"cut\.heic.*damaged"):
        read_picture(tmp_path / "cut.heic")


def test_postscript_is_not_a_picture(tmp_path):
    Image.fromarray(NOISE).save(tmp_path / "a.png", "EPS")
    with pytest.raises(InputError, match="not a picture"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("side", [15_000, 100_000])
def test_the_limit_is_read_from_the_header(tmp_path, side):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"x"))
    with pytest.raises(InputError, match="200 megapixels"):
        read_picture(tmp_path / "a.png")


def test_reading_can_be_cancelled(tmp_path):
    def cancel(*_):
        raise progress.Cancelled

    Image.fromarray(NOISE).save(tmp_path / "a.jpg")
    with progress.listening(cancel), pytest.raises(progress.Cancelled):
        read_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "array", [NOISE, np.asfortranarray(NOISE), NOISE / 255, NOISE * 1.0, NOISE.astype(int)]
)
def test_arrays_on_any_usual_scale(array):
    assert is_picture(array)
    assert np.array_equal(picture_from_array(array, Origin("a")).pixels, NOISE)


@pytest.mark.parametrize("name", ["p3.avif", "p3_cicp.png", "pq.heic"])
def test_numbered_colour_spaces_in_real_files(data, name):
    pixels = read_picture(data / "cases" / name).pixels[32]
    assert gap(pixels[[32, 224]], [(200, 40, 40), (255, 255, 255)]).max() <= 2


def test_a_pngs_cicp_overrules_its_other_chunks(tmp_path):
    red = np.full((2, 2, 3), (184, 56, 49), np.uint8)
    path = with_chunks(tmp_path / "a.png", red, sRGB=b"\0", cICP=bytes([12, 13, 0, 1]))
    assert gap(read_picture(path).pixels, (200, 40, 40)).max() <= 1


def hdr_avif(path, signals, transfer, bits):
    numbers = np.rint(np.array(signals) * (2**bits - 1)).astype(np.uint16)
    grey = np.tile(numbers[None, :, None], (8, 1, 3))
    coding = {"bitspersample": bits, "primaries": 9, "transfer": transfer}
    path.write_bytes(imagecodecs.avif_encode(grey, 100, **coding))
    return read_picture(path)


# ITU-R BT.2408 gives the signals of an 18% grey card, and of paper white.
@pytest.mark.parametrize(("transfer", "signals"), [(16, (0.38, 0.58)), (18, (0.38, 0.75))])
@pytest.mark.parametrize("bits", [10, 12])
def test_hdr_paper_white_is_white(tmp_path, transfer, signals, bits):
    picture = hdr_avif(tmp_path / "a.avif", signals, transfer, bits)
    assert gap(picture.pixels[0, :, 1], srgb(np.array([26 / 203, 1]))).max() <= 2
    assert "HDR" in picture.notes[0]


def test_hdr_highlights_stay_apart_and_leave_the_rest_bright(tmp_path):
    greys = hdr_avif(tmp_path / "a.avif", (0.38, 0.58, 0.65, 0.75), 16, 10).pixels[0, :, 1].tolist()
    assert abs(greys[0] - srgb(np.array(26 / 203))) <= 2
    assert 225 < greys[1] < greys[2] < greys[3] == 255


def test_twelve_bits_above_an_offset_are_stretched(tmp_path):
    Image.fromarray(np.array([[32968, 33728, 36768]], np.uint16)).save(tmp_path / "a.tif")
    picture = read_picture(tmp_path / "a.tif")
    assert picture.pixels[0, :, 0].tolist() == [0, 51, 255]
    assert "32968 to 36768" in picture.notes[0]


def test_a_wide_gamut_avif_comes_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    ramp = np.repeat(np.arange(0, 192, 4, np.uint8), 64 * 3).reshape(48, 64, 3)
    Image.fromarray(ramp).save(path := tmp_path / "a.avif", exif=exif, quality=100)
    path.write_bytes(path.read_bytes().replace(b"nclx\0\1", b"nclx\0\x0c"))
    assert b"nclx\0\x0c" in path.read_bytes()
    assert gap(read_picture(path).pixels, np.rot90(ramp, -1)).max() <= 2
