"""The star diagram that explains a node's WL color by the multiset of its neighbors' colors."""

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import GridCell, Legend, Mark, Panel, Points, Segments, Text
from explorer.core.graph import Graph
from explorer.core.styles import MUTED
from explorer.views.common import palette
from explorer.views.common.wl_colors import ColorClasses

_MAX_NEIGHBOR_COLORS = 10
_MAX_NODE_NAME_LENGTH = 16
_ROUNDING_TOLERANCE = 1e-9


def _count_neighbor_colors(
    graph: Graph, node: int, classes: ColorClasses
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct colors of the neighbors of `node` and their counts, the largest first."""
    colors, counts = np.unique(classes.colors[graph.get_neighbors(node)], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return colors[order], counts[order]


def build_star_legend(
    graph: Graph, node: int, round_index: int, previous_classes: ColorClasses
) -> Legend:
    """Return the legend of the star, whose colors are numbered as in the previous round."""
    neighbor_colors, _ = _count_neighbor_colors(graph, node, previous_classes)
    colors = dict.fromkeys([previous_classes.colors[node], *neighbor_colors[:_MAX_NEIGHBOR_COLORS]])
    entries = (
        palette.build_legend_entry(f"#{color}", previous_classes.style_codes[color])
        for color in colors
    )
    return Legend(f"Round {round_index - 1} (star)", tuple(entries))


def build_star_panel(
    graph: Graph,
    node: int,
    round_index: int,
    classes: ColorClasses,
    previous_classes: ColorClasses,
    cell: GridCell,
) -> Panel:
    """Return a star with the previous colors of `node` and of its neighbors.

    Args:
        graph: The graph.
        node: The node at the center.
        round_index: The round of the explained color.
        classes: The color classes in that round.
        previous_classes: The color classes in the round before it.
        cell: The panel's location in the figure's grid.
    """
    node_name = palette.truncate_text(graph.get_display_name(node), _MAX_NODE_NAME_LENGTH)
    title = f"Why node {node_name} has color #{classes.colors[node]}"
    if round_index == 0:
        message = "Round 0 has the initial colors: no neighbors are aggregated yet."
        return Panel(title, cell, message=message)

    neighbor_colors, counts = _count_neighbor_colors(graph, node, previous_classes)
    leaf_colors = neighbor_colors[:_MAX_NEIGHBOR_COLORS]
    leaf_count = len(leaf_colors)
    angles = np.pi / 2 - 2 * np.pi * (np.arange(leaf_count) + 0.5) / max(leaf_count, 1)
    xy = np.vstack([[0, 0], np.column_stack([np.cos(angles), np.sin(angles)])])
    endpoints = np.column_stack([np.zeros(leaf_count, int), np.arange(1, len(xy))])
    center_color = previous_classes.colors[node]
    style_codes = previous_classes.style_codes[[center_color, *leaf_colors]]
    marker_colors, shapes = palette.compute_marker_styles(style_codes)
    marks: list[Mark] = [
        Segments(xy, endpoints, opacity=0.6),
        Points(xy=xy, colors=marker_colors, shapes=shapes, size=17),
    ]
    for (x, y), color, count in zip(xy[1:], leaf_colors, counts[:leaf_count], strict=True):
        text = f"{count} × #{color}"
        if x > -_ROUNDING_TOLERANCE:
            marks.append(Text(x=x + 0.2, y=y, text=text, anchor=(0, 0.5)))
        else:
            marks.append(Text(x=x - 0.2, y=y, text=text, anchor=(1, 0.5)))

    neighbors = "these neighbors" if leaf_count else "no neighbors"
    footnote = f"Round {round_index - 1}: #{center_color}, with {neighbors}"
    if len(neighbor_colors) > leaf_count:
        footnote += f", {len(neighbor_colors) - leaf_count:,} more colors"
    marks.append(Text(x=0, y=-1.45, text=footnote, color=MUTED))
    return Panel(
        title=title,
        cell=cell,
        marks=tuple(marks),
        x=Axis(-2.2, 2.2),
        y=Axis(-1.7, 1.3),
        camera="neighbors",
    )
