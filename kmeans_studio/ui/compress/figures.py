"""The strip under the pictures: bits in theory, beside real bytes."""

import math

from PySide6.QtWidgets import QWidget

from kmeans_studio.files.images.picture import Format
from kmeans_studio.jobs.compress.batch import format_note
from kmeans_studio.jobs.compress.settings import DEFAULT_QUALITY, DEFAULT_RUN
from kmeans_studio.jobs.compress.sizes import change_text, growth_note, score_words, size_text
from kmeans_studio.jobs.narration import count
from kmeans_studio.ui.compress import edits
from kmeans_studio.ui.compress.preview import Frame, Measure, Preview
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    Segmented,
    button,
    column,
    label,
    restyle,
    row,
    tip,
)

FORMAT_NAMES: dict[Format, str] = {"png": "PNG", "gif": "GIF", "webp": "WebP"}
QUALITY_HINT = "SSIMULACRA2: 90 looks the same, 70 is high quality, 50 medium and 30 low"
_VISIBLE_DAMAGE = 60


class SizeFigure(QWidget):
    """A figure under its title, with a line of detail."""

    def __init__(self, title: str, *beside: QWidget) -> None:
        super().__init__()
        self.value, self.detail = ElidedLabel("heading"), ElidedLabel("muted")
        self.value.setAccessibleName(title)
        self.setLayout(
            column(row(label(title, "muted"), *beside, None), self.value, self.detail, spacing=1)
        )

    def read(self, value: str = "…", detail: str = "", warning: str = "") -> None:
        self.value.setText(value)
        self.detail.setText(detail)
        if warning:
            self.detail.setToolTip(tip(warning))
        if self.detail.property("role") != (role := "warning" if warning else "muted"):
            restyle(self.detail, "role", role)


class Figures(QWidget):
    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(parent)
        self._preview = preview
        self.theory, self.real = SizeFigure("In theory"), SizeFigure("Real file")
        self.improve = button(f"Raise to {DEFAULT_QUALITY}", self._improve)
        self.improve.setProperty("role", "link")
        self.improve.setToolTip("These colours visibly change the picture. Find enough of them.")
        self.improve.hide()
        self.likeness = SizeFigure("Quality", self.improve)
        self.kind = Segmented(FORMAT_NAMES)
        self.kind.setToolTip("The format that is measured, exported and used for a batch")
        self.kind.chosen.connect(self._set_kind)
        layout = row(spacing=7)
        for reading, share in ((self.theory, 10), (self.real, 10), (self.likeness, 8)):
            layout.addWidget(reading, share)
        layout.addWidget(self.kind)
        self.setLayout(layout)
        preview.changed.connect(self._show)

    def _set_kind(self) -> None:
        preview = self._preview
        preview.set_kind(self.kind.value)
        if preview.frame and (note := format_note(preview.frame.result, preview.kind)):
            preview.document.told.emit(note)

    def _improve(self) -> None:
        edits.raise_quality(self._preview.document, self._preview.kind)

    def _show(self) -> None:
        frame, measure = self._preview.frame, self._preview.measure
        self.kind.select(self._preview.kind)
        self.improve.setVisible(bool(frame and measure and _damaged_by_default(frame, measure)))
        if frame:
            self._show_theory(frame)
        else:
            self.theory.read()
        if frame and measure:
            self._show_measure(frame, measure)
        else:
            self.real.read()
            self.likeness.read()

    def _show_theory(self, frame: Frame) -> None:
        depth = frame.problem.pixels.shape[2]
        bits = frame.result.bits_per_pixel
        pixels = _pixels(frame)
        packed = math.ceil(pixels * bits / 8) + frame.result.palette.size
        self.theory.read(
            f"{8 * depth} → {count(bits, 'bit')} per pixel",
            f"{size_text(pixels * depth)} → {size_text(packed)} of raw data",
        )

    def _show_measure(self, frame: Frame, measure: Measure) -> None:
        height, width = frame.result.indices.shape
        size, before = measure.size, frame.problem.source.origin.size
        bits = f"{8 * size / _pixels(frame):.2f} bits per pixel"
        if not before:
            self.real.read(size_text(size), bits)
        else:
            growth, change = growth_note(size, before), change_text(size, before).capitalize()
            detail = f"{change} than the source" if growth else f"{change}, {bits}"
            self.real.read(f"{size_text(before)} → {size_text(size)}", detail, growth)
        if math.isfinite(measure.psnr):
            score = f"{score_words(measure.score)}, {max(0, measure.score):.0f} of 100"
            self.likeness.read(score, f"{measure.psnr:.1f} dB PSNR, {width} × {height}")
        else:
            self.likeness.read("Identical", f"{width} × {height} pixels")
        self.likeness.value.setToolTip(QUALITY_HINT)


def _pixels(frame: Frame) -> int:
    problem = frame.problem
    return int((problem.animation.stacked if problem.animation else problem.pixels)[..., 0].size)


def _damaged_by_default(frame: Frame, measure: Measure) -> bool:
    """Someone who chose K, the colours or Textbook wants just that."""
    run, settings = frame.run, frame.problem.settings
    chosen = run.k != DEFAULT_RUN.k or run.placed or settings.palette or settings.textbook
    return measure.score < _VISIBLE_DAMAGE and not chosen
