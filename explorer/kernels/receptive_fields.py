"""The receptive fields of PATCHY-SAN (Niepert, Ahmed and Kutzkov, 2016).

The graph must be renumbered so that a lower node index means a better rank, and its CSR indices
must be sorted.
"""

import numpy as np

from explorer.kernels.canonical import (
    Workspace,
    build_adjacency_lists,
    find_canonical_order,
    hash_integer,
    refine_colors,
)
from explorer.kernels.jit import CsrArrays, jit_without_refcounts

_LABEL_BITS = 32  # A node's sort key has its rank above this many bits of its label.


@jit_without_refcounts
def _select_nearest_nodes(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, distances: np.ndarray
) -> int:
    """Fill `nodes` by distance from the root `nodes[0]`, then by index, and return their count."""
    capacity = len(nodes)
    node_count = 1
    frontier_start = 0
    while frontier_start < node_count < capacity:
        frontier_stop = node_count
        for position in range(frontier_start, frontier_stop):
            for entry in range(indptr[nodes[position]], indptr[nodes[position] + 1]):
                neighbor = indices[entry]
                # Neighbors are sorted by rank, so only the first few of a hub are examined.
                if node_count == capacity and neighbor > nodes[capacity - 1]:
                    break
                # No early exit, so that the loop vectorizes.
                is_selected = False
                for other in range(node_count):
                    is_selected |= nodes[other] == neighbor
                if is_selected:
                    continue
                # Insert in sorted order. If the array is full, its last node is discarded.
                node_count = min(node_count + 1, capacity)
                slot = node_count - 1
                while slot > frontier_stop and nodes[slot - 1] > neighbor:
                    nodes[slot] = nodes[slot - 1]
                    slot -= 1
                nodes[slot] = neighbor
        for position in range(frontier_stop, node_count):
            distances[position] = distances[frontier_start] + 1
        frontier_start = frontier_stop
    return node_count


@jit_without_refcounts
def _find_edge_label(matrix: CsrArrays, node: int, other: int) -> int:
    """Return the label of the edge (`node`, `other`) by binary search, or 0 if there is none."""
    indptr, indices, labels = matrix
    low, high = indptr[node], indptr[node + 1]
    while low < high:
        middle = low + (high - low) // 2
        if indices[np.uintp(middle)] < other:
            low = middle + 1
        else:
            high = middle
    return labels[low] if low < indptr[node + 1] and indices[low] == other else 0


@jit_without_refcounts
def gather_receptive_fields(
    start: int,
    stop: int,
    matrix: CsrArrays,
    members: np.ndarray,
    distances: np.ndarray,
    edge_labels: np.ndarray,
) -> None:
    """Collect the nodes and edges of the receptive fields from `start` to `stop`.

    Args:
        start: The first field.
        stop: The end of the range of fields.
        matrix: The adjacency matrix, whose values are edge labels.
        members: The nodes of each field, shape (field_count, field_size + 1). On entry, column 0
            holds the roots and the others -1. The last column receives the best excluded node.
        distances: Output: the hop distances of `members` from the root. It must be zero on entry.
        edge_labels: Output: shape (field_count, field_size, field_size).
    """
    indptr, indices, _ = matrix
    for field in range(start, stop):
        nodes = members[field]
        node_count = _select_nearest_nodes(indptr, indices, nodes, distances[field])
        for row in range(min(node_count, len(nodes) - 1)):
            for column in range(row):
                edge_labels[field, row, column] = _find_edge_label(
                    matrix, nodes[row], nodes[column]
                )
                edge_labels[field, column, row] = edge_labels[field, row, column]


@jit_without_refcounts
def sort_receptive_fields(
    start: int,
    stop: int,
    ranks: np.ndarray,
    use_wl: bool,
    node_labels: np.ndarray,
    max_work: int,
    members: np.ndarray,
    edge_labels: np.ndarray,
    is_ambiguous: np.ndarray,
    workspace: Workspace,
) -> None:
    """Sort each field in place by `ranks`, then by WL color, node label and canonical order.

    Args:
        start: The first field.
        stop: The end of the range of fields.
        ranks: The primary sort key of each member, shape (field_count, field_size).
        use_wl: Whether to break ties by WL refinement within the field.
        node_labels: The label of each node of the graph, shape (node_count,).
        max_work: The budget of the canonical search for each field.
        members: As filled by `gather_receptive_fields`.
        edge_labels: As filled by `gather_receptive_fields`.
        is_ambiguous: Set to True for each field that exceeds `max_work`, shape (field_count,).
        workspace: The calling thread's workspace.
    """
    colors = workspace.colors[0]
    order = workspace.order
    sort_keys = workspace.node_labels
    for field in range(start, stop):
        nodes = members[field]
        field_ranks = ranks[field]
        node_count = 0
        while node_count < edge_labels.shape[1] and nodes[node_count] >= 0:
            node_count += 1
        for node in range(node_count):
            colors[node] = hash_integer(field_ranks[node])
            for other in range(node_count):
                workspace.edge_labels[node, other] = edge_labels[field, node, other]
        build_adjacency_lists(workspace, node_count)
        if use_wl:
            refine_colors(workspace, node_count, 0, False)
        for node in range(node_count):
            predecessor_count = 0
            for other in range(node_count):
                # Branch-free, so that the loop vectorizes.
                has_lower_rank = field_ranks[other] < field_ranks[node]
                is_tied = field_ranks[other] == field_ranks[node]
                predecessor_count += has_lower_rank | (is_tied & (colors[other] < colors[node]))
            sort_keys[node] = (predecessor_count << _LABEL_BITS) + node_labels[nodes[node]]
        is_ambiguous[field] |= not find_canonical_order(workspace, node_count, max_work)

        # Insertion sort is stable, so equal keys stay in canonical order.
        for position in range(1, node_count):
            node = order[position]
            while position and sort_keys[order[position - 1]] > sort_keys[node]:
                order[position] = order[position - 1]
                position -= 1
            order[position] = node

        sorted_nodes = sort_keys  # The keys are no longer needed, so their memory is reused.
        for row in range(node_count):
            sorted_nodes[row] = nodes[order[row]]
            for column in range(node_count):
                edge_labels[field, row, column] = workspace.edge_labels[order[row], order[column]]
        for position in range(node_count):
            nodes[position] = sorted_nodes[position]
