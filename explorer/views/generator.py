"""An interactive stochastic block model, and the filter that scores best on it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.figure import Curve, Figure, Legend, Mark, Panel, Points, Segments, VerticalLine
from explorer.core.graph import Graph
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress, map_progress
from explorer.core.settings import iter_group_options, option
from explorer.core.styles import FAINT
from explorer.formats.graph_builder import build_graph
from explorer.propagation.filter_specs import FilterSpec, PropagationSettings
from explorer.propagation.filters import build_filter
from explorer.propagation.gfd import FilterScores, build_candidate_specs, score_filters
from explorer.propagation.projection import compute_class_anchors
from explorer.samples.generator import BlockModelSettings, generate_block_model
from explorer.views.common import palette
from explorer.views.common.drawing import fit_bounding_axes, fit_embedding_axes, format_count
from explorer.views.common.filter_styles import (
    SCORE_LEGEND_ENTRIES,
    build_score_heatmap,
    get_filter_style,
)
from explorer.views.common.jobs import GENERATOR_JOB
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_COMPARED_FILTERS = ("row", "symmetric", "column", "high-pass")
_SWEPT_FILTERS = ("identity", *_COMPARED_FILTERS)
_MAX_FILTER_ORDER = 6
_GRAPHS_PER_SWEEP_VALUE = 3
_MAX_SWEEP_VALUES = 22
_MAX_SWEEP_TICKS = 8
_MAX_PREVIEW_NODES = 20_000
_MAX_PREVIEW_EDGES = 2_000_000
_MAX_DRAWN_EDGES = 1500
_GOLDEN_ANGLE_RADIANS = 2.39996
_MIN_DIVISOR = 1e-300
_SLIDER_OPTIONS = {
    name: setting_option
    for name, setting_option, _ in iter_group_options(BlockModelSettings())
    if setting_option.slider_values
}


@dataclass(frozen=True)
class ParameterSweepSettings:
    """The block model parameter to sweep, and the order of the filters that are scored."""

    vary: str = option(
        "density_gap",
        "Sweep",
        "The parameter to vary over its entire range, with the others fixed.",
        choices=tuple(_SLIDER_OPTIONS),
        choice_labels=tuple(slider.label for slider in _SLIDER_OPTIONS.values()),
    )
    compared_order: int = option(
        2,
        "Filter order",
        "The order of the filters in the sweep.",
        bounds=(1, _MAX_FILTER_ORDER),
        slider_values=range(1, _MAX_FILTER_ORDER + 1),
    )


class _Preview(NamedTuple):
    """The parts of the figure that depend only on the block model's settings."""

    caption: str
    score_by_spec: dict[FilterSpec, float]
    panels: tuple[Panel, ...]
    class_legend: Legend


def _limit_node_count(settings: BlockModelSettings) -> BlockModelSettings:
    """Return `settings` with `node_count` reduced to a size that is generated interactively."""
    max_nodes_for_degree = int(2 * _MAX_PREVIEW_EDGES / max(settings.mean_degree, 1))
    node_count = min(settings.node_count, _MAX_PREVIEW_NODES, max_nodes_for_degree)
    return replace(settings, node_count=node_count)


def _replace_parameter(settings: BlockModelSettings, name: str, value: Any) -> BlockModelSettings:
    return replace(settings, **{name: value})


def _generate_scored_graph(
    settings: BlockModelSettings, specs: tuple[FilterSpec, ...]
) -> Job[tuple[Graph, FilterScores]]:
    """Generate a graph, and score the filters `specs` on it."""
    raw_graph = yield from generate_block_model(settings)
    graph = yield from build_graph(raw_graph, ImportOptions())
    filter_scores = yield from score_filters(graph, specs)
    return graph, filter_scores


def _build_block_panel(graph: Graph) -> Panel:
    """Return the graph with each class in a disk, hubs at its center, which needs no layout."""
    codes = graph.labels.codes
    class_sizes = graph.labels.count_values()
    degree_ranks = np.empty(graph.node_count)  # Within the class, from the highest degree.
    degree_ranks[np.lexsort((-graph.degrees, codes))] = np.concatenate(
        [np.arange(size) for size in class_sizes]
    )
    disk_radius = 0.85 * np.sin(np.pi / len(class_sizes))
    radii = disk_radius * np.sqrt((degree_ranks + 0.5) / class_sizes.max())
    angles = _GOLDEN_ANGLE_RADIANS * degree_ranks
    offsets = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    xy = compute_class_anchors(len(class_sizes))[codes] + offsets

    indptr, indices = graph.adjacency.indptr, graph.adjacency.indices
    drawn_entries = np.arange(0, len(indices), 1 + len(indices) // _MAX_DRAWN_EDGES)
    sources = np.searchsorted(indptr, drawn_entries, "right") - 1
    endpoints = np.column_stack([sources, indices[drawn_entries]])
    colors, shapes = palette.compute_marker_styles(codes)
    x_axis, y_axis = fit_bounding_axes(xy, padding=0.05)
    return Panel(
        title="Graph (sampled edges)" if len(drawn_entries) < len(indices) else "Graph",
        cell=(0, 0, 1, 2),
        marks=(
            Segments(xy=xy, endpoints=endpoints, color=FAINT, opacity=0.3),
            Points(xy, colors, shapes),
        ),
        x=x_axis,
        y=y_axis,
        camera="blocks",
    )


def _build_feature_panel(graph: Graph, features: np.ndarray, title: str, index: int) -> Panel:
    """Return a scatter plot of standardized 2-D `features`, as panel `index` of the top row."""
    xy = (features - features.mean(axis=0)) / (features.std() or 1)
    colors, shapes = palette.compute_marker_styles(graph.labels.codes)
    x_axis, y_axis = fit_embedding_axes(xy)
    return Panel(
        title=title,
        cell=(0, 2 * index, 1, 2),
        marks=(Points(xy, colors, shapes),),
        x=x_axis,
        y=y_axis,
        camera=f"stage {index}",
    )


def _compute_preview(settings: BlockModelSettings) -> Job[_Preview]:
    """Generate a graph of limited size, score all filters, and draw the effect of the best one."""
    specs = build_candidate_specs(PropagationSettings(), _COMPARED_FILTERS, _MAX_FILTER_ORDER)
    preview_settings = _limit_node_count(settings)
    graph, filter_scores = yield from _generate_scored_graph(preview_settings, specs)
    best_spec = filter_scores.best_spec
    padding_columns = max(2 - graph.feature_count, 0)
    features = np.pad(graph.features[:, :2], ((0, 0), (0, padding_columns))).astype(float)
    filtered_features = build_filter(graph, best_spec)(features)
    panels = (
        _build_block_panel(graph),
        _build_feature_panel(graph, features, "Input features", index=1),
        _build_feature_panel(graph, filtered_features, f"Filtered: {best_spec.title}", index=2),
    )

    p, q = map(format_number, preview_settings.edge_probabilities)
    caption = (
        f"{format_count(graph.node_count, 'node')} and {format_count(graph.edge_count, 'edge')}, "
        f"with p = {p} and q = {q}. {best_spec.title} scores best: "
        f"{format_number(filter_scores.get_score(best_spec))}, against "
        f"{format_number(filter_scores.scores[0])} unfiltered."
    )
    if preview_settings != settings:
        caption = f"A preview with {caption}"
    return _Preview(
        caption=caption,
        score_by_spec=dict(zip(specs, filter_scores.scores.tolist(), strict=True)),
        panels=panels,
        class_legend=palette.build_legend("Class", graph.labels),
    )


def _get_sweep_values(name: str) -> list[float]:
    """Return the slider values of the parameter `name` that a sweep evaluates."""
    values = [value for value in _SLIDER_OPTIONS[name].slider_values if value <= _MAX_PREVIEW_NODES]
    return values[:: 1 + len(values) // _MAX_SWEEP_VALUES]


def _replace_progress[T](job: Job[T], progress: Progress) -> Job[T]:
    """Run `job`, yielding `progress` instead of each of its reports."""
    return map_progress(job, lambda _: progress)


def sweep_parameter(settings: BlockModelSettings, name: str, order: int) -> Job[np.ndarray]:
    """Score the filters at each value of one block model parameter.

    Args:
        settings: The values of the other parameters.
        name: The name of the parameter to vary.
        order: The order of the filters.

    Returns:
        The mean scores over several seeds, of shape (values, filters). Column 0 is the identity.
    """
    specs = (
        FilterSpec("identity"),
        *(FilterSpec(filter_name, order) for filter_name in _COMPARED_FILTERS),
    )
    values = _get_sweep_values(name)
    mean_scores: list[np.ndarray] = []
    for index, value in enumerate(values):
        partial_result = np.array(mean_scores) if mean_scores else None
        progress = Progress("Sweeping the parameter", index / len(values), partial_result)
        varied_settings = _limit_node_count(_replace_parameter(settings, name, value))
        score_sums = np.zeros(len(specs))
        for seed in range(settings.graph_seed, settings.graph_seed + _GRAPHS_PER_SWEEP_VALUE):
            job = _generate_scored_graph(replace(varied_settings, graph_seed=seed), specs)
            _, filter_scores = yield from _replace_progress(job, progress)
            score_sums += filter_scores.scores
        mean_scores.append(score_sums / _GRAPHS_PER_SWEEP_VALUE)
    return np.array(mean_scores)


def _build_sweep_panel(scene: Scene) -> Panel:
    """Return each filter's score relative to the best one, over the swept parameter's values."""
    settings = scene.settings[BlockModelSettings]
    name = scene.settings[ParameterSweepSettings].vary
    order = scene.settings[ParameterSweepSettings].compared_order
    values = _get_sweep_values(name)
    # The cache key omits the preset and the swept parameter, which do not affect the result.
    base_settings = replace(_limit_node_count(settings), case="custom")
    base_settings = _replace_parameter(base_settings, name, values[0])
    title = f"Best filter at order {order}"
    cell = (1, 3, 1, 3)
    scores = scene.request_result(sweep_parameter, base_settings, name, order)
    if scores is None:
        return Panel(title, cell)

    relative_scores = scores / np.maximum(scores.max(axis=1, keepdims=True), _MIN_DIVISOR)
    best_columns = relative_scores.argmax(axis=1)
    positions = np.arange(len(scores))
    current_position = float(np.interp(getattr(settings, name), values, range(len(values))))
    marks: list[Mark] = [VerticalLine(current_position)]
    for column, filter_name in enumerate(_SWEPT_FILTERS):
        style = get_filter_style(filter_name)
        filter_scores = relative_scores[:, column]
        best_xy = np.column_stack([positions, filter_scores])[best_columns == column]
        marks.append(Curve(x=positions, y=filter_scores, color=style.color, width=1.4))
        marks.append(Points(xy=best_xy, colors=style.color, shapes=int(style.marker), size=10))
    ticks = tuple(enumerate(map(format_number, values)))[:: 1 + len(values) // _MAX_SWEEP_TICKS]
    x_label = _SLIDER_OPTIONS[name].label
    return Panel(
        title=title,
        cell=cell,
        marks=tuple(marks),
        x=Axis(low=-0.5, high=len(values) - 0.5, label=x_label, tick_labels=ticks),
        y=Axis(0, 1.06, "Score / best score"),
    )


def _build_figure(scene: Scene) -> Figure:
    preview = scene.require_result(_compute_preview, scene.settings[BlockModelSettings])
    heatmap_panel, colorbar = build_score_heatmap(
        preview.score_by_spec, scene.settings[PropagationSettings].filter_spec, (1, 0, 1, 3)
    )
    return Figure(
        caption=preview.caption,
        panels=(*preview.panels, heatmap_panel, _build_sweep_panel(scene)),
        legends=(
            preview.class_legend,
            colorbar,
            Legend("", SCORE_LEGEND_ENTRIES),
            Legend("Best filter", tuple(map(get_filter_style, _SWEPT_FILTERS))),
        ),
        height_ratios=(4, 5),
        width_ratios=(1,) * 6,
    )


VIEW = View(
    name="generator",
    title="Generator",
    order=52,
    description=(
        "The scores use the training labels. The sweep takes the mean over "
        f"{_GRAPHS_PER_SWEEP_VALUE} graphs at each value."
    ),
    settings=(BlockModelSettings(), ParameterSweepSettings()),
    build_figure=_build_figure,
    parent="filters",
    job=GENERATOR_JOB,
)
