"""The commands that zoom a picture, the same in Compress and Segment."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from kmeans_studio.ui.views.image import ZOOM_STEP, ImageView
from kmeans_studio.ui.widgets import action


def zoom_commands(parent: QWidget, view: Callable[[], ImageView]) -> list[QAction]:
    """Out, in, fit and actual pixels, for whichever `view` is showing."""
    table = (
        ("Zoom out", lambda: view().zoom_by(1 / ZOOM_STEP), "magnify-minus-outline", "Ctrl+-"),
        ("Zoom in", lambda: view().zoom_by(ZOOM_STEP), "magnify-plus-outline", "Ctrl++ Ctrl+="),
        ("Zoom to fit", lambda: view().camera.fit(), "fit-to-screen-outline", "Ctrl+0"),
        ("Actual pixels", lambda: view().show_actual_pixels(), "numeric-1-box-outline", "Ctrl+1"),
    )
    return [
        action(parent, text, slot, icon=icon, keys=tuple(keys.split()))
        for text, slot, icon, keys in table
    ]
