"""The sheet of shortcuts and the About box."""

from collections.abc import Iterable
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QKeySequence
from PySide6.QtWidgets import QDialog, QTreeWidget, QTreeWidgetItem, QWidget

from kmeans_studio.ui import theme
from kmeans_studio.ui.widgets import button, column, label, named, row

_IN_THE_PLOT = (
    ("Move the crosshair", "Arrows"),
    ("Place, select, paint or erase there", "Enter"),
    ("Select the next centroid", "N"),
    ("Move the selected centroid", "Shift+Arrows"),
    ("Remove the selected centroid", "Del"),
    ("Zoom", "+ or -"),
)


def _sheet(parent: QWidget, title: str) -> QDialog:
    sheet = QDialog(parent)
    sheet.setWindowTitle(title)
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return sheet


def show_shortcuts(parent: QWidget, groups: Iterable[tuple[str, Iterable[QAction]]]) -> None:
    sheet = _sheet(parent, "Keyboard shortcuts")
    tree = named(QTreeWidget(columnCount=2), "Shortcuts")
    tree.setHeaderHidden(True)
    native = QKeySequence.SequenceFormat.NativeText
    for title, commands in (*groups, ("In the scatter plot", ())):
        lines = [
            (
                each.iconText().rstrip("…"),
                " or ".join(key.toString(native) for key in each.shortcuts()),
            )
            for each in commands
            if each.shortcuts()
        ]
        if commands == ():
            lines = list(_IN_THE_PLOT)
        if lines:
            group = QTreeWidgetItem(tree, [title])
            bold = group.font(0)
            bold.setBold(True)
            group.setFont(0, bold)
            group.addChildren([QTreeWidgetItem(line) for line in lines])
    tree.expandAll()
    tree.setColumnWidth(0, 310)
    sheet.setLayout(column(tree, row(None, button("Close", sheet.close)), margin=12))
    sheet.resize(500, 600)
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
