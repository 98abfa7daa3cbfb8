import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt

SPOTS = [(5, 5), (62, 35), (5, 60)]


@pytest.fixture
def cloud(studio, photo):
    studio.press(Qt.Key.Key_C)
    return photo.cloud


def place_of(cloud, index):
    return QPoint(*cloud.project(cloud.centroids())[index, :2].round().astype(int).tolist())


def test_dragging_and_the_arrows_turn_it_rigidly(studio, cloud):
    before, picture = cloud.project(cloud.centroids()), cloud.grab().toImage()
    studio.drag(cloud, QPoint(30, 60), QPoint(110, 90))
    after = cloud.project(cloud.centroids())
    assert cloud.grab().toImage() != picture
    lengths = [np.linalg.norm(places - places[0], axis=1) for places in (before, after)]
    assert np.allclose(*lengths)
    studio.press(Qt.Key.Key_Left)
    assert not np.allclose(cloud.project(cloud.centroids()), after)


def test_clicks_place_centroids_that_leave_trails_on_the_timeline(studio, photo, cloud):
    for spot in SPOTS:
        photo.click_pixel(*spot)
    clicked = [photo.pixels[y, x].tolist() for x, y in SPOTS]
    assert photo.result.palette.tolist() == clicked
    assert studio.window.run_bar.k.value() == 3
    start = cloud.centroids()
    for _ in range(2):
        studio.press(Qt.Key.Key_S)
    assert [len(trail) for trail in cloud.trails] == [3, 3, 3]
    assert np.allclose([trail[0] for trail in cloud.trails], start)
    assert photo.result.palette.tolist() != clicked
    for _ in range(2):
        studio.press(Qt.Key.Key_B)
    assert np.allclose(cloud.centroids(), start)
    assert photo.result.palette.tolist() == clicked
    studio.click(cloud, place_of(cloud, 1), Qt.MouseButton.RightButton)
    assert photo.result.palette.tolist() == clicked[::2]


def test_hovering_lights_both_ways(studio, photo, cloud):
    studio.type_into(studio.window.run_bar.k, 3)
    colours, index = photo.result.pixels().tolist(), int(photo.result.indices[35, 62])
    studio.qtbot.mouseMove(cloud, place_of(cloud, index))
    studio.settle()
    assert photo.seen(photo.stage.result, 62, 35) == colours[35][62]
    assert photo.seen(photo.stage.result, 5, 60) != colours[60][5]

    studio.qtbot.mouseMove(cloud, QPoint(2, 2))
    studio.qtbot.mouseMove(photo.stage.original, photo.spot(5, 60))
    studio.settle()
    assert photo.seen(photo.stage.result, 5, 60) == colours[60][5]
    assert cloud.probe[1] == photo.result.indices[60, 5]
    gaps = ((cloud.scene.points[:, None] - studio.document.snapshot.centers) ** 2).sum(2)
    assert np.array_equal(cloud.members, gaps.argmin(1) == cloud.probe[1])


@pytest.mark.parametrize("visible", [0, 20])
def test_transparent_pixels_are_no_points(studio, photo, cloud, tmp_path, visible):
    alpha = np.zeros((64, 96), np.uint8)
    alpha[:visible] = 255
    Image.fromarray(np.dstack([photo.pixels, alpha])).save(tmp_path / "clear.png")
    studio.drop(tmp_path / "clear.png")
    if studio.workspace is not photo.workspace:
        studio.window.switch_mode()
        studio.settle()
    assert len(cloud.scene.points) == visible * 96
    photo.click_pixel(5, 5)
    assert np.array_equal(photo.result.pixels()[..., 3], alpha)
