import pytest
from PIL import Image
from PySide6.QtCore import QPoint

from kmeans_studio.jobs.samples.pictures import balloons


class Compress:
    """The studio, with a picture open in Compress."""

    def __init__(self, studio, path, pixels):
        self.path, self.pixels = path, pixels
        Image.fromarray(pixels).save(path)
        studio.drop(path)
        self.studio, self.workspace = studio, studio.workspace
        self.stage, self.cloud = self.workspace.stage, self.workspace.cloud

    @property
    def result(self):
        return self.workspace.preview.current.result

    def spot(self, x, y):
        return self.stage.leading.position_of(QPoint(x, y)).toPoint()

    def seen(self, view, x, y):
        """The colour on screen at a pixel of the picture."""
        at = view.position_of(QPoint(x, y))
        return list(view.grab().toImage().pixelColor(int(at.x()), int(at.y())).getRgb()[:3])

    def click_pixel(self, x, y):
        self.studio.click(self.stage.leading, self.spot(x, y))

    def click_swatch(self, index):
        swatches = self.workspace.colours.swatches
        self.studio.click(
            swatches.viewport(), swatches.visualItemRect(swatches.item(index)).center()
        )


@pytest.fixture
def photo(studio, tmp_path):
    return Compress(studio, tmp_path / "dusk.png", balloons(64))
