"""The empty window: a drop zone, the lessons, the samples and recent files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QImage, QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QSizePolicy, QToolButton, QWidget

from kmeans_studio.jobs.labels import default_colour
from kmeans_studio.jobs.samples.catalogue import (
    LESSONS,
    ORDERS,
    PICTURES,
    PRESETS_BY_TITLE,
    SAMPLES,
    Lesson,
)
from kmeans_studio.jobs.samples.points import PRESETS
from kmeans_studio.ui.model.workers import Worker
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    button,
    caption,
    column,
    label,
    named,
    restyle,
    row,
    tip,
)
from kmeans_studio.ui.widgets.image_raster import to_qimage

_CENTRE = Qt.AlignmentFlag.AlignCenter
_THUMBNAIL = QSize(192, 144)
_RECENT_SHOWN = 4
_SCALES = PRESETS["scales"].title
_TAUGHT = (ORDERS, _SCALES)
"""These samples open just as their lessons do, so one card serves for both."""


def _thumbnails() -> dict[str, QImage]:
    return {name: _thumbnail(name) for name in (*PRESETS_BY_TITLE, *PICTURES, ORDERS)}


def _thumbnail(name: str) -> QImage:
    image = QImage(_THUMBNAIL, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if name in PICTURES:
            picture, corners = to_qimage(PICTURES[name](image.height())), QPainterPath()
            corners.addRoundedRect(image.rect(), 12, 12)
            painter.setClipPath(corners)
            painter.fillRect(image.rect(), QColor(7, 7, 7))
            painter.drawImage((image.width() - picture.width()) // 2, 0, picture)
            return image
        painter.setPen(Qt.PenStyle.NoPen)
        if name == ORDERS:
            for down, customer in enumerate((None, 0, 0, 1, 2, 0, 1)):
                painter.setBrush(
                    QColor("#8a93a6" if customer is None else default_colour(customer))
                )
                for left, width in ((14, 34), (56, 66), (130, 48)):
                    painter.drawRoundedRect(left, 8 + 19 * down, width, 12, 4, 4)
                    painter.setBrush(QColor(138, 147, 166, 255 if customer is None else 90))
            return image
        points = PRESETS_BY_TITLE[name].points(200) * (1, -1)
        points -= (points.min(0) + points.max(0)) / 2
        half = np.array([image.width(), image.height()]) / 2
        painter.setBrush(QColor(default_colour(0)))
        scales = (half - 6) / points.max(0)
        for x, y in (half + points * (scales if name == _SCALES else scales.min())).tolist():
            painter.drawEllipse(QPointF(x, y), 3, 3)
    return image


class Welcome(QScrollArea):
    lesson_chosen = Signal(object)
    sample_chosen = Signal(str)
    file_chosen = Signal(object)

    def __init__(self, open_action: QAction, worker: Worker) -> None:
        super().__init__(widgetResizable=True)
        self._pictures = {lesson.sample: label() for lesson in LESSONS}
        self.lessons = [self._lesson_card(lesson) for lesson in LESSONS]
        self.samples = {name: self._sample_card(name) for name in SAMPLES if name not in _TAUGHT}
        self._recent = row(spacing=2)
        cards = list(self.samples.values())
        page = QWidget(maximumWidth=980)
        page.setLayout(
            column(
                *(None, self._drop_zone(open_action), label("Start with a lesson", "heading")),
                *(row(*self.lessons, spacing=10), label("Or try a sample", "heading")),
                *(row(*cards[:6], spacing=10), row(*cards[6:], spacing=10), None),
                margin=16,
                spacing=10,
            )
        )
        holder, middle = QWidget(), row(None, page, None)
        middle.setStretchFactor(page, 100)
        holder.setLayout(middle)
        self.setWidget(holder)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        worker.submit(_thumbnails, self._show_thumbnails)

    def set_hot(self, hot: bool) -> None:
        restyle(self._zone, "hot", hot)

    def list_recent(self, paths: Sequence[Path]) -> None:
        while item := self._recent.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        if paths:
            self._recent.addWidget(label("Recent:", "muted"))
        for path in paths[:_RECENT_SHOWN]:
            link = QToolButton()
            link.setToolTip(tip(str(path)))
            link.setText(
                caption(self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 170))
            )
            link.clicked.connect(lambda _=False, path=path: self.file_chosen.emit(path))
            self._recent.addWidget(link)

    def _drop_zone(self, open_action: QAction) -> QFrame:
        self._zone = QFrame()
        self._zone.setMinimumHeight(168)
        self._zone.setObjectName("dropZone")
        mark = label()
        mark.setPixmap(QIcon(theme.resource("icon.svg")).pixmap(44))
        formats = label(
            "CSV, Excel, Parquet, MATLAB · PNG, JPEG, HEIC, TIFF · DICOM, NIfTI", "muted"
        )
        formats.setAlignment(_CENTRE)
        title = row(None, mark, label("Drop a table, a photo or a scan", "title"), None, spacing=14)
        choose = row(None, button("Open a file…", open_action.trigger, primary=True), None)
        recent = row(None, self._recent, None)
        self._zone.setLayout(
            column(None, title, formats, choose, recent, None, margin=14, spacing=10)
        )
        return self._zone

    def _lesson_card(self, lesson: Lesson) -> QPushButton:
        card = named(QPushButton(), f"Lesson: {lesson.title}")
        card.setProperty("role", "card")
        card.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        picture = self._pictures[lesson.sample]
        picture.setFixedSize(88, 66)
        layout = column(margin=8, spacing=1)
        for part in (picture, label(lesson.title, "heading"), label(lesson.summary, "muted")):
            layout.addWidget(part, alignment=_CENTRE)
        layout.insertSpacing(1, 3)
        card.setLayout(layout)
        card.setFixedHeight(layout.sizeHint().height())
        card.clicked.connect(lambda: self.lesson_chosen.emit(lesson))
        return card

    def _sample_card(self, name: str) -> QToolButton:
        card = QToolButton()
        card.setIconSize(_THUMBNAIL / 3)
        card.setText(name)
        card.setIcon(theme.icon("brush", "faint"))
        card.setProperty("role", "card")
        card.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if preset := PRESETS_BY_TITLE.get(name):
            card.setToolTip(preset.teaches)
        card.clicked.connect(lambda: self.sample_chosen.emit(name))
        return card

    def _show_thumbnails(self, images: dict[str, QImage]) -> None:
        for name, image in images.items():
            icon = QIcon(QPixmap.fromImage(image))
            if card := self.samples.get(name):
                card.setIcon(icon)
            if picture := self._pictures.get(name):
                picture.setPixmap(icon.pixmap(picture.size(), self.devicePixelRatioF()))
