"""The receptive field of one root node, with the candidates from which it was selected."""

from dataclasses import dataclass

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.structure.ranking import PADDING_NODE, NodeRanking
from explorer.structure.statistics import compute_distances_from_node


@dataclass(frozen=True, eq=False)
class RootField:
    """PATCHY-SAN's receptive field of size k around one root.

    Attributes:
        candidates: All nodes within the smallest radius that contains k nodes, sorted by
            distance and then by rank.
        distances: Each node's hop distance from the root, or -1, of shape (node_count,).
        node_indices: The normalized field, of shape (k,), padded with `PADDING_NODE`.
        edge_labels: The field's labeled adjacency matrix, of shape (k, k). 0 means no edge.
        has_unresolved_tie: Whether a tie at the crop boundary was broken arbitrarily.
    """

    candidates: np.ndarray
    distances: np.ndarray
    node_indices: np.ndarray
    edge_labels: np.ndarray
    has_unresolved_tie: bool

    @property
    def unpadded_nodes(self) -> np.ndarray:
        """The field's node indices without the padding nodes."""
        return self.node_indices[self.node_indices != PADDING_NODE]

    @property
    def radius(self) -> int:
        """The largest hop distance of a candidate from the root."""
        return int(self.distances[self.candidates[-1]])


def compute_root_field(graph: Graph, ranking: NodeRanking, root: int, size: int) -> Job[RootField]:
    """Compute the receptive field of `size` nodes around `root`."""
    distances = yield from compute_distances_from_node(graph, root)
    is_reachable = distances >= 0
    radius = np.searchsorted(np.cumsum(np.bincount(distances[is_reachable])), size)
    candidates = np.flatnonzero(is_reachable & (distances <= radius))
    candidates = candidates[np.lexsort((ranking.ranks[candidates], distances[candidates]))]
    yield Progress("Assembling the receptive field")
    fields = yield from ranking.build_fields(np.array([root]), size)
    return RootField(
        candidates=candidates,
        distances=distances,
        node_indices=fields.node_indices[0],
        edge_labels=fields.edge_labels[0],
        has_unresolved_tie=bool(fields.has_unresolved_tie[0]),
    )
