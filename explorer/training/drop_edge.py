"""DropEdge (Rong et al., 2020): each training step runs on a random subset of the edges.

Both directions of an edge are dropped together, and self-loops are never dropped.
"""

import numpy as np
import torch
from scipy import sparse

from explorer.backends.torch_backend import GraphTensors
from explorer.propagation.filters import build_normalized_filter

_SELF_LOOP_ID = 0


def _compute_edge_ids(matrix: sparse.csr_array) -> np.ndarray:
    """Number the undirected edges from 1, and return each entry's number, or 0 for a self-loop."""
    rows, columns = matrix.tocoo().coords
    edge_keys = np.minimum(rows, columns).astype(np.int64) << 32 | np.maximum(rows, columns)
    _, edge_indices = np.unique(edge_keys, return_inverse=True)
    return np.where(rows == columns, _SELF_LOOP_ID, 1 + edge_indices)


def _sample_keep_mask(
    edge_ids: np.ndarray, probability: float, rng: np.random.Generator
) -> np.ndarray:
    """Return whether each entry is kept, when each edge is dropped with `probability`."""
    is_kept = rng.random(len(edge_ids) + 1) >= probability
    is_kept[_SELF_LOOP_ID] = True
    return is_kept[edge_ids]


def drop_batch_edges(
    matrix: sparse.csr_array, probability: float, rng: np.random.Generator
) -> None:
    """Drop edges from a batch's `matrix` in place, and scale the others to keep it unbiased."""
    edge_ids = _compute_edge_ids(matrix)
    keep_probabilities = np.where(edge_ids == _SELF_LOOP_ID, 1, 1 - probability)
    matrix.data *= _sample_keep_mask(edge_ids, probability, rng) / keep_probabilities


class DropEdge:
    """DropEdge on the full graph, which is normalized again after each draw.

    A dropped edge stays in the sparsity pattern with weight 0. The weights are overwritten in
    place, so a captured CUDA graph reads the latest ones.

    Args:
        adjacency: The unnormalized matrix, shape (nodes, nodes).
        balance: The exponent of the degree normalization, as in `build_normalized_filter`.
        probability: The probability of dropping each edge.
        full_graph: The normalized `adjacency` and the features, on the device.
        rng: The source of the draws.
    """

    def __init__(
        self,
        *,
        adjacency: sparse.csr_array,
        balance: float,
        probability: float,
        full_graph: GraphTensors,
        rng: np.random.Generator,
    ) -> None:
        self._adjacency = adjacency
        self._balance = balance
        self._probability = probability
        self._full_graph = full_graph
        self._rng = rng
        self._edge_ids = _compute_edge_ids(adjacency)
        self._edge_weights = full_graph.matrix.values.clone()

    def sample_edges(self) -> None:
        """Draw a new subset of the edges."""
        adjacency = self._adjacency.copy()
        adjacency.data *= _sample_keep_mask(self._edge_ids, self._probability, self._rng)
        matrix = build_normalized_filter(adjacency, self._balance).matrix
        self._edge_weights.copy_(torch.from_numpy(matrix.data))

    def get_graph(self) -> GraphTensors:
        """Return the graph of the latest draw, for one pass: its matrix caches its transpose."""
        matrix = self._full_graph.matrix.with_values(self._edge_weights)
        return GraphTensors(matrix, self._full_graph.features)
