"""A pyqtgraph plot in the window's style, with its own menus and buttons taken away."""

import html

from PySide6.QtCore import Qt  # isort: skip
from PySide6.QtGui import QPen  # isort: skip
from PySide6.QtWidgets import QWidget  # isort: skip  # pyqtgraph binds to the Qt imported first
import pyqtgraph as pg

from kmeans_studio.files.svg import Axes
from kmeans_studio.ui.widgets import theme


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """Call `restyle` on `Change.THEME`."""

    def __init__(self, name: str, parent: QWidget | None = None, box: pg.ViewBox = None) -> None:
        item = pg.PlotItem(viewBox=box, enableMenu=False)
        super().__init__(parent, plotItem=item)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)
        self.setAntialiasing(True)
        self.box = item.getViewBox()
        self._titles = {"bottom": "", "left": ""}
        item.hideButtons()
        item.layout.setContentsMargins(6, 1, 1, 4)
        for side in self._titles:
            item.getAxis(side).enableAutoSIPrefix(False)
            item.getAxis(side).setStyle(tickLength=-3, maxTickLevel=1, maxTextLevel=1)
        if box is None:
            self.box.setMouseEnabled(False, False)
        self.restyle()

    def set_titles(self, bottom: str, left: str) -> None:
        """As plain text: pyqtgraph would take them for HTML."""
        if self._titles != (titles := {"bottom": bottom, "left": left}):
            self._titles = titles
            self.restyle()

    @property
    def axes(self) -> Axes:
        box = self.box.mapRectToScene(self.box.rect())
        (left, right), (bottom, top) = self.box.viewRange()
        return Axes(box.x(), box.y(), box.width(), box.height(), (left, right), (bottom, top))

    def pen(self, colour: str, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
        """pyqtgraph's widths are in device pixels, and would be halved at double density."""
        made: QPen = pg.mkPen(colour, width=width * self.devicePixelRatioF(), style=style)
        return made

    def restyle(self) -> None:
        colours, font = theme.current(), self.font()
        font.setPointSizeF(font.pointSizeF() * theme.magnification() ** 0.6)
        self.setBackground(colours.surface)
        for side, title in self._titles.items():
            axis = self.getAxis(side)
            axis.setPen(colours.border)
            axis.setTextPen(colours.muted)
            axis.setTickFont(font)
            axis.label.setFont(font)
            axis.setLabel(html.escape(title) or None, color=colours.muted)
