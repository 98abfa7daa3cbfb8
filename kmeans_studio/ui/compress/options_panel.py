"""The preset, dithering, resizing, and aiming for a quality or a size."""

from bisect import bisect_left

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QSlider, QSpinBox, QWidget

from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.settings import DEFAULT_QUALITY, Dither, Settings
from kmeans_studio.limits import MAX_THRIFT
from kmeans_studio.ui.compress import edits
from kmeans_studio.ui.compress.figures import QUALITY_HINT
from kmeans_studio.ui.compress.preview import Preview
from kmeans_studio.ui.model.document import Change
from kmeans_studio.ui.widgets.controls import Segmented, button, column, label, row, slider, spin
from kmeans_studio.ui.widgets.workspace import Panel

_DITHERS: dict[Dither, str] = {"diffusion": "Diffusion", "ordered": "Ordered", "none": "None"}
_THRIFTS = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128, MAX_THRIFT)
_USUAL_SIDE = 1600


class OptionsPanel(Panel):
    title = "Options"
    icon = "tune-variant"

    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(preview.document, parent)
        self._preview = preview
        self.preset = Segmented({False: "Best looks", True: "Textbook"})
        self.preset.buttons[False].setToolTip("Colours as the eye tells them apart, and dithering")
        self.preset.buttons[True].setToolTip("RGB, a random start, 10 iterations, no dithering")
        self.dither = Segmented(_DITHERS)
        self.strength = slider("Dithering strength", 0, 100, 0)
        self.thrift = slider("Thrift", 0, len(_THRIFTS) - 1, 0)
        self.strength.setSingleStep(5)
        self._strength, self._thrift = label(role="muted"), label(role="muted")
        for value in (self._strength, self._thrift):
            value.setMinimumWidth(value.fontMetrics().horizontalAdvance("Strength 100% "))
        self.resized = QCheckBox("Longest side")
        self.side = spin("Longest side", 1, 1_000_000, "Shrink the picture before quantising")
        self.side.setSuffix(" px")
        self.budget = spin("Size to fit in", 1, 1_000_000, "A KB is 1,000 bytes")
        self.budget.setSuffix(" KB")
        self.budget.setValue(200)
        self.fit = button("Fit", self._fit, icon="arrow-collapse")
        self.fit.setToolTip("Find the best-looking result that is no larger")
        self.quality = spin("Quality to reach", 0, 100, QUALITY_HINT)
        self.quality.setValue(DEFAULT_QUALITY)
        self.aim = button("Aim", self._aim, icon="bullseye-arrow")
        self.aim.setToolTip("Find the smallest result that looks this good")
        self.aim.setMinimumWidth(self.aim.sizeHint().width())
        self.fit.setMinimumWidth(self.aim.minimumWidth())
        self.quality.setMinimumWidth(self.budget.sizeHint().width())
        self.setLayout(
            column(
                row(label("Preset", "heading"), None, self.preset),
                row(label("Dither", "heading"), None, self.dither),
                row(self._strength, self.strength),
                row(self._thrift, self.thrift),
                label("More thrift gives up some looks for a smaller file.", "muted", wrap=True),
                label("Size", "heading"),
                row(self.resized, None, self.side),
                row(label("Quality"), None, self.quality, self.aim),
                row(label("Fit in"), None, self.budget, self.fit),
                None,
                margin=12,
                spacing=10,
            )
        )
        self.preset.chosen.connect(lambda: edits.set_textbook(self.document, self.preset.value))
        self.dither.chosen.connect(self._set_dither)
        self.strength.valueChanged.connect(self._set_dither)
        self.thrift.valueChanged.connect(self._set_thrift)
        self.budget.returnPressed.connect(self.fit.click)
        self.quality.returnPressed.connect(self.aim.click)
        self.resized.clicked.connect(self._set_side)
        self.side.valueChanged.connect(self._set_side)

    def refresh(self, change: Change) -> None:
        settings = self.document.settings_as(Settings)
        if Change.OPENED in change and (source := self.document.source_as(Picture)):
            longest = max(source.pixels.shape[:2])
            _quietly(self.side, _USUAL_SIDE if longest > _USUAL_SIDE else longest // 2)
        dither: Dither = "none" if settings.textbook else settings.dither
        self.preset.select(settings.textbook)
        self.dither.select(dither)
        self.dither.setEnabled(not settings.textbook)
        self.strength.setEnabled(dither != "none")
        self.thrift.setEnabled(dither == "diffusion")
        _quietly(self.strength, round(100 * settings.strength))
        _quietly(self.thrift, bisect_left(_THRIFTS, settings.thrift))
        self._strength.setText(f"Strength {settings.strength:.0%}")
        self._thrift.setText(f"Thrift {settings.thrift:.3g}")
        self.resized.setChecked(settings.max_side is not None)
        self.side.setEnabled(settings.max_side is not None)
        _quietly(self.side, settings.max_side or self.side.value())
        for search in (self.aim, self.fit):
            search.setEnabled(self.document.problem is not None)

    def clear(self) -> None:
        self.document.workers.tasks.cancel("fit")

    def _set_dither(self) -> None:
        chosen = {"dither": self.dither.value, "strength": self.strength.value() / 100}
        edits.change(self.document, "Change dithering", merge=True, **chosen)

    def _set_thrift(self, notch: int) -> None:
        edits.change(self.document, "Change thrift", merge=True, thrift=float(_THRIFTS[notch]))

    def _set_side(self) -> None:
        side = self.side.value() if self.resized.isChecked() else None
        edits.change(self.document, "Resize", merge=True, max_side=side)

    def _fit(self) -> None:
        edits.fit_to_size(self.document, self._preview.kind, 1000 * self.budget.value())

    def _aim(self) -> None:
        edits.fit_to_quality(self.document, self._preview.kind, self.quality.value())


def _quietly(control: QSlider | QSpinBox, value: int) -> None:
    if control.value() != value:
        with QSignalBlocker(control):
            control.setValue(value)
