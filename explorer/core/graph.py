"""The immutable graph: a CSR adjacency matrix with node ids, features, labels and a split."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from explorer.core.activations import LayerActivations
from explorer.core.columns import Categories, Column, Matrix
from explorer.core.jobs import raise_if_canceled
from explorer.core.raw_graph import GraphSource

# The codes in a split array, which are indices into SPLIT_NAMES.
UNUSED = 0
TRAIN = 1
VALIDATION = 2
TEST = 3
SPLIT_NAMES = ("unused", "train", "validation", "test")

_SEARCH_CHUNK_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class StoredEdges:
    """The edges as the input file lists them.

    Attributes:
        sources: Each edge's source node index.
        targets: Each edge's target node index.
        attributes: The edge columns, by name.
        weight_column: The name of the column that supplies the edge weights.
    """

    sources: np.ndarray
    targets: np.ndarray
    attributes: Mapping[str, Column]
    weight_column: str


@dataclass(frozen=True, eq=False)
class GraphCollection:
    """The graph-level data of a `Graph` that is the disjoint union of several graphs.

    Attributes:
        membership: Each node's graph index, like `batch` in PyG.
        ids: Each graph's id.
        labels: Each graph's class.
        label_column: The name of the column that supplies `labels`.
        attributes: The graph-level columns, by name.
        splits: The splits of the graphs that the input file defines.
    """

    membership: np.ndarray
    ids: np.ndarray
    labels: Categories
    label_column: str
    attributes: Mapping[str, Column]
    splits: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class FeatureScaling:
    """The parameters of the scaling that was applied to the node features.

    Attributes:
        method: "rows", "standard" or "none".
        mean: Each feature's mean, which also replaces missing values.
        std: Each feature's standard deviation. It is None unless `method` is "standard".
    """

    method: str
    mean: np.ndarray
    std: np.ndarray | None


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph without self-loops. It hashes by identity, so it can be a cache key.

    Attributes:
        name: The display name.
        ids: Each node's id in the input file.
        adjacency: The symmetric matrix of edge weights, of shape (node_count, node_count).
        features: The model input, with one row for each node: the scaled features, or default
            features if `has_features` is false.
        feature_names: The name of each column of `features`.
        has_features: Whether `features` comes from the input file.
        labels: Each node's class.
        split: Each node's code in the active split: `UNUSED`, `TRAIN`, `VALIDATION` or `TEST`.
        label_column: The name of the column that supplies `labels`.
        names: Each node's display name.
        attributes: The node columns, by name.
        directed: Whether the edges were directed in the input file.
        notes: Messages about decisions made during import.
        splits: All splits that the input file defines.
        positions: The node coordinates from the input file.
        stored_edges: The edges as the input file lists them.
        collection: The graph-level data, if this is a union of several graphs.
        column_roles: The role of each node column, such as "feature" or "label".
        activations: The layer outputs captured from the user's own model.
        layout_positions: The node coordinates at the last edit or save, or NaN where unknown.
        scaling: The scaling that was applied to `features`.
        source: The raw data and import options that the graph was built from.
    """

    name: str
    ids: np.ndarray
    adjacency: sparse.csr_array
    features: Matrix
    feature_names: tuple[str, ...]
    has_features: bool
    labels: Categories
    split: np.ndarray
    label_column: str = ""
    names: np.ndarray | None = None
    attributes: Mapping[str, Column] = field(default_factory=dict)
    directed: bool = False
    notes: tuple[str, ...] = ()
    splits: tuple[np.ndarray, ...] = ()
    positions: np.ndarray | None = None
    stored_edges: StoredEdges | None = None
    collection: GraphCollection | None = None
    column_roles: Mapping[str, str] = field(default_factory=dict)
    activations: LayerActivations | None = None
    layout_positions: np.ndarray | None = None
    scaling: FeatureScaling | None = None
    source: GraphSource | None = None

    def __post_init__(self) -> None:
        for array in (self.ids, self.split, self.labels.codes):
            array.flags.writeable = False

    def __repr__(self) -> str:
        return f"<Graph {self.name!r}: {self.node_count:,} nodes, {self.edge_count:,} edges>"

    @property
    def input_paths(self) -> tuple[Path, ...]:
        """The files that the graph was read from."""
        return self.source.raw_graph.input_paths if self.source else ()

    @property
    def node_count(self) -> int:
        return len(self.ids)

    @property
    def edge_count(self) -> int:
        """The number of undirected edges."""
        return self.adjacency.nnz // 2

    @property
    def feature_count(self) -> int:
        """The number of feature columns, or 0 if the graph has only default features."""
        return self.features.shape[1] if self.has_features else 0

    @property
    def class_count(self) -> int:
        return len(self.labels.names)

    @cached_property
    def train_node_count(self) -> int:
        """The number of labeled training nodes."""
        return len(self.get_split_nodes(TRAIN))

    @cached_property
    def train_class_count(self) -> int:
        """The number of classes that have at least one training node."""
        return int(np.count_nonzero(self.labels[self.get_split_nodes(TRAIN)].count_values()))

    @property
    def graph_count(self) -> int:
        """The number of graphs in the collection, or 1 for a single graph."""
        return len(self.collection.ids) if self.collection else 1

    @property
    def membership(self) -> np.ndarray:
        """Each node's graph index, which is 0 in a single graph."""
        return self.collection.membership if self.collection else np.zeros(self.node_count, int)

    @cached_property
    def node_indices(self) -> np.ndarray:
        """The indices 0 to `node_count` - 1."""
        return np.arange(self.node_count)

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each node's number of neighbors, ignoring edge weights."""
        return np.diff(self.adjacency.indptr)

    @cached_property
    def weighted_degrees(self) -> np.ndarray:
        """The sum of each node's edge weights."""
        return np.asarray(self.adjacency.sum(axis=1))

    @cached_property
    def edges(self) -> np.ndarray:
        """The node indices of each edge, smaller first, of shape (edge_count, 2)."""
        sources = np.repeat(np.arange(self.node_count, dtype=np.int32), self.degrees)
        targets = self.adjacency.indices
        is_upper_triangle = sources < targets
        return np.column_stack([sources[is_upper_triangle], targets[is_upper_triangle]])

    @cached_property
    def components(self) -> np.ndarray:
        """Each node's connected component, numbered in order of decreasing size."""
        _, component_labels = sparse.csgraph.connected_components(self.adjacency, directed=False)
        labels_by_size = np.argsort(-np.bincount(component_labels), kind="stable")
        size_ranks = np.argsort(labels_by_size).astype(np.int32)
        return size_ranks[component_labels]

    @cached_property
    def component_count(self) -> int:
        return int(self.components.max()) + 1

    @cached_property
    def largest_component(self) -> tuple["Graph", np.ndarray]:
        """The largest connected component, and the indices of its nodes in this graph."""
        nodes = np.flatnonzero(self.components == 0)
        return self.extract_subgraph(nodes), nodes

    def extract_subgraph(self, nodes: np.ndarray) -> "Graph":
        """Return the subgraph induced by the indices `nodes`, with its nodes in that order.

        It keeps the features, labels, attributes and active split, and drops the other optional
        data that is indexed by node.
        """
        return replace(
            self,
            ids=self.ids[nodes],
            adjacency=self.adjacency[nodes][:, nodes],
            features=self.features[nodes],
            labels=self.labels[nodes],
            split=self.split[nodes],
            names=None if self.names is None else self.names[nodes],
            attributes={name: column[nodes] for name, column in self.attributes.items()},
            splits=(),
            positions=None,
            stored_edges=None,
            collection=None,
            activations=None,
            layout_positions=None,
            source=None,
        )

    def get_graph_nodes(self, graph_index: int) -> np.ndarray:
        """Return the node indices of graph `graph_index` of a collection."""
        return np.flatnonzero(self.membership == graph_index)

    def get_neighbors(self, node: int) -> np.ndarray:
        """Return the indices of the neighbors of `node`."""
        start, stop = self.adjacency.indptr[node : node + 2]
        return self.adjacency.indices[start:stop]

    def get_split_nodes(self, *split_codes: int) -> np.ndarray:
        """Return the indices of the labeled nodes whose code in `split` is in `split_codes`."""
        if split_codes not in self._split_node_cache:
            mask = np.isin(self.split, split_codes) & (self.labels.codes >= 0)
            self._split_node_cache[split_codes] = np.flatnonzero(mask)
        return self._split_node_cache[split_codes].copy()

    @cached_property
    def _split_node_cache(self) -> dict[tuple[int, ...], np.ndarray]:
        return {}

    def get_display_name(self, node: int) -> str:
        """Return the name of `node`, or its id if it has no name."""
        if self.names is not None and self.names[node]:
            return str(self.names[node])
        return str(self.ids[node])

    def find_nodes(self, query: str, exact: bool = False) -> np.ndarray:
        """Search the node ids and names.

        Args:
            query: The text to search for. Leading and trailing whitespace is ignored.
            exact: Whether to disable the substring search.

        Returns:
            The indices of the nodes whose id equals `query`; if there are none, of those whose name
            equals it; otherwise of those whose id or name contains it, ignoring case.
        """
        query = query.strip()
        if not query:
            return np.empty(0, np.int64)
        columns = [self.ids] if self.names is None else [self.ids, self.names]
        for column in columns:
            exact_matches = np.flatnonzero(column == query)
            if exact_matches.size:
                return exact_matches
        if exact:
            return np.empty(0, np.int64)
        is_match = np.zeros(self.node_count, bool)
        for column in columns:
            # numpy's string functions hold the GIL, so chunks keep the window responsive.
            for start in range(0, self.node_count, _SEARCH_CHUNK_SIZE):
                raise_if_canceled()
                chunk = slice(start, start + _SEARCH_CHUNK_SIZE)
                offsets = np.strings.find(np.strings.lower(column[chunk]), query.lower())
                is_match[chunk] |= offsets >= 0
        return np.flatnonzero(is_match)


def to_dense(matrix: Matrix) -> np.ndarray:
    """Return `matrix` as a dense array, without copying one that is dense already."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def find_unique_values(values: np.ndarray) -> np.ndarray:
    """Return the sorted unique elements of the 1-D array `values`.

    `np.unique` hashes integers, which is many times slower than sorting when most values differ.

    >>> find_unique_values(np.array([3, 1, 3, 2])).tolist()
    [1, 2, 3]
    """
    sorted_values = np.sort(values)
    is_first_occurrence = np.ones(len(sorted_values), bool)
    is_first_occurrence[1:] = sorted_values[1:] != sorted_values[:-1]
    return sorted_values[is_first_occurrence]
