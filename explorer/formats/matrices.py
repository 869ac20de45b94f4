"""Conversion of adjacency and biadjacency matrices to raw graphs."""

from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph, build_sequential_ids

# The values of `dtype.kind` for booleans, integers and floats.
REAL_DTYPE_KINDS = "biuf"


def from_adjacency_matrix(matrix: Any, first_id: int = 0) -> RawGraph:
    """Convert an adjacency matrix to a raw graph, which is directed if `matrix` is asymmetric.

    Args:
        matrix: Dense or sparse array of shape (node_count, node_count). Each nonzero entry is the
            weight of an edge.
        first_id: Id of the first node. The other nodes are numbered consecutively.

    Raises:
        InputError: If `matrix` is not square or not real-valued.
    """
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, got shape {matrix.shape}")
    if matrix.dtype.kind not in REAL_DTYPE_KINDS:
        raise InputError(f"an adjacency matrix must be real-valued, got dtype {matrix.dtype}")
    node_ids = build_sequential_ids(matrix.shape[0], first_id)
    entries = sparse.coo_array(matrix, dtype=np.float64, copy=True)
    entries.eliminate_zeros()
    return RawGraph(
        ids=node_ids,
        sources=entries.row,
        targets=entries.col,
        directed=bool((entries != entries.T).nnz),
        edge_columns={"weight": entries.data},
    )


def from_biadjacency_matrix(matrix: Any, first_id: int = 0) -> RawGraph:
    """Convert a matrix to a bipartite raw graph whose edges connect rows to columns.

    Args:
        matrix: Dense or sparse array of shape (left_count, right_count). Each nonzero entry is the
            weight of an edge.
        first_id: Id of the first node of each side.
    """
    row_count, column_count = matrix.shape
    check_size_limits(node_count=row_count + column_count)
    entries = sparse.coo_array(matrix, dtype=np.float64)
    entries.eliminate_zeros()
    left_ids = build_sequential_ids(row_count, first_id)
    right_ids = build_sequential_ids(column_count, first_id)
    raw_graph = build_bipartite_graph(left_ids, right_ids, entries.row, entries.col)
    raw_graph.edge_columns["weight"] = entries.data
    return raw_graph


def build_bipartite_graph(
    left_ids: np.ndarray, right_ids: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> RawGraph:
    """Build a bipartite raw graph from two sets of node ids.

    If the sets overlap, every id gets the prefix "left:" or "right:".

    Args:
        left_ids: Node ids of the left side, shape (left_count,).
        right_ids: Node ids of the right side, shape (right_count,).
        sources: Index into `left_ids` for each edge, shape (edge_count,).
        targets: Index into `right_ids` for each edge, shape (edge_count,).
    """
    if not set(left_ids.tolist()).isdisjoint(right_ids.tolist()):
        left_ids = np.strings.add("left:", left_ids)
        right_ids = np.strings.add("right:", right_ids)
    raw_graph = RawGraph(
        ids=np.concatenate([left_ids, right_ids]),
        sources=sources,
        targets=targets + len(left_ids),
    )
    add_side_column(raw_graph, len(left_ids))
    return raw_graph


def add_side_column(raw_graph: RawGraph, left_count: int) -> None:
    """Add the column "side" to a bipartite graph whose first `left_count` nodes are on the left."""
    node_count = len(raw_graph.ids)
    is_right = np.arange(node_count) >= left_count
    raw_graph.node_columns["side"] = Categories(is_right.astype(np.int32), ("left", "right"))
    raw_graph.excluded_columns["side"] = "the graph's two sides"
    raw_graph.notes.append(
        f"The graph is bipartite, with {left_count:,} and {node_count - left_count:,} nodes."
    )
