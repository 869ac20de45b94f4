"""The two-dimensional folklore Weisfeiler-Lehman test (2-FWL), which colors pairs of nodes.

A pair (u, v) aggregates the multiset of (color(u, w), color(w, v)) over all nodes w of its graph.
The color of a node u is the multiset of the colors of its pairs (u, v).
"""

import itertools

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.structure.attribute_codes import (
    compute_dense_ranks,
    encode_edges,
    encode_nodes,
    encode_rows,
    pack_pairs,
)
from explorer.structure.color_refinement import (
    ColorRefinement,
    WlSettings,
    refine_colors,
    update_split_rounds,
)

_MAX_TRIPLES = 2**24  # Equals one graph of 256 nodes.
_PADDING_COLOR = -1
_PAIR_COLOR_BITS = 26  # Two packed colors must be exact in float64, which `encode_rows` hashes.


def _count_triples(graph: Graph) -> int:
    """Return graphs × nodes³, with every graph padded to the size of the largest."""
    return graph.graph_count * int(np.bincount(graph.membership).max()) ** 3


def can_run_two_fwl(graph: Graph) -> bool:
    """Return whether `graph` is within the size limit of 2-FWL."""
    return _count_triples(graph) <= _MAX_TRIPLES


def _refine_by_multiset(colors: np.ndarray, messages: np.ndarray) -> np.ndarray:
    """Split each color into consecutive colors, by the multiset on the last axis of `messages`."""
    multiset_codes = encode_rows(np.sort(messages).reshape(colors.size, -1))
    return compute_dense_ranks(pack_pairs(colors.ravel(), multiset_codes)).reshape(colors.shape)


def _compute_local_indices(graph: Graph) -> np.ndarray:
    """Return the index of each node within its graph of the collection."""
    graph_sizes = np.bincount(graph.membership)
    graph_offsets = np.cumsum(graph_sizes) - graph_sizes
    positions = np.argsort(np.argsort(graph.membership, kind="stable"))
    return positions - graph_offsets[graph.membership]


def _build_initial_pair_colors(
    graph: Graph, local_indices: np.ndarray, node_codes: np.ndarray, edge_codes: np.ndarray | None
) -> np.ndarray:
    """Color the pairs (graphs, nodes, nodes) as non-edges, labeled edges or labeled nodes."""
    membership = graph.membership
    graph_sizes = np.bincount(membership)
    node_mask = np.arange(graph_sizes.max()) < graph_sizes[:, None]
    # Smaller graphs are padded. The padding carries no information but the size of the graph.
    pair_colors = np.where(node_mask[:, :, None] & node_mask[:, None], 0, _PADDING_COLOR)
    rows, columns = graph.adjacency.tocoo().coords
    edge_colors = 1 if edge_codes is None else 1 + edge_codes
    pair_colors[membership[rows], local_indices[rows], local_indices[columns]] = edge_colors
    pair_colors[membership, local_indices, local_indices] = pair_colors.max() + 1 + node_codes
    return pair_colors


def _refine_pair_colors(
    graph: Graph, node_codes: np.ndarray, edge_codes: np.ndarray | None, max_rounds: int | None
) -> Job[ColorRefinement]:
    """Run 2-FWL. The arguments and the result are those of `refine_colors`."""
    if not can_run_two_fwl(graph):
        raise InputError(
            f"method='2-fwl' needs graphs × nodes³ = {_count_triples(graph):,} triples; "
            f"the limit is {_MAX_TRIPLES:,}"
        )
    local_indices = _compute_local_indices(graph)
    pair_colors = _build_initial_pair_colors(graph, local_indices, node_codes, edge_codes)
    colors = compute_dense_ranks(node_codes)
    split_rounds = np.zeros(colors.max() + 1, np.int32)
    previous_pair_color_count = 0
    for round_index in itertools.count(1):
        partial_result = ColorRefinement(colors, split_rounds, is_stable=False)
        if max_rounds is not None and round_index > max_rounds:
            return partial_result
        yield Progress(f"2-FWL round {round_index}", None, partial_result)

        codes = compute_dense_ranks(pair_colors).astype(np.int64)
        # messages[g, u, v, w] packs color(u, w) with color(w, v).
        messages = codes[:, :, None, :] << _PAIR_COLOR_BITS | codes.transpose(0, 2, 1)[:, None]
        is_padding = pair_colors == _PADDING_COLOR
        pair_colors = np.where(is_padding, _PADDING_COLOR, _refine_by_multiset(codes, messages))
        refined_colors = _refine_by_multiset(colors, pair_colors[graph.membership, local_indices])
        split_rounds = update_split_rounds(split_rounds, colors, refined_colors, round_index)
        colors = refined_colors

        pair_color_count = len(np.unique(pair_colors))
        if pair_color_count == previous_pair_color_count:
            break
        previous_pair_color_count = pair_color_count
    return ColorRefinement(colors, split_rounds, is_stable=True)


def run_wl_test(
    graph: Graph, settings: WlSettings, max_rounds: int | None = None
) -> Job[ColorRefinement]:
    """Run 1-WL or 2-FWL, as `settings.method` selects.

    Args:
        graph: The graph or collection to refine.
        settings: The method, the initial colors and the edge labels.
        max_rounds: The maximum number of rounds, or None to run until the colors are stable.

    Raises:
        InputError: If `settings` names a missing attribute, or the graph is too large for 2-FWL.
    """
    yield Progress("Encoding the initial colors")
    node_codes = encode_nodes(graph, settings.start)
    edge_codes = encode_edges(graph, settings.edge_labels, settings.direction)
    if settings.method == "2-fwl":
        return (yield from _refine_pair_colors(graph, node_codes, edge_codes, max_rounds))
    return (yield from refine_colors(graph, node_codes, edge_codes, max_rounds))
