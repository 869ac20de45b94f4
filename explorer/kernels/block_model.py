"""Edge sampling for a degree-corrected stochastic block model, in time linear in the edge count."""

# ruff: noqa: NPY002 (in numba the legacy random state is per thread and faster than a Generator)

import numpy as np

from explorer.kernels.jit import jit_kernel

_INITIAL_CAPACITY = 1024


@jit_kernel
def sample_edges(
    start: int,
    stop: int,
    weights: np.ndarray,
    class_bounds: np.ndarray,
    p_within: float,
    p_between: float,
    seed: int,
) -> np.ndarray:
    """Sample the edges (u, v) with `start` ≤ u < `stop` and u < v.

    Each edge has probability min(1, θu·θv·p). Because θ is non-increasing within a class, so is
    that probability. A geometric skip, corrected by rejection sampling, then passes over the pairs
    without an edge (Miller and Hagberg, 2011).

    Args:
        start: The first source node.
        stop: The end of the range of source nodes.
        weights: θ, shape (node_count,). Nodes are sorted by class, then by decreasing weight.
        class_bounds: The first node of each class, followed by the node count.
        p_within: p for two nodes of the same class.
        p_between: p for two nodes of different classes.
        seed: The seed of the calling thread's random state.

    Returns:
        The edges, shape (edge_count, 2).
    """
    np.random.seed(seed)
    edges = np.empty((_INITIAL_CAPACITY, 2), np.int32)
    edge_count = 0
    for source in range(start, stop):
        if edge_count + len(weights) > len(edges):
            edges = np.concatenate((edges, np.empty((len(edges) + len(weights), 2), np.int32)))
        for class_index in range(len(class_bounds) - 1):
            # Classes before the source's also match, but contain no target greater than it.
            p = p_within if class_bounds[class_index] <= source else p_between
            source_factor = weights[source] * p
            target = max(class_bounds[class_index], source + 1)
            class_stop = class_bounds[class_index + 1]
            upper_bound = min(source_factor * weights[target], 1.0) if target < class_stop else 0.0
            while target < class_stop and upper_bound > 0:
                if upper_bound < 1:
                    skip = np.log1p(-np.random.random()) / np.log1p(-upper_bound)
                    target += int(min(skip, class_stop))
                if target < class_stop:
                    probability = min(source_factor * weights[target], 1.0)
                    if probability == upper_bound or np.random.random() * upper_bound < probability:
                        edges[edge_count, 0] = source
                        edges[edge_count, 1] = target
                        edge_count += 1
                    upper_bound = probability
                    target += 1
    return edges[:edge_count].copy()
