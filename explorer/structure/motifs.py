"""Motifs: isomorphism classes of receptive fields, ranked by frequency or by filter activation."""

from dataclasses import dataclass

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.structure.attribute_codes import encode_rows, get_input_features
from explorer.structure.layout import compute_stress_layout
from explorer.structure.ranking import PADDING_NODE, NodeRanking

_MAX_FIELDS = 200_000
_MAX_ADJACENCY_ENTRIES = 20_000_000  # Summed over the fields.
_MAX_NODE_CODES = 256  # With more distinct attribute values, almost every field is unique.


@dataclass(frozen=True, eq=False)
class Motif:
    """One occurrence of a motif with n nodes, and the roots of all its occurrences.

    Attributes:
        node_indices: The nodes of the first occurrence, of shape (n,).
        edge_labels: Its edge labels, of shape (n, n), with 0 for no edge.
        positions: Its layout, of shape (n, 2).
        roots: The root node of each occurrence.
    """

    node_indices: np.ndarray
    edge_labels: np.ndarray
    positions: np.ndarray
    roots: np.ndarray


@dataclass(frozen=True, eq=False)
class MotifCounts:
    """A sample of receptive fields, grouped into motifs.

    Attributes:
        node_indices: The ordered nodes, of shape (fields, k), with -1 for a padding node.
        edge_labels: The edge labels, of shape (fields, k, k).
        motif_ids: The motif of each field, of shape (fields,).
        is_structure_only: Whether the motifs ignore the node attributes.
    """

    node_indices: np.ndarray
    edge_labels: np.ndarray
    motif_ids: np.ndarray
    is_structure_only: bool

    def build_motif(self, motif_id: int) -> Motif:
        """Collect the occurrences of a motif and lay out the first, without its padding nodes."""
        occurrences = np.flatnonzero(self.motif_ids == motif_id)
        node_indices = self.node_indices[occurrences[0]]
        node_count = int((node_indices != PADDING_NODE).sum())
        edge_labels = self.edge_labels[occurrences[0], :node_count, :node_count]
        return Motif(
            node_indices=node_indices[:node_count],
            edge_labels=edge_labels,
            positions=compute_stress_layout(edge_labels > 0),
            roots=self.node_indices[occurrences, 0],
        )


def count_motifs(
    graph: Graph, ranking: NodeRanking, size: int, always_use_attributes: bool = False
) -> Job[MotifCounts]:
    """Group the receptive fields of all nodes, or of a sample on a large graph, into motifs.

    Args:
        graph: The graph or collection.
        ranking: The ranking of its nodes.
        size: The number of nodes k in a field.
        always_use_attributes: Whether node attributes always distinguish motifs, as they do in a
            classifier. By default they do only if the graph has features with at most 256
            distinct rows.
    """
    max_field_count = min(_MAX_FIELDS, _MAX_ADJACENCY_ENTRIES // size**2)
    roots = np.sort(np.random.default_rng(0).permutation(graph.node_count)[:max_field_count])
    use_attributes = always_use_attributes or (
        graph.has_features and int(ranking.node_codes.max()) < _MAX_NODE_CODES
    )
    fields = yield from ranking.build_fields(roots, size, structure_only=not use_attributes)

    yield Progress("Counting motifs")
    if use_attributes:
        node_codes = ranking.node_codes[ranking.ranks]
    else:
        node_codes = np.zeros_like(ranking.node_codes)
    field_codes = np.append(node_codes, PADDING_NODE)[fields.node_indices]
    rows, columns = np.triu_indices(size, 1)
    return MotifCounts(
        node_indices=fields.node_indices,
        edge_labels=fields.edge_labels,
        motif_ids=encode_rows(np.hstack([field_codes, fields.edge_labels[:, rows, columns]])),
        is_structure_only=not use_attributes,
    )


def find_frequent_motifs(motif_counts: MotifCounts, top_k: int) -> list[Motif]:
    """Return the `top_k` most frequent motifs, in descending order of frequency."""
    motif_ids = np.argsort(-np.bincount(motif_counts.motif_ids), kind="stable")[:top_k]
    return [motif_counts.build_motif(motif_id) for motif_id in motif_ids]


def find_top_activating_motifs(
    graph: Graph, motif_counts: MotifCounts, filter_weights: np.ndarray, top_k: int
) -> list[list[Motif]]:
    """Find the motifs that maximally activate each convolution filter of a PATCHY-SAN model.

    Args:
        graph: The graph or collection.
        motif_counts: Its motifs, for fields of k nodes.
        filter_weights: The first convolution's weights, of shape (k·channels, filters).
        top_k: The number of motifs to return for each filter.

    Returns:
        For each filter, its motifs in descending order of activation.
    """
    motif_ids, first_fields = np.unique(motif_counts.motif_ids, return_index=True)
    features = get_input_features(graph)
    node_indices = motif_counts.node_indices[first_fields]
    weights_by_position = np.split(filter_weights, node_indices.shape[1])
    # The appended row of zeros is the one that the index of a padding node selects.
    activations = sum(
        np.pad(features @ weights, ((0, 1), (0, 0)))[nodes]
        for nodes, weights in zip(node_indices.T, weights_by_position, strict=True)
    )
    top_motif_ids = motif_ids[np.argsort(-np.asarray(activations), axis=0, kind="stable")[:top_k]]
    return [
        [motif_counts.build_motif(motif_id) for motif_id in filter_motif_ids]
        for filter_motif_ids in top_motif_ids.T
    ]
