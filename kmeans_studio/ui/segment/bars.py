"""The controls above and below the slices. They only say what was asked for."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QSlider, QWidget

from kmeans_studio.files.tables.spelling import number
from kmeans_studio.jobs.segment.drawing import Window
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.ui.segment.frame import Frame, Style, View
from kmeans_studio.ui.widgets.controls import Segmented, action, divider, label, row, tool

_DRAG_HINT = "Or drag on the picture with the right button."


class LookBar(QWidget):
    asked = Signal(dict)
    """Fields of the `View` to change."""

    def __init__(self, zooms: list[QAction]) -> None:
        super().__init__()
        self.styles = Segmented[Style](
            {"labels": "Labels", "overlay": "Overlay", "outlines": "Outlines"}
        )
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setSingleStep(5)
        self.opacity.setAccessibleName("Opacity")
        self.opacity.setToolTip("The overlay's opacity")
        self.opacity.setValue(round(100 * View.opacity))
        self.opacity.setMinimumWidth(50)
        self.opacity.setMaximumWidth(110)
        self.opacity.hide()
        self.span = ValueField("Window", f"The span of values from black to white. {_DRAG_HINT}")
        self.level = ValueField("Level", f"The value shown as middle grey. {_DRAG_HINT}")
        self.auto = action(self, "Auto", self._auto, icon="restore", hint="Reset window and level")
        for field in (self.span, self.level):
            field.setFixedWidth(70)
            field.entered.connect(self._shade)
        self.styles.chosen.connect(self._restyle)
        self.opacity.valueChanged.connect(self._fade)
        shading = (label("Window", "muted"), self.span, label("Level", "muted"), self.level)
        self._zooms = QWidget()
        self._zooms.setLayout(row(divider(), *(tool(z, text=False) for z in zooms), spacing=2))
        auto = tool(self.auto, text=False)
        self._row = row(self.styles, self.opacity, None, *shading, auto, self._zooms)
        self.setLayout(self._row)

    def minimumSizeHint(self) -> QSize:
        zooms = 0 if self._zooms.isHidden() else self._zooms.sizeHint().width()
        return self._row.minimumSize() - QSize(zooms, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """The zoom buttons, which the Tools menu has too, give way to the rest."""
        self._zooms.show()
        self._zooms.setVisible(self._row.minimumSize().width() <= self.width())

    def show_frame(self, frame: Frame) -> None:
        low, high = frame.window
        self.span.show_value(high - low)
        self.level.show_value((low + high) / 2)
        self.auto.setEnabled(frame.view.window is not None)

    def _restyle(self) -> None:
        self.opacity.setVisible(self.styles.value == "overlay")
        self._fit()
        self.asked.emit({"style": self.styles.value, "alone": None})

    def _fade(self, percent: int) -> None:
        self.asked.emit({"opacity": percent / 100})

    def _auto(self) -> None:
        self.asked.emit({"window": None})

    def _shade(self) -> None:
        span, level = self.span.value, self.level.value
        window = None if span is None or level is None else Window.around(level, span)
        self.asked.emit({"window": window})


class SliceBar(QWidget):
    asked = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.axes = Segmented(dict.fromkeys(range(3), ""))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Slice")
        self.slider.setObjectName("slice")
        self.slider.setToolTip("Or turn the wheel over the picture, or press Page Up and Page Down")
        self.position = label("", "muted")
        self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000 / 0000"))
        self.position.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.axes.chosen.connect(self._turn)
        self.slider.valueChanged.connect(self._slide)
        self.setLayout(row(self.axes, self.slider, self.position, spacing=10))
        self.hide()

    def show_frame(self, frame: Frame, *, latest: bool) -> None:
        """The slider is ahead of any frame but the `latest` that was asked for."""
        scan, plane = frame.subject.scan, frame.plane
        self.setVisible(not scan.flat)
        self.position.setText(f"{plane.index + 1} / {scan.shape[plane.axis]}")
        if latest:
            for axis, choice in self.axes.buttons.items():
                choice.setText(Plane.through(scan, axis).name)
            self.axes.select(plane.axis)
            with QSignalBlocker(self.slider):
                self.slider.setMaximum(scan.shape[plane.axis] - 1)
                self.slider.setValue(plane.index)

    def page(self, slices: int) -> None:
        self.slider.setValue(self.slider.value() + slices)

    def _turn(self) -> None:
        self.asked.emit({"axis": self.axes.value, "index": None})

    def _slide(self, index: int) -> None:
        self.asked.emit({"index": index})


class ValueField(QLineEdit):
    """A spin box's fixed decimals would not do: a diffusion map runs to 0.003, and a PET to 1e6."""

    entered = Signal()
    """The user typed another number, or cleared the field; read `value`."""

    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(hint)
        self.value: float | None = None
        self.editingFinished.connect(self._read)

    def show_value(self, value: float | None) -> None:
        self.value = value
        if not (self.hasFocus() and self.isModified()):
            self.setText("" if value is None else f"{value:.6g}")
            self.setCursorPosition(0)

    def _read(self) -> None:
        if not self.isModified():
            return
        self.setModified(False)
        text = self.text().strip()
        value = number(text)
        if text and value is None:
            self.show_value(self.value)
        else:
            self.value = value
            self.entered.emit()
