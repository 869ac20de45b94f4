"""Breadth-first search: hop distances and shortest-path centralities."""

import numpy as np
from scipy import sparse

from explorer.kernels.jit import jit_kernel


@jit_kernel
def _run_bfs(
    indptr: np.ndarray, indices: np.ndarray, sources: np.ndarray, distances: np.ndarray
) -> None:
    """Fill `distances`, which must be -1 on entry, for the nodes reachable from `sources`."""
    queue = np.zeros(len(distances), np.int32)
    tail = 0
    for source in sources:
        queue[tail] = source
        distances[source] = 0
        tail += 1
    head = 0
    while head < tail:
        node = queue[head]
        head += 1
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            if distances[neighbor] < 0:
                distances[neighbor] = distances[node] + 1
                queue[tail] = neighbor
                tail += 1


def compute_hop_distances(
    adjacency: sparse.csr_array, sources: np.ndarray | list[int]
) -> np.ndarray:
    """Return each node's hop distance from the nearest source, or -1 if it is unreachable.

    Args:
        adjacency: Shape (node_count, node_count).
        sources: Distinct node indices.
    """
    distances = np.full(adjacency.shape[0], -1, np.int32)
    _run_bfs(adjacency.indptr, adjacency.indices, np.array(sources, np.int64), distances)
    return distances


@jit_kernel
def accumulate_centralities(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    closeness: np.ndarray,
    betweenness: np.ndarray,
) -> None:
    """Run Brandes's algorithm from the source nodes `start` to `stop`.

    Args:
        start: The first source.
        stop: The end of the range of sources.
        indptr: The CSR row pointers of the adjacency matrix.
        indices: Its CSR column indices.
        closeness: Output: each source's closeness, scaled by the number of nodes that it reaches.
        betweenness: The unnormalized totals, to which the sources' dependencies are added.
    """
    node_count = len(closeness)
    queue = np.zeros(node_count, np.int32)
    distances = np.full(node_count, -1, np.int32)
    path_counts = np.zeros(node_count)
    # (1 + dependency) / path count, which a node contributes to each of its predecessors.
    coefficients = np.zeros(node_count)
    for source in range(start, stop):
        queue[0] = source
        distances[source] = 0
        path_counts[source] = 1.0
        head = 0
        tail = 1
        distance_sum = 0
        while head < tail:
            node = queue[head]
            head += 1
            distance_sum += distances[node]
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                if distances[neighbor] < 0:
                    queue[tail] = neighbor
                    distances[neighbor] = distances[node] + 1
                    path_counts[neighbor] = 0.0
                    tail += 1
                if distances[neighbor] > distances[node]:
                    path_counts[neighbor] += path_counts[node]
        closeness[source] = (tail - 1) ** 2 / max(distance_sum, 1)
        for node in queue[tail - 1 : 0 : -1]:
            coefficient_sum = 0.0
            for neighbor in indices[indptr[node] : indptr[node + 1]]:
                if distances[neighbor] > distances[node]:
                    coefficient_sum += float(coefficients[neighbor])
            betweenness[node] += coefficient_sum * path_counts[node]
            coefficients[node] = 1 / path_counts[node] + coefficient_sum
        for node in queue[:tail]:
            distances[node] = -1
