"""Draws an exhibit whole: text wraps and is never cut, and only the page around it scrolls."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QRectF,
    Qt,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from kmeans_studio.arrays import Floats
from kmeans_studio.jobs.points.analysis.exhibits import EMPTY, Cell, Exhibit
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.symbols import swatch

Index = QModelIndex | QPersistentModelIndex
MARKER = 22
_COMPARISON = re.compile(" ([>≤=≠]) ")
_PAD, _BOX, _STRIPE = 6, 8, 3
_NARROWEST, _WIDEST_WORD, _WIDEST_TEXT = 64, 270, 900
_NAME_WIDTHS = (190, 360)


@lru_cache(maxsize=1 << 15)
def _extent(font: QFont, text: str, width: int) -> tuple[int, int]:
    """The width and height of wrapped text. It is wider than asked if a word is."""
    box = QFontMetrics(font).boundingRect(0, 0, width, 0, Qt.TextFlag.TextWordWrap, text)
    return box.width() + 1, box.height()


def _unbroken(text: str) -> str:
    """A rule wraps between its conditions, not inside one."""
    return _COMPARISON.sub("\u00a0\\1\u00a0", text)


class ExhibitModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.exhibit = EMPTY

    def load(self, exhibit: Exhibit) -> None:
        """Editors and the selection stay while the shape does."""
        if (exhibit.height, len(exhibit.header)) == (self.rowCount(), self.columnCount()):
            self.exhibit = exhibit
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, self.columnCount() - 1)
        else:
            self.beginResetModel()
            self.exhibit = exhibit
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self.exhibit.height

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.exhibit.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        wanted = orientation is Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return (
            self.exhibit.header[section].text if wanted and section < self.columnCount() else None
        )

    def data(self, index: Index, role: int = 0) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole
        return self.exhibit.row(index.row())[index.column()].text if wanted else None


class _Header(QHeaderView):
    def __init__(self, paint: Callable[[QPainter, QRect, int], None], parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._paint = paint
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def paintSection(self, painter: QPainter, box: QRect, section: int) -> None:
        self._paint(painter, box, section)


class _Delegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view = self.parent()
        assert isinstance(view, ExhibitView)
        chosen = bool(option.state & QStyle.StateFlag.State_Selected)
        view.paint_cell(painter, option.rect, index.row(), index.column(), chosen=chosen)


class ExhibitView(Grid):
    _pinned = 0

    def __init__(self, name: str, *, even: bool = True) -> None:
        """With `even`, all columns but the first have one width; else the first is of names."""
        super().__init__(name)
        self._even = even
        self._markers: Sequence[tuple[str, int]] = ()
        self.cells = ExhibitModel(self)
        self.setHorizontalHeader(_Header(self._paint_title, self))
        self.setModel(self.cells)
        self.setItemDelegate(_Delegate(self))
        self.setAutoScroll(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def display(self, exhibit: Exhibit, markers: Sequence[tuple[str, int]], room: int) -> None:
        """`markers` has each segment's colour and id. It exceeds `room` only if it must."""
        self._markers = markers
        self.cells.load(exhibit)
        self.setVisible(bool(exhibit.height))
        if not exhibit.height:
            return
        frame, rows = 2 * self.frameWidth(), exhibit.rows
        widths = self._widths(exhibit.header, rows, room - frame)
        for at, width in enumerate(widths):
            self.setColumnWidth(at, width)
        # Where the columns are alike, the last stands for all but the first.
        telling = [0, -1] if self._even else range(len(widths))
        heights = [max(self._height(row[at], widths[at]) for at in telling) for row in rows]
        for at, height in enumerate(heights):
            self.setRowHeight(at, height)
        titles = zip(exhibit.header, widths, strict=True)
        top = max(self._height(cell, width, title=True) for cell, width in titles) + _STRIPE
        self.horizontalHeader().setFixedHeight(top)
        self.setFixedSize(sum(widths) + frame, top + sum(heights) + frame)
        self.updateGeometries()
        self.viewport().update()

    def pin_header(self, hidden: int) -> None:
        """Keep the header in sight while the top `hidden` pixels are scrolled away."""
        self._pinned = hidden
        header = self.horizontalHeader()
        header.move(header.x(), max(self.frameWidth(), min(hidden, self.viewport().height())))
        header.raise_()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self.pin_header(self._pinned)

    def _lines(self, cell: Cell, *, title: bool = False) -> list[tuple[QFont, str]]:
        main, lesser = self.font(), self.font()
        main.setWeight(QFont.Weight.DemiBold if cell.box is not None else QFont.Weight.Normal)
        lesser.setPointSizeF(0.88 * lesser.pointSizeF())
        # A long name may break after an underscore.
        lines = [(main, cell.text.replace("_", "_\u200b") if title else cell.text)]
        return lines + (
            [(lesser, _unbroken(cell.under.text))] if cell.under and cell.under.text else []
        )

    def _margins(self, cell: Cell, *, title: bool = False) -> int:
        return _PAD if title and self._even else 2 * _PAD + MARKER * (cell.segment is not None)

    def _span(self, cell: Cell, width: int, *, title: bool = False) -> int:
        lines = self._lines(cell, title=title)
        widest = max(_extent(font, text, width)[0] for font, text in lines)
        return widest + self._margins(cell, title=title)

    def _height(self, cell: Cell, width: int, *, title: bool = False) -> int:
        room = width - self._margins(cell, title=title)
        text = sum(_extent(font, text, room)[1] for font, text in self._lines(cell, title=title))
        return max(28, text + _PAD + 2 + _BOX * (cell.box is not None))

    def _widths(self, header: list[Cell], rows: list[list[Cell]], room: int) -> list[int]:
        """Each column gets its longest word, then a part of what it lacks to fit on one line."""
        least, ideal = np.zeros((2, len(header)))
        for at, (title, *cells) in enumerate(zip(header, *rows, strict=True)):
            if at and cells[0].format:
                cells = [max(cells, key=lambda c: max(len(c.text), len((c.under or c).text)))]
            word = max(self._span(title, 1, title=True), *(self._span(c, 1) for c in cells))
            least[at] = max(min(word, _WIDEST_WORD), _NARROWEST)
            ideal[at] = max(least[at], *(self._span(cell, _WIDEST_TEXT) for cell in cells))
        if not self._even:
            # Room for the field that lies over each name, in bold.
            least[0] = ideal[0] = np.clip(1.1 * ideal[0] + 12, *_NAME_WIDTHS)
        else:
            least[0] = max(least[0], min(ideal[0], _WIDEST_WORD))
            if least[0] + least[1:].max() * (len(least) - 1) <= room:
                least[1:] = ideal[1:] = least[1:].max()
        lack = ideal - least
        widths = least + lack * np.clip((room - least.sum()) / (lack.sum() or 1), 0, 1)
        widths[1:] += max(0, room - widths.sum()) / (len(widths) - 1)
        return [int(width) for width in np.diff(widths.cumsum().round(), prepend=0)]

    def _side(self, column: int) -> Qt.AlignmentFlag:
        if not self.cells.exhibit.row(0)[column].format:
            return Qt.AlignmentFlag.AlignLeft
        return Qt.AlignmentFlag.AlignHCenter

    def _paint_title(self, painter: QPainter, box: QRect, column: int) -> None:
        cell, colours = self.cells.exhibit.header[column], theme.current()
        painter.fillRect(box, QColor(colours.surface))
        painter.fillRect(box.adjusted(0, box.height() - 1, 0, 0), QColor(colours.border))
        if cell.segment is not None:
            stripe = box.adjusted(1, box.height() - _STRIPE, -1, 0)
            painter.fillRect(stripe, QColor(self._markers[cell.segment][0]))
        pad = _PAD // 2 if self._even and column else _PAD
        ink = colours.muted if cell.segment is None else colours.text
        self._write(painter, box.adjusted(pad, 0, -pad, -_STRIPE), cell, column, ink, title=True)

    def paint_cell(
        self, painter: QPainter, box: QRect, row: int, column: int, chosen: bool
    ) -> None:
        cell, colours = self.cells.exhibit.row(row)[column], theme.current()
        painter.save()
        painter.fillRect(box.adjusted(0, box.height() - 1, 0, 0), QColor(colours.grid))
        if cell.fill:
            red, green, blue, opacity = cell.fill
            painter.fillRect(
                box.adjusted(1, 0, 0, -1), QColor(red, green, blue, round(255 * opacity))
            )
        if chosen:
            painter.setPen(QColor(colours.accent))
            painter.drawRect(box.adjusted(0, 0, -1, -1))
        inside = box.adjusted(_PAD, 0, -_PAD, 0)
        if cell.segment is not None:
            spot = QRect(inside.left(), inside.center().y() - 8, 18, 18)
            swatch(*self._markers[cell.segment]).paint(painter, spot)
            inside.setLeft(inside.left() + MARKER)
        if cell.box is not None:
            inside.setBottom(inside.bottom() - _BOX)
            width = min(inside.width() - 4, 140)
            left = inside.center().x() - width / 2
            _paint_box(painter, left + cell.box * width, inside.bottom() + 1)
        self._write(painter, inside, cell, column, colours.text)
        painter.restore()

    def _write(
        self, painter: QPainter, box: QRect, cell: Cell, column: int, ink: str, title: bool = False
    ) -> None:
        lines = self._lines(cell, title=title)
        heights = [_extent(font, text, box.width())[1] for font, text in lines]
        spare = box.height() - sum(heights)
        top = box.top() + (spare - 3 if title else spare // 2)
        lesser = QColor(theme.current().text)
        lesser.setAlphaF(0.72)
        for (font, text), height, pen in zip(lines, heights, (QColor(ink), lesser), strict=False):
            painter.setFont(font)
            painter.setPen(pen)
            flags = self._side(column) | Qt.TextFlag.TextWordWrap
            painter.drawText(QRect(box.left(), top, box.width(), height), flags, text)
            top += height


def _paint_box(painter: QPainter, marks: Floats, y: float) -> None:
    ink = QColor(theme.current().text)
    for first, last, thickness, opacity in ((0, 4, 1, 0.45), (1, 3, 5, 0.3), (2, 2, 7, 0.9)):
        ink.setAlphaF(opacity)
        width = max(1.5, marks[last] - marks[first])
        painter.fillRect(QRectF(marks[first], y - thickness / 2, width, thickness), ink)
