"""Triangle counts and core numbers."""

import numpy as np

from explorer.kernels.jit import jit_kernel


@jit_kernel
def count_triangles(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return the number of triangles at each node.

    `indptr` and `indices` must hold each edge once, as `sampling.orient_edges` returns them.
    """
    node_count = len(indptr) - 1
    triangle_counts = np.zeros(node_count, np.int64)
    marked_by = np.full(node_count, -1, np.int32)
    for first in range(len(triangle_counts)):
        successors = indices[indptr[first] : indptr[first + 1]]
        for second in successors:
            marked_by[second] = first
        for second in successors:
            for third in indices[indptr[second] : indptr[second + 1]]:
                if marked_by[third] == first:
                    triangle_counts[first] += 1
                    triangle_counts[second] += 1
                    triangle_counts[third] += 1
    return triangle_counts


@jit_kernel
def compute_core_numbers(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return each node's core number in an undirected CSR graph.

    For k = 0, 1, ..., the nodes whose remaining degree is at most k are removed and get number k.
    """
    degrees = np.diff(indptr)
    node_count = len(degrees)
    node_cores = np.full(node_count, -1, np.int32)
    queue = np.empty(node_count, np.int32)
    head = tail = 0
    k = 0
    while head < node_count:
        for node in range(node_count):
            if node_cores[node] < 0 and degrees[node] <= k:
                node_cores[node] = k
                queue[tail] = node
                tail += 1
        while head < tail:
            removed_node = queue[head]
            for neighbor in indices[indptr[removed_node] : indptr[removed_node + 1]]:
                degrees[neighbor] -= 1
                if node_cores[neighbor] < 0 and degrees[neighbor] <= k:
                    node_cores[neighbor] = k
                    queue[tail] = neighbor
                    tail += 1
            head += 1
        k += 1
    return node_cores
