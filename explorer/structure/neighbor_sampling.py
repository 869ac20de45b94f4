"""Multi-hop neighbor sampling with a fixed fanout, as in GraphSAGE."""

from dataclasses import dataclass

import numpy as np

from explorer.core.graph import Graph, find_unique_values
from explorer.core.jobs import raise_if_canceled
from explorer.kernels.sampling import sample_row_entries


@dataclass(frozen=True, eq=False)
class SampledNeighborhood:
    """A sampled neighborhood. Index 0 of each list is hop 0: the seed nodes, and no edges.

    Attributes:
        nodes_by_hop: The nodes that are first reached at each hop.
        edges_by_hop: The edges that are sampled at each hop, of shape (2, edges). Row 0 holds
            nodes of the previous hop, and row 1 their sampled neighbors.
    """

    nodes_by_hop: list[np.ndarray]
    edges_by_hop: list[np.ndarray]


def sample_neighborhood(
    graph: Graph, seed_nodes: np.ndarray, hop_count: int, fanout: int, rng: np.random.Generator
) -> SampledNeighborhood:
    """Sample the neighborhood of `seed_nodes` by breadth-first search.

    Args:
        graph: The graph.
        seed_nodes: The node indices to start from.
        hop_count: The number of hops.
        fanout: The maximum number of neighbors of each node. The neighbors of a node that has
            more are sampled uniformly, without replacement.
        rng: The random number generator.
    """
    nodes_by_hop = [seed_nodes]
    edges_by_hop = [np.zeros((2, 0), np.int64)]
    is_visited = np.zeros(graph.node_count, bool)
    for _ in range(hop_count):
        raise_if_canceled()
        frontier = nodes_by_hop[-1].astype(np.int64)
        is_visited[frontier] = True
        uniforms = rng.random((len(frontier), fanout))
        entries = sample_row_entries(graph.adjacency.indptr, frontier, uniforms)
        is_sampled = entries >= 0
        neighbors = graph.adjacency.indices[entries[is_sampled]]
        edges_by_hop.append(np.stack([frontier[np.nonzero(is_sampled)[0]], neighbors]))
        nodes_by_hop.append(find_unique_values(neighbors[~is_visited[neighbors]]))
    return SampledNeighborhood(nodes_by_hop=nodes_by_hop, edges_by_hop=edges_by_hop)
