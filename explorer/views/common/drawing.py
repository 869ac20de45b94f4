"""Building blocks shared by views: the node layout, the graph panel and fitted axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, SupportsInt

import numpy as np

from explorer.core.axis import Axis
from explorer.core.columns import Column
from explorer.core.errors import InputError
from explorer.core.figure import Curve, GridCell, Mark, Panel, Points, Segments
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, map_progress
from explorer.core.settings import option
from explorer.core.styles import FAINT, FOREGROUND, HOLLOW_CIRCLE, compute_edge_opacity
from explorer.kernels.level_of_detail import MAX_EDGES
from explorer.structure.layout import compute_layout, compute_stress_layout, scale_to_unit_square
from explorer.views.common.palette import truncate_text
from explorer.views.common.scene import Computation, Scene

# A plot with fewer points than this has room for large markers, and shows its outliers.
SMALL_PLOT_POINT_COUNT = 200

_MAX_CURVE_POINTS = 300
_MAX_STRESS_LAYOUT_NODES = 200
_MAX_NODE_NAME_LENGTH = 20
_LAYOUT_MARGIN = 0.07
_PERCENTILE_SAMPLE_SIZE = 4000
_MAX_LARGE_SELECTION_MARKERS = 3
_LOG_AXIS_COUNT_THRESHOLD = 200
_LOG_AXIS_RATIO_THRESHOLD = 50


@dataclass(frozen=True)
class LayoutSettings:
    """Which graph of a collection is drawn, and where its node positions come from."""

    layout: str = option(
        "file",
        "Layout",
        "file: the coordinates in the file, if it has any. forces: a force-directed layout.",
        choices=("file", "forces"),
        is_applicable=lambda graph: graph.positions is not None and graph.layout_positions is None,
    )
    member: str = option(
        "",
        "Graph",
        "The id of the graph of the collection to show.",
        flag="graph",
        is_applicable=lambda _: False,  # The window sets it through the graph table.
    )


@dataclass(frozen=True, eq=False)
class NodeLayout:
    """The positions at which the nodes of a graph are drawn.

    Attributes:
        graph: The drawn graph, which may be a subgraph of the loaded one.
        xy: The node positions, of shape (node_count, 2).
        nodes: Each row's node index in the loaded graph, in ascending order.
    """

    graph: Graph
    xy: np.ndarray
    nodes: np.ndarray

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The x and y axes that contain all nodes."""
        return fit_bounding_axes(self.xy, _LAYOUT_MARGIN)

    @cached_property
    def edges(self) -> Segments:
        """The mark that draws the edges."""
        return Segments(
            xy=self.xy,
            endpoints=self.graph.edges,
            color=FAINT,
            opacity=compute_edge_opacity(self.graph.edge_count),
        )

    @cached_property
    def largest_component(self) -> "NodeLayout":
        """The layout restricted to the largest connected component."""
        component, rows = self.graph.largest_component
        return NodeLayout(component, self.xy[rows], self.nodes[rows])

    def get_node_name(self, row: int) -> str:
        """Return the truncated display name of the node at `xy[row]`."""
        return truncate_text(self.graph.get_display_name(row), _MAX_NODE_NAME_LENGTH)

    def find_rows(self, node_indices: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the rows of `xy` for `node_indices`, omitting nodes that are not drawn."""
        node_indices = np.asarray(node_indices, np.intp)
        rows_equal_node_indices = len(self.nodes) == self.nodes[-1] + 1
        if rows_equal_node_indices:
            return node_indices[node_indices < len(self.nodes)]
        return np.searchsorted(self.nodes, node_indices[np.isin(node_indices, self.nodes)])


def find_graph_index(graph: Graph, graph_id: str, default: int = 0) -> int:
    """Return the index of the graph with `graph_id` in a collection.

    Returns `default` if `graph_id` is empty or `graph` is not a collection.

    Raises:
        InputError: If the collection has no graph with that id.
    """
    if not (graph.collection and graph_id):
        return default
    matches = np.flatnonzero(graph.collection.ids == graph_id)
    if not len(matches):
        raise InputError(f"no graph of the collection has the id {graph_id!r}")
    return int(matches[0])


def get_selected_graph_index(scene: Scene) -> int:
    """Return the index of the selected graph of a collection, or 0 for a single graph."""
    return find_graph_index(scene.graph, scene.settings[LayoutSettings].member)


def attach_layout(graph: Graph, results: Mapping[Computation, Any]) -> Graph:
    """Return `graph` with `layout_positions` set, if `results` contains its computed layout."""
    layout = results.get(Computation(_compute_node_layout, (graph, False, 0)))
    if layout and graph.positions is None and not graph.collection:
        return replace(graph, layout_positions=layout.xy)
    return graph


def get_node_layout(scene: Scene, graph_index: int | None = None) -> NodeLayout:
    """Return the layout of the scene's graph.

    Args:
        scene: The scene, which computes and caches the layout.
        graph_index: The graph of a collection to lay out. The default is the selected one.

    Raises:
        ComputationPending: If the layout has no result yet.
    """
    use_file_positions = (
        scene.graph.positions is not None and scene.settings[LayoutSettings].layout == "file"
    )
    if graph_index is None:
        graph_index = get_selected_graph_index(scene)
    return scene.require_result(_compute_node_layout, scene.graph, use_file_positions, graph_index)


def get_focus_node(scene: Scene, layout: NodeLayout, default: SupportsInt) -> int:
    """Return the first selected node that is in `layout`, or `default` if there is none."""
    rows = layout.find_rows(scene.selection.array)
    return int(layout.nodes[rows[0]]) if len(rows) else int(default)


def _compute_node_layout(
    graph: Graph, use_file_positions: bool, graph_index: int
) -> Job[NodeLayout]:
    """Compute the layout of `graph`, or of the graph at `graph_index` if it is a collection."""
    nodes = graph.get_graph_nodes(graph_index)
    drawn_graph = graph
    if graph.collection:
        name = f"{graph.name}, graph {graph.collection.ids[graph_index]}"
        drawn_graph = replace(graph.extract_subgraph(nodes), name=name)

    if graph.layout_positions is not None:
        stored_xy = graph.layout_positions[nodes]
        if np.isfinite(stored_xy).all():
            return NodeLayout(drawn_graph, stored_xy, nodes)
    if use_file_positions and drawn_graph.positions is not None:
        return NodeLayout(drawn_graph, scale_to_unit_square(drawn_graph.positions), nodes)
    if graph.collection and len(nodes) <= _MAX_STRESS_LAYOUT_NODES:
        stress_xy = compute_stress_layout(drawn_graph.adjacency.toarray())
        return NodeLayout(drawn_graph, stress_xy, nodes)

    def create_layout(xy: np.ndarray) -> NodeLayout:
        layout = NodeLayout(drawn_graph, xy, nodes)
        _ = layout.axes  # Fill the cached property here, and not on the GUI thread.
        return layout

    def convert_progress(progress: Progress) -> Progress:
        if progress.partial_result is None:
            return progress
        return replace(progress, partial_result=create_layout(progress.partial_result))

    xy = yield from map_progress(compute_layout(drawn_graph), convert_progress)
    return create_layout(xy)


def build_selection_markers(xy: np.ndarray, rows: np.ndarray, color: str = FOREGROUND) -> Points:
    """Return hollow circles around the points `xy[rows]`, smaller if the plot is crowded."""
    has_room = len(rows) <= _MAX_LARGE_SELECTION_MARKERS or len(xy) < SMALL_PLOT_POINT_COUNT
    return Points(
        xy=xy.take(rows, axis=0), colors=color, shapes=HOLLOW_CIRCLE, size=19 if has_room else 9
    )


def build_graph_panel(
    scene: Scene,
    layout: NodeLayout,
    title: str,
    cell: GridCell,
    colors: np.ndarray | str,
    shapes: np.ndarray | int = 0,
    overlays: tuple[Mark, ...] = (),
    camera: str = "graph",
    values: Column | None = None,
) -> Panel:
    """Return a node-link diagram with the selected nodes marked.

    Args:
        scene: The scene, which holds the selection.
        layout: The graph and its node positions.
        title: The panel's title.
        cell: The panel's location in the figure's grid.
        colors: One packed color for each row of `layout.xy`, or one color for all.
        shapes: One marker shape for each row, or one for all.
        overlays: Marks to draw over the nodes and under the selection markers.
        camera: The name of the pan and zoom state.
        values: The data that `colors` encode, for tooltips.
    """
    if layout.graph.edge_count > MAX_EDGES:
        title += " (zoom in for all edges)"
    points = Points(
        xy=layout.xy,
        colors=colors,
        shapes=shapes,
        nodes=layout.nodes,
        get_name=layout.get_node_name,
        values=values,
    )
    selection_markers = build_selection_markers(layout.xy, layout.find_rows(scene.selection.array))
    x_axis, y_axis = layout.axes
    return Panel(
        title=title,
        cell=cell,
        marks=(layout.edges, points, *overlays, selection_markers),
        x=x_axis,
        y=y_axis,
        camera=camera,
    )


def fit_bounding_axes(xy: np.ndarray, padding: float) -> tuple[Axis, Axis]:
    """Return x and y axes that extend `padding` beyond the bounding box of `xy`."""
    x_axis, y_axis = (
        Axis(float(coordinates.min()) - padding, float(coordinates.max()) + padding)
        for coordinates in xy.T
    )
    return x_axis, y_axis


def fit_embedding_axes(xy: np.ndarray, margin: float = 0.12) -> tuple[Axis, Axis]:
    """Return x and y axes from the 1st to the 99th percentile of `xy`.

    Args:
        xy: The positions, of shape (point_count, 2). With few points, the axes contain all.
        margin: The padding on each side, as a fraction of the larger range.
    """
    if len(xy) < SMALL_PLOT_POINT_COUNT:
        low, high = xy.min(axis=0), xy.max(axis=0)
    else:
        sample = xy[:: 1 + len(xy) // _PERCENTILE_SAMPLE_SIZE]
        low, high = np.percentile(sample, (1, 99), axis=0)
    padding = margin * (high - low).max() or float(abs(high).max()) or 1.0
    x_axis = Axis(float(low[0] - padding), float(high[0] + padding))
    y_axis = Axis(float(low[1] - padding), float(high[1] + padding))
    return x_axis, y_axis


def build_history_curves(
    train: np.ndarray, validation: np.ndarray, scale: float, color: str, dashed: bool = False
) -> list[Curve]:
    """Return a thin training curve and a thick validation curve over the epochs.

    Args:
        train: A training loss or score, of shape (epochs,). Non-finite values are omitted.
        validation: The same quantity on the validation set.
        scale: The factor that converts the values to axis units.
        color: The color of both curves.
        dashed: Whether both curves are dashed.
    """
    epoch_indices = np.unique(np.linspace(0, len(train) - 1, _MAX_CURVE_POINTS).astype(int))

    def build_curve(series: np.ndarray, width: float, name: str) -> Curve:
        values = scale * series[epoch_indices]
        is_finite = np.isfinite(values)
        return Curve(
            x=epoch_indices[is_finite] + 1,
            y=values[is_finite],
            color=color,
            dashed=dashed,
            width=width,
            name=name,
        )

    return [
        build_curve(train, width=0.8, name="training"),
        build_curve(validation, width=2.0, name="validation"),
    ]


def build_count_axis(counts: np.ndarray, label: str) -> Axis:
    """Return an axis for `counts`, with a log scale if the maximum is far above the median."""
    max_count = float(counts.max(initial=1))
    if max_count > _LOG_AXIS_COUNT_THRESHOLD:
        median_count = np.median(counts[counts > 0])
        if max_count > _LOG_AXIS_RATIO_THRESHOLD * median_count:
            return Axis(low=0.5, high=1.5 * max_count, label=label, scale="log")
    return Axis(low=0, high=1.05 * max_count, label=label, integer_ticks=True)


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format `count` with the singular or plural of `noun`. The default plural appends "s".

    >>> format_count(1, "node"), format_count(2708, "node"), format_count(0, "class", "classes")
    ('1 node', '2,708 nodes', '0 classes')
    """
    if count == 1:
        return f"{count:,} {noun}"
    return f"{count:,} {plural or noun + 's'}"
