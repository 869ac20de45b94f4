"""Edits of a `RawGraph`. Each function returns a new graph and leaves its arguments unchanged."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from explorer.core.columns import STRING_DTYPE, Categories, Column, Matrix
from explorer.core.errors import InputError
from explorer.core.graph import UNUSED
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import take_column_rows, to_categories

_EDITED_NOTE = "The graph has been edited here. Its file is as it was."
_NEW_ID_PREFIX = "new "
# In an array of node or edge indices, this stands for a new element without attributes.
_NEW_INDEX = -1


def add_node(raw_graph: RawGraph, graph_index: int) -> RawGraph:
    """Append an isolated node, with the first unused id of "new 1", "new 2", and so on.

    Args:
        raw_graph: The graph to edit.
        graph_index: The graph of a collection that gets the node. Ignored for a single graph.
    """
    used_ids = set(raw_graph.ids[np.strings.startswith(raw_graph.ids, _NEW_ID_PREFIX)].tolist())
    number = 1
    while f"{_NEW_ID_PREFIX}{number}" in used_ids:
        number += 1
    indices = np.append(np.arange(len(raw_graph.ids)), _NEW_INDEX)
    return _take_nodes(
        raw_graph, indices, new_id=f"{_NEW_ID_PREFIX}{number}", graph_index=graph_index
    )


def remove_nodes(raw_graph: RawGraph, nodes: tuple[int, ...]) -> RawGraph:
    """Remove the nodes with the indices `nodes`, and their edges.

    Raises:
        InputError: If the graph, or any graph of a collection, would become empty.
    """
    indices = np.delete(np.arange(len(raw_graph.ids)), nodes)
    membership = raw_graph.membership
    if membership is None:
        membership = np.zeros(len(raw_graph.ids))
    if len(np.unique(membership[indices])) < len(np.unique(membership)):
        raise InputError("A graph needs at least one node.")
    return _take_nodes(raw_graph, indices)


def toggle_edge(raw_graph: RawGraph, source: int, target: int, weight_column: str) -> RawGraph:
    """Remove all edges between two nodes or, if there are none, add one of weight 1.

    Args:
        raw_graph: The graph to edit.
        source: The index of one node.
        target: The index of the other node.
        weight_column: The name of the edge weight column, or "" for an unweighted graph.

    Raises:
        InputError: If the nodes belong to different graphs of a collection.
    """
    membership = raw_graph.membership
    if membership is not None and membership[source] != membership[target]:
        raise InputError("An edge cannot connect two graphs of a collection.")
    sources = np.asarray(raw_graph.sources)
    targets = np.asarray(raw_graph.targets)
    is_forward = (sources == source) & (targets == target)
    is_backward = (sources == target) & (targets == source)
    is_match = is_forward | is_backward
    if is_match.any():
        indices = np.flatnonzero(~is_match)
    else:
        indices = np.append(np.arange(len(sources)), _NEW_INDEX)
    edited = _take_edges(
        raw_graph,
        indices,
        sources=np.append(sources, source)[indices],
        targets=np.append(targets, target)[indices],
    )
    weights = edited.edge_columns.get(weight_column)
    if isinstance(weights, np.ndarray):
        weights[indices == _NEW_INDEX] = 1
    return edited


def build_graph_pair(first: RawGraph, second: RawGraph) -> RawGraph:
    """Build the collection of two graphs: their disjoint union, with their common attributes.

    Raises:
        InputError: If either argument is already a collection.
    """
    if first.graph_table or second.graph_table:
        raise InputError(
            "a pair requires two single graphs, not a collection; in a collection, select two of "
            "its graphs"
        )
    first_name = first.name or "first"
    second_name = "second" if second.name in ("", first.name) else second.name
    node_offset = len(first.ids)
    return replace(
        first,
        ids=np.concatenate([first.ids, second.ids]),
        sources=np.concatenate([first.sources, np.add(second.sources, node_offset)]),
        targets=np.concatenate([first.targets, np.add(second.targets, node_offset)]),
        directed=first.directed and second.directed,
        edge_columns=_concatenate_common_columns(first.edge_columns, second.edge_columns),
        features=_concatenate_features(first.features, second.features),
        node_columns=_concatenate_common_columns(first.node_columns, second.node_columns),
        splits=[],
        membership=np.repeat([0, 1], [len(first.ids), len(second.ids)]),
        graph_table=RawGraph(ids=np.array([first_name, second_name], STRING_DTYPE)),
        activations=None,
        name=f"{first_name} and {second_name}",
        notes=[*first.notes, *second.notes, "The pair has the attributes that both graphs have."],
    )


def _take_edges(
    raw_graph: RawGraph, indices: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> RawGraph:
    """Return the graph with the edges at `indices`, which connect `sources` to `targets`."""
    return replace(
        raw_graph,
        sources=sources,
        targets=targets,
        edge_columns=_take_rows(raw_graph.edge_columns, indices),
        notes=list(dict.fromkeys([*raw_graph.notes, _EDITED_NOTE])),
        activations=None,
    )


def _take_nodes(
    raw_graph: RawGraph, indices: np.ndarray, new_id: str = "", graph_index: int = 0
) -> RawGraph:
    """Return the subgraph induced by `indices`. A new node gets `new_id` and `graph_index`."""
    old_to_new = np.full(len(raw_graph.ids) + 1, -1)
    old_to_new[indices] = np.arange(len(indices))
    sources = old_to_new[raw_graph.sources]
    targets = old_to_new[raw_graph.targets]
    edge_indices = np.flatnonzero((sources >= 0) & (targets >= 0))

    features = raw_graph.features
    if features is not None:
        features = _append_zero_row(features)[indices]
    membership = raw_graph.membership
    if membership is not None:
        membership = np.append(membership, graph_index)[indices]
    return replace(
        _take_edges(raw_graph, edge_indices, sources[edge_indices], targets[edge_indices]),
        ids=np.append(raw_graph.ids, np.array([new_id], STRING_DTYPE))[indices],
        features=features,
        node_columns=_take_rows(raw_graph.node_columns, indices),
        splits=[np.append(split, np.int8(UNUSED))[indices] for split in raw_graph.splits],
        membership=membership,
    )


def _take_rows(columns: dict[str, Column], indices: np.ndarray) -> dict[str, Column]:
    return {name: take_column_rows(column, indices) for name, column in columns.items()}


def _append_zero_row(matrix: Matrix) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return np.pad(matrix, ((0, 1), (0, 0)))
    return sparse.vstack([matrix, sparse.csr_array((1, matrix.shape[1]))], "csr")


def _concatenate_features(first: Matrix | None, second: Matrix | None) -> Matrix | None:
    """Stack two feature matrices, or return None unless both exist and have equal widths."""
    if first is None or second is None or first.shape[1] != second.shape[1]:
        return None
    return sparse.vstack([sparse.csr_array(first), sparse.csr_array(second)], "csr")


def _concatenate_common_columns(
    first: dict[str, Column], second: dict[str, Column]
) -> dict[str, Column]:
    return {
        name: _concatenate_columns(column, second[name])
        for name, column in first.items()
        if name in second
    }


def _concatenate_columns(first: Column, second: Column) -> Column:
    """Concatenate two columns: as numbers if both are numeric, else as categories."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.concatenate([first, second])
    first, second = to_categories(first), to_categories(second)
    names = sorted({*first.names, *second.names})
    codes_by_name = {name: code for code, name in enumerate(names)}

    def remap_codes(column: Categories) -> np.ndarray:
        new_codes = [codes_by_name[name] for name in column.names]
        return np.array([*new_codes, -1], np.int32)[column.codes]

    codes = np.concatenate([remap_codes(first), remap_codes(second)])
    return Categories(codes=codes, names=tuple(names))
