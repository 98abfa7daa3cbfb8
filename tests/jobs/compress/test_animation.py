import io
import json
import shutil
import subprocess
from itertools import pairwise

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from ssimulacra2 import compute_ssimulacra2

import kmeans_studio as ks
from kmeans_studio.files.images.picture import Animation
from kmeans_studio.jobs.compress.film import Film
from kmeans_studio.jobs.samples.pictures import balloons

KINDS = ("gif", "png", "webp")
DELAYS = [40, 250, 40, 70, 1500, 40]


def play(source):
    """(N, H, W, 4) as Pillow shows it, with hidden colours black; each delay; and the loop."""
    frames, delays = [], []
    with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
        loop = image.info.get("loop")
        for frame in ImageSequence.Iterator(image):
            frames.append(np.asarray(frame.convert("RGBA")))
            delays.append(frame.info.get("duration"))
    frames = np.array(frames)
    return frames * (frames[..., 3:] > 0), delays, loop


def ball_over(backdrop, count=6):
    frames = np.repeat(backdrop[None], count, 0)
    for at, frame in enumerate(frames):
        frame[11:25, 5 + 9 * at : 20 + 9 * at] = (250, 30 * at, 0, 255)[: frame.shape[2]]
    return frames


def put(path, frames, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, lossless=True, **options)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_format_frames_timing_and_loop_are_kept(cli, tmp_path, kind):
    source = put(tmp_path / f"a.{kind}", ball_over(balloons(64)), duration=DELAYS, loop=3)
    result = cli("compress", source, "-k", 32, "--json")
    assert "first frame" not in result.stderr
    report = json.loads(result.stdout)
    assert (report["output"], report["frames"]) == (str(tmp_path / f"a-k32.{kind}"), 6)
    frames, delays, loop = play(report["output"])
    assert (delays, loop) == (DELAYS, 3)
    assert len(np.unique(frames.reshape(-1, 4), axis=0)) <= 32
    error = ((frames - play(source)[0].astype(float))[..., :3] ** 2).mean()
    assert 28 < report["psnr"] == pytest.approx(10 * np.log10(255**2 / error), abs=0.01)
    assert ks.quantize(source, 32).encode(kind) == (tmp_path / f"a-k32.{kind}").read_bytes()


@pytest.mark.parametrize(("repeats", "plays"), [(None, 1), (0, 0), (2, 3)])
@pytest.mark.parametrize("kind", ["png", "webp"])
def test_it_plays_as_often_in_another_format(cli, tmp_path, kind, repeats, plays):
    loop = {} if repeats is None else {"loop": repeats}
    source = put(tmp_path / "a.gif", ball_over(balloons(64)), duration=DELAYS, **loop)
    cli("compress", source, "--format", kind)
    assert play(tmp_path / f"a-k16.{kind}")[1:] == (DELAYS, plays)
    cli("compress", tmp_path / f"a-k16.{kind}", "-o", tmp_path / "back.gif")
    assert play(tmp_path / "back.gif")[1:] == (DELAYS, repeats)


@pytest.mark.parametrize(("delay", "total"), [(33, 200), (16, 120)])
def test_a_gif_keeps_the_pace_as_nearly_as_browsers_allow(tmp_path, delay, total):
    source = put(tmp_path / "a.webp", ball_over(balloons(64)), duration=delay)
    delays = play(ks.quantize(source).encode("gif"))[1]
    assert (sum(delays), min(delays) >= 20) == (total, True)


@pytest.mark.parametrize("words", [[], ["-k", 256, "--thrift", 30], ["--pattern", "ordered"]])
def test_what_stands_still_neither_flickers_nor_is_stored_again(cli, tmp_path, words):
    source = ball_over(balloons(100)[:99])
    cli("compress", put(tmp_path / "a.png", source), "-o", tmp_path / "out.gif", *words)
    frames = play(tmp_path / "out.gif")[0]
    still = (source[1:] == source[:-1]).all(3)
    assert np.array_equal(frames[1:][still], frames[:-1][still])
    with Image.open(tmp_path / "out.gif") as image:
        image.seek(3)
        assert image.dispose_extent == (22, 10, 47, 25)


def test_a_cameras_noise_barely_flickers(tmp_path):
    noise = np.random.default_rng(0).normal(0, 2, (12, 64, 96, 3))
    source = put(tmp_path / "a.png", (balloons(64) + noise).clip(0, 255).astype(np.uint8))
    frames = play(ks.quantize(source, 32).encode("gif"))[0]
    assert (frames[1:] != frames[:-1]).any(3).mean() < 0.02


@pytest.mark.parametrize("kind", KINDS)
def test_a_sprite_with_few_colours_is_left_as_it_is(tmp_path, kind):
    frames = ball_over(np.zeros((40, 70, 4), np.uint8))
    result = ks.quantize(put(tmp_path / "a.png", frames))
    assert np.array_equal(play(result.encode(kind))[0], frames)


@given(
    st.integers(0, 999),
    st.tuples(st.integers(2, 4), st.sampled_from([1, 7, 90]), st.sampled_from([1, 2, 130])),
    st.sampled_from([2, 3, 16, 255, 256]),
    st.sampled_from([(), (0,), (0, 90, 200)]),
    st.sampled_from([0, 1, 50]),
)
def test_decoders_show_what_was_meant(seed, shape, k, alphas, thrift):
    rng = np.random.default_rng(seed)
    palette = np.c_[rng.integers(0, 256, (k, 3)), np.full(k, 255)].astype(np.uint8)
    palette[1 : 1 + len(alphas), 3] = alphas[: k - 1]
    indices = rng.integers(0, k, shape).astype(np.uint8)
    for before, frame in pairwise(indices):
        np.copyto(frame, before, where=rng.random(shape[1:]) < rng.choice([0, 0.9, 1]))
    source = Animation(palette[indices], (50,) * shape[0])
    film = Film.of(source, indices, palette, palette[:0], 0.8, thrift)
    meant = film.palette[film.indices]
    assert np.array_equal(meant[..., 3], source.frames[..., 3])
    for kind in KINDS:
        shown = meant.copy()
        if kind == "gif":
            shown[..., 3] = 255 * (shown[..., 3] >= 128)
        assert np.array_equal(play(film.encode(kind))[0], shown * (shown[..., 3:] > 0)), kind
    if not alphas:
        assert np.array_equal(imagecodecs.gif_decode(film.encode("gif"))[..., :3], meant[..., :3])


def test_an_apngs_stand_in_picture_is_no_frame(tmp_path):
    frames = ball_over(balloons(64) // 128 * 200)
    result = ks.quantize(put(tmp_path / "a.png", frames, default_image=True))
    assert np.array_equal([frame.pixels() for frame in result.frames], frames[1:])


def test_shrinking_and_a_shared_palette_take_in_every_frame(cli, tmp_path):
    frames = np.repeat(balloons(64)[None], 2, 0)
    frames[1] = (0, 255, 0)
    put(tmp_path / "a.webp", frames)
    Image.fromarray(balloons(64)).save(tmp_path / "b.png")
    cli("compress", tmp_path, "--shared-palette", "--max-side", 48)
    frames = play(tmp_path / "a-k16.webp")[0]
    assert frames.shape == (2, 32, 48, 4)
    assert (frames[1] == (0, 255, 0, 255)).all()


def test_saved_work_gives_the_same_animation(cli, tmp_path):
    source = put(tmp_path / "a.gif", ball_over(balloons(64)))
    cli("compress", source, "--accents", "--save", tmp_path / "w.kmeans")
    cli("apply", tmp_path / "w.kmeans", source, "-o", tmp_path / "again.gif")
    assert (tmp_path / "again.gif").read_bytes() == (tmp_path / "a-k16.gif").read_bytes()


def test_frames_times_pixels_are_limited_before_they_are_read(cli, tmp_path):
    small = put(tmp_path / "a.gif", ball_over(balloons(64))).read_bytes()
    (tmp_path / "a.gif").write_bytes(small[:6] + (6000).to_bytes(2, "little") * 2 + small[10:])
    result = cli("compress", tmp_path / "a.gif")
    assert result.exit_code == 1
    assert "6 frames of 6,000 x 6,000 pixels" in result.stderr


def test_a_cut_animation_is_refused(cli, tmp_path):
    whole = put(tmp_path / "a.png", ball_over(balloons(64))).read_bytes()
    (tmp_path / "a.png").write_bytes(whole[:-200])
    assert "damaged" in cli("compress", tmp_path / "a.png").stderr


@pytest.mark.skipif(not shutil.which("gifsicle"), reason="gifsicle is not installed")
def test_a_real_gif_beats_gifsicle(data, tmp_path):
    source = data / "images/formats/iss634.gif"
    original, *timing = play(source)

    def score(file):
        frames, scores = play(file)[0], []
        for at in (10, 30):
            for name, each in (("a.png", original), ("b.png", frames)):
                Image.fromarray(each[at]).save(tmp_path / name)
            scores.append(compute_ssimulacra2(tmp_path / "a.png", tmp_path / "b.png"))
        return np.mean(scores)

    theirs = subprocess.check_output(["gifsicle", "-O3", "--lossy=80", source])
    ours = ks.quantize(source, 256).encode("gif")
    assert list(play(ours)[1:]) == timing
    assert len(ours) < len(theirs)
    assert score(ours) > score(theirs)


def test_a_thin_line_on_a_flat_ground_is_not_dithered(tmp_path):
    frames = np.full((2, 64, 192, 3), 255, np.uint8)
    frames[:, :, 96:] = balloons(64)
    frames[0, 20, :90] = frames[1, 40, :90] = (150, 190, 170)
    shown = play(ks.quantize(put(tmp_path / "a.png", frames), 4).encode("gif"))[0]
    assert len(np.unique(shown[1, 40, :90], axis=0)) == 1
