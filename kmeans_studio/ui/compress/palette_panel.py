"""The palette: where each colour is used, and pinning, editing and importing colours."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QStackedWidget, QWidget

from kmeans_studio.files.palette import SUFFIXES
from kmeans_studio.jobs.compress.settings import Settings
from kmeans_studio.jobs.narration import count
from kmeans_studio.ui.compress import edits
from kmeans_studio.ui.compress.preview import Frame, Preview
from kmeans_studio.ui.compress.swatches import Swatches
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.controls import action, button, column, label, named, row, tool
from kmeans_studio.ui.widgets.workspace import Panel

_FILTERS = (f"Palettes ({' '.join('*' + suffix for suffix in SUFFIXES)})", "All files (*)")


class PalettePanel(Panel):
    title = "Palette"
    icon = "palette-outline"

    def __init__(self, rendition: Preview, parent: QWidget) -> None:
        super().__init__(rendition.document, parent)
        self._rendition = rendition
        self._listed: tuple[Frame | None, tuple[str, ...]] = (None, ())
        self._make_actions(parent)
        self.swatches = Swatches()
        self.swatches.picked.connect(rendition.choose)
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
        self._selection, editor = QStackedWidget(), QWidget()
        editor.setLayout(
            row(self.value, tool(self.edit, text=False), tool(self.pinned, text=False))
        )
        self._selection.addWidget(label("Click a swatch to see where it is used.", "muted"))
        self._selection.addWidget(editor)
        self._selection.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setLayout(
            column(
                row(label("Palette", "heading"), None, tool(self.load)),
                self.swatches,
                self._selection,
                row(self.entry, tool(self.pick)),
                self.unpin,
                self.release,
                margin=12,
            )
        )
        rendition.changed.connect(self._show)
        rendition.pointed.connect(self._show)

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
        return frame.result.hex_palette if (frame := self._rendition.frame) else ()

    def _chosen(self) -> str:
        index, colours = self._rendition.chosen, self._colours()
        return colours[index] if index is not None and index < len(colours) else ""

    def _show(self) -> None:
        frame, settings = self._rendition.frame, self.document.settings_as(Settings)
        chosen = self._chosen()
        with QSignalBlocker(self.swatches):
            if self._listed != (frame, settings.keep):
                self._listed = (frame, settings.keep)
                self.swatches.fill(self._colours(), frame.shares if frame else (), settings.keep)
            self.swatches.select(self._rendition.chosen if chosen else None)
        if not (self.value.hasFocus() and self.value.isModified()):
            self.value.setText(chosen)
        self._selection.setCurrentIndex(bool(chosen))
        self.pinned.setChecked(chosen in settings.keep)
        self.unpin.setText(f"Unpin {count(len(settings.keep), 'colour')}")
        self.unpin.setVisible(bool(settings.keep))
        self.release.setVisible(bool(settings.palette))

    def _import(self) -> None:
        if path := dialogs.open_file(self, "Import a palette", _FILTERS):
            edits.import_palette(self.document, path)

    def _pin_typed(self) -> None:
        if colour := edits.typed_colour(self.document, self.entry.text()):
            self.entry.clear()
            edits.pin(self.document, colour)

    def _toggle_pin(self) -> None:
        edits.pin(self.document, self._chosen(), self.pinned.isChecked())
        self._rendition.choose(None)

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
            self._rendition.choose(None)
