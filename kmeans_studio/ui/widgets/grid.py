"""A table view whose cells can be copied into a spreadsheet."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QTableView, QWidget

from kmeans_studio.files.tables.write import CsvFields

# Measuring thousands of columns would stall the window, so the rest keep the default width.
MOST_FITTED = 60


class Grid(QTableView):
    def __init__(self, name: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(20)

    def spread_columns(self) -> None:
        """Fit each column to its cells, and share out the room that is left."""
        header = self.horizontalHeader()
        fitted = range(min(header.count(), MOST_FITTED))
        for at in fitted:
            self.resizeColumnToContents(at)
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * self.frameWidth()
        spare = max(4, (room - header.length()) // max(1, header.count()))
        for at in fitted:
            header.resizeSection(at, header.sectionSize(at) + spare)

    def copy(self) -> None:
        """The selected cells or, with at most one selected, the whole table under its header."""
        model, chosen = self.model(), self.selectedIndexes()
        rows = sorted({index.row() for index in chosen})
        columns = sorted({index.column() for index in chosen})
        if len(chosen) <= 1:
            rows, columns = list(range(model.rowCount())), list(range(model.columnCount()))
        lines = [[model.index(at, across).data() for across in columns] for at in rows]
        if len(rows) == model.rowCount():
            lines.insert(0, [model.headerData(at, Qt.Orientation.Horizontal) for at in columns])
        field = CsvFields("\t")
        cells = ([field("" if cell is None else str(cell)) for cell in line] for line in lines)
        QApplication.clipboard().setText("".join("\t".join(line) + "\n" for line in cells))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)
