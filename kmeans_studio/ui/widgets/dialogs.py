"""Every modal dialog, in one module so that tests can answer them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QColorDialog, QFileDialog, QMessageBox, QWidget

from kmeans_studio.files.targets import stem_of
from kmeans_studio.ui.model import preferences

_Button = QMessageBox.StandardButton
_FORMAT_NAMES = {
    ".kmeans": "Saved work",
    ".xlsx": "Excel workbook",
    ".tsv": "Tab-separated",
    ".html": "Web page",
    ".webp": "WebP",
    ".gpl": "GIMP palette",
    **dict.fromkeys((".hex", ".txt"), "Hex list"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **dict.fromkeys((".nii", ".nii.gz"), "NIfTI"),
}


def _folder() -> str:
    return preferences.recall().folder or str(Path.home())


def open_files(parent: QWidget, title: str, filters: Sequence[str]) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, _folder(), ";;".join(filters))
    return [Path(name) for name in names]


def open_file(parent: QWidget, title: str, filters: Sequence[str]) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, _folder(), ";;".join(filters))
    return Path(name) if name else None


def choose_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, _folder())
    return Path(name) if name else None


def save_file(parent: QWidget, title: str, stem: str, suffixes: Sequence[str]) -> Path | None:
    """A path that ends in one of the `suffixes`, and that the user agrees to replace."""
    suggested = Path(_folder(), stem + suffixes[0])
    kinds: dict[str, list[str]] = {}
    for suffix in suffixes:
        kinds.setdefault(_FORMAT_NAMES.get(suffix, suffix[1:].upper()), []).append(f"*{suffix}")
    filters = [f"{name} ({' '.join(patterns)})" for name, patterns in kinds.items()]
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(suggested), ";;".join(filters))
    if not chosen:
        return None
    path = typed = Path(chosen)
    offered = _extensions(kind) or _extensions(filters[0])
    if not path.name.lower().endswith(tuple(suffixes)):
        path = path.with_name(path.name + offered[0])
    elif path == suggested and kind and not path.name.lower().endswith(offered):
        # Some platforms leave the suggested extension when another type is picked.
        path = path.with_name(stem_of(path.name) + offered[0])
    if path != typed and path.exists() and not confirm(parent, f"Replace {path.name}?", "Replace"):
        return None
    preferences.remember(folder=str(path.parent))
    return path


def _extensions(filters: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\*(\.[\w.]+)", filters))


def pick_colour(parent: QWidget, title: str, initial: str) -> str | None:
    colour = QColorDialog.getColor(QColor(initial), parent, title)
    return colour.name() if colour.isValid() else None


def _box(
    parent: QWidget | None, icon: QMessageBox.Icon, text: str, buttons: _Button
) -> QMessageBox:
    box = QMessageBox(icon, "k-means Studio", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.finished.connect(box.deleteLater)
    return box


def confirm(parent: QWidget, question: str, verb: str) -> bool:
    box = _box(parent, QMessageBox.Icon.Question, question, _Button.Ok | _Button.Cancel)
    box.button(_Button.Ok).setText(verb)
    return box.exec() == _Button.Ok


def ask_to_save(parent: QWidget, name: str) -> Literal["save", "discard", "cancel"]:
    question = f"Your names or edits for {name} are not saved. Save them first?"
    buttons = _Button.Save | _Button.Discard | _Button.Cancel
    answer = _box(parent, QMessageBox.Icon.Warning, question, buttons).exec()
    return (
        "save" if answer == _Button.Save else "discard" if answer == _Button.Discard else "cancel"
    )


def unexpected_error(parent: QWidget, details: str) -> bool:
    """Whether the user wants to save their work."""
    text = (
        "Something went wrong inside k-means Studio. Your work is still open: save it, "
        "then include the details if you report the fault."
    )
    box = _box(parent, QMessageBox.Icon.Critical, text, _Button.Save | _Button.Close)
    box.setDetailedText(details)
    copy = box.addButton("Copy details", QMessageBox.ButtonRole.ActionRole)
    # A message box closes at any of its buttons, unless it is cut off from them.
    copy.clicked.disconnect()
    copy.clicked.connect(lambda: QApplication.clipboard().setText(details))
    return box.exec() == _Button.Save
