"""The import dialog: a preview of each table, a role for each column, and an import report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QHBoxLayout,
    QPlainTextEdit,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from explorer.core.import_options import ImportOptions
from explorer.core.settings import Option, Settings
from explorer.core.styles import MUTED
from explorer.formats.detection import find_companion_table
from explorer.formats.file_format import TablePreview
from explorer.gui import theme
from explorer.gui.dialogs import file_dialogs
from explorer.gui.dialogs.import_review import ImportReview, assign_role, get_available_roles
from explorer.gui.widgets.form import SettingsForm
from explorer.gui.widgets.labels import Caption
from explorer.views.common.drawing import format_count
from explorer.views.common.palette import truncate_text

MAX_LEADING_COLUMNS = 30
MAX_TRAILING_COLUMNS = 10
MAX_HEADER_LENGTH = 16
MAX_CELL_LENGTH = 60
_COLUMN_WIDTH = 118
_ROW_PADDING = 10
_FORM_WIDTH = 270


def _select_column_indices(column_count: int) -> list[int]:
    """Return the indices of the leading and trailing columns that a preview displays."""
    return [
        index
        for index in range(column_count)
        if index < MAX_LEADING_COLUMNS or index >= column_count - MAX_TRAILING_COLUMNS
    ]


def _get_visible_options(review: ImportReview) -> dict[str, Option]:
    """Return the import options that the form displays for `review`, by setting name."""
    all_options = {name: option for name, option, _ in Settings((review.options,)).iter_options()}
    options = {name: option for name, option in all_options.items() if option.choices}
    if "edges" not in review.tables:
        del options["table"], options["header"]
    if review.graph and len(review.graph.splits) > 1:
        options["split"] = replace(all_options["split"], bounds=(0, len(review.graph.splits) - 1))
    return options


def _format_report(review: ImportReview) -> str:
    """Return the size and the import notes of the graph in `review`, or its error."""
    graph = review.graph
    if not graph:
        return f"Cannot open: {review.error}"
    class_names = (graph.collection or graph).labels.names
    counts = [
        format_count(graph.node_count, "node"),
        format_count(graph.edge_count, "edge"),
        format_count(graph.feature_count, "feature"),
        format_count(len(class_names), "class", "classes"),
    ]
    return "\n\n".join([", ".join(counts) + ".", *graph.notes])


class PreviewTable(QTableWidget):
    """The first rows of a table, below a row of role selectors.

    Attributes:
        role_selected: Emitted with a column name and the role that the user has selected.
        preview: The displayed table, or None.
        role_selectors: The combo box of each displayed column, by column name.
    """

    role_selected = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.preview: TablePreview | None = None
        self.role_selectors: dict[str, QComboBox] = {}
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + _ROW_PADDING)
        self.horizontalHeader().setDefaultSectionSize(_COLUMN_WIDTH)

    def show_preview(self, preview: TablePreview | None) -> None:
        """Display `preview`, keeping the horizontal scroll position."""
        self.preview = preview
        self.role_selectors = {}
        scroll_position = self.horizontalScrollBar().value()
        self.clear()
        if preview is None:
            self.setColumnCount(0)
            self.setRowCount(0)
            return
        source_indices = _select_column_indices(len(preview.columns))
        available_roles = get_available_roles(preview)
        first_data_row = 1 if available_roles else 0
        self.setColumnCount(len(source_indices))
        self.setRowCount(first_data_row + len(preview.rows))
        for column_index, source_index in enumerate(source_indices):
            name = preview.columns[source_index]
            role = preview.roles[name]
            header_item = QTableWidgetItem(truncate_text(name, MAX_HEADER_LENGTH))
            self.setHorizontalHeaderItem(column_index, header_item)
            for row_index, cells in enumerate(preview.rows, start=first_data_row):
                item = QTableWidgetItem(truncate_text(cells[source_index], MAX_CELL_LENGTH))
                if available_roles and role == "ignore":
                    item.setForeground(theme.get_color(MUTED))
                self.setItem(row_index, column_index, item)
            if available_roles:
                selector = QComboBox()
                selector.setAccessibleName(f"Role of {name}")
                selector.addItems(list(dict.fromkeys([*available_roles, role])))
                selector.setCurrentText(role)
                selector.textActivated.connect(partial(self.role_selected.emit, name))
                self.role_selectors[name] = selector
                self.setCellWidget(0, column_index, selector)
        self.horizontalScrollBar().setValue(scroll_position)


class ImportDialog(QDialog):
    """Edits the import options. Every change repeats the import, so the report is exact.

    Attributes:
        options_changed: Emitted with the new `ImportOptions`. The receiver imports the source
            with them, and calls `show_review`.
        review: The displayed result of the last import.
        tables: The preview widgets, under the keys "edges" and "nodes".
    """

    options_changed = Signal(object)

    def __init__(self, parent: QWidget, review: ImportReview) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Import")
        self.review = review
        self._options = review.options
        self.tables = {"edges": PreviewTable(), "nodes": PreviewTable()}
        self._table_titles = {table_kind: Caption("heading") for table_kind in self.tables}
        self.form = SettingsForm(Settings((ImportOptions(),)))
        self.report = QPlainTextEdit(readOnly=True)
        self.choose_nodes_button = QPushButton("Node table…")
        self.remove_nodes_button = QPushButton("Remove")
        self.open_button = QPushButton("Open")
        self.open_button.setObjectName("primary")
        button_box = QDialogButtonBox()
        button_box.addButton(self.open_button, QDialogButtonBox.ButtonRole.AcceptRole)
        button_box.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self._build_layout(button_box)

        for table_kind, table in self.tables.items():
            table.role_selected.connect(partial(self._set_role, table_kind))
        self.form.edited.connect(self._set_option)
        self.choose_nodes_button.clicked.connect(
            lambda: file_dialogs.prompt_node_table(self, self._set_node_table)
        )
        self.remove_nodes_button.clicked.connect(lambda: self._set_node_table(""))
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.show_review(review)

    def show_review(self, review: ImportReview) -> None:
        """Display the tables, the options and the report of `review`."""
        self.review = review
        for table_kind, table in self.tables.items():
            table.show_preview(review.get_preview(table_kind))
            self._table_titles[table_kind].setText(self._format_table_title(table_kind))
        self.remove_nodes_button.setVisible(bool(review.options.nodes))
        self.form.show_values(_get_visible_options(review), Settings((review.options,)).to_dict())
        self.report.setPlainText(_format_report(review))
        self.open_button.setEnabled(bool(review.graph))

    def suggest_node_table(self) -> None:
        """Add the node table from the edge file's directory, if any. The user can remove it."""
        source = self.review.source
        if isinstance(source, Path) and source.is_file() and "nodes" not in self.review.tables:
            if node_table_path := find_companion_table(source):
                self._set_node_table(str(node_table_path))

    def _build_layout(self, button_box: QDialogButtonBox) -> None:
        node_header = QHBoxLayout()
        node_header.addWidget(self._table_titles["nodes"], 1)
        for button in self.choose_nodes_button, self.remove_nodes_button:
            button.setAutoDefault(False)
            node_header.addWidget(button)
        table_column = QVBoxLayout()
        table_column.addWidget(self._table_titles["edges"])
        table_column.addWidget(self.tables["edges"], 1)
        table_column.addLayout(node_header)
        table_column.addWidget(self.tables["nodes"], 1)
        form_column = QVBoxLayout()
        form_column.addWidget(self.form)
        form_column.addSpacing(6)
        form_column.addWidget(self.report, 1)
        for widget in self.form, self.report:
            widget.setFixedWidth(_FORM_WIDTH)
        grid = QGridLayout(self)
        grid.setSpacing(12)
        grid.addLayout(table_column, 0, 0)
        grid.addLayout(form_column, 0, 1)
        grid.addWidget(button_box, 1, 0, 1, 2)
        self.open_button.setMinimumWidth(90)
        self.open_button.setDefault(True)
        self.resize(1060, 620)

    def _format_table_title(self, table_kind: str) -> str:
        graph = self.review.graph
        table = self.tables[table_kind]
        is_graph_table = table_kind == "nodes" and graph and graph.collection
        title = "Graphs" if is_graph_table else table_kind.title()
        if table.preview is None:
            return f"{title}: no attributes"
        if table.preview.title:
            title += f": {table.preview.title}"
        hidden_column_count = len(table.preview.columns) - table.columnCount()
        if hidden_column_count:
            title += f" ({hidden_column_count:,} middle columns are hidden)"
        return title

    def _set_option(self, name: str, value: Any) -> None:
        self._submit_options(replace(self._options, **{name: value}))

    def _set_node_table(self, path: str) -> None:
        """Set the node table, and reset the options that name columns of the previous one."""
        options = replace(
            self._options, nodes=path, id="", label="", features="", split_column="", split=0
        )
        self._submit_options(options)

    def _set_role(self, table_kind: str, column: str, role: str) -> None:
        preview = self.tables[table_kind].preview
        if preview and role != preview.roles[column]:
            self._submit_options(assign_role(self._options, preview, column, role))

    def _submit_options(self, options: ImportOptions) -> None:
        self._options = options
        self.open_button.setEnabled(False)
        self.report.setPlainText("Reading…")
        self.options_changed.emit(options)
