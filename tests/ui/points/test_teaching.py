"""Half-steps, regions, the timeline, the brush, the gallery and what a teacher exports."""

import csv
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPolygonF

from tests.reference import cost, lloyd_step, nearest

Key = Qt.Key
START = [(3, 3), (6, 2), (8, 5)]


def test_half_steps_move_then_assign_and_say_so(studio, plot):
    studio.lesson(0)
    studio.press(Key.Key_H)
    points = plot.points
    old, moved = nearest(points, START), lloyd_step(points, START)
    studio.press(Key.Key_S)
    assert studio.story.startswith("Each centroid moved")
    assert (plot.view.shown.labels == old).all()
    assert plot.centers == pytest.approx(moved)
    studio.press(Key.Key_S)
    changed = (nearest(points, moved) != old).sum()
    said = re.fullmatch(
        r"(\d+) points? changed cluster; cost fell from (\S+) to (\S+)\.", studio.story
    )
    assert int(said[1]) == changed
    assert float(said[3].replace(",", "")) == pytest.approx(cost(points, moved), rel=1e-3)
    scene = plot.view.shown
    assert len(scene.spoke_ends) == len(points)
    dots = scene.order.colouring.dots(scene.order.moment, scene.order.colours)
    assert len(dots.singled_out) == changed


def test_k_means_plus_plus_shades_points_by_their_chance(studio, plot):
    studio.sample("Three blobs")
    studio.press(Key.Key_H)
    studio.qtbot.keyClick(studio.window.run_bar.start, Key.Key_Up)
    studio.settle()
    for picks in (1, 2):
        assert len(plot.centers) == picks
        chance = ((plot.points[:, None] - plot.centers) ** 2).sum(2).min(1)
        assert np.corrcoef(chance, plot.view.shown.labels)[0, 1] > 0.99
        studio.press(Key.Key_S)


def test_regions_follow_a_centroid_while_it_is_dragged(studio, plot):
    studio.lesson(0)
    studio.press(Key.Key_G)
    plot.drag((3, 3), (2, 4), (1.5, 5), release=False)
    held = [(1.5, 5), *START[1:]]
    assert plot.view.centroids.at == pytest.approx(np.array(held), abs=0.03)
    cells = [QPolygonF([QPointF(*corner) for corner in cell]) for cell in plot.view.shown.cells]
    labels = nearest(plot.points, plot.view.centroids.at)
    assert (plot.view.shown.labels == labels).all()
    for point, label in zip(plot.points, labels, strict=True):
        inside = [cell.containsPoint(QPointF(*point), Qt.FillRule.OddEvenFill) for cell in cells]
        assert inside == [at == label for at in range(3)]
    studio.qtbot.mouseRelease(
        plot.view.viewport(), Qt.MouseButton.LeftButton, pos=plot.pixel(1.5, 5)
    )


def test_going_back_shows_exactly_what_step_showed(studio, plot):
    studio.lesson(0)
    seen = []
    for _ in range(5):
        seen.append((plot.view.shown.image, plot.centers.tolist(), studio.story))
        studio.press(Key.Key_S)

    def showing():
        return plot.view.shown.image, plot.centers.tolist(), studio.story

    studio.press(Key.Key_B)
    assert showing() == seen[4]
    timeline = studio.window.sidebar.cost_curve
    spot = timeline.plot.mapFromScene(timeline.plot.box.mapViewToScene(QPointF(2, 900)))
    studio.click(timeline.plot.viewport(), spot)
    assert showing() == seen[2]
    studio.qtbot.keyClick(timeline.slider, Key.Key_Left)
    studio.settle()
    assert showing() == seen[1]


def test_a_drag_at_an_earlier_iteration_carries_on_from_there(studio, plot):
    studio.lesson(0)
    studio.run()
    while studio.status != "Iteration 2":
        studio.press(Key.Key_B)
    plot.drag(plot.centers[2], (4, 4), (2, 5))
    dragged = plot.centers
    studio.press(Key.Key_S)
    assert studio.status == "Iteration 3"
    assert plot.centers == pytest.approx(lloyd_step(plot.points, dragged))
    studio.press(Key.Key_R)
    assert plot.centers == pytest.approx(np.array(START))


def test_pause_holds_a_run_and_run_resumes_it(studio, plot):
    studio.lesson(0)
    studio.window.run_bar.speed.setValue(3)
    studio.press(Key.Key_Space, wait=False)
    studio.qtbot.waitUntil(lambda: studio.status == "Iteration 1", timeout=60_000)
    studio.press(Key.Key_Space)
    assert "Converged" not in studio.status
    assert plot.view.centroids.at.shape == (3, 2)
    studio.window.run_bar.speed.setValue(10)
    studio.press(Key.Key_Space)
    assert "Converged" in studio.status


def test_paint_and_erase_from_an_empty_canvas(studio, plot, tmp_path):
    studio.sample("Empty canvas")
    frame = plot.view.extent
    plot.drag((1, 1), (2, 1), (3, 1))
    plot.drag((7, 5), (8, 5))
    painted = plot.points
    assert 20 < (painted[:, 1] < 2).sum() < len(painted)
    assert plot.view.extent == pytest.approx(frame, abs=0.4), "painting leaves the view still"
    studio.press(Key.Key_C)
    plot.click(2, 2)
    plot.click(7, 4)
    studio.press(Key.Key_E)
    plot.drag((2, 1), (2, 1.01))
    assert np.hypot(*(plot.points - (2, 1)).T).min() > 0.3
    kept, start = plot.points, plot.centers
    assert 0 < len(kept) < len(painted)
    exercise = studio.save(tmp_path / "exercise.kmeans")
    studio.drop(exercise)
    assert (plot.points == kept).all()
    assert (plot.centers == start).all()
    studio.run()
    assert plot.centers[1] == pytest.approx(kept[kept[:, 1] > 3].mean(0))


def test_presets_take_size_and_noise(studio, plot):
    studio.sample("Rings")
    presets = studio.panel("Presets")
    assert "surround" in presets.teaches.text()
    studio.type_into(presets.count, 900)
    radii = np.hypot(*(plot.points - (5, 4)).T)
    studio.qtbot.keyClick(presets.noise, Key.Key_Home)
    studio.settle()
    quiet = np.hypot(*(plot.points - (5, 4)).T)
    assert len(quiet) == 900
    assert quiet[quiet > 2].std() < radii[radii > 2].std() / 5


def test_the_gallery_replays_a_local_minimum_and_improve_escapes(studio, plot):
    studio.sample("Twelve blobs")
    restarts = studio.panel("Restarts")
    studio.type_into(restarts.count, 20)
    studio.click(restarts.go)
    cheapest = studio.document.snapshot.inertia
    texts = [restarts.gallery.item(at).text() for at in range(restarts.gallery.count())]
    assert sum(int(re.search(r"(\d+) of 20", text)[1]) for text in texts) == 20
    item = restarts.gallery.item(3)
    studio.click(restarts.gallery.viewport(), restarts.gallery.visualItemRect(item).center())
    stuck = studio.document.snapshot.inertia
    assert f"cost {stuck:,.5g}" in item.text()
    assert stuck > cheapest
    studio.window.focus_view()
    studio.press(Key.Key_I)
    assert "Converged" in studio.status
    assert studio.document.snapshot.inertia == pytest.approx(300 * 2 * 0.36**2, rel=0.15)


def test_exports_for_class(studio, plot, tmp_path):
    studio.lesson(0)
    studio.press(Key.Key_G)
    studio.run()
    iterations = studio.document.snapshot.iteration
    drawing = ElementTree.parse(studio.export(tmp_path / "plot.svg", "Figure")).getroot()
    assert "Three blobs: k-means with K = 3" in [each.text for each in drawing]
    assert sum(each.tag.endswith("circle") for each in drawing) == 3 * iterations
    with Image.open(studio.export(tmp_path / "plot.png", "Figure")) as picture:
        assert picture.width == 2 * int(drawing.get("width"))
        assert len(picture.getcolors(1 << 20)) > 100
    with Image.open(studio.export(tmp_path / "run.gif", "Animation")) as animation:
        assert animation.n_frames > iterations
    with studio.export(tmp_path / "history.csv", "History").open() as stream:
        rows = list(csv.DictReader(stream))
    assert len(rows) == 3 * (iterations + 1)
    assert [(float(row["x"]), float(row["y"])) for row in rows[:3]] == START
    assert float(rows[-1]["cost"]) == pytest.approx(cost(plot.points, plot.centers))


def test_history_holds_nothing_the_size_of_the_points(studio, tmp_path):
    np.save(tmp_path / "many.npy", np.random.default_rng(0).random((50_000, 2)))
    studio.drop(tmp_path / "many.npy")
    studio.type_into(studio.window.run_bar.k, 30)
    studio.press(Key.Key_D)
    studio.run()
    timeline = studio.document.player.timeline
    held = sum(sys.getsizeof(value) for each in timeline for value in vars(each).values())
    assert held < 5000 * len(timeline)


def test_a_search_ends_in_the_first_k_colours(studio):
    studio.sample("Twelve blobs")
    for seed in (1, 2, 3):
        studio.type_into(studio.window.run_bar.seed, seed)
        studio.run()
        studio.press(Qt.Key.Key_I)
        assert sorted(studio.document.result.ids) == list(range(12))


def test_the_animation_keeps_the_tints_of_the_regions(studio, tmp_path):
    studio.sample("Twelve blobs")
    studio.press(Qt.Key.Key_G)
    studio.press(Qt.Key.Key_S)
    figure = Image.open(studio.export(tmp_path / "plot.png", "Figure")).convert("RGB")
    frame = Image.open(studio.export(tmp_path / "run.gif", "Animation")).convert("RGB")
    drawn, kept = (
        np.array([colour for _, colour in sorted(each.getcolors(1 << 24), reverse=True)[:most]])
        for each, most in ((figure, 12), (frame, 255))
    )
    assert np.abs(drawn[:, None] - kept).max(2).min(1).max() <= 3


def test_advice_and_errors_make_way_for_the_sentence_of_a_step(studio, tmp_path):
    studio.lesson(0)
    assert "Press Step" in studio.message
    studio.press(Qt.Key.Key_S)
    assert studio.message == ""
    studio.drop(tmp_path / "gone.csv")
    assert "gone.csv" in studio.message
    studio.press(Qt.Key.Key_S)
    assert studio.message == ""


def test_the_empty_canvas_says_what_to_do(studio):
    studio.sample("Empty canvas")
    assert "Drag to paint" in studio.story
    assert studio.window.sidebar.current.title == "Presets"


def test_pause_in_mid_search_leaves_the_best_so_far(studio, tmp_path):
    np.save(tmp_path / "even.npy", np.random.default_rng(0).random((3000, 2)))
    studio.drop(tmp_path / "even.npy")
    studio.type_into(studio.window.run_bar.k, 12)
    while studio.document.snapshot is None or len(studio.document.snapshot.centers) == 12:
        studio.press(Key.Key_S)
    seen = [each.inertia for each in studio.document.player.timeline if len(each.centers) == 12]
    studio.window.run_bar.speed.setValue(0)
    studio.press(Key.Key_Space, wait=False)
    studio.qtbot.waitUntil(studio.action("pause").isEnabled)
    studio.press(Key.Key_Space)
    left = studio.document.result
    assert (len(left.centers), left.inertia, left.stop) == (12, min(filter(None, seen)), None)


def test_closing_in_mid_run_leaves_no_thread(studio, tmp_path):
    np.save(tmp_path / "many.npy", np.random.default_rng(0).random((400_000, 2)))
    studio.drop(tmp_path / "many.npy")
    studio.type_into(studio.window.run_bar.k, 200)
    studio.press(Key.Key_F5, wait=False)
    studio.qtbot.waitUntil(lambda: studio.document.snapshot is not None, timeout=60_000)
    assert not studio.document.player.finished
    assert studio.window.close()
    workers = studio.document.workers.all
    studio.qtbot.waitUntil(lambda: not any(each.isRunning() for each in workers))
