"""The centralities that serve as PATCHY-SAN's node labelings. Edge weights are ignored."""

import itertools

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.jobs import Job, Progress
from explorer.kernels.traversal import accumulate_centralities

_MAX_SHORTEST_PATH_COST = 2 * 10**10  # Nodes × edges, summed over the components.
_COST_PER_STEP = 10**7  # Between two progress reports.
_MAX_ITERATIONS = 500
_CONVERGENCE_TOLERANCE = 1e-11
_PAGERANK_DAMPING = 0.85
_TIE_TOLERANCE = 1e-8  # Relative.


def _compute_shortest_path_centrality(
    adjacency: sparse.csr_array, components: np.ndarray, name: str
) -> Job[np.ndarray]:
    """Compute closeness or betweenness with Brandes's algorithm, in batches of source nodes."""
    node_count = len(components)
    # A search visits every node and adjacency entry of its component, and so each edge twice.
    component_costs = np.bincount(components, np.diff(adjacency.indptr) + 1)
    cumulative_costs = component_costs[components].cumsum()
    total_cost = cumulative_costs[-1]
    if total_cost > 2 * _MAX_SHORTEST_PATH_COST:
        raise InputError(
            f"labeling={name!r} is too slow for this graph: nodes × edges is about "
            f"{total_cost / 2:,.0f}, over the limit of {_MAX_SHORTEST_PATH_COST:,}"
        )
    closeness = np.zeros(node_count)
    betweenness = np.zeros(node_count)
    batch_starts = np.searchsorted(cumulative_costs, np.arange(0, total_cost, _COST_PER_STEP))
    for start, stop in itertools.pairwise(np.unique([0, *batch_starts, node_count]).tolist()):
        yield Progress(f"Computing {name} centrality", start / node_count)
        accumulate_centralities(
            start, stop, adjacency.indptr, adjacency.indices, closeness, betweenness
        )
    return closeness if name == "closeness" else betweenness


def _compute_power_iteration_centrality(
    adjacency: sparse.csr_array, components: np.ndarray, name: str
) -> Job[np.ndarray]:
    """Compute PageRank or eigenvector centrality by power iteration."""
    values = np.ones(len(components))
    degrees = np.maximum(np.diff(adjacency.indptr), 1)
    for iteration in range(_MAX_ITERATIONS):
        yield Progress(f"Computing {name} centrality", iteration / _MAX_ITERATIONS)
        if name == "pagerank":
            incoming = adjacency @ (values / degrees)
            next_values = _PAGERANK_DAMPING * incoming + 1 - _PAGERANK_DAMPING
        else:
            # Iterating with A + I prevents oscillation on a bipartite graph.
            next_values = adjacency @ values + values
            next_values /= np.sqrt(np.bincount(components, next_values**2))[components]
        max_change = abs(next_values - values).max()
        values = next_values
        if max_change < _CONVERGENCE_TOLERANCE:
            break
    if name == "pagerank":
        return values
    # A unit vector on a small component has large entries, so scale each by its eigenvalue.
    eigenvalues = np.bincount(components, values * (adjacency @ values))
    return values * eigenvalues[components]


def compute_centrality(adjacency: sparse.csr_array, name: str) -> Job[np.ndarray]:
    """Compute a node centrality, up to a factor that is constant within each graph.

    Args:
        adjacency: Symmetric matrix of shape (nodes, nodes). Only its sparsity pattern is used.
        name: "betweenness", "closeness", "pagerank" or "eigenvector". The last is the principal
            eigenvector of each connected component, multiplied by its eigenvalue.

    Returns:
        The centrality of each node, of shape (nodes,).

    Raises:
        InputError: If the graph is too large for exact betweenness or closeness.
    """
    unweighted = sparse.csr_array(
        (np.ones(adjacency.nnz), adjacency.indices, adjacency.indptr), shape=adjacency.shape
    )
    _, components = sparse.csgraph.connected_components(unweighted, directed=False)
    if name in ("betweenness", "closeness"):
        return (yield from _compute_shortest_path_centrality(unweighted, components, name))
    return (yield from _compute_power_iteration_centrality(unweighted, components, name))


def rank_with_tolerance(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rank values within each group, so that rounding error does not break a tie.

    Args:
        values: The values to rank, of shape (n,).
        groups: The group of each value, of shape (n,).

    Returns:
        Ranks of shape (n,) that increase with the values. They are comparable only within a group.

    >>> rank_with_tolerance(np.array([0.3, 0.1, 0.1 + 0.2]), np.zeros(3)).tolist()
    [1, 0, 1]
    """
    order = np.lexsort((values, groups))
    sorted_values = values[order]
    is_new_rank = abs(np.diff(sorted_values)) > _TIE_TOLERANCE * abs(sorted_values[1:])
    ranks = np.empty(len(values), np.int64)
    ranks[order] = np.concatenate([[0], np.cumsum(is_new_rank)])
    return ranks
