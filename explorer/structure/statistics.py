"""Descriptive statistics of a graph and its nodes."""

from typing import NamedTuple

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.kernels.traversal import compute_hop_distances


class Homophily(NamedTuple):
    """Edge homophily, over the edges between labeled nodes.

    Attributes:
        observed: The fraction of the edges whose endpoints have the same class.
        expected: Its expectation under random wiring, Σ_c p_c², where p_c is the fraction of the
            endpoints that have class c.
    """

    observed: float
    expected: float


def compute_homophily(graph: Graph) -> Homophily | None:
    """Compute the edge homophily, or return None if no edge joins two labeled nodes."""
    endpoint_labels = graph.labels.codes[graph.edges]
    endpoint_labels = endpoint_labels[(endpoint_labels >= 0).all(axis=1)]
    if not len(endpoint_labels):
        return None
    class_fractions = np.bincount(endpoint_labels.ravel()) / endpoint_labels.size
    return Homophily(
        observed=float((endpoint_labels[:, 0] == endpoint_labels[:, 1]).mean()),
        expected=float((class_fractions**2).sum()),
    )


def compute_distances_from_node(graph: Graph, node: int) -> Job[np.ndarray]:
    """Compute the hop distances (nodes,) from `node`, with -1 for an unreachable node."""
    yield Progress("Measuring distances")
    return compute_hop_distances(graph.adjacency, [node])
