"""GraphSAINT's subgraphs, the bias and variance of its estimator, and the size of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import (
    Curve,
    Figure,
    GridCell,
    Legend,
    LegendEntry,
    Panel,
    Points,
    Segments,
)
from explorer.core.settings import Option, option
from explorer.core.styles import FAINT, MUTED, compute_edge_opacity
from explorer.experiments.sampler_analysis import (
    DISPLAYED_SUBGRAPH_COUNT,
    NEIGHBORHOOD_DEPTHS,
    SamplerAnalysis,
    analyze_sampler,
    count_sampled_nodes,
)
from explorer.training.samplers import SamplingSettings
from explorer.views.common import palette
from explorer.views.common.depth_curves import build_log_axis
from explorer.views.common.drawing import (
    SMALL_PLOT_POINT_COUNT,
    LayoutSettings,
    NodeLayout,
    build_graph_panel,
    format_count,
    get_node_layout,
)
from explorer.views.common.sampler_options import adjust_sampler_options, get_displayed_sampling
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_SAMPLER_SEED = 0
_UNLABELED_BATCH_SIZE = 64  # For neighbor sampling on a graph without training nodes.
_MEDIUM_MARKER_NODE_LIMIT = 2000
_LEGEND_ENTRIES = (
    LegendEntry("GraphSAINT", palette.BLUE, "line"),
    LegendEntry("not normalized", palette.ORANGE, "dashes"),
    LegendEntry("neighbor sampling", palette.GREEN, "line"),
    LegendEntry("all nodes", MUTED, "dashes"),
)


@dataclass(frozen=True)
class SubgraphSelectionSettings:
    """The one-based number of the displayed subgraph."""

    subgraph: int = option(
        1,
        "Subgraph",
        "The sampled subgraph to show. Each training step uses the next one.",
        bounds=(1, DISPLAYED_SUBGRAPH_COUNT),
        slider_values=range(1, DISPLAYED_SUBGRAPH_COUNT + 1),
    )


def _build_subgraph_panel(
    scene: Scene, layout: NodeLayout, title: str, nodes: np.ndarray, edges: np.ndarray
) -> Panel:
    """Return the graph with a subgraph highlighted. `edges` holds pairs of indices into `nodes`."""
    if scene.graph.node_count < SMALL_PLOT_POINT_COUNT:
        marker_size = 9
    elif len(nodes) < _MEDIUM_MARKER_NODE_LIMIT:
        marker_size = 5
    else:
        marker_size = 2
    xy = layout.xy.take(nodes, axis=0)
    opacity = compute_edge_opacity(len(edges))
    return build_graph_panel(
        scene=scene,
        layout=layout,
        title=title,
        cell=(0, 0, 1, 3),
        colors=FAINT,
        overlays=(
            Segments(xy=xy, endpoints=edges, color=palette.BLUE, opacity=opacity),
            Points(xy, palette.BLUE, size=marker_size),
        ),
    )


def _build_error_panel(
    title: str, cell: GridCell, sample_counts: np.ndarray, relative_errors: np.ndarray
) -> Panel:
    """Return an error of the aggregation as a function of the number of sampled subgraphs.

    Args:
        title: The name of the error.
        cell: The panel's location in the figure's grid.
        sample_counts: The numbers of subgraphs, of shape (steps,).
        relative_errors: The errors with and without normalization, of shape (steps, 2).
    """
    percentages = 100 * relative_errors
    normalized, unnormalized = percentages.T
    return Panel(
        title=title,
        cell=cell,
        marks=(
            Curve(sample_counts, normalized, palette.BLUE),
            Curve(x=sample_counts, y=unnormalized, color=palette.ORANGE, dashed=True),
        ),
        x=Axis(low=1, high=max(sample_counts[-1], 10), label="Subgraphs", scale="log"),
        y=Axis(0, 1.08 * max(percentages.max(), 1), "Relative error (%)"),
    )


def _build_batch_size_panel(scene: Scene, analysis: SamplerAnalysis) -> Panel:
    """Return the nodes in one training step by depth, for GraphSAINT and neighbor sampling."""
    graph = scene.graph
    depths = np.array(NEIGHBORHOOD_DEPTHS)
    if graph.train_node_count:
        seed_node_count = SamplingSettings(sampler="neighbor").get_batch_size(graph)
    else:
        seed_node_count = _UNLABELED_BATCH_SIZE
    fanout = scene.settings[SamplingSettings].fanout
    neighborhood_sizes = scene.require_result(count_sampled_nodes, graph, seed_node_count, fanout)
    mean_subgraph_size = np.mean([len(nodes) for nodes, _ in analysis.subgraphs])
    curves = (
        Curve(
            x=depths, y=np.full(len(depths), graph.node_count), color=MUTED, dashed=True, width=1
        ),
        Curve(depths, neighborhood_sizes, palette.GREEN),
        Curve(depths, np.full(len(depths), mean_subgraph_size), palette.BLUE),
    )
    return Panel(
        title="Nodes per training step",
        cell=(1, 4, 1, 2),
        marks=curves,
        x=Axis(low=depths[0], high=depths[-1], label="Layers", integer_ticks=True),
        y=build_log_axis(np.concatenate([curve.y for curve in curves]), "Nodes"),
    )


def _build_figure(scene: Scene) -> Figure:
    if scene.graph.collection:
        raise InputError("Subgraph sampling needs a single graph, and this is a collection.")
    settings = get_displayed_sampling(scene)
    layout = get_node_layout(scene)
    analysis = scene.require_result(analyze_sampler, scene.graph, settings, _SAMPLER_SEED)
    requested_number = scene.settings[SubgraphSelectionSettings].subgraph
    subgraph_number = min(requested_number, len(analysis.subgraphs))
    nodes, edges = analysis.subgraphs[subgraph_number - 1]
    sample_counts = analysis.sample_counts
    biases, standard_deviations = analysis.errors.swapaxes(0, 1)
    colorbar = palette.fit_colorbar("Fraction of subgraphs", analysis.node_frequencies)
    panels = (
        _build_subgraph_panel(scene, layout, f"Subgraph {subgraph_number}", nodes, edges),
        build_graph_panel(
            scene=scene,
            layout=layout,
            title="Node sampling frequency",
            cell=(0, 3, 1, 3),
            colors=palette.map_colors(analysis.node_frequencies, colorbar),
            values=analysis.node_frequencies,
        ),
        _build_error_panel("Bias", (1, 0, 1, 2), sample_counts, biases),
        _build_error_panel("Standard deviation", (1, 2, 1, 2), sample_counts, standard_deviations),
        _build_batch_size_panel(scene, analysis),
    )
    normalized_bias, unnormalized_bias = biases[-1]
    caption = (
        f"The {settings.sampler} sampler's subgraph {subgraph_number} has "
        f"{format_count(len(nodes), 'node')} and {format_count(len(edges), 'edge')}. Over "
        f"{format_count(sample_counts[-1], 'subgraph')}, the aggregation has a bias of "
        f"{normalized_bias:.0%} with normalization, and {unnormalized_bias:.0%} without."
    )
    return Figure(
        caption=caption,
        panels=panels,
        legends=(colorbar, Legend("", _LEGEND_ENTRIES)),
        height_ratios=(3, 2),
        width_ratios=(1,) * 6,
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    return adjust_sampler_options(scene, options) | {"period": None}


VIEW = View(
    name="sampling",
    title="Sampling",
    order=70,
    description=(
        "GraphSAINT runs the entire network on a small subgraph in each step.\n\n"
        "A message u→v is divided by the probability that the edge is sampled, given that v is. "
        "That removes the bias, at the cost of variance.\n\n"
        "With neighbor sampling, the number of nodes grows with every layer.\n\n"
        "The Train tab uses the sampler that is selected here."
    ),
    settings=(SamplingSettings(), SubgraphSelectionSettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    timeline="subgraph",
)
