import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QColorSpace, QImage
from PySide6.QtWidgets import QApplication
from ssimulacra2 import compute_ssimulacra2

import kmeans_studio as ks
from kmeans_studio.files.palette import read_palette
from kmeans_studio.jobs.samples.pictures import balloons

CONTROL = Qt.KeyboardModifier.ControlModifier


def rgb(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def test_the_bird_exports_in_sixteen_colours(studio, data, tmp_path):
    studio.drop(data / "course/bird_small.png")
    assert "Converged" in studio.status
    with Image.open(studio.export(tmp_path / "bird.png")) as image:
        assert (image.mode, image.size) == ("P", (128, 128))
        assert len(image.getpalette()) == 3 * 16
    size = (tmp_path / "bird.png").stat().st_size
    assert studio.workspace.figures.real.value.text() == f"33.0 KB → {size / 1000:.1f} KB"
    assert studio.workspace.figures.theory.value.text() == "24 → 4 bits per pixel"


def test_textbook_is_ten_plain_lloyd_steps(studio, data, tmp_path):
    studio.drop(data / "course/bird_small.png")
    studio.click(studio.panel("Options").preset.buttons[True])
    exported = rgb(studio.export(tmp_path / "bird.png")).reshape(-1, 3)
    studio.press(Qt.Key.Key_R)
    assert studio.document.snapshot.iteration == 0
    centers, points = studio.document.snapshot.centers, rgb(data / "course/bird_small.png")
    points = points.reshape(-1, 3).astype(float)

    def nearest():
        return ((points[:, None] - centers) ** 2).sum(2).argmin(1)

    for _ in range(10):
        labels = nearest()
        centers = np.array([points[labels == each].mean(0) for each in range(16)])
    assert np.array_equal(exported, centers.round()[nearest()])


def test_changing_k_gives_what_python_gives(studio, photo):
    studio.type_into(studio.window.run_bar.k, 5)
    expected = ks.quantize(photo.pixels, 5)
    assert np.array_equal(photo.result.pixels(), expected.pixels())
    assert photo.seen(photo.stage.result, 9, 40) == expected.pixels()[40, 9].tolist()
    assert photo.seen(photo.stage.original, 9, 40) == photo.pixels[40, 9].tolist()
    swatches = photo.workspace.colours.swatches
    shares = np.bincount(expected.indices.ravel()) / expected.indices.size
    assert [swatches.item(at).text() for at in range(5)] == [f"{each:.1%}" for each in shares]


def test_a_large_picture_goes_from_preview_to_full_size(studio, tmp_path):
    Image.fromarray(np.tile(balloons(100), (6, 8, 1))).save(tmp_path / "wide.bmp")
    studio.drop(tmp_path / "wide.bmp")
    preview, seen = studio.workspace.preview, []
    preview.changed.connect(lambda: seen.append(preview.frame.final))
    studio.press(Qt.Key.Key_R)
    assert False in seen
    assert preview.current.result.indices.shape == (600, 1200)


def test_new_dithering_shows_where_one_looks_before_the_rest_is_done(studio, tmp_path):
    Image.fromarray(np.tile(balloons(100), (6, 8, 1))).save(tmp_path / "wide.bmp")
    studio.drop(tmp_path / "wide.bmp")
    view = studio.workspace.stage.result
    studio.click(studio.panel("Options").dither.buttons["ordered"])
    view.zoom_by(12)
    before = view.grab().toImage()
    with studio.holding(studio.document.workers.analysis):
        studio.click(studio.workspace.options.dither.buttons["none"], wait=False)
        studio.qtbot.waitUntil(lambda: view.patch is not None, timeout=30_000)
        patched = view.grab().toImage()
    studio.settle()
    assert view.patch is None
    assert before != patched
    inner = view.rect().adjusted(2, 2, -2, -2)
    same = np.equal(
        *(np.array(each.copy(inner).constBits()) for each in (patched, view.grab().toImage()))
    )
    assert same.mean() > 0.97


def test_the_wipe_follows_a_drag_and_the_keys(studio, photo):
    studio.click(photo.workspace.comparison.buttons["wipe"])
    wipe, before, after = (
        photo.stage.wipe,
        photo.pixels[9].tolist(),
        photo.result.pixels()[9].tolist(),
    )
    assert before[30] != after[30]
    assert (photo.seen(wipe, 30, 9), photo.seen(wipe, 70, 9)) == (before[30], after[70])
    studio.drag(wipe, QPoint(wipe.line_x(), 100), photo.spot(20, 9))
    assert (photo.seen(wipe, 10, 9), photo.seen(wipe, 30, 9)) == (before[10], after[30])
    for _ in range(4):
        studio.press(Qt.Key.Key_Right, Qt.KeyboardModifier.ShiftModifier)
    assert photo.seen(wipe, 30, 9) == before[30]


def test_the_error_map_is_brightest_where_the_error_is(studio, photo):
    studio.click(photo.workspace.comparison.buttons["errors"])
    errors = ((photo.result.pixels() - photo.pixels.astype(float)) ** 2).sum(2)[12:]
    worst, best = (np.unravel_index(at, errors.shape) for at in (errors.argmax(), errors.argmin()))
    heat = [sum(photo.seen(photo.stage.result, int(x), int(y) + 12)) for y, x in (worst, best)]
    assert heat[0] > 500 > 100 > heat[1]


def test_a_swatch_shows_where_it_is_used(photo):
    colours = photo.result.pixels().tolist()
    for selected in (True, False):
        photo.click_swatch(int(photo.result.indices[60, 5]))
        assert photo.seen(photo.stage.result, 5, 60) == colours[60][5]
        veiled = photo.seen(photo.stage.result, 62, 35) != colours[35][62]
        assert veiled == selected


def test_pins_picked_and_typed_reach_the_file(studio, photo, tmp_path):
    panel = photo.workspace.colours
    studio.press(Qt.Key.Key_P)
    photo.click_pixel(20, 18)
    studio.type_into(panel.entry, "E60078")
    with Image.open(studio.export(tmp_path / "out.png")) as image:
        assert image.convert("RGB").getpixel((20, 18)) == tuple(photo.pixels[18, 20])
    assert "#e60078" in photo.result.hex_palette
    assert len(photo.result.palette) == 16
    studio.type_into(panel.entry, "pinkish")
    assert "not a colour" in studio.message
    studio.click(panel.unpin)
    assert "#e60078" not in photo.result.hex_palette


def test_too_many_pins_are_explained_until_k_is_raised(studio, photo):
    for colour in ("#e60078", "#000"):
        studio.type_into(photo.workspace.colours.entry, colour)
    studio.type_into(studio.window.run_bar.k, 1)
    assert "must be kept" in studio.document.trouble
    assert photo.stage.result.raster is None
    assert not studio.action("run").isEnabled()
    studio.type_into(studio.window.run_bar.k, 3)
    assert {"#e60078", "#000000"} < set(photo.result.hex_palette)


def test_an_edited_palette_holds_until_k_changes(studio, photo):
    expected = list(photo.result.hex_palette)
    expected[3] = "#00ff00"
    photo.click_swatch(3)
    studio.type_into(photo.workspace.colours.value, "#0f0")
    assert list(photo.result.hex_palette) == expected
    studio.type_into(studio.window.run_bar.k, 6)
    assert np.array_equal(photo.result.palette, ks.quantize(photo.pixels, 6).palette)
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert list(photo.result.hex_palette) == expected


def test_palettes_go_out_and_come_in(studio, photo, tmp_path):
    assert read_palette(studio.export(tmp_path / "a.gpl", "Palette")) == photo.result.hex_palette
    (tmp_path / "b.hex").write_text("ffffff\n000000\ne60078\n")
    studio.drop(tmp_path / "b.hex")
    assert photo.result.hex_palette == ("#ffffff", "#000000", "#e60078")
    assert studio.window.run_bar.k.value() == 3


def test_dither_and_resize(studio, photo):
    panel = studio.panel("Options")
    pictures = set()
    for choice in panel.dither.buttons.values():
        studio.click(choice)
        pictures.add(photo.result.indices.tobytes())
    assert len(pictures) == 3
    studio.click(panel.dither.buttons["diffusion"])
    usual = photo.workspace.preview.measure.size
    studio.qtbot.keyClick(panel.thrift, Qt.Key.Key_End)
    studio.settle()
    assert photo.workspace.preview.measure.size < usual
    studio.click(panel.resized, QPoint(8, 10))
    studio.type_into(panel.side, 30)
    assert photo.result.indices.shape == (20, 30)
    assert photo.stage.original.raster.width == 30


def test_fit_in_a_size(studio, photo, tmp_path):
    panel = studio.panel("Options")
    studio.type_into(panel.budget, 2)
    assert 1600 < studio.export(tmp_path / "fit.png").stat().st_size <= 2000


def test_says_when_nothing_fits_and_when_the_file_grows(studio, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.jpg", quality=5)
    studio.drop(tmp_path / "noise.jpg")
    assert "larger than the source" in studio.workspace.figures.real.detail.text()
    panel = studio.panel("Options")
    studio.click(panel.dither.buttons["none"])
    studio.type_into(panel.budget, 1)
    studio.click(panel.fit)
    assert "Nothing fits" in studio.message


@pytest.mark.parametrize("kind", ["gif", "webp"])
def test_other_formats_are_measured_and_exported(studio, photo, tmp_path, kind):
    studio.click(photo.workspace.figures.kind.buttons[kind])
    exported = studio.export(tmp_path / f"out.{kind}")
    assert np.array_equal(rgb(exported), photo.result.pixels())
    assert photo.workspace.preview.measure.size == exported.stat().st_size


def test_the_source_is_never_replaced(studio, photo):
    assert np.array_equal(rgb(studio.export(photo.path)), photo.pixels)
    assert "is an input" in studio.message


def test_copy_out_and_paste_in(studio, photo):
    copied = photo.result.pixels()
    studio.press(Qt.Key.Key_C, CONTROL)
    assert QApplication.clipboard().image().size().toTuple() == (96, 64)
    studio.press(Qt.Key.Key_V, CONTROL)
    assert np.array_equal(photo.result.original, copied)
    assert photo.workspace.figures.likeness.value.text() == "Identical"


def test_the_figure_has_a_title_and_both_pictures(studio, photo, tmp_path):
    text = studio.export(tmp_path / "figure.svg", "Figure").read_text()
    assert len(ET.fromstring(text).findall("{*}image")) == 2
    assert "dusk.png in 16 colours" in text


def test_a_control_used_just_as_the_mode_changes_does_nothing(studio, photo):
    dither = studio.panel("Options").dither
    studio.press(Qt.Key.Key_M, Qt.KeyboardModifier.ControlModifier)
    segmenting = studio.document.state
    studio.document.history.undo()
    studio.settle()
    studio.document.history.redo()
    studio.click(dither.buttons["ordered"])
    assert studio.document.state.recipe == segmenting.recipe
    assert "Converged" in studio.status


def test_a_pasted_picture_keeps_its_colour_space(studio):
    image = QImage(8, 8, QImage.Format.Format_RGB32)
    image.fill(QColor(184, 56, 49))
    image.setColorSpace(QColorSpace(QColorSpace.NamedColorSpace.DisplayP3))
    QApplication.clipboard().setImage(image)
    studio.press(Qt.Key.Key_V, CONTROL)
    assert np.abs(studio.document.state.source.pixels - np.array([200, 40, 40])).max() <= 1


def test_visible_damage_is_mended_in_one_click(studio, tmp_path):
    Image.fromarray(balloons(96)).save(source := tmp_path / "dusk.png")
    studio.drop(source)
    figures = studio.workspace.figures
    before = compute_ssimulacra2(source, studio.export(tmp_path / "before.png"))
    assert figures.likeness.value.text().endswith(f", {max(0, before):.0f} of 100")
    assert "dB PSNR" in figures.likeness.detail.text()
    studio.click(figures.improve)
    after = compute_ssimulacra2(source, studio.export(tmp_path / "after.png"))
    assert before < 60 < 67 <= after <= 76
    assert not figures.improve.isVisible()
    assert np.array_equal(rgb(tmp_path / "after.png"), ks.quantize(source, quality=70).pixels())
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert studio.window.run_bar.k.value() == 16


def test_one_click_does_its_best_where_the_quality_is_out_of_reach(studio, tmp_path):
    blobs = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
    Image.fromarray(blobs).resize((120, 96)).save(tmp_path / "blobs.png")
    studio.drop(tmp_path / "blobs.png")
    studio.click(studio.workspace.figures.improve)
    assert studio.window.run_bar.k.value() == 256
    assert "No palette reaches" in studio.message


def test_a_typed_quality_is_reached_or_refused(studio, photo, tmp_path):
    panel = studio.panel("Options")
    studio.type_into(panel.quality, 80)
    assert 77 <= compute_ssimulacra2(photo.path, studio.export(tmp_path / "a.png")) <= 86
    studio.type_into(panel.quality, 100)
    assert "the best scores" in studio.message


def test_all_the_colours_are_copied_at_once(studio, photo):
    menu, copied = photo.workspace.colours.copy.menu(), []
    for entry in menu.actions():
        menu.popup(studio.window.geometry().center())
        studio.click(menu, menu.actionGeometry(entry).center())
        copied.append(QApplication.clipboard().text())
    codes, css, listed = copied
    assert codes.split() == json.loads(listed) == list(photo.result.hex_palette)
    assert f"--colour-16: {photo.result.hex_palette[15]};" in css


def test_accents_are_an_undoable_choice(studio, photo):
    studio.type_into(studio.window.run_bar.k, 5)
    usual = photo.result.hex_palette
    studio.click(photo.workspace.colours.accents, QPoint(8, 10))
    assert (
        usual != photo.result.hex_palette == ks.quantize(photo.pixels, 5, accents=True).hex_palette
    )
    studio.press(Qt.Key.Key_Z, CONTROL)
    assert photo.result.hex_palette == usual


def test_the_centres_table_shows_each_centres_own_colour(studio, photo):
    model = studio.panel("Centres").table.model()
    icons = [model.index(at, 0).data(Qt.ItemDataRole.DecorationRole) for at in range(16)]
    shown = [icon.pixmap(48).toImage().pixelColor(24, 24).name() for icon in icons]
    assert shown == list(photo.result.hex_palette)


def test_transparency_shows_on_the_chosen_backdrop(studio, photo, tmp_path):
    bar = photo.workspace.view_bar
    assert not bar.isVisible()
    cut_out = np.dstack([photo.pixels, np.tile(np.repeat(np.uint8([0, 255]), 48), (64, 1))])
    Image.fromarray(cut_out).save(tmp_path / "cut.png")
    studio.drop(tmp_path / "cut.png")
    for name, greys in (("black", {0}), ("white", {255}), ("", {214, 255})):
        studio.click(bar.backdrop.buttons[name])
        for view in (photo.stage.original, photo.stage.result):
            assert {photo.seen(view, x, 40)[0] for x in range(5, 15)} == greys


def test_an_animation_plays_in_both_views_and_is_exported_whole(studio, photo, tmp_path):
    colours = [[0, 0, 0], [0, 200, 0], [0, 0, 200]]  # A grey first frame is no sign of a scan.
    first, *rest = (Image.new("RGB", (60, 40), tuple(colour)) for colour in colours)
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=40, loop=2)
    studio.drop(tmp_path / "a.gif")
    bar, seen = photo.workspace.view_bar, []

    def has_played():
        seen.append(
            [photo.seen(view, 30, 30) for view in (photo.stage.original, photo.stage.result)]
        )
        return all([colour, colour] in seen for colour in colours)

    studio.qtbot.waitUntil(has_played, timeout=30_000)
    assert all(original == result for original, result in seen)
    studio.qtbot.keyClick(bar.position, Qt.Key.Key_Home)
    studio.qtbot.keyClick(bar.position, Qt.Key.Key_End)
    studio.qtbot.wait(100)
    assert photo.seen(photo.stage.result, 30, 30) == colours[2]
    assert photo.workspace.figures.kind.value == "gif"
    assert photo.workspace.exports()[0].suffixes[0] == ".gif"
    with Image.open(studio.export(tmp_path / "out.gif")) as image:
        assert (image.n_frames, image.info["loop"], image.info["duration"]) == (3, 2, 40)
    studio.window.focus_view()
    studio.press(Qt.Key.Key_A)
    studio.qtbot.waitUntil(lambda: bar.position.value() != 2, timeout=30_000)


def test_the_run_is_exported_as_an_animation(studio, photo, tmp_path):
    studio.press(Qt.Key.Key_R)
    for _ in range(2):
        studio.press(Qt.Key.Key_S)
    with Image.open(studio.export(tmp_path / "run.gif", "Animation")) as animation:
        assert animation.n_frames == 3
        animation.seek(2)
        shown = np.asarray(animation.convert("RGB")).astype(int)
    commonest = photo.result.palette[photo.result.shares.argmax()]
    assert (np.abs(shown - commonest).max(2) <= 3).mean() > 0.03
