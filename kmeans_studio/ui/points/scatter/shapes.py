"""Presets: point sets that each teach one thing, with their size and noise."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QSpinBox

from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.samples import catalogue
from kmeans_studio.jobs.samples.catalogue import CANVAS, PRESETS_BY_TITLE, drawn_points
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.widgets.controls import button, column, label, named, row, slider, spin
from kmeans_studio.ui.widgets.workspace import Panel

_USUAL_NOISE = 10


def is_drawn(document: Document) -> bool:
    table = document.source_as(Table)
    return table is not None and catalogue.is_drawn(table)


class ShapesPanel(Panel):
    title = "Presets"
    icon = "shape-outline"

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._seed = 0
        self.preset = named(QComboBox(placeholderText="Your own points"), "Preset")
        self.preset.addItems(list(PRESETS_BY_TITLE))
        self.count = spin("Number of points", 1, 1_000_000)
        self.count.setGroupSeparatorShown(True)
        self.count.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
        self.noise = slider("Noise", 1, 30, _USUAL_NOISE)
        self.teaches = label(role="muted", wrap=True)
        self.again = button("New points", self._draw_again, icon="dice-5-outline")
        self.erase = button("Empty canvas", self._erase_all, icon="eraser")
        form = QFormLayout()
        for name, field in (("Shape", self.preset), ("Points", self.count), ("Noise", self.noise)):
            form.addRow(name, field)
        buttons = row(self.again, self.erase, None)
        self.setLayout(
            column(label("Presets", "heading"), form, self.teaches, buttons, None, margin=12)
        )
        self.preset.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.preset.activated.connect(self._choose)
        self.count.valueChanged.connect(self._adjust)
        self.noise.valueChanged.connect(self._adjust)

    def wanted(self) -> bool:
        return is_drawn(self.document)

    def refresh(self, change: Change) -> None:
        if Change.SOURCE not in change or (table := self.document.source_as(Table)) is None:
            return
        preset = PRESETS_BY_TITLE.get(table.origin.name)
        self.preset.setCurrentIndex(self.preset.findText(table.origin.name))
        self.teaches.setText(preset.teaches if preset else "Paint points, or choose a shape.")
        for field in (self.count, self.noise, self.again):
            field.setEnabled(preset is not None)
        self.count.blockSignals(True)
        self.count.setValue(table.row_count if preset else 300)
        self.count.blockSignals(False)

    def _choose(self) -> None:
        self._generate(Run(PRESETS_BY_TITLE[self.preset.currentText()].k, "random"))

    def _adjust(self) -> None:
        self._generate(None)

    def _draw_again(self) -> None:
        self._seed += 1
        self._generate(None)

    def _generate(self, run: Run | None) -> None:
        preset, old = PRESETS_BY_TITLE[self.preset.currentText()], self.document.source_as(Table)
        wishes = self.count.value(), self.noise.value() / _USUAL_NOISE, self._seed

        def adopt(table: Table) -> None:
            if self.document.source_as(Table) is old:
                self._adopt("Choose preset" if run else "Change points", table, run)

        self.document.workers.tasks.submit(
            lambda: drawn_points(preset.points(*wishes), preset.title), adopt, key=self
        )

    def _erase_all(self) -> None:
        self._adopt("Erase points", drawn_points([], CANVAS), Run(3, "random"))

    def _adopt(self, verb: str, table: Table, run: Run | None) -> None:
        settings = replace(self.document.settings_as(Settings), left_out=())
        goal = Goal.WAIT if run else None
        self.document.edit(verb, source=table, run=run, settings=settings, goal=goal, merge=not run)
