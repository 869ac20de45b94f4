"""The k-hop neighborhood of a node in a radial layout."""

from dataclasses import dataclass

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Bars,
    Curve,
    Figure,
    HitRegion,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Segments,
    Text,
)
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import option
from explorer.core.styles import FAINT, HOLLOW_CIRCLE, MARKER_SHAPES, MUTED, compute_edge_opacity
from explorer.kernels.traversal import compute_hop_distances
from explorer.structure.neighbor_sampling import SampledNeighborhood, sample_neighborhood
from explorer.views.common import palette
from explorer.views.common.drawing import build_count_axis, build_selection_markers, format_count
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_MAX_DRAWN_NODES = 5000
_LARGE_MARKER_NODE_LIMIT = 500
_MAX_NODE_NAME_LENGTH = 20
_CIRCLE_POINT_COUNT = 120
# Non-tree edges are drawn as faint as if there were this many times more of them.
_NON_TREE_EDGE_FADE_FACTOR = 4
_SQUARE = MARKER_SHAPES.index("square")


@dataclass(frozen=True)
class NeighborhoodSettings:
    """The radius of the neighborhood, and the number of neighbors sampled at each node."""

    hops: int = option(
        2,
        "Hops",
        "The maximum distance from the node.",
        bounds=(1, 8),
        slider_values=range(1, 9),
    )
    max_neighbors: int = option(
        12,
        "Max neighbors",
        "At a node with a higher degree, only a random sample of this many neighbors is drawn.",
        bounds=(1, 256),
        slider_values=(2, 3, 5, 8, 12, 20, 32, 64, 128, 256),
    )


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """A sampled k-hop neighborhood and its radial layout. A *row* is an index into `nodes`.

    Attributes:
        nodes: The node indices, sorted by distance from the root.
        hop_distances: Each row's distance from the root.
        xy: Each row's position, of shape (len(nodes), 2).
        tree_edges: The edges of the breadth-first tree, as pairs of rows.
        non_tree_edges: The other edges between the nodes, as pairs of rows.
        capped_rows: The rows whose neighbors were subsampled.
        full_hop_sizes: The number of nodes at each distance without sampling, of shape (k + 1,).
    """

    nodes: np.ndarray
    hop_distances: np.ndarray
    xy: np.ndarray
    tree_edges: np.ndarray
    non_tree_edges: np.ndarray
    capped_rows: np.ndarray
    full_hop_sizes: np.ndarray


def _compute_radial_angles(parent_rows: np.ndarray) -> np.ndarray:
    """Return the angle of each tree node, in a sector proportional to its subtree's leaf count.

    Row 0 is the root, and each parent precedes its children.
    """
    leaf_counts = np.zeros(len(parent_rows))
    for row in reversed(range(len(parent_rows))):
        leaf_counts[row] = max(leaf_counts[row], 1)
        if row > 0:
            leaf_counts[parent_rows[row]] += leaf_counts[row]
    sector_starts = np.zeros(len(parent_rows))
    allocated_widths = np.zeros(len(parent_rows))
    for row, parent in enumerate(parent_rows[1:], 1):
        sector_starts[row] = sector_starts[parent] + allocated_widths[parent]
        allocated_widths[parent] += leaf_counts[row]
    return 2 * np.pi * (sector_starts + leaf_counts / 2) / leaf_counts[0]


def _sample_by_distance(
    graph: Graph, root: int, settings: NeighborhoodSettings, distances: np.ndarray
) -> SampledNeighborhood:
    """Sample a neighborhood of `root` in which hop h contains only nodes at distance h.

    A neighbor that is not sampled must not reappear in a later hop through a longer path.
    """
    generator = np.random.default_rng(0)
    sample = SampledNeighborhood(
        nodes_by_hop=[np.array([root])], edges_by_hop=[np.zeros((2, 0), np.int64)]
    )
    for hop in range(1, settings.hops + 1):
        frontier = sample.nodes_by_hop[-1]
        one_hop = sample_neighborhood(graph, frontier, 1, settings.max_neighbors, generator)
        nodes, edges = one_hop.nodes_by_hop[1], one_hop.edges_by_hop[1]
        sample.nodes_by_hop.append(nodes[distances[nodes] == hop])
        sample.edges_by_hop.append(edges[:, distances[edges[1]] == hop])
    return sample


def compute_neighborhood(
    graph: Graph, root: int, settings: NeighborhoodSettings
) -> Job[Neighborhood]:
    """Sample and lay out the neighborhood of `root`, omitting hops that exceed the node limit."""
    yield Progress("Sampling the neighborhood")
    distances = compute_hop_distances(graph.adjacency, [root])
    sample = _sample_by_distance(graph, root, settings, distances)
    hop_sizes = np.array([len(hop_nodes) for hop_nodes in sample.nodes_by_hop])
    level_count = np.count_nonzero((hop_sizes > 0) & (hop_sizes.cumsum() <= _MAX_DRAWN_NODES))
    nodes = np.concatenate(sample.nodes_by_hop[:level_count])
    hop_distances = np.repeat(np.arange(level_count), hop_sizes[:level_count])

    sources, targets = np.hstack(sample.edges_by_hop[:level_count])
    parent_by_node = np.zeros(graph.node_count, np.int32)
    parent_by_node[targets[::-1]] = sources[::-1]  # Reversed, so that the first edge is kept.
    parent_by_node[root] = root
    row_by_node = np.zeros(graph.node_count, np.int32)
    row_by_node[nodes] = np.arange(len(nodes))
    parent_rows = row_by_node[parent_by_node[nodes]]
    angles = _compute_radial_angles(parent_rows)

    edges = np.column_stack(graph.adjacency[nodes][:, nodes].tocoo().coords)
    edges = edges[edges[:, 0] < edges[:, 1]]
    is_tree_edge = parent_rows[edges[:, 1]] == edges[:, 0]
    is_expanded = hop_distances < level_count - 1
    capped_rows = np.flatnonzero((graph.degrees[nodes] > settings.max_neighbors) & is_expanded)
    yield Progress("Counting nodes by distance")
    # Bin 0 counts the unreachable nodes, whose distance is -1.
    distance_counts = np.bincount(distances + 1, minlength=settings.hops + 2)
    return Neighborhood(
        nodes=nodes,
        hop_distances=hop_distances,
        xy=hop_distances[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]),
        tree_edges=edges[is_tree_edge],
        non_tree_edges=edges[~is_tree_edge],
        capped_rows=capped_rows,
        full_hop_sizes=distance_counts[1 : settings.hops + 2],
    )


def _build_radial_panel(graph: Graph, neighborhood: Neighborhood, root_name: str) -> Panel:
    """Return the neighborhood, colored by class or, without labels, by distance."""
    xy, nodes = neighborhood.xy, neighborhood.nodes
    style_codes = graph.labels.codes[nodes] if graph.class_count else neighborhood.hop_distances
    colors, shapes = palette.compute_marker_styles(style_codes)

    def get_node_name(row: int) -> str:
        return palette.truncate_text(graph.get_display_name(nodes[row]), _MAX_NODE_NAME_LENGTH)

    max_radius = max(neighborhood.hop_distances[-1], 1)
    angles = np.linspace(0, 2 * np.pi, _CIRCLE_POINT_COUNT)
    circles = [
        Curve(
            x=radius * np.cos(angles),
            y=radius * np.sin(angles),
            color=FAINT,
            dashed=True,
            width=0.6,
        )
        for radius in range(1, max_radius + 1)
    ]
    tree_edges, non_tree_edges = neighborhood.tree_edges, neighborhood.non_tree_edges
    marks: tuple[Mark, ...] = (
        Segments(
            xy=xy,
            endpoints=non_tree_edges,
            color=FAINT,
            opacity=compute_edge_opacity(_NON_TREE_EDGE_FADE_FACTOR * len(non_tree_edges)),
        ),
        Segments(
            xy=xy, endpoints=tree_edges, color=MUTED, opacity=compute_edge_opacity(len(tree_edges))
        ),
        Points(xy=xy, colors=colors, shapes=shapes, nodes=nodes, get_name=get_node_name),
        Points(
            xy=xy[neighborhood.capped_rows],
            colors=palette.ORANGE,
            shapes=HOLLOW_CIRCLE,
            size=17 if len(nodes) < _LARGE_MARKER_NODE_LIMIT else 10,
        ),
        build_selection_markers(xy, np.array([0])),
        *circles,
    )
    axis = Axis(-1.08 * max_radius, 1.08 * max_radius)
    return Panel(
        title=f"Neighborhood of node {root_name}",
        cell=(0, 0, 1, 1),
        marks=marks,
        x=axis,
        y=axis,
        camera="neighborhood",
    )


def _build_hop_sizes_panel(neighborhood: Neighborhood) -> Panel:
    """Return a bar chart of the total and the drawn number of nodes at each distance."""
    full_sizes = neighborhood.full_hop_sizes
    drawn_sizes = np.bincount(neighborhood.hop_distances, minlength=len(full_sizes))
    hops = np.arange(len(full_sizes))
    y_axis = build_count_axis(1.15 * full_sizes, "Nodes")  # With room for the labels.
    labels = [
        Text(x=hop, y=size, text=f"{size:,}", color=MUTED, anchor=(0.5, 1), size=10)
        for hop, size in enumerate(full_sizes.tolist())
    ]
    regions = tuple(
        HitRegion(
            x=(hop - 0.5, hop + 0.5),
            y=y_axis.get_limits(),
            text=f"{drawn_sizes[hop]:,} of {full_sizes[hop]:,} are drawn.",
        )
        for hop in hops
    )
    return Panel(
        title="Nodes by distance",
        cell=(0, 1, 1, 1),
        marks=(
            Bars(hops, full_sizes, FAINT),
            Bars(x=hops, heights=drawn_sizes, colors=palette.BLUE, width=0.45),
            *labels,
        ),
        x=Axis(low=-0.6, high=len(hops) - 0.4, label="Hops", integer_ticks=True),
        y=y_axis,
        regions=regions,
    )


def _build_legends(graph: Graph, neighborhood: Neighborhood) -> tuple[Legend, Legend]:
    if graph.class_count:
        color_legend = palette.build_legend(graph.label_column, graph.labels, "unlabeled")
    else:
        hops = range(neighborhood.hop_distances[-1] + 1)
        entries = tuple(palette.build_legend_entry(str(hop), hop) for hop in hops)
        color_legend = Legend("Hop", entries)
    marker_entries = (
        LegendEntry("subsampled hub", palette.ORANGE, HOLLOW_CIRCLE),
        LegendEntry("all", FAINT, _SQUARE),
        LegendEntry("drawn", palette.BLUE, _SQUARE),
    )
    return color_legend, Legend("", marker_entries)


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    settings = scene.settings[NeighborhoodSettings]
    root = scene.selection[0] if scene.selection else int(graph.degrees.argmax())
    neighborhood = scene.require_result(compute_neighborhood, graph, root, settings)
    root_name = palette.truncate_text(graph.get_display_name(root))
    node_count = int(neighborhood.full_hop_sizes.sum())
    caption = (
        f"With {format_count(settings.hops, 'layer')}, node {root_name} aggregates from "
        f"{format_count(node_count, 'node')}, {node_count / graph.node_count:.1%} of the graph."
    )
    if len(neighborhood.nodes) < node_count:
        caption += (
            f" {len(neighborhood.nodes):,} are drawn, with "
            f"{format_count(len(neighborhood.capped_rows), 'hub')} subsampled."
        )
    return Figure(
        caption=caption,
        panels=(
            _build_radial_panel(graph, neighborhood, root_name),
            _build_hop_sizes_panel(neighborhood),
        ),
        legends=_build_legends(graph, neighborhood),
        width_ratios=(7, 3),
    )


VIEW = View(
    name="neighborhood",
    title="Neighborhood",
    order=11,
    description=(
        "The root is the selected node or, without a selection, the node with the highest degree. "
        "Click a node to make it the root.\n\n"
        f"A hop is omitted if the drawing would exceed {_MAX_DRAWN_NODES:,} nodes."
    ),
    settings=(NeighborhoodSettings(),),
    build_figure=_build_figure,
    timeline="hops",
    parent="overview",
)
