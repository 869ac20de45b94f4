"""A sortable table of the graphs in a collection, with thumbnails."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QLineF,
    QPointF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView

from explorer.core.columns import Categories, Column
from explorer.core.graph import Graph, GraphCollection
from explorer.core.styles import MUTED
from explorer.gui import theme
from explorer.project import Project
from explorer.structure.layout import compute_stress_layout
from explorer.views.common import palette

_MAX_THUMBNAIL_NODES = 64
_MIN_DENSE_EDGE_COUNT = 80
_MIN_LAYOUT_EXTENT = 1e-9
_THUMBNAIL_CACHE_SIZE = 2000
_THUMBNAIL_PIXEL_RATIO = 2

# Sizes in pixels.
_THUMBNAIL_WIDTH = 64
_THUMBNAIL_HEIGHT = 44
_THUMBNAIL_MARGIN = 3
_NODE_RADIUS = 1.7
_EDGE_WIDTH = 0.8
_DENSE_EDGE_WIDTH = 0.25
_ROW_HEIGHT = _THUMBNAIL_HEIGHT + 4
_ICON_CELL_WIDTH = _THUMBNAIL_WIDTH + 6
_DEFAULT_COLUMN_WIDTH = 52
_CHARACTER_WIDTH = 7
_CELL_PADDING = 14

_MIN_COLUMN_CHARACTERS = 5
_MAX_COLUMN_CHARACTERS = 13
_ID_SAMPLE_SIZE = 100  # the width of the id column is estimated from this many final ids
_ID_COLUMN = 0
_CLASS_COLUMN = 1

_Role = Qt.ItemDataRole
_SelectionFlag = QItemSelectionModel.SelectionFlag


def _compute_thumbnail_positions(adjacency: np.ndarray) -> list[QPointF]:
    """Return the pixel position of each node of a dense `adjacency` matrix."""
    xy = compute_stress_layout(adjacency) * (1, -1)  # the pixel y axis points down
    center = np.array([_THUMBNAIL_WIDTH, _THUMBNAIL_HEIGHT]) / 2
    extent = np.maximum(abs(xy).max(axis=0), _MIN_LAYOUT_EXTENT)
    xy *= min((center - _THUMBNAIL_MARGIN) / extent)
    return [QPointF(x, y) for x, y in (xy + center).tolist()]


def _render_thumbnail(graph: Graph, graph_index: int) -> QIcon:
    """Draw the first `_MAX_THUMBNAIL_NODES` nodes of one graph of a collection."""
    nodes = graph.get_graph_nodes(graph_index)[:_MAX_THUMBNAIL_NODES]
    adjacency = graph.adjacency[nodes][:, nodes].toarray()
    positions = _compute_thumbnail_positions(adjacency)
    edges = np.argwhere(np.triu(adjacency)).tolist()
    edge_width = _EDGE_WIDTH if len(edges) < _MIN_DENSE_EDGE_COUNT else _DENSE_EDGE_WIDTH
    class_codes = graph.labels.codes[nodes] if graph.class_count else np.zeros_like(nodes)
    colors, _ = palette.compute_marker_styles(class_codes)

    pixmap = QPixmap(QSize(_THUMBNAIL_WIDTH, _THUMBNAIL_HEIGHT) * _THUMBNAIL_PIXEL_RATIO)
    pixmap.setDevicePixelRatio(_THUMBNAIL_PIXEL_RATIO)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(theme.get_color(MUTED), edge_width))
        painter.drawLines(
            [QLineF(positions[source], positions[target]) for source, target in edges]
        )
        painter.setPen(Qt.PenStyle.NoPen)
        for position, color in zip(positions, colors.tolist(), strict=True):
            painter.setBrush(QColor.fromRgba(color))
            painter.drawEllipse(position, _NODE_RADIUS, _NODE_RADIUS)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # otherwise Qt tints the icon of a selected row
    return icon


class _TableColumn(NamedTuple):
    """A column's header, and its value for each graph."""

    title: str
    values: Column


def _build_columns(graph: Graph, collection: GraphCollection) -> list[_TableColumn]:
    # The id column sorts by graph index.
    columns = [_TableColumn("graph", np.arange(graph.graph_count, dtype=float))]
    if collection.label_column in collection.attributes:
        columns.append(_TableColumn("class", collection.labels))
    columns.append(_TableColumn("nodes", np.bincount(graph.membership).astype(float)))
    columns.append(_TableColumn("edges", np.bincount(graph.membership, graph.degrees) / 2))
    columns.extend(
        _TableColumn(name, values)
        for name, values in collection.attributes.items()
        if name != collection.label_column
    )
    return columns


def _format_cell(values: Column, graph_index: int) -> str:
    if isinstance(values, Categories):
        return values.get_name(graph_index)
    value = values[graph_index]
    return "" if np.isnan(value) else f"{value:.6g}"


def _estimate_text_width(texts: Sequence[str]) -> int:
    """Return the width in pixels of a column that displays `texts`."""
    max_length = max(map(len, texts), default=0)
    character_count = min(max(max_length, _MIN_COLUMN_CHARACTERS), _MAX_COLUMN_CHARACTERS)
    return theme.scale_pixels(_CELL_PADDING + _CHARACTER_WIDTH * character_count)


class _GraphTableModel(QAbstractTableModel):
    """A table model with one row for each graph of a collection.

    Attributes:
        collection: The ids, labels and attributes of the graphs.
        graph_indices: The index of the graph in each row, in the current sort order.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        assert graph.collection
        self.collection = graph.collection
        self.graph_indices = np.arange(graph.graph_count)
        self._columns = _build_columns(graph, graph.collection)
        self._get_thumbnail: Callable[[int], QIcon] = lru_cache(_THUMBNAIL_CACHE_SIZE)(
            partial(_render_thumbnail, graph)
        )

    def find_row(self, graph_index: int) -> int:
        """Return the row that displays the graph `graph_index`."""
        return int(np.argmax(self.graph_indices == graph_index))

    def get_graph_id(self, row: int) -> str:
        """Return the id of the graph in `row`."""
        return str(self.collection.ids[self.graph_indices[row]])

    def rowCount(self, *_: Any) -> int:
        return len(self.graph_indices)

    def columnCount(self, *_: Any) -> int:
        return len(self._columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        if orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole:
            return self._columns[section].title
        return None

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        graph_index = int(self.graph_indices[index.row()])
        if index.column() == _ID_COLUMN:
            if role == _Role.DisplayRole:
                return self.get_graph_id(index.row())
            if role == _Role.DecorationRole:
                return self._get_thumbnail(graph_index)
        elif role == _Role.DisplayRole:
            return _format_cell(self._columns[index.column()].values, graph_index)
        elif role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        return None

    def sort(self, section: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        values = self._columns[section].values
        sort_keys = values.codes if isinstance(values, Categories) else values
        if order != Qt.SortOrder.AscendingOrder:
            sort_keys = -sort_keys
        self.beginResetModel()
        self.graph_indices = np.argsort(sort_keys, kind="stable")
        self.endResetModel()


class GraphTable(QTableView):
    """The table of a collection's graphs. It is hidden unless a collection is open.

    A click displays a graph. A Ctrl-click selects the graph that the WL tab compares it with.

    Attributes:
        graph_selected: Emits the name of the setting to change and the clicked graph's id.
    """

    graph_selected = Signal(str, object)

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setIconSize(QSize(_THUMBNAIL_WIDTH, _THUMBNAIL_HEIGHT))
        self.setObjectName("graph_table")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)
        self.setSortingEnabled(True)
        self._graph: Graph | None = None
        self._model: _GraphTableModel | None = None
        self._displayed_graphs: tuple[int, ...] = ()
        self._default_column_width: int | None = None  # None until the columns are sized
        self.hide()

    def currentChanged(self, current: Any, previous: Any) -> None:
        """Emit `graph_selected` when the user moves to another row."""
        super().currentChanged(current, previous)
        if self._model and current.isValid() and self.hasFocus():
            is_comparison = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier
            setting_name = "versus" if is_comparison else "member"
            self.graph_selected.emit(setting_name, self._model.get_graph_id(current.row()))

    def show_project(self, project: Project) -> None:
        """List the graphs of the project's collection, and highlight the displayed ones."""
        graph = project.graph if project.graph and project.graph.collection else None
        if graph is not self._graph:
            self._set_graph(graph)
        self._update_column_widths()
        displayed_graphs = project.displayed_graphs
        if displayed_graphs != self._displayed_graphs:
            has_first_changed = displayed_graphs[:1] != self._displayed_graphs[:1]
            self._displayed_graphs = displayed_graphs
            self._highlight_rows(scroll_to_first=has_first_changed)

    def _set_graph(self, graph: Graph | None) -> None:
        self._graph = graph
        self._displayed_graphs = ()
        self._default_column_width = None
        self._model = _GraphTableModel(graph) if graph else None
        self.horizontalHeader().setSortIndicator(_ID_COLUMN, Qt.SortOrder.AscendingOrder)
        self.setModel(self._model)
        self.setVisible(bool(graph))
        if self._model:
            self._model.modelReset.connect(self._highlight_rows)

    def _update_column_widths(self) -> None:
        """Size the columns if the collection or the font scale has changed."""
        default_width = theme.scale_pixels(_DEFAULT_COLUMN_WIDTH)
        if self._model is None or default_width == self._default_column_width:
            return
        self._default_column_width = default_width
        self.horizontalHeader().setDefaultSectionSize(default_width)
        collection = self._model.collection
        id_width = _estimate_text_width(collection.ids[-_ID_SAMPLE_SIZE:].tolist())
        self.setColumnWidth(_ID_COLUMN, _ICON_CELL_WIDTH + id_width)
        if collection.labels.names:
            self.setColumnWidth(_CLASS_COLUMN, _estimate_text_width(collection.labels.names))

    def _highlight_rows(self, scroll_to_first: bool = False) -> None:
        model = self._model
        if model is None:
            return
        cells = [
            model.index(model.find_row(graph_index), _ID_COLUMN)
            for graph_index in self._displayed_graphs
        ]
        self.selectionModel().clearSelection()
        for cell in cells:
            self.selectionModel().select(cell, _SelectionFlag.Select | _SelectionFlag.Rows)
        if scroll_to_first and cells:
            self.scrollTo(cells[0])
