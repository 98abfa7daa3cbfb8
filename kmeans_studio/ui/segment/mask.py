"""Making a mask, step by step. After each, what is left is clustered again."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from kmeans_studio.jobs.segment.settings import MaskAction, MaskStep, Part, Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.segment.frame import Frame
from kmeans_studio.ui.segment.options import edit_settings
from kmeans_studio.ui.widgets.controls import action, button, column, label, named, row, tool
from kmeans_studio.ui.widgets.workspace import Panel


def _describe(step: MaskStep) -> str:
    part = step.part
    if part is None:
        return "Keep the largest piece" if step.action == "largest piece" else "Fill holes"
    what = f"{'a piece of ' * bool(part.voxel)}cluster {', '.join(map(str, part.clusters))}"
    return f"{step.action.capitalize()} {'a drawn region' if part.outline else what}"


class MaskPanel(Panel):
    title = "Mask"
    icon = "lasso"
    preferred_width = 430

    drawing = Signal(bool)
    """Whether a drag on the picture draws a region."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._frame: Frame | None = None
        self.part = named(QComboBox(), "What to keep or drop")
        self.draw = action(
            self,
            "Draw a region",
            icon="lasso",
            hint="Drag round it, on either picture",
            checkable=True,
        )
        self.draw.toggled.connect(self.drawing)
        self.keep = button("Keep", lambda: self._add("keep"))
        self.drop = button("Drop", lambda: self._add("drop"))
        self.largest = button("Keep the largest piece", lambda: self._add("largest piece"))
        self.largest.setToolTip("Also cuts off what hangs on by thin links, as a scalp on a brain")
        self.fill = button("Fill holes", lambda: self._add("fill holes"))
        self.reset = action(self, "Clear", self._clear, icon="close", hint="Remove every step")
        self.steps = label("", "muted", wrap=True)
        hint = "Choose a cluster, click a piece of one, or draw. What is left is clustered again."
        choice = row(self.part, self.keep, self.drop)
        choice.setStretch(0, 1)
        self.setLayout(
            column(
                row(label("Mask", "heading"), None, tool(self.draw)),
                label(hint, "muted", wrap=True),
                choice,
                row(self.largest, self.fill),
                row(label("Steps", "heading"), None, tool(self.reset)),
                self.steps,
                None,
                margin=12,
                spacing=10,
            )
        )
        self.show_frame(None)

    def refresh(self, change: Change) -> None:
        steps = self.document.settings_as(Settings).mask_steps
        lines = (f"{number}. {_describe(step)}" for number, step in enumerate(steps, 1))
        self.steps.setText("\n".join(lines) or "None yet.")
        self.reset.setEnabled(bool(steps))

    def clear(self) -> None:
        self.draw.setChecked(False)
        self.show_frame(None)

    def show_frame(self, frame: Frame | None) -> None:
        was, self._frame = self._frame and self._frame.view.selection, frame
        result, selection = frame and frame.subject.result, frame and frame.view.selection
        choices = {}
        if frame and result:
            choices = {at: frame.subject.presentation.title(at - 1) for at in result.numbers}
        if selection:
            choices[0] = selection.title
        listed = {self.part.itemData(at): self.part.itemText(at) for at in range(self.part.count())}
        if choices != listed:
            chosen = self.part.currentData()
            self.part.clear()
            for number, title in choices.items():
                self.part.addItem(title, number)
            self.part.setCurrentIndex(max(0, self.part.findData(chosen or 1)))
        if 0 in choices and selection is not was:
            self.part.setCurrentIndex(self.part.findData(0))
        for each in (self.part, self.keep, self.drop):
            each.setEnabled(bool(choices))

    def _chosen(self) -> Part | None:
        frame, number = self._frame, self.part.currentData()
        if frame and number == 0 and frame.view.selection:
            return frame.view.selection.part
        result = frame and frame.subject.result
        # A cluster's number means nothing once the problem has changed under it.
        return result.part([number]) if result and result.problem is self.document.problem else None

    def _add(self, what: MaskAction) -> None:
        picks = what in ("keep", "drop")
        part = self._chosen() if picks else None
        if part or not picks:
            step = MaskStep(what, part)
            steps = (*self.document.settings_as(Settings).mask_steps, step)
            self._edit(_describe(step), steps)

    def _clear(self) -> None:
        self._edit("Clear the mask", ())

    def _edit(self, verb: str, steps: tuple[MaskStep, ...]) -> None:
        # The clusters that were merged are not those that will have their numbers.
        edit_settings(self.document, verb, mask_steps=steps, merged=())
