import numpy as np
import pytest


class Plot:
    """The scatter, addressed in the data's coordinates."""

    def __init__(self, studio):
        self.studio = studio

    @property
    def view(self):
        return self.studio.workspace.view

    @property
    def centers(self):
        return np.array(self.studio.document.centers()[0])

    @property
    def points(self):
        return np.column_stack([self.view.projection.x, self.view.projection.y])

    def pixel(self, x, y):
        return self.view.to_pixel(x, y).toPoint()

    def click(self, x, y, **how):
        self.studio.click(self.view.viewport(), self.pixel(x, y), **how)

    def drag(self, *spots, **how):
        self.studio.drag(self.view.viewport(), *(self.pixel(*spot) for spot in spots), **how)

    def colour_at(self, x, y):
        return self.view.viewport().grab().toImage().pixelColor(self.pixel(x, y))


@pytest.fixture
def plot(studio):
    return Plot(studio)
