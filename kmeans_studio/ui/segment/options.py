"""What is clustered: the series and volume, the background, corrections, a mask and channels."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from kmeans_studio.errors import InputError
from kmeans_studio.files import images, scans
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.settings import ColourSpace, Settings, read_pixel_size
from kmeans_studio.limits import MAX_SIGMA
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.segment.bars import ValueField
from kmeans_studio.ui.segment.frame import Shown
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    Segmented,
    action,
    button,
    column,
    label,
    named,
    row,
    spin,
    tool,
)
from kmeans_studio.ui.widgets.workspace import Panel

_ROW_HEIGHT = 30
_PATTERNS = " ".join(f"*{suffix}" for suffix in (*scans.SUFFIXES, *images.SUFFIXES))
_FILTERS = (f"Scans and pictures ({_PATTERNS})", "All files (*)")


def _sizes(millimetres: Iterable[float]) -> str:
    sizes = list(millimetres)
    factor, unit = (1000, "µm") if sizes and max(sizes) < 0.1 else (1, "mm")
    return " x ".join(f"{size * factor:.6g}" for size in sizes) + f" {unit}" * bool(sizes)


def edit_settings(document: Document, verb: str, **changes: Any) -> None:
    document.edit(verb, settings=replace(document.settings_as(Settings), **changes))


def clean_up_button(document: Document) -> QPushButton:
    def clean_up() -> None:
        document.edit("Clean up", settings=document.settings_as(Settings).cleaned_up())

    made = button("Clean up", clean_up, icon="auto-fix")
    made.setToolTip("Correct the shading, remove the noise and ignore the background")
    return made


class _Chooser(QWidget):
    """The names of the chosen files, with buttons for a file, for a DICOM folder and for none."""

    def __init__(self, what: str, panel: "OptionsPanel") -> None:
        super().__init__()
        self._what, self._panel = what, panel
        self.names = ElidedLabel()
        self.file = action(self, f"Choose a {what}", self._file, icon="file-plus-outline")
        self.folder = action(
            self, f"Choose a DICOM folder as a {what}", self._folder, icon="folder-plus-outline"
        )
        self.remove = action(self, f"Use no {what}", self._remove, icon="close")
        buttons = (tool(each, text=False) for each in (self.file, self.folder, self.remove))
        self.setLayout(row(self.names, *buttons, spacing=0))

    def show_paths(self, paths: tuple[str, ...]) -> None:
        self.names.setText(", ".join(Path(path).name for path in paths) or "None")
        self.remove.setEnabled(bool(paths))

    def _file(self) -> None:
        if path := dialogs.open_file(self, self.file.text(), _FILTERS):
            self._panel.use(self._what, path)

    def _folder(self) -> None:
        if path := dialogs.choose_folder(self, self.folder.text()):
            self._panel.use(self._what, path)

    def _remove(self) -> None:
        self._panel.use(self._what, None)


class OptionsPanel(Panel):
    title = "Options"
    icon = "tune"
    preferred_width = 430
    tall = True

    asked = Signal(dict)
    """Fields of the `View` to change."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.series = QComboBox(minimumContentsLength=12)
        self.series.setAccessibleName("Series")
        self.series.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.volume = spin("Volume", 1, 1, "Which time point or echo of a 4D scan")
        self.background = QCheckBox("Ignore it")
        self.background.setAccessibleName("Ignore the background")
        self.threshold = ValueField(
            "Background level", "What is darker is left out. Or drag the square on the histogram."
        )
        self.shading = named(QCheckBox("Correct it"), "Correct the shading")
        self.shading.setToolTip(
            "Even out a smooth change of brightness, such as an MRI's bias field"
        )
        self.noise = named(QCheckBox("Remove it"), "Denoise")
        self.noise.setToolTip("Neighbours that are alike vote on each value, so borders stay sharp")
        self.shown = Segmented[Shown](
            {"corrected": "Corrected", "original": "Original", "field": "Field"}
        )
        self.clean_up = clean_up_button(document)
        self.pixel_size = named(QLineEdit(), "Pixel size")
        self.pixel_size.setToolTip(
            "Such as 0.65 um, or 0.5 x 0.5 x 2 mm with the step between slices"
        )
        self.mask_file = _Chooser("mask", self)
        self.mask_file.setToolTip("Only voxels where the mask is not zero are clustered")
        self.smooth = QDoubleSpinBox(
            maximum=MAX_SIGMA, singleStep=0.5, decimals=1, suffix=" voxels"
        )
        self.smooth.setAccessibleName("Smoothing")
        self.smooth.setToolTip("The sigma of a Gaussian blur, before clustering")
        self.smooth.setSpecialValueText("None")
        self.smooth.setKeyboardTracking(False)
        self.space = Segmented[ColourSpace]({"rgb": "RGB", "lab": "Lab", "oklab": "Oklab"})
        self.channels = _Chooser("channel", self)
        self.channels.setToolTip("More scans on this grid, each standardised and clustered with it")
        self._form = QFormLayout(verticalSpacing=8, horizontalSpacing=12)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for title, field in (
            ("Series", self.series),
            ("Volume", self.volume),
            ("Background", self.background),
            ("Darker than", self.threshold),
            ("Shading", self.shading),
            ("Noise", self.noise),
            ("Show", self.shown),
            ("Smoothing", self.smooth),
            ("Colour space", self.space),
            ("Pixel size", self.pixel_size),
            ("Mask file", self.mask_file),
            ("More channels", self.channels),
        ):
            name = label(title)
            for each in (name, field):
                each.setMinimumHeight(_ROW_HEIGHT)
            self._form.addRow(name, field)
        caution = label("For study and research. This is not a medical device.", "muted", wrap=True)
        heading = row(label("What is clustered", "heading"), None, self.clean_up)
        self.setLayout(column(heading, self._form, None, caution, margin=12))
        self.shading.clicked.connect(lambda on: self._edit("Correct shading", correct_shading=on))
        self.noise.clicked.connect(lambda on: self._edit("Denoise", denoise=on))
        self.shown.chosen.connect(lambda: self.asked.emit({"shown": self.shown.value}))
        self.pixel_size.editingFinished.connect(self._resize)
        self.series.activated.connect(
            lambda at: self._edit("Change series", series=at + 1, volume=1)
        )
        self.volume.valueChanged.connect(lambda at: self._edit("Change volume", volume=at))
        self.background.clicked.connect(
            lambda on: self._edit(
                "Change the background", ignore_background=on, find_background=True
            )
        )
        self.threshold.entered.connect(
            lambda: self._edit("Change the background's level", threshold=self.threshold.value)
        )
        self.smooth.valueChanged.connect(lambda sigma: self._edit("Change smoothing", smooth=sigma))
        self.space.chosen.connect(
            lambda: self._edit("Change colour space", colour_space=self.space.value)
        )

    def refresh(self, change: Change) -> None:
        if not change & (Change.RECIPE | Change.PROBLEM | Change.SOURCE):
            return
        settings, problem = (
            self.document.settings_as(Settings),
            self.document.problem_as(SegmentProblem),
        )
        scan = problem.scan if problem else self.document.source_as(Scan)
        if scan or Change.OPENED in change:
            self._offer(scan, settings)
        with QSignalBlocker(self.volume), QSignalBlocker(self.smooth):
            self.volume.setValue(settings.volume)
            self.smooth.setValue(settings.smooth)
        self.background.setChecked(settings.ignore_background)
        self._form.setRowVisible(self.threshold, settings.ignore_background)
        self.threshold.show_value(settings.threshold)
        self.threshold.setPlaceholderText(
            "found from the picture" if settings.find_background else "only the darkest value"
        )
        self.shading.setChecked(settings.correct_shading)
        self.noise.setChecked(settings.denoise)
        self.clean_up.setEnabled(settings != settings.cleaned_up())
        self._form.setRowVisible(self.shown, settings.correct_shading or settings.denoise)
        self.shown.buttons["field"].setVisible(settings.correct_shading)
        if self.shown.value == "field" and not settings.correct_shading:
            self.shown.buttons["corrected"].click()
        self.pixel_size.setText(_sizes(settings.pixel_size))
        self.space.select(settings.colour_space)
        self.mask_file.show_paths((settings.mask_path,) if settings.mask_path else ())
        self.channels.show_paths(settings.channel_paths)

    def use(self, what: str, path: Path | None) -> None:
        if what == "mask":
            self._edit("Change mask", mask_path=str(path or ""))
        else:
            paths = (*self.document.settings_as(Settings).channel_paths, str(path)) if path else ()
            self._edit("Change channels", channel_paths=paths)

    def _offer(self, scan: Scan | None, settings: Settings) -> None:
        known = (
            scan.geometry.spacing[::-1][: min(scan.geometry.measured, 3 - scan.flat)]
            if scan
            else ()
        )
        self.pixel_size.setPlaceholderText(_sizes(known) or "not known")
        self.series.clear()
        for one in scan.all_series if scan else ():
            self.series.addItem(
                f"{one.description} ({one.summary})" if one.description else one.summary
            )
        self.series.setCurrentIndex((settings.series or (scan.default_series if scan else 0)) - 1)
        with QSignalBlocker(self.volume):
            self.volume.setMaximum(max(scan.volumes if scan else 1, settings.volume))
        self.volume.setSuffix(f" of {scan.volumes}" if scan else "")
        self._form.setRowVisible(self.series, self.series.count() > 1)
        self._form.setRowVisible(self.volume, self.volume.maximum() > 1)
        self._form.setRowVisible(
            self.space, bool(scan and scan.colour and not settings.channel_paths)
        )

    def _resize(self) -> None:
        if self.pixel_size.isModified():
            self.pixel_size.setModified(False)
            try:
                self._edit(
                    "Change the pixel size", pixel_size=read_pixel_size(self.pixel_size.text())
                )
            except InputError as error:
                self.document.refused.emit(str(error))

    def _edit(self, verb: str, **changes: Any) -> None:
        edit_settings(self.document, verb, **changes)
