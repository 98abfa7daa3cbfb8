import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QHBoxLayout, QWidget

from kmeans_studio.ui.widgets.image import Camera, ImageView
from kmeans_studio.ui.widgets.image_raster import Raster

LEFT = Qt.MouseButton.LeftButton
NOISE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


@pytest.fixture
def pair(qtbot):
    host = QWidget()
    qtbot.addWidget(host)
    camera = Camera(host)
    views = [ImageView(host, camera) for _ in range(2)]
    row = QHBoxLayout(host)
    for view in views:
        view.setFixedSize(400, 300)
        view.set_raster(Raster.of(NOISE))
        row.addWidget(view)
    host.show()
    qtbot.waitExposed(host)
    yield views
    host.close()


def seen(view, x, y):
    return view.grab().toImage().pixelColor(x, y).getRgb()[:3]


def wheel(view, at, notches):
    nothing = (
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
    )
    event = QWheelEvent(
        at, view.mapToGlobal(at), QPoint(), QPoint(0, 120 * notches), *nothing, False
    )
    QApplication.sendEvent(view, event)


def test_enlarged_pixels_are_crisp(pair):
    assert seen(pair[0], 50, 70) == seen(pair[0], 59, 79) == tuple(NOISE[7, 5])


def test_zoom_keeps_the_pixel_under_the_pointer_and_views_stay_linked(pair, qtbot):
    first, second = pair
    wheel(first, QPointF(125, 85), 4)
    assert second.magnification() == pytest.approx(40)
    assert seen(second, 125, 85) == tuple(NOISE[8, 12])
    with qtbot.assertNotEmitted(second.clicked):
        qtbot.mousePress(second, LEFT, pos=QPoint(200, 200))
        qtbot.mouseMove(second, QPoint(120, 160))
        qtbot.mouseRelease(second, LEFT, pos=QPoint(120, 160))
    assert first.pixel_at(QPointF(125, 85)) == QPoint(14, 9)
    qtbot.keyClick(first, "1")
    assert second.magnification() == pytest.approx(1)
    qtbot.keyClick(first, "0")
    assert second.picture_rect().toRect() == second.rect()


def test_clicks_come_in_pixels_that_need_not_be_square(pair, qtbot):
    view = pair[0]
    view.set_raster(Raster.of(NOISE, aspect=2))
    with qtbot.waitSignal(view.clicked) as click:
        qtbot.mouseClick(view, LEFT, pos=QPoint(102, 295))
    assert click.args == [QPoint(0, 29)]
    with qtbot.assertNotEmitted(view.clicked):
        qtbot.mouseClick(view, LEFT, pos=QPoint(50, 150))


def test_a_fine_pattern_shrinks_to_its_average_and_enlarges_to_its_colours(pair):
    view = pair[0]
    indices = np.indices((1500, 2000)).sum(0) % 2
    view.set_raster(Raster.of(indices, np.array([[200, 0, 0], [0, 0, 100]], np.uint8)))
    assert seen(view, 123, 77) == pytest.approx((100, 0, 50), abs=2)
    view.zoom_by(50)
    assert seen(view, 123, 77) in [(200, 0, 0), (0, 0, 100)]


def test_a_checkerboard_shows_through_transparency(pair):
    pair[0].set_raster(Raster.of(np.zeros((30, 40, 4), np.uint8)))
    assert seen(pair[0], 100, 100) != seen(pair[0], 108, 100)
