"""Canonical node orders of whole graphs, which respect the node and edge attributes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, raise_if_canceled
from explorer.kernels.canonical import allocate_workspace, canonicalize_graphs
from explorer.kernels.parallel import parallelize_rows

MAX_CANONICAL_NODES = 1024
MAX_GRAPH_SEARCH_STEPS = 50_000_000  # A step is one visit of a node or an edge.
_NODES_PER_BATCH = 20_000
_ESTIMATED_COST_PER_GRAPH = 50_000

# The (indptr, indices, data) of a CSR matrix, as the kernels take it.
type CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]


class CanonicalOrder(NamedTuple):
    """The result of a search by individualization and refinement.

    Attributes:
        positions: The position of each node in its graph's canonical order, of shape (nodes,).
        is_exact: Whether the search completed, of shape (graphs,). It is False, and the positions
            are not canonical, for a graph that exceeds the limit on nodes or on search steps.
    """

    positions: np.ndarray
    is_exact: np.ndarray


def permute_adjacency(graph: Graph, edge_labels: np.ndarray, order: np.ndarray) -> CsrArrays:
    """Return the adjacency matrix with `edge_labels` as its values, and node `order[i]` as i."""
    adjacency = graph.adjacency
    new_indices = np.empty(len(order), np.int32)
    new_indices[order] = np.arange(len(order))
    matrix = sparse.csr_array(
        (edge_labels, new_indices[adjacency.indices], adjacency.indptr), shape=adjacency.shape
    )[order]
    raise_if_canceled()
    matrix.sort_indices()
    return matrix.indptr, matrix.indices, matrix.data


def compute_canonical_order(
    graph: Graph, node_codes: np.ndarray, edge_labels: np.ndarray
) -> Job[CanonicalOrder]:
    """Compute a canonical node order for each graph of a collection.

    Args:
        graph: The graph or collection.
        node_codes: The node attributes as integers, of shape (nodes,).
        edge_labels: The edge attributes as positive integers, of shape (nnz,), in CSR order.
    """
    graph_sizes = np.bincount(graph.membership)
    graph_count = len(graph_sizes)
    positions = np.zeros(graph.node_count, np.int32)
    is_exact = np.zeros(graph_count, bool)
    max_graph_size = int(graph_sizes[graph_sizes <= MAX_CANONICAL_NODES].max(initial=0))
    if not max_graph_size:
        return CanonicalOrder(positions, is_exact)

    # The kernel needs the nodes of each graph to be contiguous.
    order = np.argsort(graph.membership, kind="stable")
    adjacency = permute_adjacency(graph, edge_labels, order)
    graph_offsets = np.concatenate([[0], graph_sizes.cumsum()])
    sorted_codes = node_codes[order]
    sorted_positions = np.zeros_like(positions)

    def search_graphs(start: int, stop: int, first_graph: int) -> None:
        # Ranges run in parallel, so each needs its own workspace.
        canonicalize_graphs(
            first_graph + start,
            first_graph + stop,
            adjacency,
            graph_offsets,
            sorted_codes,
            MAX_GRAPH_SEARCH_STEPS,
            sorted_positions,
            is_exact,
            allocate_workspace(max_graph_size),
        )

    max_batch_size = max(_NODES_PER_BATCH // max_graph_size, 1)
    for first_graph in range(0, graph_count, max_batch_size):
        yield Progress("Computing canonical orders", first_graph / graph_count)
        batch_size = min(max_batch_size, graph_count - first_graph)
        parallelize_rows(
            search_graphs, batch_size, _ESTIMATED_COST_PER_GRAPH * batch_size, first_graph
        )
    positions[order] = sorted_positions
    return CanonicalOrder(positions, is_exact)
