"""The graph colored by a node attribute, with its degree and class distributions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.columns import Categories, Column
from explorer.core.figure import Bars, Colorbar, Figure, Legend, Panel
from explorer.core.graph import SPLIT_NAMES, TRAIN, Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Option, option
from explorer.formats.columns import require_column, to_categories
from explorer.structure.statistics import compute_homophily
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    build_count_axis,
    build_graph_panel,
    format_count,
    get_node_layout,
)
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

# An integer attribute with at most this many distinct values is colored as a categorical one.
_MAX_INTEGER_CATEGORIES = 12
_MAX_DEGREE_BINS = 60
_MAX_CLASS_BARS = 40
_MAX_CLASS_TICKS = 13
_TOTAL_CLASS_LABEL_LENGTH = 48
_MIN_CLASS_LABEL_LENGTH = 3
_MAX_GRAPH_NAME_LENGTH = 50


@dataclass(frozen=True)
class ColorSettings:
    """The node attribute that the colors encode. An empty name selects the default."""

    color: str = option("", "Color by", "A node attribute, or degree, component or split.")


class _NodeColoring(NamedTuple):
    """The colors and marker shapes that encode `values` for all nodes, and their legend."""

    colors: np.ndarray
    shapes: np.ndarray | int
    legend: Legend | Colorbar
    values: Column


class _GraphSummary(NamedTuple):
    """The parts of the figure that depend only on the graph."""

    caption: str
    degree_panel: Panel
    class_panel: Panel


def _list_color_columns(graph: Graph) -> tuple[str, ...]:
    """Return the valid values of the setting `color`, starting with the default."""
    names = [graph.label_column or "degree", "degree", "component"]
    if graph.train_node_count:
        names.append("split")
    return tuple(dict.fromkeys([*names, *graph.attributes]))


def _get_color_column(graph: Graph, name: str) -> Column:
    """Return the attribute `name`, or else the derived column degree, split or component."""
    if name == graph.label_column:
        return graph.labels
    if name in graph.attributes:
        column = graph.attributes[name]
        if isinstance(column, np.ndarray) and len(np.unique(column)) <= _MAX_INTEGER_CATEGORIES:
            has_fractional_values = np.nansum(column % 1) != 0
            return column if has_fractional_values else to_categories(column)
        return column
    if name == "degree":
        return graph.degrees.astype(np.float64)
    if name == "split":
        return Categories(graph.split - TRAIN, SPLIT_NAMES[TRAIN:])
    return to_categories(graph.components + 1.0)


def _compute_node_coloring(graph: Graph, column_name: str) -> Job[_NodeColoring]:
    yield Progress("Computing node colors")
    column = _get_color_column(graph, column_name)
    if isinstance(column, Categories):
        colors, shapes = palette.compute_marker_styles(column.codes)
        legend = palette.build_legend(column_name, column)
        return _NodeColoring(colors=colors, shapes=shapes, legend=legend, values=column)
    colorbar = palette.fit_colorbar(column_name, column)
    colors = palette.map_colors(column, colorbar)
    return _NodeColoring(colors=colors, shapes=0, legend=colorbar, values=column)


def _summarize_graph(graph: Graph) -> Job[_GraphSummary]:
    yield Progress("Computing graph statistics")
    if graph.collection:
        subgraphs = format_count(graph.graph_count, "graph")
    else:
        subgraphs = format_count(graph.component_count, "component")
    caption = (
        f"{format_count(graph.node_count, 'node')} and {format_count(graph.edge_count, 'edge')} "
        f"in {subgraphs}, with a mean degree of {graph.degrees.mean():.1f}"
    )
    homophily = compute_homophily(graph)
    if homophily:
        caption += (
            f"; {homophily.observed:.0%} of the edges are within a class (edge homophily), "
            f"against {homophily.expected:.0%} expected by chance"
        )
    return _GraphSummary(f"{caption}.", _build_degree_panel(graph), _build_class_panel(graph))


def _build_degree_panel(graph: Graph) -> Panel:
    """Return the histogram of the node degrees."""
    bin_width = 1 + int(graph.degrees.max()) // _MAX_DEGREE_BINS
    counts = np.bincount(graph.degrees // bin_width)
    nonempty_bins = np.flatnonzero(counts)
    bars = Bars(
        x=nonempty_bins * bin_width + (bin_width - 1) / 2,
        heights=counts[nonempty_bins],
        colors=palette.BLUE,
        width=0.85 * bin_width,
    )
    return Panel(
        title="Degrees" if bin_width == 1 else f"Degrees (bin width {bin_width:,})",
        cell=(0, 1, 1, 1),
        marks=(bars,),
        x=Axis(
            low=-bin_width,
            high=(len(counts) + 0.2) * bin_width,
            label="Degree",
            integer_ticks=True,
        ),
        y=build_count_axis(counts, "Nodes"),
    )


def _build_class_panel(graph: Graph) -> Panel:
    """Return the class sizes of the nodes, or of the graphs of a collection."""
    items = graph.collection or graph
    class_names = items.labels.names
    cell = (1, 1, 1, 1)
    if not class_names:
        return Panel("Classes", cell, message="This graph has no labels.")
    counts = items.labels.count_values()[:_MAX_CLASS_BARS]
    codes = np.arange(len(counts))
    colors, _ = palette.compute_marker_styles(codes)
    max_name_length = max(_TOTAL_CLASS_LABEL_LENGTH // len(counts), _MIN_CLASS_LABEL_LENGTH)
    ticks = tuple(
        (code, palette.truncate_text(class_names[code], max_name_length))
        for code in range(0, len(counts), 1 + len(counts) // _MAX_CLASS_TICKS)
    )
    title = "Classes"
    if len(class_names) > _MAX_CLASS_BARS:
        title += f" (first {_MAX_CLASS_BARS})"
    x_label = palette.truncate_text(items.label_column)
    return Panel(
        title=title,
        cell=cell,
        marks=(Bars(codes, counts, colors),),
        x=Axis(low=-0.7, high=len(counts) - 0.3, label=x_label, tick_labels=ticks),
        y=build_count_axis(counts, "Graphs" if graph.collection else "Nodes"),
    )


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    column_names = _list_color_columns(graph)
    requested_name = scene.settings[ColorSettings].color or column_names[0]
    column_name = require_column(column_names, requested_name)
    colors, shapes, legend, values = scene.require_result(
        _compute_node_coloring, graph, column_name
    )
    summary = scene.require_result(_summarize_graph, graph)
    layout = get_node_layout(scene)
    if graph.collection:
        colors = colors[layout.nodes]
        values = values[layout.nodes]
        if isinstance(shapes, np.ndarray):
            shapes = shapes[layout.nodes]
    graph_name = palette.truncate_text(layout.graph.name, _MAX_GRAPH_NAME_LENGTH)
    graph_panel = build_graph_panel(
        scene=scene,
        layout=layout,
        title=f"{graph_name}, colored by {palette.truncate_text(column_name)}",
        cell=(0, 0, 2, 1),
        colors=colors,
        shapes=shapes,
        values=values,
    )
    return Figure(
        caption=summary.caption,
        panels=(graph_panel, summary.degree_panel, summary.class_panel),
        legends=(legend,),
        height_ratios=(1, 1),
        width_ratios=(7, 3),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    return {"color": replace(options["color"], choices=_list_color_columns(scene.graph))}


VIEW = View(
    name="overview",
    title="Overview",
    order=10,
    description="Drag to pan, scroll to zoom, and hover over a node to see its attributes.",
    settings=(ColorSettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
)
