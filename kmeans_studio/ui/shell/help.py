"""The sheet of shortcuts and the About box."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import button, column, label, row

_COLUMNS = (("File", "Edit", "Help"), ("Run", "View"), ("Tools", "In the view"))


def _sheet(parent: QWidget, title: str) -> QDialog:
    sheet = QDialog(parent)
    sheet.setWindowTitle(title)
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return sheet


def _keys_of(commands: Iterable[QAction]) -> dict[str, str]:
    native = QKeySequence.SequenceFormat.NativeText
    return {
        each.iconText().rstrip("…"): " or ".join(key.toString(native) for key in each.shortcuts())
        for each in commands
        if each.shortcuts()
    }


def show_shortcuts(
    parent: QWidget, menus: Mapping[str, Iterable[QAction]], view_keys: Mapping[str, str]
) -> None:
    groups = {"In the view": view_keys} | {title: _keys_of(each) for title, each in menus.items()}
    columns = row(spacing=32)
    for titles in _COLUMNS:
        lines = column(spacing=5)
        for title in filter(groups.get, titles):
            lines.addWidget(label(title, "heading"))
            for deed, keys in groups[title].items():
                lines.addLayout(row(label(deed), None, label(keys, "muted"), spacing=16))
            lines.addSpacing(12)
        if lines.count():
            lines.addStretch(1)
            columns.addLayout(lines)
    sheet = _sheet(parent, "Keyboard shortcuts")
    sheet.setLayout(column(columns, row(None, button("Close", sheet.close)), margin=20))
    sheet.show()


def show_about(parent: QWidget) -> None:
    sheet = _sheet(parent, "About k-means Studio")
    mark = label()
    mark.setPixmap(QIcon(theme.resource("icon.svg")).pixmap(88))
    words = column(
        label("k-means Studio", "title"),
        label(f"Version {version('kmeans-studio')} · MIT licence", "muted"),
        label("Learn k-means, segment tables, compress photos and split scans."),
        label("It works offline. It is not a medical device.", "muted"),
        label("Built on Qt for Python (LGPL), with Material Design Icons (Apache 2.0).", "muted"),
    )
    sheet.setLayout(
        column(row(mark, words, spacing=20), row(None, button("Close", sheet.close)), margin=20)
    )
    sheet.show()
