"""The stages of PATCHY-SAN, from the node sequence to the normalized matrices of one root."""

from dataclasses import dataclass, replace

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Bars,
    Curve,
    Figure,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Segments,
    Text,
)
from explorer.core.graph import Graph
from explorer.core.settings import option
from explorer.core.styles import FOREGROUND, HOLLOW_CIRCLE, MUTED, pack_color
from explorer.structure.ranking import LABELINGS, rank_nodes
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.views.common import palette
from explorer.views.common.drawing import (
    SMALL_PLOT_POINT_COUNT,
    LayoutSettings,
    NodeLayout,
    build_graph_panel,
    format_count,
    get_focus_node,
    get_node_layout,
    get_selected_graph_index,
)
from explorer.views.common.field_matrices import build_adjacency_panel, build_attribute_panel
from explorer.views.common.field_panels import (
    build_estimates_panel,
    build_patch_panel,
    describe_shuffle_effect,
    find_pixel_grid,
    rank_shuffled_graph,
)
from explorer.views.common.root_field import RootField, compute_root_field
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

# The values of the setting `stage`.
_SEQUENCE = "sequence"
_RINGS = "rings"
_RANKING = "ranking"
_CROP_OR_PAD = "crop or pad"

_STAGE_TITLES = {_RINGS: "2. Neighborhood", _RANKING: "3. Ranking", _CROP_OR_PAD: "4. Crop or pad"}
_STAGE_CELL = (0, 3, 1, 3)
_MAX_DRAWN_CANDIDATES = 72
_MAX_SEQUENCE_BARS = 120
_TRAILING_SEQUENCE_BARS = 8
_MAX_LEGEND_HOPS = 7
_ENLARGED_NODE_LIMIT = 300
# Large markers fit up to these numbers of nodes in a ring, and of rings.
_MAX_LARGE_MARKER_RING_SIZE = 30
_MAX_LARGE_MARKER_RING_COUNT = 7
# The rank labels of a ring with more nodes alternate between two offsets.
_MAX_UNSTAGGERED_RING_SIZE = 40
_RING_ROTATION_RADIANS = 0.3
_CIRCLE_POINT_COUNT = 90


@dataclass(frozen=True)
class FieldStageSettings:
    """The displayed stage of PATCHY-SAN, and the seed of the node permutation (0 for none)."""

    stage: str = option(
        _CROP_OR_PAD,
        "Stage",
        "sequence: select the roots. rings: assemble the neighborhood by breadth-first search. "
        "ranking: sort by distance, then by labeling. crop or pad: keep the top k nodes and rank "
        "them again, or add padding nodes.",
        choices=(_SEQUENCE, _RINGS, _RANKING, _CROP_OR_PAD),
    )
    shuffles: int = option(
        0,
        "Shuffle node ids",
        "Permute the node ids randomly. With a canonical order, the matrices do not change.",
        bounds=(0, 2**31 - 1),
        button=True,
    )


def _build_figure(scene: Scene) -> Figure:
    settings = scene.settings[ReceptiveFieldSettings]
    stage = scene.settings[FieldStageSettings].stage
    shuffle_seed = scene.settings[FieldStageSettings].shuffles
    layout = get_node_layout(scene)
    if shuffle_seed:
        graph, ranking = scene.require_result(
            rank_shuffled_graph, scene.graph, settings.labeling, shuffle_seed
        )
    else:
        graph = scene.graph
        ranking = scene.require_result(rank_nodes, graph, settings.labeling)
    offset = ranking.graph_offsets[get_selected_graph_index(scene)]
    sequence = ranking.order[offset : offset + len(layout.nodes)]
    root = get_focus_node(scene, layout, sequence[0])
    field = scene.require_result(compute_root_field, graph, ranking, root, settings.size)

    if stage == _SEQUENCE:
        roots = settings.select_roots(graph, sequence)
        graph_panel = _build_roots_panel(scene, layout, roots)
        stage_panel = _build_sequence_panel(graph, sequence, roots, settings.stride)
        entries = (palette.build_legend_entry("root", 0), LegendEntry("skipped", palette.GRAY))
        legend = Legend("Sequence", entries)
        caption = _describe_sequence(graph, settings, len(roots))
    else:
        nodes = field.unpadded_nodes if stage == _CROP_OR_PAD else field.candidates
        graph_panel = _build_field_graph_panel(scene, graph, layout, nodes, field.distances)
        stage_panel = _build_rings_panel(graph, field, stage)
        legend = _build_rings_legend(field, stage)
        caption = _describe_field(graph, settings, stage, field)

    attribute_panel, colorbar = build_attribute_panel(graph, field)
    panels = [
        graph_panel,
        stage_panel,
        build_adjacency_panel(graph, field),
        attribute_panel,
        build_estimates_panel(scene, settings),
    ]
    pixel_grid = scene.require_result(find_pixel_grid, scene.graph)
    if pixel_grid.size:
        panels[0] = replace(graph_panel, cell=(0, 0, 1, 2))
        panels[1] = replace(stage_panel, cell=(0, 2, 1, 2))
        panels.append(build_patch_panel(scene.graph, pixel_grid, field.unpadded_nodes))

    if field.has_unresolved_tie and stage == _CROP_OR_PAD:
        caption += " A tie was broken arbitrarily."
    if shuffle_seed:
        effect = scene.request_result(describe_shuffle_effect, scene.graph, settings, shuffle_seed)
        if effect:
            caption += f" {effect}"
    return Figure(
        caption=caption,
        panels=tuple(panels),
        legends=(legend, colorbar),
        height_ratios=(11, 9),
        width_ratios=(1,) * 6,
    )


def _format_labeling(labeling: str) -> str:
    return "WL color" if labeling == "wl" else LABELINGS[labeling]


def _describe_sequence(graph: Graph, settings: ReceptiveFieldSettings, root_count: int) -> str:
    """Return the caption of the node sequence stage."""
    caption = (
        f"Sorted by {_format_labeling(settings.labeling)} and traversed with stride "
        f"{settings.stride}, the nodes give {format_count(root_count, 'root')}"
    )
    padding_count = settings.get_width(graph) - root_count
    if padding_count:
        return f"{caption}, padded to the width with {format_count(padding_count, 'zero field')}."
    return f"{caption}."


def _describe_field(
    graph: Graph, settings: ReceptiveFieldSettings, stage: str, field: RootField
) -> str:
    """Return the caption of a stage that concerns a single root."""
    root_name = palette.truncate_text(graph.get_display_name(field.node_indices[0]))
    candidate_count = len(field.candidates)
    prefix = (
        f"The {field.radius}-hop neighborhood of node {root_name} has "
        f"{format_count(candidate_count, 'node')}"
    )
    if stage == _RINGS:
        if candidate_count >= settings.size:
            return f"{prefix}: enough for k = {settings.size}."
        return f"{prefix}: its entire component, and fewer than k = {settings.size}."
    if stage == _RANKING:
        labeling = _format_labeling(settings.labeling)
        return f"{prefix}, ranked by distance from the root and then by {labeling}."
    if candidate_count < settings.size:
        padding = format_count(settings.size - candidate_count, "padding node")
        return f"{prefix}; the field is extended to k = {settings.size} with {padding}."
    return f"{prefix}; the top {settings.size} are kept and ranked again within their subgraph."


def _build_highlight_points(
    layout: NodeLayout, nodes: np.ndarray, style_codes: np.ndarray
) -> Points:
    """Return enlarged markers for `nodes`, in reverse order so that the first is drawn on top."""
    if len(layout.xy) < SMALL_PLOT_POINT_COUNT:
        size = 15
    elif len(nodes) < _ENLARGED_NODE_LIMIT:
        size = 9
    else:
        size = 0  # Automatic.
    nodes = nodes[::-1]
    colors, shapes = palette.compute_marker_styles(style_codes[::-1])
    xy = layout.xy[np.searchsorted(layout.nodes, nodes)]
    return Points(xy=xy, colors=colors, shapes=shapes, size=size, nodes=nodes)


def _build_roots_panel(scene: Scene, layout: NodeLayout, roots: np.ndarray) -> Panel:
    """Return the graph with `roots` highlighted."""
    return build_graph_panel(
        scene=scene,
        layout=layout,
        title="Root nodes",
        cell=(0, 0, 1, 3),
        colors=palette.GRAY,
        overlays=(_build_highlight_points(layout, roots, np.zeros(len(roots), int)),),
    )


def _build_field_graph_panel(
    scene: Scene, graph: Graph, layout: NodeLayout, nodes: np.ndarray, distances: np.ndarray
) -> Panel:
    """Return the graph with the subgraph of `nodes` highlighted. `nodes[0]` is the root."""
    points = _build_highlight_points(layout, nodes, distances[nodes])
    endpoints = _find_induced_edges(scene.graph, nodes[::-1])
    edges = Segments(xy=points.xy, endpoints=endpoints, color=FOREGROUND, opacity=0.45)
    return build_graph_panel(
        scene=scene,
        layout=layout,
        title=f"Neighborhood of root {palette.truncate_text(graph.get_display_name(nodes[0]))}",
        cell=(0, 0, 1, 3),
        colors=palette.GRAY,
        overlays=(edges, points),
    )


def _find_induced_edges(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Return the edges between `nodes` as indices into `nodes`, of shape (edge_count, 2)."""
    endpoints = np.column_stack(graph.adjacency[nodes][:, nodes].nonzero())
    return endpoints[endpoints[:, 0] < endpoints[:, 1]]


def _build_sequence_panel(
    graph: Graph, sequence: np.ndarray, roots: np.ndarray, stride: int
) -> Panel:
    """Return the degrees of the first nodes of `sequence`, with `roots` highlighted."""
    nodes = sequence[: min(len(roots) * stride + _TRAILING_SEQUENCE_BARS, _MAX_SEQUENCE_BARS)]
    colors = np.where(np.isin(nodes, roots), pack_color(palette.BLUE), pack_color(palette.GRAY))
    degrees = graph.degrees[nodes]
    return Panel(
        title=f"1. Node sequence (first {len(nodes)} nodes)",
        cell=_STAGE_CELL,
        marks=(Bars(np.arange(1, len(nodes) + 1), degrees, colors.astype(np.uint32)),),
        x=Axis(low=0.3, high=len(nodes) + 0.7, label="Sequence position", integer_ticks=True),
        y=Axis(low=0, high=1.05 * max(degrees.max(), 1), label="Degree", integer_ticks=True),
    )


def _build_rings_panel(graph: Graph, field: RootField, stage: str) -> Panel:
    """Return the candidates on one ring for each hop distance, and padding nodes outermost."""
    nodes = field.candidates[:_MAX_DRAWN_CANDIDATES]
    distances = field.distances[nodes]
    colors, shapes = palette.compute_marker_styles(distances)
    padding_count = 0
    ranked_nodes = nodes if stage == _RANKING else nodes[:0]
    if stage == _CROP_OR_PAD:
        ranked_nodes = field.unpadded_nodes
        padding_count = len(field.node_indices) - len(ranked_nodes)
        colors[len(ranked_nodes) :] = pack_color(palette.GRAY)

    ring_indices = np.concatenate([distances, np.full(padding_count, distances[-1] + 1)])
    ring_sizes = np.bincount(ring_indices)
    ring_offsets = np.cumsum(ring_sizes) - ring_sizes
    turns = (np.arange(len(ring_indices)) - ring_offsets[ring_indices]) / ring_sizes[ring_indices]
    angles = np.pi / 2 - 2 * np.pi * turns - _RING_ROTATION_RADIANS * (ring_indices - 1)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = ring_indices / max(ring_indices[-1], 1)
    xy = radii[:, None] * directions

    has_room = (
        ring_sizes.max() <= _MAX_LARGE_MARKER_RING_SIZE
        and len(ring_sizes) <= _MAX_LARGE_MARKER_RING_COUNT
    )
    marker_size = 15 if has_room else 9
    circle_angles = np.linspace(0, 2 * np.pi, _CIRCLE_POINT_COUNT)
    marks: list[Mark] = [
        Curve(
            x=radius * np.cos(circle_angles),
            y=radius * np.sin(circle_angles),
            color=MUTED,
            dashed=True,
            width=0.5,
        )
        for radius in np.unique(radii)[1:]
    ]
    marks += [
        Segments(xy, _find_induced_edges(graph, nodes), opacity=0.4),
        Points(xy=xy[: len(nodes)], colors=colors, shapes=shapes, size=marker_size, nodes=nodes),
        Points(xy=xy[len(nodes) :], colors=MUTED, shapes=HOLLOW_CIRCLE, size=marker_size),
    ]
    for rank, node in enumerate(ranked_nodes, 1):
        row = int(np.argmax(nodes == node))
        label_offset = 0.16
        if ring_sizes[ring_indices[row]] > _MAX_UNSTAGGERED_RING_SIZE and row % 2:
            label_offset += 0.1
        x, y = xy[row] + label_offset * directions[row]
        marks.append(Text(x=x, y=y, text=str(rank), size=11 if has_room else 9))

    title = _STAGE_TITLES[stage]
    if len(nodes) < len(field.candidates):
        title += f" (top {len(nodes)} of {len(field.candidates):,} drawn)"
    axis = Axis(-1.35, 1.35)
    return Panel(title=title, cell=_STAGE_CELL, marks=tuple(marks), x=axis, y=axis, camera="rings")


def _build_rings_legend(field: RootField, stage: str) -> Legend:
    entries = [
        palette.build_legend_entry(f"hop {hop}" if hop else "root", hop)
        for hop in range(min(field.radius, _MAX_LEGEND_HOPS) + 1)
    ]
    if stage == _CROP_OR_PAD:
        if len(field.candidates) > len(field.node_indices):
            entries.append(LegendEntry("cropped", palette.GRAY))
        elif len(field.candidates) < len(field.node_indices):
            entries.append(LegendEntry("padding node", MUTED, HOLLOW_CIRCLE))
    return Legend("Receptive field", tuple(entries))


VIEW = View(
    name="fields",
    title="Receptive fields",
    order=30,
    description=(
        "PATCHY-SAN normalizes a neighborhood into matrices of fixed size and order, which are "
        "the input of a standard convolution.\n\nClick a node to make it the root."
    ),
    settings=(ReceptiveFieldSettings(width=12), FieldStageSettings(), LayoutSettings()),
    build_figure=_build_figure,
    timeline="stage",
)
