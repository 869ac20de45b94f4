"""The Weisfeiler-Lehman (WL) colors in each round, and the derivation of one node's color."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import (
    Bars,
    Curve,
    Figure,
    GridCell,
    HitRegion,
    Legend,
    Panel,
    VerticalLine,
)
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Option, Settings
from explorer.core.styles import MUTED
from explorer.structure.attribute_codes import list_initial_colorings
from explorer.structure.color_refinement import (
    ColorRefinement,
    WlSettings,
    count_indistinguishable_pairs,
    find_distinguishing_round,
)
from explorer.structure.two_fwl import can_run_two_fwl, run_wl_test
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    NodeLayout,
    build_count_axis,
    build_graph_panel,
    build_selection_markers,
    find_graph_index,
    format_count,
    get_focus_node,
    get_node_layout,
)
from explorer.views.common.scene import Scene
from explorer.views.common.view import View
from explorer.views.common.wl_colors import (
    MAX_LISTED_CLASSES,
    ColorClasses,
    build_unfolding_tree,
    compute_color_classes,
)
from explorer.views.common.wl_explanation import build_star_legend, build_star_panel
from explorer.views.common.wl_settings import WLDisplaySettings, request_refinement

_MAX_LEGEND_COLORS = 8
_MAX_HIGHLIGHTED_NODES = 300
# Without a selection, the explained node is the one whose degree is closest to this.
_EXAMPLE_NODE_DEGREE = 5
# Regular graphs are stable from round 0, but a pair of them needs later rounds to show why.
_MIN_COLLECTION_ROUNDS = 2


class _DetailCells(NamedTuple):
    """The grid cells of the panels beside the colored graphs."""

    star: GridCell
    tree: GridCell
    class_sizes: GridCell


_SINGLE_GRAPH_CELLS = _DetailCells(star=(1, 0, 1, 2), tree=(0, 4, 1, 2), class_sizes=(1, 2, 1, 2))
_GRAPH_PAIR_CELLS = _DetailCells(star=(1, 0, 1, 2), tree=(1, 2, 1, 2), class_sizes=(1, 4, 1, 2))


def get_displayed_graphs(graph: Graph, settings: Settings) -> tuple[int, ...]:
    """Return the index of the selected graph and, in a collection, of the one compared with it.

    The default for the second graph is the one after the first.
    """
    first_index = find_graph_index(graph, settings[LayoutSettings].member)
    if not graph.collection:
        return (first_index,)
    next_index = (first_index + 1) % graph.graph_count
    second_index = find_graph_index(graph, settings[WLDisplaySettings].versus, next_index)
    return first_index, next_index if second_index == first_index else second_index


def _get_last_round(graph: Graph, refinement: ColorRefinement) -> int:
    """Return the last round that the slider offers."""
    if graph.collection:
        return max(refinement.last_round, _MIN_COLLECTION_ROUNDS)
    return refinement.last_round


def _select_explained_node(scene: Scene, layouts: list[NodeLayout]) -> int:
    """Return the first selected node in `layouts`, or else an example node of the first layout."""
    example_row = np.argmin(abs(layouts[0].graph.degrees - _EXAMPLE_NODE_DEGREE))
    node = int(layouts[0].nodes[example_row])
    for layout in reversed(layouts):
        node = get_focus_node(scene, layout, default=node)
    return node


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    wl_settings = scene.settings[WlSettings]
    refinement = scene.require_result(run_wl_test, graph, wl_settings)
    graph_indices = get_displayed_graphs(graph, scene.settings)
    round_index = min(scene.settings[WLDisplaySettings].rounds, _get_last_round(graph, refinement))
    classes, previous_classes = (
        scene.require_result(compute_color_classes, refinement, index, graph, graph_indices)
        for index in (round_index, max(round_index - 1, 0))
    )
    layouts = [get_node_layout(scene, graph_index) for graph_index in graph_indices]
    node = _select_explained_node(scene, layouts)

    def build_colored_graph(layout: NodeLayout, title: str, cell: GridCell, camera: str) -> Panel:
        colors = classes.colors[layout.nodes]
        marker_colors, shapes = palette.compute_marker_styles(classes.style_codes[colors])
        overlays = []
        if scene.selection:
            same_color_rows = np.flatnonzero(colors == classes.colors[node])
            if len(same_color_rows) <= _MAX_HIGHLIGHTED_NODES:
                overlays.append(build_selection_markers(layout.xy, same_color_rows, MUTED))
        overlays.append(build_selection_markers(layout.xy, layout.find_rows((node,))))
        return build_graph_panel(
            scene=scene,
            layout=layout,
            title=title,
            cell=cell,
            colors=marker_colors,
            shapes=shapes,
            overlays=tuple(overlays),
            camera=camera,
            values=colors,
        )

    if graph.collection:
        first_id, second_id = (graph.collection.ids[index] for index in graph_indices)
        panels = [
            build_colored_graph(layouts[0], f"Graph: {first_id}", (0, 0, 1, 3), camera="graph"),
            build_colored_graph(layouts[1], f"Graph: {second_id}", (0, 3, 1, 3), camera="other"),
        ]
        cells = _GRAPH_PAIR_CELLS
        caption = _describe_graph_pair(scene, refinement, round_index, layouts)
    else:
        title = f"Colors in round {round_index}"
        panels = [
            build_colored_graph(layouts[0], title, (0, 0, 1, 4), camera="graph"),
            _build_color_counts_panel(refinement, round_index),
        ]
        cells = _SINGLE_GRAPH_CELLS
        caption = _describe_single_graph(graph, refinement, round_index, classes)

    legends = [_build_color_legend(classes, round_index)]
    if wl_settings.method == "2-fwl":
        message = "2-FWL colors node pairs. A node's color encodes the multiset of its pair colors."
        panels.append(Panel("Color derivation", cells.star, message=message))
        panels.append(Panel("Unfolding tree", cells.tree, message="Only 1-WL colors encode trees."))
    else:
        star_panel = build_star_panel(
            graph=graph,
            node=node,
            round_index=round_index,
            classes=classes,
            previous_classes=previous_classes,
            cell=cells.star,
        )
        panels.insert(len(layouts), star_panel)
        tree_panel = scene.require_result(
            build_unfolding_tree, graph, refinement, node, round_index, graph_indices
        )
        panels.append(replace(tree_panel, cell=cells.tree))
        if round_index > 0:
            legends.append(build_star_legend(graph, node, round_index, previous_classes))
    panels.append(_build_class_sizes_panel(classes, layouts, cells.class_sizes))
    return Figure(
        caption=caption,
        panels=tuple(panels),
        legends=tuple(legends),
        height_ratios=(3, 2),
        width_ratios=(1,) * 6,
    )


def _describe_graph_pair(
    scene: Scene, refinement: ColorRefinement, round_index: int, layouts: list[NodeLayout]
) -> str:
    """Return a caption that states whether, and in which round, WL distinguishes two graphs."""
    method = scene.settings[WlSettings].method.upper()
    first_round = find_distinguishing_round(refinement, layouts[0].nodes, layouts[1].nodes)
    if first_round is None:
        verb = "never distinguishes" if refinement.is_stable else "has not yet distinguished"
        caption = f"{method} {verb} these two graphs: their color histograms stay equal."
    else:
        relation = "differ" if round_index >= first_round else "are still equal"
        caption = (
            f"{method} distinguishes these two graphs in round {first_round}. "
            f"In round {round_index} their color histograms {relation}."
        )
    if scene.graph.graph_count > 2 and refinement.is_stable:
        pair_count = scene.require_result(_count_equivalent_pairs, scene.graph, refinement)
        caption += f" The collection has {format_count(pair_count, 'indistinguishable pair')}."
    return caption


def _count_equivalent_pairs(graph: Graph, refinement: ColorRefinement) -> Job[int]:
    yield Progress("Comparing all graphs")
    return count_indistinguishable_pairs(graph, refinement)


def _describe_single_graph(
    graph: Graph, refinement: ColorRefinement, round_index: int, classes: ColorClasses
) -> str:
    """Return a caption with the round's color count and the round in which WL converges."""
    singleton_count = int((classes.sizes == 1).sum())
    prefix = (
        f"Round {round_index} has {format_count(len(classes.sizes), 'color')}, and "
        f"{singleton_count:,} of the {format_count(graph.node_count, 'node')} have a unique color"
    )
    if not refinement.is_stable:
        return f"{prefix}; later rounds are not computed yet."
    if round_index == refinement.last_round:
        return f"{prefix}; no further round splits a class."
    return (
        f"{prefix}; the coloring is stable with "
        f"{format_count(refinement.color_counts[-1], 'color')} in round {refinement.last_round}."
    )


def _build_color_legend(classes: ColorClasses, round_index: int) -> Legend:
    entries = [
        palette.build_legend_entry(f"#{color}", style_code)
        for style_code, color in enumerate(classes.colors_by_size[:_MAX_LEGEND_COLORS])
    ]
    entries += palette.build_overflow_entries(len(classes.colors_by_size), len(entries))
    return Legend(f"WL color, round {round_index}", tuple(entries))


def _build_class_sizes_panel(
    classes: ColorClasses, layouts: list[NodeLayout], cell: GridCell
) -> Panel:
    """Return the color histogram of each graph in `layouts`, as grouped bars in that order."""
    graph_count = len(layouts)
    colors = classes.colors_by_size[: MAX_LISTED_CLASSES // graph_count]
    positions = np.arange(1, len(colors) + 1)
    bar_colors, _ = palette.compute_marker_styles(classes.style_codes[colors])
    histograms = np.array(
        [
            np.bincount(classes.colors[layout.nodes], minlength=len(classes.sizes))[colors]
            for layout in layouts
        ]
    )
    bars = tuple(
        Bars(
            x=positions + 0.42 * (index - (graph_count - 1) / 2),
            heights=histogram,
            colors=bar_colors,
            width=0.76 / graph_count,
        )
        for index, histogram in enumerate(histograms)
    )
    title = "Class sizes" if graph_count == 1 else "Color histograms"
    if len(classes.colors_by_size) > len(colors):
        title += f" ({len(colors)} largest)"
    y_axis = build_count_axis(histograms, "Nodes")
    regions = tuple(
        HitRegion(
            x=(position - 0.5, position + 0.5),
            y=y_axis.get_limits(),
            text=(
                f"#{color}: {format_count(classes.sizes[color], 'node')} in total. "
                "Click to select them."
            ),
            nodes=nodes,
        )
        for position, color, nodes in zip(
            positions, colors, classes.largest_class_nodes, strict=False
        )
    )
    return Panel(
        title=title,
        cell=cell,
        marks=bars,
        x=Axis(low=0.3, high=len(colors) + 0.7, label="Color, by size", integer_ticks=True),
        y=y_axis,
        regions=regions,
    )


def _build_color_counts_panel(refinement: ColorRefinement, round_index: int) -> Panel:
    counts = np.array(refinement.color_counts)
    return Panel(
        title="Colors by round",
        cell=(1, 4, 1, 2),
        marks=(VerticalLine(round_index), Curve(np.arange(len(counts)), counts, palette.BLUE)),
        x=Axis(low=0, high=max(refinement.last_round, 1), label="Round", integer_ticks=True),
        y=Axis(low=0, high=1.05 * counts[-1], label="Colors", integer_ticks=True),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    graph = scene.graph
    adjusted: dict[str, Option | None] = {}
    # The controls must stay visible after an error, so that the user can undo its cause.
    with suppress(InputError):
        refinement = request_refinement(scene)
        if refinement:
            rounds = range(_get_last_round(graph, refinement) + 1)
            adjusted["rounds"] = replace(options["rounds"], slider_values=rounds)
    edge_attributes = graph.stored_edges.attributes if graph.stored_edges else ()
    choices_by_setting = {
        "start": list_initial_colorings(graph),
        "edge_labels": ("none", *edge_attributes),
    }
    for name, choices in choices_by_setting.items():
        adjusted[name] = replace(options[name], choices=choices) if len(choices) > 1 else None
    if not can_run_two_fwl(graph):
        adjusted["method"] = None
    return adjusted


VIEW = View(
    name="wl",
    title="WL",
    order=20,
    description=(
        "Two nodes share a color in a round only if, in the previous round, they shared a color "
        "and their neighbors had the same multiset of colors.\n\n"
        "A GNN of L layers cannot distinguish two nodes that share a color in round L, except by "
        "their features.\n\n"
        "Click a node to see why it has its color, or a bar to select all nodes of that color."
    ),
    settings=(WlSettings(), WLDisplaySettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    timeline="rounds",
    is_default_for=lambda graph: graph.graph_count == 2 and not graph.activations,
    displayed_graph_count=2,
)
