"""The cost curve, and its agreement with the status line."""

from threading import Event

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPixmap

from kmeans_studio.jobs.narration import figure


def test_improve_while_its_first_step_is_slow_to_come(studio, tmp_path):
    np.save(tmp_path / "large.npy", np.random.default_rng(0).random((50_000, 2)))
    studio.drop(tmp_path / "large.npy")
    studio.run()
    curve, stuck, gate = studio.window.sidebar.cost_curve, studio.document.result, Event()
    steps = curve.slider.maximum()
    studio.document.workers.engine.submit(gate.wait, lambda _: None)
    try:
        with studio.qtbot.waitSignal(studio.document.changed):
            studio.press(Qt.Key.Key_I, wait=False)
        assert studio.document.player.stops()[-1] == studio.document.player.position
        assert curve.slider.value() == steps
    finally:
        gate.set()
    studio.settle()
    assert "Converged" in studio.status
    assert studio.document.result.inertia <= stuck.inertia


def test_the_line_is_the_best_so_far_and_trials_are_told_apart(studio, tmp_path):
    np.save(tmp_path / "even.npy", np.random.default_rng(0).random((3000, 2)))
    studio.drop(tmp_path / "even.npy")
    studio.type_into(studio.window.run_bar.k, 6)
    studio.run()
    studio.press(Qt.Key.Key_I)
    curve, answer = studio.window.sidebar.cost_curve, studio.document.result.inertia
    line, trials = curve.line.getData()[1], curve.trials.getData()[1]
    assert (np.diff(line) <= 1e-9).all()
    assert line[-1] == answer == pytest.approx(line.min())
    assert np.nanmin(trials) < 0.9 * answer
    assert curve.cost.text() == figure(answer)
    assert "cheapest" in studio.story
    assert figure(answer) in studio.story
    while len(studio.document.snapshot.centers) == 6:
        studio.press(Qt.Key.Key_B)
    assert "Trial with 9 centroids" in studio.status
    assert curve.cost.text() == f"best {figure(studio.document.snapshot.best.inertia)}"


def test_an_exact_result_has_no_iterations_to_show(studio, tmp_path):
    greys = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    Image.fromarray(greys).save(tmp_path / "grey.png")
    studio.drop(tmp_path / "grey.png")
    assert studio.status == "Converged: this is the exact optimum"
    assert not studio.window.sidebar.cost_curve.plot.isVisible()
    np.save(tmp_path / "points.npy", greys[:, :2] / 1)
    studio.drop(tmp_path / "points.npy")
    assert studio.window.sidebar.cost_curve.plot.isVisible()


@pytest.mark.parametrize("scale", [3e-7, 1, 7e3, 9e4, 3e60])
def test_both_ends_of_the_cost_axis_are_labelled(studio, tmp_path, scale):
    np.save(tmp_path / "far.npy", np.random.default_rng(0).random((300, 2)) * scale)
    studio.drop(tmp_path / "far.npy")
    studio.press(Qt.Key.Key_D)
    studio.run()
    axis, canvas = studio.window.sidebar.cost_curve.plot.getAxis("left"), QPixmap(1, 1)
    with QPainter(canvas) as painter:
        written = [float(text.replace(",", "")) for *_, text in axis.generateDrawSpecs(painter)[2]]
    costs = [each.inertia for each in studio.document.player.timeline]
    assert sorted(written) == pytest.approx([min(costs), max(costs)], rel=0.01, abs=0)
