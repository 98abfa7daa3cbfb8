"""Placing, moving and removing centroids, and running from them."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel

import kmeans_studio as ks
from kmeans_studio.jobs.samples.points import PRESETS
from tests.reference import lloyd_step, nearest

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
PIXEL = 0.03


def test_the_course_exercise(studio, plot, data):
    studio.drop(data / "course/ex7data2.mat")
    for text in ("3, 3", "(6,2)", "8 5"):
        studio.type_into(studio.window.centres.entry, text)
    studio.press(Key.Key_S)
    first = [(2.428301, 3.157924), (5.813503, 2.633656), (7.119387, 3.616684)]
    assert plot.centers == pytest.approx(np.array(first), abs=1e-6)
    studio.run()
    assert "Converged" in studio.window.findChild(QLabel, "status").text()
    assert studio.document.snapshot.inertia == pytest.approx(266.6585, abs=1e-4)
    studio.press(Key.Key_C, CTRL)
    rows = [line.split("\t") for line in QApplication.clipboard().text().splitlines()]
    assert [row[2:] for row in rows] == [
        ["x", "y"],
        ["1.953995", "5.025570"],
        ["3.043671", "1.015410"],
        ["6.033667", "3.000525"],
    ]


def test_the_first_lesson_finds_the_three_blobs(studio, plot):
    studio.lesson(0)
    assert plot.centers.tolist() == [[3, 3], [6, 2], [8, 5]]
    assert studio.status == "Iteration 0"
    studio.run()
    assert plot.centers == pytest.approx(np.array([(2, 5), (3, 1), (6, 3)]), abs=0.2)
    assert len(plot.view.trails.owners) == 3 * studio.document.snapshot.iteration


def test_clicks_place_drag_and_remove_and_k_follows(studio, plot):
    studio.sample("Three blobs")
    for spot in ((1, 4), (4, 0.5), (6, 4), (5, 2)):
        plot.click(*spot)
    assert studio.window.run_bar.k.value() == 4
    plot.drag((4, 0.5), (3.5, 1), (3, 1.5))
    plot.click(6, 4, button=Qt.MouseButton.RightButton)
    assert plot.centers == pytest.approx(np.array([(1, 4), (3, 1.5), (5, 2)]), abs=PIXEL)
    assert plot.view.centroids.ids == [0, 1, 3], "the others keep their colours"
    plot.click(1, 4)
    studio.press(Key.Key_Delete)
    assert plot.centers == pytest.approx(np.array([(3, 1.5), (5, 2)]), abs=PIXEL)
    assert studio.window.run_bar.k.value() == 2
    assert (plot.view.shown.labels == nearest(plot.points, plot.centers)).all()


def test_quick_clicks_all_count(studio, plot):
    studio.sample("Three blobs")
    for x in range(1, 6):
        plot.click(x, 3, wait=False)
    for _ in range(2):
        studio.press(Key.Key_S, wait=False)
    studio.settle()
    assert (len(plot.centers), studio.status) == (5, "Iteration 2")


def test_every_edit_can_be_undone_and_redone(studio, plot):
    studio.sample("Three blobs")
    seen = [plot.centers.tolist()]
    for edit in (
        lambda: plot.click(1, 4),
        lambda: plot.click(5, 2),
        lambda: plot.drag((1, 4), (2, 3), (2, 2)),
        lambda: plot.click(5, 2, button=Qt.MouseButton.RightButton),
    ):
        edit()
        seen.append(plot.centers.tolist())
    for earlier in seen[-2::-1]:
        studio.press(Key.Key_Z, CTRL)
        assert plot.centers.tolist() == earlier
    for later in seen[1:]:
        studio.press(Key.Key_Y, CTRL)
        assert plot.centers.tolist() == later


def test_a_typed_coordinate_moves_its_centroid(studio, plot, qtbot):
    studio.lesson(0)
    table = studio.window.centres.table
    studio.click(table.viewport(), table.visualRect(table.model().index(1, 2)).center())
    studio.press(Key.Key_F2)
    studio.type_into(QApplication.focusWidget(), "4,25")
    assert plot.centers[1].tolist() == [4.25, 2]
    studio.type_into(studio.window.centres.entry, "1, two")
    assert "Type 2 numbers" in studio.message


def test_run_seeds_by_itself_and_agrees_with_python(studio, plot, tmp_path):
    points = np.random.default_rng(1).normal(size=(400, 2)) * (3, 1)
    np.save(tmp_path / "cloud.npy", points)
    assert not studio.action("step").isEnabled()
    studio.drop(tmp_path / "cloud.npy")
    studio.press(Key.Key_S)
    assert (len(plot.centers), studio.status) == (3, "Iteration 0")
    studio.run()
    assert (plot.centers == ks.fit(points, 3).centers).all()


def test_the_default_search_leaves_the_trails_of_its_best_descent(studio, plot, tmp_path):
    np.save(tmp_path / "blobs.npy", PRESETS["blobs"].points())
    studio.drop(tmp_path / "blobs.npy")
    studio.run()
    trails = plot.view.trails
    assert sorted(trails.owners[:3]) == [0, 1, 2]
    assert trails.segments[:3, 1] == pytest.approx(plot.centers[trails.owners[:3]])


def test_a_seed_can_be_typed_back_in(studio, plot):
    studio.sample("Uniform")
    studio.press(Key.Key_D)
    seed, start = studio.window.run_bar.seed.value(), plot.centers
    studio.press(Key.Key_D)
    assert studio.window.run_bar.seed.value() != seed
    assert (plot.centers != start).any()
    studio.type_into(studio.window.run_bar.seed, seed)
    assert (plot.centers == start).all()


def test_the_limit_ends_a_run_and_says_so(studio, plot):
    studio.lesson(0)
    studio.type_into(studio.window.run_bar.limit, 2)
    studio.run()
    assert studio.status == "Iteration 2 · Stopped at the iteration limit"
    twice = lloyd_step(plot.points, lloyd_step(plot.points, [(3, 3), (6, 2), (8, 5)]))
    assert plot.centers == pytest.approx(twice)


def test_an_emptied_cluster_is_announced(studio):
    studio.sample("Three blobs")
    for text in ("3, 3", "50, 50"):
        studio.type_into(studio.window.centres.entry, text)
    studio.press(Key.Key_S)
    assert "Cluster 2 was empty" in studio.story


def test_the_keyboard_places_and_moves_centroids(studio, plot):
    studio.sample("Three blobs")
    for key in (Key.Key_Return, *[Key.Key_Right] * 5, Key.Key_Return, Key.Key_N):
        studio.press(key)
    before = plot.centers
    assert before[1, 0] > before[0, 0]
    studio.press(Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    assert plot.centers[0, 1] > before[0, 1]
    assert (plot.centers[1] == before[1]).all()


def test_a_click_among_many_columns_takes_hidden_values_from_nearby_rows(studio, plot, tmp_path):
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(mean, 0.3, (60, 4)) for mean in ((0, 0, 0, 0), (5, 5, 9, -7))])
    np.save(tmp_path / "wide.npy", rows)
    studio.drop(tmp_path / "wide.npy")
    assert plot.view.projection.titles[0].startswith("Component 1")
    studio.press(Key.Key_C)
    plot.click(*plot.points[60:].mean(0))
    studio.qtbot.keyClick(studio.workspace.axes.across, Key.Key_Down)
    studio.settle()
    assert plot.view.projection.titles == ("x1", "x2")
    plot.click(0, 0)
    assert plot.centers == pytest.approx(np.array([(5, 5, 9, -7), (0, 0, 0, 0)]), abs=0.4)
