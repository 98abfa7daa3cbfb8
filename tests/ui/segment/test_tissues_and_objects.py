import csv

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QPoint, Qt

import kmeans_studio as ks
from benchmarks.segment_quality import f1_at_half_overlap
from tests.scan_files import balls, head, load_nifti, save_nifti


def spot(view, row, column):
    return view.position_of(QPoint(column, row)).toPoint()


def click_row(studio, table, row, modifier=Qt.KeyboardModifier.NoModifier):
    at = table.visualRect(table.model().index(row, 1)).center()
    studio.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, at)
    studio.settle()


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def discs(studio, tmp_path):
    truth = balls((80, 120), [(20, 20), (50, 60), (30, 100)], 12)
    Image.fromarray(np.array([0, 90, 160, 250], np.uint8)[truth]).save(tmp_path / "discs.png")
    studio.drop(tmp_path / "discs.png")
    return truth


def test_a_noisy_shaded_brain_from_drop_to_table(studio, tmp_path):
    values, truth, field = head(noise=8, shading=0.5)
    studio.drop(save_nifti(tmp_path / "t1.nii", values, np.eye(4)))
    space, clusters = studio.workspace, studio.workspace.measurements
    assert clusters.flaws.text() == "This looks speckled and shaded."
    studio.press(Qt.Key.Key_BracketLeft)
    studio.click(clusters.clean_up, wait=False)
    studio.qtbot.waitUntil(lambda: "Evening out" in space.original.caption, timeout=60_000)
    studio.qtbot.waitUntil(lambda: space.original.caption == "Corrected", timeout=60_000)
    studio.settle()
    assert not clusters.suggestion.isVisible()
    studio.click(studio.panel("Options").shown.buttons["field"])
    assert space.original.caption.startswith("Shading field")
    exported = load_nifti(studio.export(tmp_path / "field.nii", "Shading field"))
    assert np.log(exported / field)[truth > 0].std() < 0.02
    table = rows_of(studio.export(tmp_path / "table.csv", "Measurements"))
    volumes = [float(row["volume_mm3"]) for row in table]
    assert volumes == pytest.approx(np.bincount(truth.ravel())[1:], rel=0.06)
    labels = load_nifti(studio.export(tmp_path / "labels.nii", "Label map alone"))
    assert np.array_equal(labels, ks.segment(values, 3, True, True, ignore_background=True).labels)


def test_the_nuclei_from_drop_to_table(studio, data, tmp_path):
    studio.drop(data / "cells/nuclei.tif")
    studio.type_into(studio.panel("Options").pixel_size, "0,5 um")
    space, panel = studio.workspace, studio.panel("Objects")
    studio.click(panel.start)
    table = rows_of(studio.export(tmp_path / "objects.csv", "Table of objects"))
    numbers = tifffile.imread(studio.export(tmp_path / "objects.tif", "Object map"))
    assert f1_at_half_overlap(numbers, tifffile.imread(data / "cells/nuclei_truth.tif")) > 0.9
    assert panel.count.text() == f"{len(table)} objects"
    assert float(table[40]["area_mm2"]) == pytest.approx((numbers == 41).sum() * 0.25e-6)
    place = (round(float(table[40][axis])) for axis in "yx")
    studio.click(space.labelled, spot(space.labelled, *place))
    assert panel.table.currentIndex().row() == 40
    click_row(studio, panel.table, 39)
    assert np.array_equal(space.frame.picked.levels[0] > 0, numbers == 40)


def test_a_mask_strips_the_scalp_and_is_saved(studio, data, tmp_path):
    whole = load_nifti(data / "mri/nifti/head_t1.nii.gz")[::2, ::2, ::2]
    studio.drop(save_nifti(tmp_path / "head.nii", whole, np.diag([1.76, 1.76, 1.76, 1])))
    studio.press(Qt.Key.Key_BracketLeft)
    studio.click(studio.panel("Options").background)
    panel = studio.panel("Mask")
    for step in (panel.drop, panel.largest, panel.fill):
        studio.click(step)
    labels = load_nifti(studio.export(tmp_path / "labels.nii", "Label map alone"))
    # An adult's brain is 1.1 to 1.7 litres, and this whole head is 3.5.
    assert 1.1 < np.count_nonzero(labels) * 1.76**3 / 1e6 < 1.7
    studio.drop(studio.save(tmp_path / "work.kmeans"))
    assert np.array_equal(load_nifti(studio.export(tmp_path / "b.nii", "Label map alone")), labels)


def test_a_drawn_region_is_dropped_and_undone(studio, discs):
    panel, view = studio.panel("Mask"), studio.workspace.original
    panel.draw.trigger()
    studio.drag(view, *(spot(view, *at) for at in ((2, 2), (2, 40), (35, 40), (35, 2))))
    studio.click(panel.drop)
    assert np.array_equal(
        np.argwhere(~studio.document.problem.voxels.keep[0])[[0, -1]], [(2, 2), (35, 40)]
    )
    assert panel.steps.text() == "1. Drop a drawn region"
    studio.window.focus_view()
    studio.press(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert studio.document.problem.voxels.keep is None


def test_merge_then_click_a_piece_and_cut_it_out(studio, discs, tmp_path):
    space, clusters = studio.workspace, studio.workspace.measurements
    click_row(studio, clusters.table, 1)
    click_row(studio, clusters.table, 2, Qt.KeyboardModifier.ControlModifier)
    clusters.merge.trigger()
    studio.settle()
    assert space.gallery.numbers == [1, 2, 4]
    assert np.array_equal(space.frame.labels, np.array([1, 2, 2, 4])[discs])
    studio.click(space.labelled, spot(space.labelled, 50, 60))
    cut = np.array(Image.open(studio.export(tmp_path / "cut.png", "Cut-out")))
    assert np.array_equal(cut, (discs == 2)[..., None] * (160, 160, 160, 255))
    assert clusters.merge.text() == "Unmerge"
    clusters.merge.trigger()
    studio.settle()
    assert space.gallery.count() == 4


def merge_rows(studio, first, second):
    clusters = studio.panel("Clusters")
    click_row(studio, clusters.table, first)
    click_row(studio, clusters.table, second, Qt.KeyboardModifier.ControlModifier)
    clusters.merge.trigger()
    studio.settle()


def test_a_step_of_the_mask_ends_a_merge(studio, tmp_path):
    studio.drop(save_nifti(tmp_path / "t1.nii", head(noise=8)[0], np.eye(4)))
    merge_rows(studio, 0, 1)
    studio.click(studio.panel("Mask").drop)
    assert studio.workspace.gallery.numbers == [1, 2, 3, 4]


def test_every_setting_is_reopened_and_applied(studio, cli, tmp_path):
    scan = save_nifti(tmp_path / "t1.nii", head(noise=8, shading=0.5)[0], np.eye(4))
    studio.drop(scan)
    studio.click(studio.workspace.measurements.clean_up)
    studio.type_into(studio.panel("Options").pixel_size, "0.5 x 0.5 x 0.6 mm")
    mask, view = studio.panel("Mask"), studio.workspace.original
    mask.draw.trigger()
    studio.drag(view, *(spot(view, *at) for at in ((2, 2), (2, 25), (25, 25), (25, 2))))
    for step in (mask.drop, mask.drop, mask.largest, mask.fill):
        studio.click(step)
    merge_rows(studio, 2, 3)
    studio.click(studio.panel("Objects").start)
    settings = studio.document.problem.settings
    assert (len(settings.mask_steps), settings.merged, settings.objects) == (4, (1, 2, 3, 3), True)
    labels = studio.export(tmp_path / "a.nii", "Label map alone").read_bytes()
    table = rows_of(studio.export(tmp_path / "a.csv", "Table of objects"))
    work = studio.save(tmp_path / "work.kmeans")
    studio.drop(work)
    assert studio.document.problem.settings == settings
    assert studio.export(tmp_path / "b.nii", "Label map alone").read_bytes() == labels
    assert cli("apply", work, scan, "-o", tmp_path / "c.nii").exit_code == 0
    assert (tmp_path / "c.nii").read_bytes() == labels
    assert rows_of(tmp_path / "c-objects.csv") == table != []
