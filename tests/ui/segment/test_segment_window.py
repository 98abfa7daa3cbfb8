import csv

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLineEdit

from tests.scan_files import SECRETS, load_nifti, save_nifti, save_series, tissues

RIGHT = Qt.MouseButton.RightButton


@pytest.fixture
def pixels(studio, tmp_path):
    made = tissues((40, 50), np.uint8)
    Image.fromarray(made).save(tmp_path / "slice.png")
    studio.drop(tmp_path / "slice.png")
    return made


@pytest.fixture
def voxels(studio, tmp_path):
    made = tissues((9, 20, 30))
    studio.drop(save_nifti(tmp_path / "head.nii.gz", made))
    return made


def centres(studio):
    return np.ravel(studio.document.centers()[0])


def nearest(values, studio):
    return np.abs(values[..., None] - centres(studio)).argmin(axis=-1) + 1


def on_screen(view, row, column):
    return view.grab().toImage().pixelColor(view.position_of(QPoint(column, row)).toPoint())


def on_histogram(studio, value):
    return QPoint(round(studio.workspace.histogram.x_of(value)), 50)


def turn_wheel(studio, view, notches, modifier=Qt.KeyboardModifier.NoModifier):
    at, rest = QPointF(view.rect().center()), (Qt.ScrollPhase.NoScrollPhase, False)
    turn = QPoint(0, 120 * notches)
    QApplication.sendEvent(
        view, QWheelEvent(at, at, QPoint(), turn, Qt.MouseButton.NoButton, modifier, *rest)
    )
    studio.settle()


def test_a_real_slice_shows_four_segments_that_add_up(studio, data, tmp_path):
    source = data / "mri/png/BrainT1Slice.png"
    studio.drop(source)
    grey = np.array(Image.open(source).convert("L"))
    assert "Converged" in studio.status
    assert centres(studio) == pytest.approx([6.616, 45.625, 97.256, 135.738], abs=5e-4)
    assert studio.workspace.gallery.count() == 4
    assert np.array_equal(sum(studio.workspace.frame.gallery), grey)
    assert np.array_equal(Image.open(studio.export(tmp_path / "b.png")), nearest(grey, studio))
    segments = [np.array(Image.open(tmp_path / f"b-segment-{at}.png")) for at in range(1, 5)]
    assert np.array_equal(sum(segments), grey)


def test_labels_overlay_outlines_and_one_alone(studio, pixels):
    space, labels = studio.workspace, nearest(pixels, studio)
    inside, outside = (tuple(np.argwhere(labels == number)[9]) for number in (3, 4))
    assert on_screen(space.labelled, *inside).name() == studio.document.presentation.colours[2]
    studio.click(space.look_bar.styles.buttons["overlay"])
    studio.qtbot.keyClick(space.look_bar.opacity, Qt.Key.Key_Home)
    studio.settle()
    assert on_screen(space.labelled, *inside) == on_screen(space.original, *inside)
    studio.qtbot.keyClick(space.look_bar.opacity, Qt.Key.Key_End)
    studio.settle()
    assert on_screen(space.labelled, *inside).name() == studio.document.presentation.colours[2]
    studio.click(space.look_bar.styles.buttons["outlines"])
    assert on_screen(space.labelled, *inside).red() == pixels[inside]
    assert set(np.unique(space.frame.marked.levels[0])) == {0, 1, 2, 3, 4}
    third = space.gallery.visualItemRect(space.gallery.item(2)).center()
    studio.click(space.gallery.viewport(), third)
    assert on_screen(space.labelled, *inside).red() == pixels[inside]
    assert on_screen(space.labelled, *outside).name() == "#000000"
    studio.click(space.gallery.viewport(), third)
    assert on_screen(space.labelled, *outside).red() == pixels[outside]


def test_scrolling_turning_and_hovering_a_volume(studio, voxels):
    space, labels = studio.workspace, nearest(voxels, studio)
    turn_wheel(studio, space.labelled, 2)
    studio.press(Qt.Key.Key_PageUp)
    assert space.slice_bar.position.text() == "8 / 9"
    assert np.array_equal(space.frame.labels, labels[7, ::-1, ::-1])
    studio.click(space.slice_bar.axes.buttons[2])
    assert (space.slice_bar.axes.buttons[2].text(), space.original.letters) == ("Sagittal", "APSI")
    assert np.array_equal(space.frame.labels, labels[::-1, ::-1, 15])
    shown = space.original.picture_rect()
    assert shown.height() / shown.width() == pytest.approx(27 / 40)
    studio.qtbot.mouseMove(space.original, space.original.position_of(QPoint(3, 2)).toPoint())
    value, number = voxels[6, 16, 15], labels[6, 16, 15]
    assert space.original.readout == f"(15, 16, 6)  {value}  ·  Cluster {number}"
    turn_wheel(studio, space.labelled, 2, Qt.KeyboardModifier.ControlModifier)
    assert (space.camera.zoom, space.frame.plane.index) == (pytest.approx(2), 15)


def test_window_and_level_change_the_picture_but_not_the_labels(studio, pixels):
    space, before = studio.workspace, studio.document.snapshot
    studio.type_into(space.look_bar.span, 100)
    studio.type_into(space.look_bar.level, 90)
    expected = np.clip((pixels - 40.0) * 2.55, 0, 255)
    assert np.abs(space.frame.original.levels[0] - expected).max() <= 0.51
    studio.qtbot.mousePress(space.original, RIGHT, pos=QPoint(20, 20))
    studio.qtbot.mouseMove(space.original, QPoint(220, 20))
    studio.qtbot.mouseRelease(space.original, RIGHT, pos=QPoint(220, 20))
    studio.settle()
    assert space.look_bar.span.text() == "200"
    assert studio.document.snapshot is before


def test_centres_placed_on_the_histogram_step_by_plain_lloyd(studio, pixels):
    histogram, lowest = studio.workspace.histogram, studio.document.snapshot.inertia
    assert "the optimum" in studio.workspace.optimum.text()
    studio.drag(histogram, on_histogram(studio, centres(studio)[3]), on_histogram(studio, 150))
    start, labels = centres(studio), nearest(pixels, studio)
    assert start[3] == pytest.approx(150, abs=1)
    assert f"optimum {lowest:,.7g}" in studio.workspace.optimum.text()
    studio.press(Qt.Key.Key_F10)
    assert centres(studio) == pytest.approx([pixels[labels == at].mean() for at in range(1, 5)])
    assert np.array_equal(studio.workspace.frame.labels, nearest(pixels, studio))
    studio.click(histogram, on_histogram(studio, 30))
    assert studio.workspace.gallery.count() == 5
    studio.click(histogram, on_histogram(studio, 30), RIGHT)
    assert studio.workspace.gallery.count() == 4


def test_the_background_is_ignored_and_its_level_dragged(studio, pixels):
    space, options = studio.workspace, studio.panel("Options")
    studio.click(options.background, QPoint(8, options.background.height() // 2))
    assert np.array_equal(space.frame.labels == 0, pixels == 0)
    studio.drag(space.histogram, on_histogram(studio, 0), on_histogram(studio, 90))
    level = float(options.threshold.text())
    assert level == pytest.approx(90, abs=1)
    assert np.array_equal(space.frame.labels == 0, pixels < level)
    studio.type_into(options.threshold, 999)
    assert "background" in studio.document.trouble
    assert space.frame.labels is None
    studio.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert np.array_equal(space.frame.labels == 0, pixels < level)


def test_a_mask_a_channel_and_smoothing(studio, pixels, tmp_path):
    options, inside = studio.panel("Options"), tissues((40, 50), seed=1) > 0
    Image.fromarray(inside).save(tmp_path / "mask.png")
    Image.fromarray(tissues((40, 50), np.uint8, seed=2)).save(tmp_path / "other.png")
    for chooser, name in ((options.mask_file, "mask.png"), (options.channels, "other.png")):
        studio.answers.append(tmp_path / name)
        studio.click(chooser.file.associatedObjects()[0])
    assert np.array_equal(studio.workspace.frame.labels > 0, inside)
    assert len(centres(studio)) == 8
    sharp = studio.workspace.frame.labels
    studio.type_into(options.smooth, 2)
    assert (
        np.diff(studio.workspace.frame.labels).astype(bool).sum()
        < np.diff(sharp).astype(bool).sum()
    )


def test_series_and_volumes_are_chosen_in_the_panel(studio, tmp_path):
    small = [tissues((2, 8, 8), seed=seed) for seed in (1, 2)]
    save_series(tmp_path / "study", tissues())
    for echo, each in enumerate(small):
        save_series(
            tmp_path / "study", each, SeriesInstanceUID="1.9", SeriesNumber=5, EchoNumbers=echo
        )
    studio.drop(tmp_path / "study")
    options = studio.workspace.options
    assert options.series.isVisible()
    assert not options.volume.isVisible()
    studio.qtbot.keyClick(options.series, Qt.Key.Key_Down)
    studio.settle()
    studio.qtbot.keyClick(options.volume, Qt.Key.Key_Up)
    studio.settle()
    assert np.array_equal(studio.workspace.frame.labels, nearest(small[1][1], studio))


def test_names_and_colours_reach_the_table_and_follow_a_refit(studio, voxels, tmp_path):
    panel = studio.panel("Clusters")
    cell = panel.table.visualRect(panel.table.model().index(3, 0)).center()
    studio.click(panel.table.viewport(), cell)
    studio.qtbot.mouseDClick(panel.table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    studio.qtbot.keyClicks(panel.table.findChild(QLineEdit), "=<b>bone")
    studio.press(Qt.Key.Key_Return)
    studio.answers.append("#123456")
    studio.click(panel.recolour.associatedObjects()[0])
    studio.type_into(studio.window.run_bar.k, 3)
    own = voxels[nearest(voxels, studio) == 3]
    shown = [panel.table.model().index(2, at).data() for at in (0, 1, 3, 4)]
    assert shown == ["=<b>bone", str(len(own)), str(6 * len(own)), f"{own.mean():.4g}"]
    table = studio.export(tmp_path / "t.csv", "Measurements")
    last = list(csv.DictReader(table.read_text().splitlines()))[-1]
    assert (last["name"], last["colour"]) == ("'=<b>bone", "#123456")


def test_exports_from_dicom_name_no_patient(studio, tmp_path):
    save_series(tmp_path / SECRETS[0], tissues())
    studio.drop(tmp_path / SECRETS[0])
    assert all(each.stem.startswith("scan-") for each in studio.workspace.exports())
    labels = load_nifti(studio.export(tmp_path / "b.nii.gz", "Label map and masks"))
    assert np.array_equal(labels, nearest(tissues(), studio))
    assert np.array_equal(load_nifti(tmp_path / "b-mask-2.nii.gz"), labels == 2)
    assert Image.open(studio.export(tmp_path / "o.png", "Overlay")).size == (18, 10)
    figure = studio.workspace.figure()().svg()
    assert figure.count("<image") == 6
    assert SECRETS[0] not in figure


def test_an_export_spares_files_that_the_user_did_not_agree_to_replace(studio, pixels, tmp_path):
    mine = [tmp_path / f"b-segment-{number}.png" for number in (2, 3)]
    for path in mine:
        path.write_text("mine")
    studio.answers += [tmp_path / "b.png", False]
    studio.press(Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    assert "b-segment-2.png, b-segment-3.png" in studio.question
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not (tmp_path / "b.png").exists()


def test_an_export_names_what_is_left_of_a_larger_k(studio, pixels, tmp_path):
    studio.export(tmp_path / "x.png")
    studio.type_into(studio.window.run_bar.k, 3)
    studio.answers += [tmp_path / "x.png", True]
    studio.press(Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    assert all(f"x-segment-{number}.png" in studio.question for number in (1, 2, 3))
    assert "x-segment-4.png" in studio.message


def test_saved_work_reopens_with_its_options(studio, voxels, tmp_path):
    studio.type_into(studio.panel("Options").smooth, 1)
    before, work = studio.workspace.frame.labels, studio.save(tmp_path / "w.kmeans")
    studio.drop(save_nifti(tmp_path / "other.nii", tissues()))
    assert studio.workspace.frame.labels.shape == (10, 12)
    studio.drop(work)
    assert np.array_equal(studio.workspace.frame.labels, before)


def test_a_narrow_window_drops_the_zoom_buttons_rather_than_clip_the_styles(studio):
    studio.window.resize(studio.window.minimumSize())
    studio.sample("Brain phantom")
    styles = studio.workspace.look_bar.styles
    studio.click(styles.buttons["overlay"])
    assert styles.width() == styles.sizeHint().width()
    assert studio.window.width() == studio.window.minimumWidth()


def test_the_run_is_exported_as_an_animation(studio, pixels, tmp_path):
    studio.press(Qt.Key.Key_D)
    studio.run()
    steps = len(studio.document.player.stops())
    with Image.open(studio.export(tmp_path / "run.gif", "Animation")) as animation:
        assert animation.n_frames == steps > 1
        animation.seek(steps - 1)
        shown = np.asarray(animation.convert("RGB")).astype(int)
    for colour in studio.document.presentation.rgb():
        assert (np.abs(shown - colour).max(2) <= 3).mean() > 0.005
