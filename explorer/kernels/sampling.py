"""Subgraph sampling.

`indptr` and `indices` are the CSR arrays of an undirected graph. The caller supplies all
randomness as `uniforms`, which are uniform samples from [0, 1).
"""

import numpy as np

from explorer.kernels.jit import jit_kernel
from explorer.kernels.simd import prefetch_element

_PREFETCH_DISTANCE = 12  # In nodes.
_INDICES_PER_CACHE_LINE = 16

# Columns of the edges that `find_induced_edges` returns.
_SOURCE = 0
_TARGET = 1
_ENTRY = 2

# Columns of the `node_terms` of `build_subgraph_csr`.
_ROW_SCALE = 0
_COLUMN_SCALE = 1
_DIAGONAL = 2


@jit_kernel
def _sample_neighbor(indptr: np.ndarray, indices: np.ndarray, node: int, uniform: float) -> int:
    """Return a uniformly sampled neighbor of `node`, or `node` itself if it is isolated."""
    degree = indptr[node + 1] - indptr[node]
    return indices[indptr[node] + int(uniform * degree)] if degree else node


@jit_kernel
def sample_random_walks(
    indptr: np.ndarray, indices: np.ndarray, roots: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Return the nodes of one random walk from each of `roots`, ordered by hop.

    `uniforms` has shape (walk_length, root_count). All walks advance one hop at a time, so that
    their cache misses overlap.
    """
    walks = np.empty((len(uniforms) + 1, len(roots)), np.int32)
    walks[0] = roots
    for hop in range(len(uniforms)):
        for walk in range(len(roots)):
            node = walks[hop, walk]
            walks[hop + 1, walk] = _sample_neighbor(indptr, indices, node, uniforms[hop, walk])
    return walks.ravel()


@jit_kernel
def sample_frontier(
    indptr: np.ndarray, indices: np.ndarray, roots: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Return `roots` followed by the nodes of a multidimensional random walk (frontier sampling).

    The frontier starts as `roots`. Each step samples a frontier node in proportion to its degree
    and replaces it with a uniformly sampled neighbor. `uniforms` has shape (step_count,).
    """
    frontier_size = len(roots)
    frontier = roots.copy()
    # A binary sum tree of the frontier's degrees, with its root at index 1.
    tree = np.zeros(2 * frontier_size, np.int64)
    tree[frontier_size:] = indptr[roots + 1] - indptr[roots]
    for index in range(frontier_size - 1, 0, -1):
        tree[index] = tree[2 * index] + tree[2 * index + 1]
    visited = np.concatenate((roots, np.full(len(uniforms), roots[0], np.int32)))
    if tree[1] == 0:
        return visited
    for step in range(len(uniforms)):
        index = 1
        offset = int(uniforms[step] * tree[1])
        while index < frontier_size:
            # Branch-free, because the direction is random and would often be mispredicted.
            is_right = offset >= tree[2 * index]
            offset = offset - is_right * tree[2 * index]
            index = 2 * index + is_right
        # The remaining offset is uniform over the neighbors of the selected node.
        node = indices[indptr[frontier[index - frontier_size]] + offset]
        frontier[index - frontier_size] = node
        visited[frontier_size + step] = node
        degree_change = indptr[node + 1] - indptr[node] - tree[index]
        while index:
            tree[index] += degree_change
            index //= 2
    return visited


@jit_kernel
def orient_edges(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Direct each edge from its endpoint of lower degree, so that hubs have short rows.

    Returns:
        The CSR arrays (indptr, indices, values) with each edge once, without self-loops.
    """
    oriented_indptr = np.zeros(len(indptr), np.int32)
    degrees = np.diff(indptr)
    oriented_indices = np.empty(len(indices) // 2, np.int32)
    oriented_values = np.empty(len(indices) // 2, np.float32)
    edge_count = 0
    for node in range(len(degrees)):
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            if (degrees[node], node) < (degrees[neighbor], neighbor):
                oriented_indices[edge_count] = neighbor
                oriented_values[edge_count] = values[entry]
                edge_count += 1
        oriented_indptr[node + 1] = edge_count
    return oriented_indptr, oriented_indices[:edge_count], oriented_values[:edge_count]


@jit_kernel
def find_induced_edges(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, local_indices: np.ndarray
) -> np.ndarray:
    """Return the edges of the subgraph that `nodes` induce.

    Args:
        indptr: The row pointers from `orient_edges`.
        indices: The column indices from `orient_edges`.
        nodes: Distinct nodes.
        local_indices: Scratch memory with one element for each node of the graph.

    Returns:
        Rows of (source, target, entry), shape (edge_count, 3). The endpoints are indices into
        `nodes`, and the entry is an index into `indices`.
    """
    # One bit for each node of the graph: bit `node & 7` of byte `node >> 3`.
    bitset = np.zeros(len(local_indices) // 8 + 1, np.uint8)
    capacity = 1
    for local_index, node in enumerate(nodes):
        bitset[node >> 3] |= 1 << (node & 7)
        local_indices[node] = local_index
        capacity += indptr[node + 1] - indptr[node]
    edges = np.empty((capacity, 3), np.int32)
    edge_count = 0
    for local_index, node in enumerate(nodes):
        upcoming_entry = indptr[nodes[min(local_index + _PREFETCH_DISTANCE, len(nodes) - 1)]]
        prefetch_element(indices, upcoming_entry)
        prefetch_element(indices, upcoming_entry + _INDICES_PER_CACHE_LINE)
        for entry in range(np.uintp(indptr[node]), np.uintp(indptr[node + 1])):
            # Branch-free, because a branch would often be mispredicted: always write the edge,
            # and advance only if the neighbor is in the subgraph.
            neighbor = indices[entry]
            edges[edge_count, _SOURCE] = local_index
            edges[edge_count, _TARGET] = neighbor
            edges[edge_count, _ENTRY] = entry
            edge_count += bitset[np.uintp(neighbor >> 3)] >> (neighbor & 7) & 1
    for edge in range(edge_count):
        edges[edge, _TARGET] = local_indices[edges[edge, _TARGET]]
    return edges[:edge_count]


@jit_kernel
def build_subgraph_csr(
    edges: np.ndarray, edge_weights: np.ndarray, node_terms: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Build the normalized adjacency matrix of a subgraph, with both directions of each edge.

    Entry (v, u) is row_scale(v)·weight·column_scale(u). Each row starts with its diagonal entry.

    Args:
        edges: The result of `find_induced_edges`.
        edge_weights: Shape (edge_count,).
        node_terms: One row for each node, which starts with (row_scale, column_scale, diagonal).

    Returns:
        (values, indices, indptr), the order that `scipy.sparse.csr_array` takes.
    """
    indptr = np.ones(len(node_terms) + 1, np.int32)
    indptr[0] = 0
    for edge in range(len(edges)):
        indptr[edges[edge, _SOURCE] + 1] += 1
        indptr[edges[edge, _TARGET] + 1] += 1
    indptr = np.cumsum(indptr).astype(np.int32)
    indices = np.empty(indptr[-1], np.int32)
    values = np.empty(indptr[-1], np.float32)
    next_entries = indptr[:-1] + 1
    for node in range(len(node_terms)):
        indices[indptr[node]] = node
        values[indptr[node]] = node_terms[node, _DIAGONAL]
    for edge in range(len(edges)):
        for endpoint in range(2):
            row, column = edges[edge, endpoint], edges[edge, 1 - endpoint]
            indices[next_entries[row]] = column
            values[next_entries[row]] = (
                node_terms[row, _ROW_SCALE] * edge_weights[edge] * node_terms[column, _COLUMN_SCALE]
            )
            next_entries[row] += 1
    return values, indices, indptr


@jit_kernel
def sample_row_entries(indptr: np.ndarray, nodes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Sample CSR entries from the row of each node without replacement, by Floyd's algorithm.

    Args:
        indptr: The CSR row pointers.
        nodes: The rows to sample from, shape (node_count,).
        uniforms: Shape (node_count, sample_size).

    Returns:
        Entry indices of shape (node_count, sample_size), padded with -1 where a row is shorter.
    """
    sample_size = uniforms.shape[1]
    samples = np.full((len(nodes), sample_size), -1, np.int64)
    for row, node in enumerate(nodes):
        first_entry = indptr[node]
        degree = indptr[node + 1] - indptr[node]
        for index in range(min(sample_size, degree)):
            last_entry = first_entry + max(degree - sample_size, 0) + index
            entry = first_entry + int(uniforms[row, index] * (last_entry - first_entry + 1))
            for previous_index in range(index):
                entry = last_entry if samples[row, previous_index] == entry else entry
            samples[row, index] = entry
    return samples
