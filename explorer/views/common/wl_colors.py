"""The WL color classes of a round, and the unfolding tree that a color encodes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import Mark, Panel, Points, Segments, Text
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.styles import MUTED
from explorer.structure.color_refinement import ColorRefinement
from explorer.views.common import palette

MAX_LISTED_CLASSES = 30

_MAX_TREE_WIDTH = 48
_MAX_TREE_DEPTH = 6
_MAX_ANNOTATED_WIDTH = 16  # A wider level has no room for multiplicities or large markers.


@dataclass(frozen=True, eq=False)
class ColorClasses:
    """The partition of the nodes by WL color in one round.

    Attributes:
        colors: Each node's color, of shape (node_count,).
        sizes: The number of nodes of each color, of shape (color_count,).
        colors_by_size: The colors in the displayed graphs, most frequent first.
        style_codes: Each color's code in the palette, of shape (color_count,).
        largest_class_nodes: The node indices of each of the first `MAX_LISTED_CLASSES` colors
            in `colors_by_size`.
    """

    colors: np.ndarray
    sizes: np.ndarray
    colors_by_size: np.ndarray
    style_codes: np.ndarray
    largest_class_nodes: tuple[np.ndarray, ...]


class _TreeNode(NamedTuple):
    """A node of an unfolding tree, which represents `multiplicity` siblings of the same color."""

    graph_node: int
    parent_row: int
    depth: int
    multiplicity: int
    style_code: int


def compute_color_classes(
    refinement: ColorRefinement, round_index: int, graph: Graph, graph_indices: tuple[int, ...]
) -> Job[ColorClasses]:
    """Compute the color classes of one round.

    Args:
        refinement: The WL colors of `graph`.
        round_index: The round.
        graph: The graph or collection.
        graph_indices: The displayed graphs, whose colors get the most distinct marker styles.
    """
    yield Progress("Counting colors")
    colors = refinement.get_colors(round_index)
    sizes = np.bincount(colors)
    is_displayed = np.isin(graph.membership, graph_indices)
    displayed_sizes = np.bincount(colors[is_displayed], minlength=len(sizes))
    color_order = np.argsort(-displayed_sizes, kind="stable")
    colors_by_size = color_order[: np.count_nonzero(displayed_sizes)]
    return ColorClasses(
        colors=colors,
        sizes=sizes,
        colors_by_size=colors_by_size,
        style_codes=np.argsort(color_order),
        largest_class_nodes=tuple(
            np.flatnonzero(colors == color) for color in colors_by_size[:MAX_LISTED_CLASSES]
        ),
    )


def build_unfolding_tree(
    graph: Graph,
    refinement: ColorRefinement,
    node: int,
    round_index: int,
    graph_indices: tuple[int, ...],
) -> Job[Panel]:
    """Build a panel with the unfolding tree of the color that `node` has in `round_index`.

    Depth d shows the colors of round `round_index - d`. Siblings of the same color are drawn
    once, with their multiplicity. A tree that is too deep or too wide is truncated.
    """
    classes = yield from compute_color_classes(refinement, round_index, graph, graph_indices)
    root_color = classes.colors[node]
    root = _TreeNode(
        graph_node=node,
        parent_row=0,
        depth=0,
        multiplicity=1,
        style_code=classes.style_codes[root_color],
    )
    tree = [root]
    for depth in range(1, min(round_index, _MAX_TREE_DEPTH) + 1):
        classes = yield from compute_color_classes(
            refinement, round_index - depth, graph, graph_indices
        )
        children = _expand_leaves(graph, tree, classes)
        is_too_wide = len(children) > _MAX_TREE_WIDTH
        if not children or (is_too_wide and depth > 1):
            break
        tree += children[:_MAX_TREE_WIDTH]
        if is_too_wide:
            break

    tree_depth = tree[-1].depth
    leaf_count = sum(tree_node.depth == tree_depth for tree_node in tree)
    title = f"Unfolding tree of #{root_color}"
    if graph.degrees[node] and (tree_depth < round_index or leaf_count == _MAX_TREE_WIDTH):
        title += " (truncated)"
    return Panel(
        title=title,
        cell=(0, 0, 1, 1),
        marks=_build_tree_marks(tree, round_index),
        x=Axis(-0.24, 1.08),
        y=Axis(-tree_depth - 0.45, 0.25),
    )


def _expand_leaves(graph: Graph, tree: list[_TreeNode], classes: ColorClasses) -> list[_TreeNode]:
    """Return the next level of `tree`: one child for each distinct neighbor color of each leaf."""
    children = []
    for parent_row, parent in enumerate(tree):
        if parent.depth < tree[-1].depth:
            continue
        neighbors = graph.get_neighbors(parent.graph_node)
        colors, first_indices, counts = np.unique(
            classes.colors[neighbors], return_index=True, return_counts=True
        )
        children += [
            _TreeNode(
                graph_node=neighbor,
                parent_row=parent_row,
                depth=parent.depth + 1,
                multiplicity=count,
                style_code=classes.style_codes[color],
            )
            for neighbor, color, count in zip(neighbors[first_indices], colors, counts, strict=True)
        ]
    return children


def _build_tree_marks(tree: list[_TreeNode], round_index: int) -> tuple[Mark, ...]:
    """Return the marks of `tree`, with evenly spaced leaves and each parent above its children."""
    depths = np.array([tree_node.depth for tree_node in tree])
    parent_rows = np.array([tree_node.parent_row for tree_node in tree])
    level_widths = np.bincount(depths)
    leaf_count = level_widths[-1]
    first_leaf_row = len(tree) - leaf_count
    x = np.zeros(len(tree))
    x[first_leaf_row:] = (np.arange(leaf_count) + 0.5) / leaf_count
    for row in reversed(range(first_leaf_row)):
        x[row] = x[1:][parent_rows[1:] == row].mean()

    xy = np.column_stack([x, -depths])
    endpoints = np.column_stack([parent_rows, np.arange(len(tree))])[1:]
    style_codes = np.array([tree_node.style_code for tree_node in tree])
    colors, shapes = palette.compute_marker_styles(style_codes)
    marker_size = 12 if leaf_count <= _MAX_ANNOTATED_WIDTH else 7
    multiplicity_labels = [
        Text(
            x=x[row] + 0.01,
            y=-tree_node.depth - 0.06,
            text=f"×{tree_node.multiplicity}",
            color=MUTED,
            anchor=(0, 0),
            size=10,
        )
        for row, tree_node in enumerate(tree)
        if tree_node.multiplicity > 1 and level_widths[tree_node.depth] <= _MAX_ANNOTATED_WIDTH
    ]
    round_labels = [
        Text(
            x=-0.2,
            y=-depth,
            text=f"round {round_index - depth}",
            color=MUTED,
            anchor=(0, 0.5),
            size=10,
        )
        for depth in range(len(level_widths))
    ]
    return (
        Segments(xy, endpoints, opacity=0.6),
        Points(xy=xy, colors=colors, shapes=shapes, size=marker_size),
        *multiplicity_labels,
        *round_labels,
    )
