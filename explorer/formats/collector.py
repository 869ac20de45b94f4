"""Incremental construction of a raw graph, for formats that list nodes and edges one at a time."""

import numbers
from array import array
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from explorer.core.columns import STRING_DTYPE, Column
from explorer.core.errors import InputError
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import infer_column

# The reason in `RawGraph.excluded_columns` for a coordinate or a style attribute.
DRAWING_REASON = "for drawing"

_DRAWING_ATTRIBUTES = ("x", "y", "z", "r", "g", "b", "size", "color", "shape", "selected")
_FEATURE_VECTOR_ATTRIBUTES = ("x", "features", "feature", "feat")
_SCALAR_TYPES = (str, float, int, numbers.Real, np.bool_)
_BYTES_PER_VALUE = 8


class ColumnCollector:
    """Accumulator of attribute values by column name and row index.

    Attributes:
        values: Values of each column so far, with None for a missing value.
        defaults: Replacement for the missing values of a column.
    """

    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = {}
        self.defaults: dict[str, Any] = {}

    def set_value(self, name: str, row: int, value: Any) -> None:
        """Set the column `name` to `value` at index `row`, creating the column if necessary."""
        if name not in self.values:
            check_size_limits(byte_count=_BYTES_PER_VALUE * (row + 1) * len(self.values))
            self.values[name] = []
        column = self.values[name]
        if row < len(column):
            column[row] = value
            return
        if row > len(column):
            column += [None] * (row - len(column))
        column.append(value)

    def update_row(self, row: int, attributes: Mapping[Any, Any]) -> None:
        """Set the scalar values of `attributes` at index `row`. Lists and mappings are skipped."""
        for name, value in attributes.items():
            if isinstance(value, _SCALAR_TYPES):
                self.set_value(str(name), row, value)

    def build_columns(self, row_count: int) -> dict[str, Column]:
        """Return typed columns of length `row_count`, with the defaults applied."""
        names = list(self.values | self.defaults)
        check_size_limits(byte_count=_BYTES_PER_VALUE * row_count * len(names))
        columns = {}
        for name in names:
            values = self.values.get(name, [])
            values += [None] * (row_count - len(values))
            default = self.defaults.get(name)
            if default is not None:
                values = [default if value is None else value for value in values]
            columns[name] = infer_column(values)
        return columns


class GraphCollector:
    """Accumulator of nodes and edges. Nodes are indexed in order of first occurrence.

    Attributes:
        node_indices: Index of each node id.
        node_columns: Node attributes by node index.
        edge_columns: Edge attributes by edge index.
        directed: Whether the graph is directed.

    >>> collector = GraphCollector()
    >>> collector.add_node("b", {"age": 36}), collector.add_edge("a", "b")
    (0, 0)
    >>> collector.build_raw_graph().ids.tolist()
    ['b', 'a']
    """

    def __init__(self) -> None:
        self.node_indices: dict[Hashable, int] = {}
        self.node_columns = ColumnCollector()
        self.edge_columns = ColumnCollector()
        self.directed = False
        self._endpoints = array("i")  # source and target of each edge, interleaved
        self._declared_nodes: set[int] = set()
        self._feature_vectors: dict[int, Any] = {}

    def add_node(self, node_id: Hashable, attributes: Mapping[Any, Any] | None = None) -> int:
        """Add or update a node, and return its index.

        Args:
            node_id: Id of the node.
            attributes: Scalars become columns. A sequence under `x`, `features`, `feature` or
                `feat` is the feature vector, and one under `pos` holds the coordinates.
        """
        index = self.node_indices.setdefault(node_id, len(self.node_indices))
        self._declared_nodes.add(index)
        if attributes:
            self.node_columns.update_row(index, attributes)
            for name in _FEATURE_VECTOR_ATTRIBUTES:
                vector = attributes.get(name)
                if hasattr(vector, "__len__") and not isinstance(vector, str | dict):
                    self._feature_vectors[index] = vector
            position = attributes.get("pos")
            if isinstance(position, list | tuple | np.ndarray):
                self.node_columns.update_row(index, dict(zip("xyz", position, strict=False)))
        return index

    def add_edge(
        self, source: Hashable, target: Hashable, attributes: Mapping[Any, Any] | None = None
    ) -> int:
        """Add an edge between two node ids and return its index. An unknown id adds a node."""
        edge_index = len(self._endpoints) // 2
        node_indices = self.node_indices
        self._endpoints.append(node_indices.setdefault(source, len(node_indices)))
        self._endpoints.append(node_indices.setdefault(target, len(node_indices)))
        if attributes:
            self.edge_columns.update_row(edge_index, attributes)
        return edge_index

    def build_raw_graph(self) -> RawGraph:
        """Return the accumulated nodes, edges and attributes as a raw graph.

        Raises:
            InputError: If the feature vectors are not numeric or differ in length.
        """
        node_count = len(self.node_indices)
        sources, targets = np.array(self._endpoints, np.int32).reshape(-1, 2).T
        raw_graph = RawGraph(
            ids=np.array([str(node_id) for node_id in self.node_indices], STRING_DTYPE),
            sources=sources,
            targets=targets,
            directed=self.directed,
            edge_columns=self.edge_columns.build_columns(len(sources)),
            node_columns=self.node_columns.build_columns(node_count),
        )
        if {"x", "y"} <= raw_graph.node_columns.keys():
            raw_graph.excluded_columns = dict.fromkeys(_DRAWING_ATTRIBUTES, DRAWING_REASON)
        if self._feature_vectors:
            raw_graph.features = self._build_features(node_count)
        undeclared_count = node_count - len(self._declared_nodes)
        if undeclared_count:
            raw_graph.notes.append(f"Added {undeclared_count:,} node(s) that only edges name.")
        return raw_graph

    def _build_features(self, node_count: int) -> np.ndarray:
        """Return the (node_count, feature_count) matrix, with NaN for nodes without a vector."""
        try:
            vectors = np.array(list(self._feature_vectors.values()), np.float32)
            features = np.full((node_count, vectors.shape[1]), np.nan, np.float32)
            features[list(self._feature_vectors)] = vectors
        except (ValueError, TypeError) as error:
            raise InputError("node feature vectors must be numeric and of equal length") from error
        return features
