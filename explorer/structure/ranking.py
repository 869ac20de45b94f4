"""PATCHY-SAN's node ranking, with ties broken canonically, and the receptive fields it orders."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.columns import Matrix
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, drop_partial_results, raise_if_canceled
from explorer.kernels.canonical import allocate_workspace
from explorer.kernels.parallel import parallelize_rows
from explorer.kernels.receptive_fields import gather_receptive_fields, sort_receptive_fields
from explorer.structure.attribute_codes import encode_rows
from explorer.structure.canonical_order import (
    CsrArrays,
    compute_canonical_order,
    permute_adjacency,
)
from explorer.structure.centrality import compute_centrality, rank_with_tolerance
from explorer.structure.color_refinement import refine_colors
from explorer.structure.edge_channels import EdgeChannels, build_edge_channels

# The values of the `labeling` setting, and their display names.
LABELINGS = {
    "wl": "WL",
    "degree": "degree",
    "betweenness": "betweenness",
    "closeness": "closeness",
    "eigenvector": "eigenvector",
    "pagerank": "PageRank",
}
PADDING_NODE = -1
_MAX_FIELD_SEARCH_STEPS = 200_000  # A step is one visit of a node or an edge.
# On a long path, colors split for thousands of rounds, at distances beyond any receptive field.
_MAX_WL_ROUNDS = 16
_FIELDS_PER_BATCH = 20_000
_ESTIMATED_COST_PER_NODE_PAIR = 100
_DISTANCE_WEIGHT = 256  # Exceeds every score within a field, so the distance sorts first.


class NodeChannels(NamedTuple):
    """The channels of the node tensor: `values` of shape (nodes, channels), and their `names`."""

    values: Matrix
    names: tuple[str, ...]


def get_node_channels(graph: Graph) -> NodeChannels:
    """Return the node features or, as in the paper, the degree if the graph has no features."""
    if graph.has_features:
        return NodeChannels(graph.features, graph.feature_names)
    return NodeChannels(graph.degrees[:, None].astype(np.float32), ("degree",))


@dataclass(frozen=True, eq=False)
class ReceptiveFields:
    """Normalized receptive fields of k nodes each.

    Attributes:
        node_indices: The ordered nodes, of shape (fields, k), with -1 for a padding node.
        edge_labels: Rows of `EdgeChannels.table`, of shape (fields, k, k), with 0 for no edge.
        has_unresolved_tie: Whether a tie was broken arbitrarily, of shape (fields,).
    """

    node_indices: np.ndarray
    edge_labels: np.ndarray
    has_unresolved_tie: np.ndarray


@dataclass(frozen=True, eq=False)
class NodeRanking:
    """All nodes, sorted by graph and then by descending labeling score.

    Attributes:
        labeling: The key of `LABELINGS` that scored the nodes.
        order: The node at each rank, of shape (nodes,).
        ranks: The rank of each node, which is the inverse permutation of `order`.
        graph_offsets: The first rank of each graph, of shape (graphs,).
        tie_groups: A group index for each rank. The nodes of one group are tied.
        node_codes: The encoded node channels for each rank.
        adjacency: The edge labels as a CSR matrix whose rows and columns are ranks.
        edge_channels: The channel values of each edge label.
    """

    labeling: str
    order: np.ndarray
    ranks: np.ndarray
    graph_offsets: np.ndarray
    tie_groups: np.ndarray
    node_codes: np.ndarray
    adjacency: CsrArrays
    edge_channels: EdgeChannels

    def build_fields(
        self, roots: np.ndarray, size: int, structure_only: bool = False
    ) -> Job[ReceptiveFields]:
        """Assemble and normalize the receptive field of each root.

        Args:
            roots: Node indices of shape (fields,).
            size: The number of nodes k in a field.
            structure_only: Whether to ignore the node attributes when ordering a field.
        """
        field_count = len(roots)
        # The extra column receives the best-ranked node that the field excludes.
        node_ranks = np.full((field_count, size + 1), PADDING_NODE, np.int32)
        node_ranks[:, 0] = self.ranks[roots]
        fits_uint8 = len(self.edge_channels.table) <= np.iinfo(np.uint8).max
        edge_labels = np.zeros((field_count, size, size), np.uint8 if fits_uint8 else np.int32)
        has_unresolved_tie = np.zeros(field_count, bool)
        node_codes = np.zeros_like(self.node_codes) if structure_only else self.node_codes
        for start in range(0, field_count, _FIELDS_PER_BATCH):
            yield Progress("Assembling receptive fields", start / field_count)
            batch = slice(start, start + _FIELDS_PER_BATCH)
            yield from self._assemble_batch(
                node_codes, node_ranks[batch], edge_labels[batch], has_unresolved_tie[batch]
            )
        node_indices = np.append(self.order, PADDING_NODE)[node_ranks[:, :size]]
        return ReceptiveFields(
            node_indices=node_indices,
            edge_labels=edge_labels,
            has_unresolved_tie=has_unresolved_tie,
        )

    def _assemble_batch(
        self,
        node_codes: np.ndarray,
        node_ranks: np.ndarray,
        edge_labels: np.ndarray,
        has_unresolved_tie: np.ndarray,
    ) -> Job[None]:
        """Fill the last three arguments in place, from the roots in column 0 of `node_ranks`."""
        field_count, size, _ = edge_labels.shape
        distances = np.zeros_like(node_ranks)
        cost = _ESTIMATED_COST_PER_NODE_PAIR * edge_labels.size
        parallelize_rows(
            gather_receptive_fields,
            field_count,
            cost,
            self.adjacency,
            node_ranks,
            distances,
            edge_labels,
        )

        last_included = node_ranks[:, -2]
        first_excluded = node_ranks[:, -1]
        has_unresolved_tie |= (
            (first_excluded != PADDING_NODE)
            & (distances[:, -1] == distances[:, -2])
            & (self.tie_groups[last_included] == self.tie_groups[first_excluded])
        )

        scores = yield from _score_field_nodes(edge_labels, self.labeling)
        sort_keys = distances[:, :size].astype(np.int64) * _DISTANCE_WEIGHT - scores

        def normalize_fields(start: int, stop: int) -> None:
            # Ranges run in parallel, so each needs its own workspace.
            sort_receptive_fields(
                start,
                stop,
                sort_keys,
                self.labeling == "wl",
                node_codes,
                _MAX_FIELD_SEARCH_STEPS,
                node_ranks,
                edge_labels,
                has_unresolved_tie,
                allocate_workspace(size),
            )

        parallelize_rows(normalize_fields, field_count, cost)


def _score_field_nodes(edge_labels: np.ndarray, labeling: str) -> Job[np.ndarray]:
    """Return integer labeling scores (fields, k), computed on the subgraph of each field."""
    if labeling in ("wl", "degree"):
        # WL starts from the degree; the kernel that orders the fields runs the later rounds.
        return np.einsum("fij->fi", (edge_labels > 0).view(np.uint8))
    # The centralities of the disjoint union of the fields are those of each field.
    field_count, size, _ = edge_labels.shape
    node_count = field_count * size
    field_indices, rows, columns = np.nonzero(edge_labels)
    offsets = field_indices * size
    union = sparse.csr_array(
        (np.ones(len(rows)), (offsets + rows, offsets + columns)), shape=(node_count, node_count)
    )
    centrality = yield from compute_centrality(union, labeling)
    scores = rank_with_tolerance(centrality, np.arange(field_count).repeat(size))
    scores = scores.reshape(field_count, size)
    return scores - scores.min(axis=1, keepdims=True)


def _score_nodes(graph: Graph, labeling: str) -> Job[np.ndarray]:
    """Return integer labeling scores (nodes,), which are comparable within each graph."""
    if labeling == "wl":
        refinement = yield from drop_partial_results(
            refine_colors(graph, max_rounds=_MAX_WL_ROUNDS)
        )
        return refinement.final_colors
    if labeling == "degree":
        return graph.degrees
    centrality = yield from compute_centrality(graph.adjacency, labeling)
    return rank_with_tolerance(centrality, graph.membership)


def _compute_tie_breakers(
    graph: Graph, node_codes: np.ndarray, edge_channels: EdgeChannels
) -> Job[np.ndarray]:
    """Return each node's canonical position or, if its graph has none, its attributed WL color."""
    canonical = yield from compute_canonical_order(graph, node_codes, edge_channels.labels)
    if canonical.is_exact.all():
        return canonical.positions
    label_count = len(edge_channels.table) - 1
    edge_codes = edge_channels.labels if label_count > 1 else None
    refinement = yield from drop_partial_results(
        refine_colors(graph, node_codes, edge_codes, _MAX_WL_ROUNDS)
    )
    is_exact = canonical.is_exact[graph.membership]
    return np.where(is_exact, canonical.positions, refinement.final_colors)


def rank_nodes(graph: Graph, labeling: str) -> Job[NodeRanking]:
    """Sort the nodes of each graph by a labeling, and break ties by a canonical order.

    Args:
        graph: The graph or collection.
        labeling: A key of `LABELINGS`.

    Raises:
        InputError: If the graph is too large for the labeling.
    """
    yield Progress("Encoding attributes")
    membership = graph.membership
    edge_channels = build_edge_channels(graph)
    node_codes = encode_rows(get_node_channels(graph).values)
    scores = yield from _score_nodes(graph, labeling)
    tie_breakers = yield from _compute_tie_breakers(graph, node_codes, edge_channels)

    # One int64 key sorts by descending score and then by ascending tie breaker.
    order = np.lexsort((tie_breakers - (scores.astype(np.int64) << 32), membership))
    raise_if_canceled()
    sorted_keys = np.column_stack([tie_breakers, scores, membership])[order]
    tie_groups = np.concatenate([[0], np.diff(sorted_keys, axis=0).any(axis=1).cumsum()])
    raise_if_canceled()
    adjacency = permute_adjacency(graph, edge_channels.labels, order)
    return NodeRanking(
        labeling=labeling,
        order=order,
        ranks=np.argsort(order).astype(np.int32),
        graph_offsets=np.searchsorted(membership[order], range(graph.graph_count)),
        tie_groups=tie_groups,
        node_codes=node_codes[order],
        adjacency=adjacency,
        edge_channels=edge_channels,
    )
