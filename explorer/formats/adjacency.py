"""Conversion of a raw edge list to a symmetric adjacency matrix."""

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.graph import find_unique_values
from explorer.core.import_options import NO_COLUMN, ImportOptions
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import WEIGHT_NAMES, find_column, require_column

# An edge is packed into one int64 key: the row in the high half, the column in the low half.
_ROW_SHIFT = 32


def select_weight_column(raw_graph: RawGraph, options: ImportOptions) -> str:
    """Return the name of the edge weight column, or "" for an unweighted graph.

    Raises:
        InputError: If `options.weight` names a missing or non-numeric column.
    """
    if options.weight.lower() == NO_COLUMN or options.edge_weights == "off":
        return ""
    edge_columns = raw_graph.edge_columns
    if options.weight:
        name = require_column(edge_columns, options.weight, "edges")
        if isinstance(edge_columns[name], Categories):
            raise InputError(f"the edge column {name!r} is not numeric and cannot be the weight")
        return name

    default_name = find_column(edge_columns, WEIGHT_NAMES)
    if not default_name:
        if isinstance(edge_columns.get("value"), np.ndarray):
            raw_graph.notes.append(
                "The edges' value is not used; to weigh by it, set weight to value."
            )
        return ""
    if isinstance(edge_columns[default_name], Categories):
        raw_graph.notes.append(f"Opened unweighted: the edges' {default_name!r} holds text.")
        return ""
    return default_name


def build_adjacency(raw_graph: RawGraph, weight_column: str, weight_mode: str) -> sparse.csr_array:
    """Build the symmetric adjacency matrix, without self-loops or duplicate edges.

    Args:
        raw_graph: The edges. What is dropped or merged is appended to its `notes`.
        weight_column: The name of the edge weight column, or "" for unit weights.
        weight_mode: How to handle non-positive weights; see `ImportOptions.edge_weights`.

    Returns:
        A CSR matrix of shape (node_count, node_count) with sorted indices.

    Raises:
        InputError: If an edge's node index is out of range.
    """
    node_count = len(raw_graph.ids)
    notes = raw_graph.notes
    sources = np.asarray(raw_graph.sources)
    targets = np.asarray(raw_graph.targets)
    _check_node_indices(sources, node_count)
    _check_node_indices(targets, node_count)

    edge_mask = sources != targets
    self_loop_count = int((~edge_mask).sum())
    if self_loop_count:
        notes.append(
            f"Dropped {self_loop_count:,} self-loop(s); the filters add one to every node."
        )

    weights = None
    column = raw_graph.edge_columns.get(weight_column)
    if isinstance(column, np.ndarray):
        weights = _sanitize_weights(column[edge_mask], weight_mode, notes)
    if weights is not None:
        is_positive = weights > 0
        edge_mask[edge_mask] = is_positive
        weights = weights[is_positive]

    rows = sources[edge_mask].astype(np.int32, copy=False)
    columns = targets[edge_mask].astype(np.int32, copy=False)
    if weights is None:
        adjacency = _symmetrize_unweighted(rows, columns, node_count)
    else:
        adjacency = _symmetrize_weighted(rows, columns, weights, node_count)

    if raw_graph.directed:
        notes.append("The graph is directed; every method here treats it as undirected.")
    edge_count = adjacency.nnz // 2
    if len(rows) > edge_count:
        notes.append(f"Merged {len(sources):,} stored edges into {edge_count:,} undirected ones.")
    return adjacency


def _check_node_indices(indices: np.ndarray, node_count: int) -> None:
    """Raise `InputError` unless all `indices` are in [0, node_count)."""
    if not len(indices):
        return
    for index in (indices.min(), indices.max()):
        if not 0 <= index < node_count:
            raise InputError(
                f"an edge has the node index {index}, which is out of range for "
                f"{node_count:,} nodes"
            )


def _symmetrize_weighted(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, node_count: int
) -> sparse.csr_array:
    """Sum the weights of parallel edges, then take the maximum of the two directions.

    The directions are not summed, because many files list each undirected edge in both.
    """
    directed = sparse.csr_array((weights, (rows, columns)), shape=(node_count, node_count))
    adjacency = sparse.csr_array(directed.maximum(directed.T))
    adjacency.sort_indices()
    return adjacency


def _symmetrize_unweighted(
    rows: np.ndarray, columns: np.ndarray, node_count: int
) -> sparse.csr_array:
    """Symmetrize, deduplicate and order the edges with a single sort of packed keys."""
    keys = np.concatenate([rows, columns], dtype=np.int64) << _ROW_SHIFT
    keys |= np.concatenate([columns, rows])
    keys = find_unique_values(keys)
    row_keys = np.arange(node_count + 1, dtype=np.int64) << _ROW_SHIFT
    indptr = np.searchsorted(keys, row_keys).astype(np.int32)
    indices = keys.astype(np.int32)
    return sparse.csr_array((np.ones(len(keys)), indices, indptr), shape=(node_count, node_count))


def _sanitize_weights(weights: np.ndarray, weight_mode: str, notes: list[str]) -> np.ndarray | None:
    """Return positive weights, with 0 for each edge to drop, or None for an unweighted graph."""
    if (weights == 1).all():
        return None
    if weight_mode == "absolute":
        weights = abs(weights)
    is_valid = np.isfinite(weights) & (weights > 0)
    invalid_count = int((~is_valid).sum())
    if invalid_count:
        if weight_mode == "auto":
            notes.append(
                f"Opened unweighted: {invalid_count:,} weight(s) are missing, zero or negative. "
                "Set edge weights to absolute, or to drop to leave those edges out."
            )
            return None
        notes.append(f"Dropped {invalid_count:,} edge(s) without a positive weight.")
    notes.append("Filters and models use the edge weights.")
    return np.where(is_valid, weights, 0)
