"""Exact color refinement: the one-dimensional Weisfeiler-Lehman test (1-WL).

Each round computes color'(v) = hash(color(v), {{color(u) : u ∈ N(v)}}), where {{·}} is a multiset.
Every hash is verified, so a collision never merges two color classes.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import option
from explorer.kernels.color_refinement import (
    group_keys,
    has_equal_neighbor_colors,
    hash_neighborhoods,
)
from explorer.structure.attribute_codes import compute_dense_ranks, encode_rows, pack_pairs

_KEY_BITS = 64


@dataclass(frozen=True)
class WlSettings:
    """The variant of the WL test, and the node and edge labels that it starts from."""

    start: str = option(
        "uniform",
        "Initial colors",
        "The colors of round 0: uniform, labels, features, or a node attribute. With uniform "
        "colors, round 1 partitions the nodes by degree.",
    )
    edge_labels: str = option(
        "none", "Edge labels", "An edge attribute that is aggregated with each neighbor's color."
    )
    direction: bool = option(
        False,
        "Use edge direction",
        "Distinguish incoming edges from outgoing edges.",
        is_applicable=lambda graph: graph.directed,
    )
    method: str = option(
        "1-wl",
        "Method",
        "1-WL colors nodes. 2-FWL colors pairs of nodes, so it detects cycles, but is limited to "
        "small graphs.",
        choices=("1-wl", "2-fwl"),
        choice_labels=("1-WL", "2-FWL"),
    )


@dataclass(frozen=True, eq=False)
class ColorRefinement:
    """The node colors of every round, in memory that is independent of the number of rounds.

    A color class splits into consecutive colors, so each color of an earlier round corresponds to
    a contiguous range of final colors.

    Attributes:
        final_colors: The color of each node in the last round, of shape (nodes,).
        split_rounds: For each final color c, the round in which it split from color c - 1.
        is_stable: Whether it is known that no further round would split a color class.
    """

    final_colors: np.ndarray
    split_rounds: np.ndarray
    is_stable: bool

    @property
    def last_round(self) -> int:
        """The last round that splits a color class."""
        return int(self.split_rounds.max())

    @property
    def color_counts(self) -> list[int]:
        """The number of colors in each round, from round 0 to `last_round`."""
        return [int(count) for count in np.cumsum(np.bincount(self.split_rounds))]

    def get_colors(self, round_index: int) -> np.ndarray:
        """Return the color of each node in round `round_index`, of shape (nodes,)."""
        return self._build_color_map(round_index).take(self.final_colors)

    def _build_color_map(self, round_index: int) -> np.ndarray:
        """Map each final color to its color in round `round_index`."""
        return np.cumsum(self.split_rounds <= round_index, dtype=np.int32) - 1

    def compute_histograms(self, graph: Graph, rounds: Iterable[int]) -> list[sparse.csr_array]:
        """Count the colors in each graph of a collection.

        Args:
            graph: The graph or collection that was refined.
            rounds: The rounds to count the colors of.

        Returns:
            One matrix of counts for each round, of shape (graphs, colors).
        """
        # Nodes that are sorted by final color are sorted in every round, so one sort suffices.
        # The cast to int32 drops the graph index from the packed keys.
        sorted_colors = np.sort(pack_pairs(graph.membership, self.final_colors)).astype(np.int32)
        graph_offsets = np.append(0, np.bincount(graph.membership).cumsum()).astype(np.int32)
        histograms = []
        for round_index in rounds:
            color_map = self._build_color_map(round_index)
            ones = np.ones(len(sorted_colors), np.float32)
            histogram = sparse.csr_array(
                (ones, color_map.take(sorted_colors), graph_offsets.copy()),
                shape=(graph.graph_count, int(color_map[-1]) + 1),
            )
            histogram.sum_duplicates()
            histograms.append(histogram)
        return histograms

    def encode_graphs(self, graph: Graph, round_index: int) -> np.ndarray:
        """Return codes (graphs,) that are equal for graphs with equal color histograms."""
        (histogram,) = self.compute_histograms(graph, [round_index])
        return encode_rows(histogram)


def count_indistinguishable_pairs(graph: Graph, refinement: ColorRefinement) -> int:
    """Count the pairs of graphs in a collection whose final color histograms are equal."""
    class_sizes = np.bincount(refinement.encode_graphs(graph, refinement.last_round))
    return int((class_sizes * (class_sizes - 1) // 2).sum())


def find_distinguishing_round(
    refinement: ColorRefinement, first_nodes: np.ndarray, second_nodes: np.ndarray
) -> int | None:
    """Return the first round in which two node sets have different color histograms, or None."""
    if len(first_nodes) != len(second_nodes):
        return 0
    # Nodes that are sorted by final color are sorted in every round, so the histograms differ as
    # soon as the two colors at some index do.
    first_colors = np.sort(refinement.final_colors[first_nodes])
    second_colors = np.sort(refinement.final_colors[second_nodes])
    color_pairs = np.sort([first_colors, second_colors], axis=0).T
    rounds = [
        refinement.split_rounds[low + 1 : high + 1].min() for low, high in color_pairs if low < high
    ]
    return int(min(rounds)) if rounds else None


def draw_color_hashes(color_count: int, round_index: int, attempt: int) -> np.ndarray:
    """Draw a random uint64 for each color, seeded by `round_index` and `attempt`."""
    return np.random.default_rng((round_index, attempt)).integers(0, 2**64, color_count, np.uint64)


def update_split_rounds(
    split_rounds: np.ndarray, colors: np.ndarray, refined_colors: np.ndarray, round_index: int
) -> np.ndarray:
    """Return the split round of each refined color.

    Args:
        split_rounds: The split round of each color in `colors`.
        colors: The node colors before the round, of shape (nodes,).
        refined_colors: The node colors after the round. Each class of `colors` must have split
            into consecutive colors.
        round_index: The round that produced `refined_colors`.
    """
    parent_colors = np.empty(refined_colors.max() + 1, np.int32)
    parent_colors[refined_colors] = colors
    is_first_child = np.diff(parent_colors, prepend=-1) != 0
    return np.where(is_first_child, split_rounds[parent_colors], round_index)


def refine_colors(
    graph: Graph,
    node_codes: np.ndarray | None = None,
    edge_codes: np.ndarray | None = None,
    max_rounds: int | None = None,
) -> Job[ColorRefinement]:
    """Run 1-WL color refinement until the colors are stable.

    Args:
        graph: The graph or collection to refine.
        node_codes: Initial colors of shape (nodes,), or None for uniform colors.
        edge_codes: Edge labels of shape (nnz,), in CSR order, or None for unlabeled edges.
        max_rounds: The maximum number of rounds, or None for no limit.

    Returns:
        The colors of every round. They are invariant under a permutation of the nodes.
    """
    if node_codes is None:
        colors = np.zeros(graph.node_count, np.int32)
    else:
        colors = compute_dense_ranks(node_codes)
    split_rounds = np.zeros(colors.max() + 1, np.int32)
    for round_index in itertools.count(1):
        color_count = len(split_rounds)
        if color_count == graph.node_count:
            break
        partial_result = ColorRefinement(colors, split_rounds, is_stable=False)
        if max_rounds is not None and round_index > max_rounds:
            return partial_result
        yield Progress(f"WL round {round_index}", None, partial_result)
        refined_colors = _compute_next_colors(graph, colors, edge_codes, color_count, round_index)
        if refined_colors.max() + 1 == color_count:
            break
        split_rounds = update_split_rounds(split_rounds, colors, refined_colors, round_index)
        colors = refined_colors
    return ColorRefinement(colors, split_rounds, is_stable=True)


def _compute_next_colors(
    graph: Graph,
    colors: np.ndarray,
    edge_codes: np.ndarray | None,
    color_count: int,
    round_index: int,
) -> np.ndarray:
    """Group the nodes by color and by a hash of their neighbors' colors; rehash on a collision."""
    indptr = graph.adjacency.indptr
    indices = graph.adjacency.indices
    node_count = len(colors)
    node_groups = np.empty(node_count, np.int32)
    representatives = np.empty(node_count, np.int32)
    if edge_codes is not None and len(edge_codes):
        # Replace each neighbor with an auxiliary node, colored by (neighbor color, edge label).
        message_colors = compute_dense_ranks(pack_pairs(colors[indices], edge_codes))
        indices = np.arange(node_count, node_count + len(edge_codes), dtype=indices.dtype)
        colors = np.concatenate([colors, message_colors])

    hash_count = int(colors.max()) + 1
    hash_bits = _KEY_BITS - color_count.bit_length()
    for attempt in itertools.count():
        if hash_count > 1:
            color_hashes = draw_color_hashes(hash_count, round_index, attempt)
        else:
            # The sum of ones is the degree, which then determines the order of all later colors.
            color_hashes = np.ones(1, np.uint64)
        keys = hash_neighborhoods(indptr, indices, colors, color_hashes.take(colors), hash_bits)
        group_count = group_keys(keys, node_groups, representatives)
        if has_equal_neighbor_colors(indptr, indices, colors, representatives.take(node_groups)):
            break
    group_colors = np.empty(group_count, np.int32)
    group_colors[np.argsort(keys[representatives[:group_count]])] = np.arange(group_count)
    return group_colors.take(node_groups)
