"""The palette: where each colour is used, and pinning, editing and importing colours."""

from collections.abc import Collection, Sequence
from functools import partial

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, qGray
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QLineEdit,
    QListWidget,
    QMenu,
    QSizePolicy,
    QStackedWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QWidget,
)

from kmeans_studio.files.palette import SUFFIXES, palette_text, parse_colours
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.narration import count
from kmeans_studio.ui.compress import edits
from kmeans_studio.ui.compress.preview import Frame, Preview
from kmeans_studio.ui.widgets import dialogs, theme
from kmeans_studio.ui.widgets.controls import action, button, column, label, named, row, tool
from kmeans_studio.ui.widgets.image_raster import checkerboard
from kmeans_studio.ui.widgets.workspace import Panel

_FILTERS = (f"Palettes ({' '.join('*' + suffix for suffix in SUFFIXES)})", "All files (*)")
_TEXTS = {".hex": "Hex codes", ".css": "CSS", ".json": "JSON"}
_MOST_WITH_CODES = 32
_COLOUR, _PINNED = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_Index = QModelIndex | QPersistentModelIndex


def share_text(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.0%}" if share > 0.995 else f"{share:.1%}"


class _Tile(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        metrics = option.fontMetrics
        widest = "#000000 " if index.model().rowCount() <= _MOST_WITH_CODES else "<0.1%"
        return QSize(metrics.horizontalAdvance(widest) + 7, metrics.height() + 29)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        look, cell = theme.current(), option.rect
        chip = QRect(cell.left() + 3, cell.top() + 3, cell.width() - 6, 24)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(look.accent), 3) if selected else QPen(QColor(look.border)))
        colour = index.data(_COLOUR)
        for brush in [colour] if colour.alpha() == 255 else [checkerboard(option.palette), colour]:
            painter.setBrush(brush)
            painter.drawRoundedRect(chip, 5, 5)
        if index.model().rowCount() <= _MOST_WITH_CODES and colour.alpha() == 255:
            painter.save()
            painter.setPen(QColor("black" if qGray(colour.rgb()) > 125 else "white"))
            font = painter.font()
            font.setPixelSize(painter.fontMetrics().height() * 2 // 3)
            painter.setFont(font)
            painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, colour.name())
            painter.restore()
        painter.setPen(QColor(look.text if selected else look.muted))
        below = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter
        painter.drawText(cell, below, index.data())
        if index.data(_PINNED):
            badge = QRect(chip.right() - 11, chip.top() - 3, 14, 14)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(look.surface))
            painter.drawEllipse(badge)
            theme.icon("pin").paint(painter, badge.adjusted(1, 1, -1, -1))
        painter.restore()


class Swatches(QListWidget):
    """At most one is selected. A second click, or Escape, lets go of it."""

    picked = Signal(object)
    """The selected entry, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Palette")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setItemDelegate(_Tile(self))
        self.setMinimumHeight(104)
        self.itemSelectionChanged.connect(self._on_selection)

    def fill(self, colours: Sequence[str], shares: Sequence[float], pins: Collection[str]) -> None:
        if self.count() != len(colours):
            self.clear()
            self.addItems([""] * len(colours))
        # One repaint, rather than five signals for each of 256 swatches.
        with QSignalBlocker(self.model()):
            self._describe(colours, shares, pins)
        self.viewport().update()

    def _describe(
        self, colours: Sequence[str], shares: Sequence[float], pins: Collection[str]
    ) -> None:
        for at, rgba in enumerate(parse_colours(colours).tolist()):
            item, pinned = self.item(at), colours[at] in pins
            item.setText(share_text(shares[at]))
            item.setData(_COLOUR, QColor(*rgba))
            item.setData(_PINNED, pinned)
            item.setToolTip(f"{at + 1}: {colours[at]}, {item.text()}{', pinned' * pinned}")
            item.setData(Qt.ItemDataRole.AccessibleTextRole, item.toolTip())

    def select(self, index: int | None) -> None:
        if index is None:
            self.clearSelection()
        else:
            self.setCurrentRow(index)
            self.item(index).setSelected(True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.isValid() or self.selectionModel().isSelected(index):
            self.clearSelection()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """A hand that shakes during the second click must not select the swatch again."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def _on_selection(self) -> None:
        self.picked.emit(next((index.row() for index in self.selectedIndexes()), None))


class PalettePanel(Panel):
    title = "Palette"
    icon = "palette-outline"

    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(preview.document, parent)
        self._preview = preview
        self._listed: tuple[Frame | None, tuple[str, ...]] = (None, ())
        self._make_actions(parent)
        self.swatches = Swatches()
        self.swatches.picked.connect(preview.choose)
        self.swatches.activated.connect(self._edit_in_dialog)
        self.value = named(QLineEdit(), "Selected colour")
        self.value.setToolTip("Type another colour over this one")
        self.value.returnPressed.connect(self._edit_typed)
        self.entry = named(QLineEdit(), "Colour to pin")
        self.entry.setPlaceholderText("Pin a colour, such as #e60078")
        self.entry.setToolTip("A pinned colour is in the palette exactly, and counts in K")
        self.entry.returnPressed.connect(self._pin_typed)
        self.unpin = button("", lambda: edits.change(self.document, "Unpin all", keep=()))
        self.release = button(
            "Palette is fixed: cluster again",
            lambda: edits.change(self.document, "Release palette", palette=()),
            icon="lock-open-variant-outline",
        )
        self.accents = QCheckBox("Favour accent colours")
        self.accents.setToolTip("Give each vivid hue a swatch, however little it covers")
        self.accents.clicked.connect(
            lambda on: edits.change(self.document, "Change accents", accents=on)
        )
        self.copy = tool(action(self, "Copy", icon="content-copy", hint="Copy all the colours"))
        self.copy.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.copy.setMenu(menu := QMenu(self))
        for suffix, title in _TEXTS.items():
            menu.addAction(action(self, title, partial(self._copy, suffix)))
        self._selection, editor = QStackedWidget(), QWidget()
        editor.setLayout(
            row(self.value, tool(self.edit, text=False), tool(self.pinned, text=False))
        )
        self._selection.addWidget(label("Click a swatch to see where it is used.", "muted"))
        self._selection.addWidget(editor)
        self._selection.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setLayout(
            column(
                row(label("Palette", "heading"), None, self.copy, tool(self.load)),
                self.swatches,
                self._selection,
                row(self.entry, tool(self.pick)),
                self.accents,
                self.unpin,
                self.release,
                margin=12,
            )
        )
        preview.changed.connect(self._show)
        preview.pointed.connect(self._show)

    def _make_actions(self, workspace: QWidget) -> None:
        self.load = action(workspace, "Import palette…", self._import, icon="tray-arrow-down")
        self.load.setIconText("Import")
        self.load.setToolTip("Use the colours of a GIMP .gpl file or a hex list")
        self.pick = action(
            workspace,
            "Pick a colour to pin",
            icon="eyedropper",
            keys=("P",),
            hint="Then click the picture, to pin the colour there",
            checkable=True,
        )
        self.pick.setIconText("Pick")
        self.edit = action(self, "Edit this colour", self._edit_in_dialog, icon="pencil-outline")
        self.pinned = action(
            self, "Pin this colour", self._toggle_pin, icon="pin-outline", checkable=True
        )

    def _colours(self) -> tuple[str, ...]:
        return frame.result.hex_palette if (frame := self._preview.frame) else ()

    def _chosen(self) -> str:
        index, colours = self._preview.chosen, self._colours()
        return colours[index] if index is not None and index < len(colours) else ""

    def _show(self) -> None:
        frame, settings = self._preview.frame, self.document.settings_as(Settings)
        chosen = self._chosen()
        with QSignalBlocker(self.swatches):
            if self._listed != (frame, settings.keep):
                self._listed = (frame, settings.keep)
                self.swatches.fill(self._colours(), frame.shares if frame else (), settings.keep)
            self.swatches.select(self._preview.chosen if chosen else None)
        if not (self.value.hasFocus() and self.value.isModified()):
            self.value.setText(chosen)
        self._selection.setCurrentIndex(bool(chosen))
        self.pinned.setChecked(chosen in settings.keep)
        self.unpin.setText(f"Unpin {count(len(settings.keep), 'colour')}")
        self.unpin.setVisible(bool(settings.keep))
        self.release.setVisible(bool(settings.palette))
        self.accents.setChecked(settings.accents)
        self.accents.setVisible(not (settings.palette or settings.textbook))
        self.copy.setEnabled(frame is not None)

    def _copy(self, suffix: str) -> None:
        QApplication.clipboard().setText(palette_text(self._colours(), suffix))
        self.document.told.emit(f"Copied {count(len(self._colours()), 'colour')}.")

    def _import(self) -> None:
        if path := dialogs.open_file(self, "Import a palette", _FILTERS):
            edits.import_palette(self.document, path)

    def _pin_typed(self) -> None:
        if colour := edits.typed_colour(self.document, self.entry.text()):
            self.entry.clear()
            edits.pin(self.document, colour)

    def _toggle_pin(self) -> None:
        edits.pin(self.document, self._chosen(), self.pinned.isChecked())
        self._preview.choose(None)

    def _edit_typed(self) -> None:
        self.value.setModified(False)
        self._replace(edits.typed_colour(self.document, self.value.text()))

    def _edit_in_dialog(self) -> None:
        if (old := self._chosen()) and (new := dialogs.pick_colour(self, "Edit colour", old[:7])):
            self._replace(new + old[7:])

    def _replace(self, new: str | None) -> None:
        old = self._chosen()
        if old and new and new != old:
            colours = dict.fromkeys(new if each == old else each for each in self._colours())
            edits.fix_palette(self.document, "Edit swatch", tuple(colours))
            self._preview.choose(None)
