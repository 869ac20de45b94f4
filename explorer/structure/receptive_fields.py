"""PATCHY-SAN's node sequence and receptive fields (Niepert et al., 2016).

The nodes are sorted by a labeling, and every s-th becomes a root until there are w roots. The
receptive field of a root holds its k best nodes, by hop distance and then by the labeling.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.columns import Matrix
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.limits import MAX_BYTES
from explorer.core.settings import option
from explorer.structure.attribute_codes import encode_rows
from explorer.structure.edge_channels import EdgeChannels
from explorer.structure.ranking import (
    LABELINGS,
    PADDING_NODE,
    NodeRanking,
    get_node_channels,
    rank_nodes,
)

_MAX_SAMPLED_FIELDS = 4000
_BYTES_PER_ELEMENT = 4
_BYTES_PER_GIB = 2**30


@dataclass(frozen=True)
class ReceptiveFieldSettings:
    """The size k, the count w, the stride s and the labeling of the receptive fields."""

    size: int = option(
        10,
        "Field size k",
        "Nodes in a receptive field. Breadth-first search adds complete hops until there are at "
        "least k nodes; the k best-ranked are kept.",
        bounds=(1, 64),
        slider_values=(*range(1, 21), 24, 28, 32),
    )
    width: int = option(
        0,
        "Field count w",
        "Receptive fields for each graph, which is the width w of the node sequence; 0 gives the "
        "mean number of nodes. A shorter sequence is padded with zero fields.",
        bounds=(0, 50_000_000),
        slider_values=(*range(17), 20, 24, 32, 48, 64, 128, 256),
        zero_label="mean",
    )
    stride: int = option(
        1,
        "Stride s",
        "Every s-th node of the sorted sequence becomes the root of a receptive field.",
        bounds=(1, 50_000_000),
        slider_values=(*range(1, 11), 16, 32, 64, 128),
    )
    labeling: str = option(
        "wl",
        "Labeling",
        "The score that sorts the nodes, in descending order. WL sorts by degree, and breaks ties "
        "by the colors of later rounds.",
        choices=tuple(LABELINGS),
        choice_labels=tuple(LABELINGS.values()),
    )

    def get_width(self, graph: Graph) -> int:
        """Return `width` or, if it is 0, the mean number of nodes in a graph."""
        return self.width or max(round(graph.node_count / graph.graph_count), 1)

    def select_roots(self, graph: Graph, sorted_nodes: np.ndarray) -> np.ndarray:
        """Select the roots from the nodes of one graph, which are sorted by rank."""
        return sorted_nodes[:: self.stride][: self.get_width(graph)]


@dataclass(frozen=True, eq=False)
class FieldSequence:
    """The w receptive fields of k nodes for each graph.

    Attributes:
        node_indices: The ordered nodes, of shape (graphs, w, k), with -1 for a padding node.
        edge_labels: Rows of `edge_channels.table`, of shape (graphs, w, k, k).
        has_unresolved_tie: Whether a tie was broken arbitrarily, of shape (graphs, w).
        edge_channels: The channel values of each edge label.
    """

    node_indices: np.ndarray
    edge_labels: np.ndarray
    has_unresolved_tie: np.ndarray
    edge_channels: EdgeChannels


class ShuffledGraph(NamedTuple):
    """A `graph` with permuted nodes, and the original index of each of its nodes."""

    graph: Graph
    original_indices: np.ndarray


def check_tensor_size(element_count: float) -> None:
    """Raise `InputError` if a float32 tensor of `element_count` exceeds the memory limit."""
    byte_count = _BYTES_PER_ELEMENT * element_count
    if byte_count > MAX_BYTES:
        raise InputError(
            f"the receptive fields need {byte_count / _BYTES_PER_GIB:,.0f} GiB, over the limit of "
            f"{MAX_BYTES // _BYTES_PER_GIB} GiB; reduce the width or size setting"
        )


def build_field_sequence(graph: Graph, settings: ReceptiveFieldSettings) -> Job[FieldSequence]:
    """Select the roots of each graph and assemble their receptive fields.

    Raises:
        InputError: If the fields exceed the memory limit, or the graph that of the labeling.
    """
    width = settings.get_width(graph)
    size = settings.size
    check_tensor_size(graph.graph_count * width * size**2)
    ranking = yield from rank_nodes(graph, settings.labeling)

    # These arrays are indexed by rank.
    graph_indices = graph.membership[ranking.order]
    local_ranks = np.arange(graph.node_count) - ranking.graph_offsets[graph_indices]
    field_indices, remainders = np.divmod(local_ranks, settings.stride)
    is_root = (remainders == 0) & (field_indices < width)
    fields = yield from ranking.build_fields(ranking.order[is_root], size)
    # The choice of a root is arbitrary if its tie group contains a node that is not a root.
    group_has_non_root = np.bincount(ranking.tie_groups, ~is_root) > 0
    is_arbitrary_root = group_has_non_root[ranking.tie_groups[is_root]]

    sequence = FieldSequence(
        node_indices=np.full((graph.graph_count, width, size), PADDING_NODE, np.int64),
        edge_labels=np.zeros((graph.graph_count, width, size, size), fields.edge_labels.dtype),
        has_unresolved_tie=np.zeros((graph.graph_count, width), bool),
        edge_channels=ranking.edge_channels,
    )
    index = (graph_indices[is_root], field_indices[is_root])
    sequence.node_indices[index] = fields.node_indices
    sequence.edge_labels[index] = fields.edge_labels
    sequence.has_unresolved_tie[index] = fields.has_unresolved_tie | is_arbitrary_root
    return sequence


def estimate_hamming_distance(ranking: NodeRanking, size: int) -> Job[float]:
    """Estimate the mean Hamming distance between the adjacency matrices of two receptive fields.

    This is the paper's estimator of the quality of a labeling; lower is better. The mean is taken
    over all pairs in a sample of at most 4,000 fields of `size` nodes.
    """
    roots = np.random.default_rng(0).permutation(len(ranking.order))[:_MAX_SAMPLED_FIELDS]
    fields = yield from ranking.build_fields(roots, size)
    field_count = len(roots)
    # An entry that is set in c of n fields differs in 2·c·(n - c) ordered pairs.
    edge_counts = (fields.edge_labels > 0).sum(axis=0)
    total_distance = 2 * (edge_counts * (field_count - edge_counts)).sum()
    return float(total_distance / max(field_count * (field_count - 1), 1))


def rank_by_all_labelings(graph: Graph) -> Job[tuple[NodeRanking, ...]]:
    """Rank the nodes by every labeling, skipping those whose size limit the graph exceeds."""
    rankings: list[NodeRanking] = []
    for labeling in LABELINGS:
        yield Progress("Ranking by every labeling", len(rankings) / len(LABELINGS), tuple(rankings))
        try:
            ranking = yield from rank_nodes(graph, labeling)
        except InputError:
            continue
        rankings.append(ranking)
    return tuple(rankings)


def compare_labelings(graph: Graph, size: int) -> Job[dict[str, float]]:
    """Return the result of `estimate_hamming_distance` for each applicable labeling."""
    rankings = yield from rank_by_all_labelings(graph)
    distances = {}
    for ranking in rankings:
        distances[ranking.labeling] = yield from estimate_hamming_distance(ranking, size)
    return distances


def shuffle_nodes(graph: Graph, seed: int) -> ShuffledGraph:
    """Return an isomorphic copy of `graph` whose nodes are randomly permuted."""
    original_indices = np.random.default_rng(seed).permutation(graph.node_count)
    new_indices = np.argsort(original_indices)
    permuted = graph.extract_subgraph(original_indices)
    permuted.adjacency.sort_indices()

    stored_edges = graph.stored_edges
    if stored_edges:
        stored_edges = replace(
            stored_edges,
            sources=new_indices[stored_edges.sources],
            targets=new_indices[stored_edges.targets],
        )
    collection = graph.collection
    if collection:
        collection = replace(collection, membership=graph.membership[original_indices])
    permuted = replace(permuted, stored_edges=stored_edges, collection=collection)
    return ShuffledGraph(permuted, original_indices)


def count_graphs_changed_by_shuffle(
    graph: Graph, settings: ReceptiveFieldSettings, seed: int
) -> Job[int]:
    """Count the graphs whose node or edge tensors change under a random node permutation."""
    permuted, original_indices = shuffle_nodes(graph, seed)
    # The appended elements are those that the index of a padding node selects.
    node_codes = np.append(encode_rows(get_node_channels(graph).values), PADDING_NODE)
    permuted_codes = node_codes[np.append(original_indices, PADDING_NODE)]
    before = yield from build_field_sequence(graph, settings)
    after = yield from build_field_sequence(permuted, settings)
    node_differs = node_codes[before.node_indices] != permuted_codes[after.node_indices]
    edges_differ = (before.edge_labels != after.edge_labels).any(axis=3)
    return int((node_differs | edges_differ).any(axis=(1, 2)).sum())


def gather_node_tensor(channels: Matrix, node_indices: np.ndarray) -> np.ndarray:
    """Gather the node tensor of receptive fields.

    Args:
        channels: Dense or sparse matrix of shape (nodes, channels).
        node_indices: Indices of any shape (...), with -1 for a padding node.

    Returns:
        A dense array of shape (..., channels), which is zero for padding nodes.
    """
    flat_indices = node_indices.ravel()
    if isinstance(channels, np.ndarray):
        rows = channels[flat_indices]
        rows[flat_indices < 0] = 0
    else:
        mask = sparse.diags_array(flat_indices >= 0, dtype=np.float32)
        rows = (mask @ channels[flat_indices]).toarray()
    return rows.reshape(*node_indices.shape, channels.shape[1])
