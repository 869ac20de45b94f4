"""Construction of one raw graph from a collection of small graphs."""

import numpy as np

from explorer.core.errors import InputError
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph, build_sequential_ids


def build_disjoint_union(
    node_counts: np.ndarray, edge_counts: np.ndarray, endpoints: np.ndarray
) -> RawGraph:
    """Build the disjoint union of several graphs. More than one graph makes it a collection.

    Args:
        node_counts: Number of nodes in each graph, shape (graph_count,).
        edge_counts: Number of edges in each graph, shape (graph_count,).
        endpoints: Edges of all graphs in order, shape (edge_count, 2) or flattened. Node indices
            start at 0 in each graph.

    Raises:
        InputError: If the counts do not match `endpoints`, or an endpoint is out of range.
    """
    node_counts = np.asarray(node_counts, np.int64)
    edge_counts = np.asarray(edge_counts, np.int64)
    endpoints = endpoints.reshape(-1, 2)
    # Float sums cannot overflow.
    check_size_limits(
        node_count=int(node_counts.sum(dtype=float)), edge_count=int(edge_counts.sum(dtype=float))
    )
    _check_counts(node_counts, edge_counts, len(endpoints))

    index_limits = np.repeat(node_counts, edge_counts)[:, None]
    is_out_of_range = ((endpoints < 0) | (endpoints >= index_limits)).any(axis=1)
    if is_out_of_range.any():
        raise InputError(
            f"edge {is_out_of_range.argmax() + 1:,} has a node index out of range for its graph"
        )
    node_offsets = np.cumsum(node_counts) - node_counts
    endpoints = endpoints + np.repeat(node_offsets, edge_counts)[:, None]
    raw_graph = RawGraph(
        ids=build_sequential_ids(int(node_counts.sum())),
        sources=endpoints[:, 0],
        targets=endpoints[:, 1],
    )
    graph_count = len(node_counts)
    if graph_count > 1:
        raw_graph.membership = np.repeat(np.arange(graph_count), node_counts)
        raw_graph.graph_table = RawGraph(ids=build_sequential_ids(graph_count))
    return raw_graph


def _check_counts(node_counts: np.ndarray, edge_counts: np.ndarray, total_edge_count: int) -> None:
    if len(node_counts) != len(edge_counts):
        raise InputError(
            f"got {len(node_counts):,} node counts but {len(edge_counts):,} edge counts"
        )
    if edge_counts.sum() != total_edge_count:
        raise InputError(
            f"the edge counts sum to {edge_counts.sum():,}, but there are "
            f"{total_edge_count:,} edges"
        )
    min_count = min(node_counts.min(initial=0), edge_counts.min(initial=0))
    if min_count < 0:
        raise InputError(f"node and edge counts must be non-negative, got {min_count}")
