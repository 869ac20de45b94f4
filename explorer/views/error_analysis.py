"""The Error analysis view: a run's errors by node, class, degree, homophily and distance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.figure import (
    Bars,
    Colorbar,
    Curve,
    Figure,
    HitRegion,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Text,
)
from explorer.core.graph import Graph
from explorer.core.settings import option
from explorer.core.styles import FAINT, FOREGROUND, MARKER_SHAPES, MUTED
from explorer.experiments.diagnosis.error_analysis import ErrorAnalysis, NodeGroup, analyze_errors
from explorer.tasks.metrics import Metric
from explorer.training.run import Run
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    NodeLayout,
    build_graph_panel,
    format_count,
    get_node_layout,
)
from explorer.views.common.heatmap import build_cell_region, build_heatmap
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import TRAINING_JOB
from explorer.views.common.run_selection import (
    RunSelectionSettings,
    adjust_run_option,
    get_selected_runs,
    get_supervised_run,
)
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import build_metric_axis, to_axis_units
from explorer.views.common.view import View

_ERROR_MARKER = MARKER_SHAPES.index("cross")
_MAX_CLASSES = 40
_MIN_GROUP_SIZE = 10  # of a group that the caption may name
_SMALL_GRAPH_NODE_COUNT = 200
_DENSE_PLOT_NODE_COUNT = 2000
_CONFUSION_COLORBAR = Colorbar(
    title="fraction of the true class", low=0, high=1, stops=palette.BLUES
)


class _GroupPlotLabels(NamedTuple):
    title: str
    axis_label: str


_LABELS_BY_CRITERION = {
    "degree": _GroupPlotLabels("By degree", "Degree"),
    "homophily": _GroupPlotLabels("By local homophily", "Same-class neighbors (%)"),
    "distance": _GroupPlotLabels("By distance", "Hops to a training node"),
}


@dataclass(frozen=True)
class ErrorAnalysisSettings:
    """The split whose errors are analyzed."""

    evaluation_split: str = option(
        "validation",
        "Split",
        "The nodes to evaluate. Use the test nodes only after model selection.",
        choices=("validation", "test", "train"),
    )


def _build_group_score_axis(metric: Metric) -> Axis:
    """Return a score axis with a margin, free of ticks, for the group sizes."""
    ticks = [to_axis_units(metric, percent) for percent in (0, 25, 50, 75, 100)]
    tick_labels = tuple((tick, format_number(tick)) for tick in ticks)
    return replace(build_metric_axis(metric, margin_percent=18), tick_labels=tick_labels)


def _build_group_panel(
    groups: Sequence[NodeGroup],
    *,
    labels: _GroupPlotLabels,
    column: int,
    metric: Metric,
    overall_score: float,
    selected_nodes: np.ndarray,
) -> Panel:
    """Return a bar chart of the groups' scores. The group of `selected_nodes` is highlighted."""
    x = Axis(
        low=-0.6,
        high=len(groups) - 0.4,
        label=labels.axis_label,
        tick_labels=tuple(enumerate(group.name for group in groups)),
    )
    is_selected = [np.array_equal(selected_nodes, group.nodes) for group in groups]
    colors, _ = palette.compute_marker_styles(np.array(is_selected, int))
    marks: list[Mark] = [
        Bars(
            x=np.arange(len(groups)),
            heights=metric.display_scale * np.array([group.score for group in groups]),
            colors=colors,
            width=min(0.8, len(groups) / 5),
        ),
        Curve(
            x=np.array([x.low, x.high]),
            y=np.full(2, metric.display_scale * overall_score),
            color=MUTED,
            dashed=True,
            width=1,
        ),
    ]
    regions = []
    for index, group in enumerate(groups):
        node_count = len(group.nodes)
        marks.append(
            Text(
                x=index,
                y=to_axis_units(metric, 101),
                text=f"{node_count:,}",
                color=MUTED,
                anchor=(0.5, 1),
                size=10,
            )
        )
        score = metric.format_score(group.score)
        regions.append(
            HitRegion(
                x=(index - 0.5, index + 0.5),
                y=(0, to_axis_units(metric, 120)),
                text=f"{score} of {format_count(node_count, 'node')}. Click to select them.",
                nodes=group.nodes,
            )
        )
    return Panel(
        title=labels.title,
        cell=(1, column, 1, 2),
        marks=tuple(marks),
        x=x,
        y=_build_group_score_axis(metric),
        regions=tuple(regions),
    )


def _build_confusion_panel(graph: Graph, run: Run, analysis: ErrorAnalysis) -> Panel:
    class_count = min(graph.class_count, _MAX_CLASSES)
    class_names = graph.labels.names[:class_count]
    title = "Confusion matrix"
    if class_count < graph.class_count:
        title += f" (the first {class_count} classes)"
    counts = analysis.confusion[:class_count, :class_count]
    class_sizes = analysis.confusion[:class_count].sum(axis=1, keepdims=True)
    targets = graph.labels.codes[analysis.nodes]
    predictions = run.predictions[analysis.nodes]
    regions = []
    for row, column in np.argwhere(counts).tolist():
        nodes = analysis.nodes[(targets == row) & (predictions == column)]
        tooltip = (
            f"{format_count(len(nodes), 'node')} of class {class_names[row]} "
            f"predicted as class {class_names[column]}"
        )
        regions.append(build_cell_region(row, column, tooltip, nodes))
    return build_heatmap(
        title=title,
        cell=(0, 3, 1, 3),
        values=counts / np.maximum(class_sizes, 1),
        colorbar=_CONFUSION_COLORBAR,
        texts=[[f"{count:,}" if count else "" for count in row] for row in counts.tolist()],
        rows=("True class", class_names),
        columns=("Predicted class", class_names),
        regions=regions,
    )


def _build_node_panel(scene: Scene, layout: NodeLayout, run: Run, analysis: ErrorAnalysis) -> Panel:
    marker_size = 5 if len(analysis.nodes) < _DENSE_PLOT_NODE_COUNT else 3
    if scene.graph.node_count < _SMALL_GRAPH_NODE_COUNT:
        marker_size += 6
    correct_xy = layout.xy[analysis.nodes[analysis.is_correct]]
    error_xy = layout.xy[analysis.nodes[~analysis.is_correct]]
    return build_graph_panel(
        scene,
        layout,
        title=f"{run.title}: correct and misclassified nodes",
        cell=(0, 0, 1, 3),
        colors=FAINT,
        overlays=(
            Points(xy=correct_xy, colors=palette.BLUE, size=marker_size),
            Points(xy=error_xy, colors=palette.ORANGE, shapes=_ERROR_MARKER, size=marker_size + 1),
        ),
    )


def _build_caption(run: Run, analysis: ErrorAnalysis, split_name: str) -> str:
    metric = run.metric
    nodes = format_count(len(analysis.nodes), f"{split_name} node")
    caption = (
        f"{run.config.label} has {metric.format_score(analysis.score)} {metric.label} on {nodes}, "
        f"with a macro-F1 of {analysis.macro_f1:.3f}."
    )
    large_groups = [
        group
        for groups in analysis.groups.values()
        for group in groups
        if len(group.nodes) >= _MIN_GROUP_SIZE
    ]
    worst_group = min(
        large_groups, key=lambda group: metric.get_sort_key(group.score), default=None
    )
    if worst_group and metric.get_sort_key(worst_group.score) < metric.get_sort_key(analysis.score):
        caption += (
            f" It does worst on the {len(worst_group.nodes):,} nodes {worst_group.description}: "
            f"{metric.format_score(worst_group.score, precision=2)}."
        )
    return caption


def _build_figure(scene: Scene) -> Figure:
    split_name = scene.settings[ErrorAnalysisSettings].evaluation_split
    run = get_supervised_run(scene)
    layout = get_node_layout(scene)
    analysis = scene.require_result(analyze_errors, scene.graph, run, split_name)
    panels = [
        _build_node_panel(scene, layout, run, analysis),
        _build_confusion_panel(scene.graph, run, analysis),
    ]
    for index, (criterion, groups) in enumerate(analysis.groups.items()):
        panels.append(
            _build_group_panel(
                groups,
                labels=_LABELS_BY_CRITERION[criterion],
                column=2 * index,
                metric=run.metric,
                overall_score=analysis.score,
                selected_nodes=scene.selection.array,
            )
        )
    legend_entries = (
        LegendEntry("correct", palette.BLUE),
        LegendEntry("misclassified", palette.ORANGE, _ERROR_MARKER),
        LegendEntry("not evaluated", FAINT),
        LegendEntry("all evaluated nodes", MUTED, "dashes"),
        LegendEntry("above each bar: node count", FOREGROUND, "none"),
    )
    return Figure(
        caption=_build_caption(run, analysis, split_name),
        panels=tuple(panels),
        legends=(Legend("", legend_entries), _CONFUSION_COLORBAR),
        height_ratios=(3, 2),
        width_ratios=(1,) * 6,
    )


VIEW = View(
    name="errors",
    title="Error analysis",
    order=81,
    description="Click a bar, or a cell of the confusion matrix, to select its nodes in every tab.",
    settings=(RunSelectionSettings(), ErrorAnalysisSettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=adjust_run_option,
    parent="diagnosis",
    get_runs=get_selected_runs,
    job=TRAINING_JOB,
    get_job_usage=lambda _: JobUsage.REQUIRED_RESULT,
    required_job_settings={"second": "none"},
    supports_captured_model=False,
)
