"""The Sweep view: each model's score by depth, with its standard deviation over seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import (
    Band,
    Curve,
    Figure,
    HitRegion,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
)
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Option, Settings
from explorer.core.styles import FOREGROUND, MUTED
from explorer.experiments.sweep.grid import (
    GridPoint,
    Sweep,
    SweepSettings,
    compute_worker_count,
    estimate_remaining_seconds,
    plan_sweep,
)
from explorer.models import get_node_models
from explorer.propagation.filter_specs import get_unused_filter_settings
from explorer.tasks import create_task
from explorer.tasks.metrics import Metric
from explorer.training.config import RUN_SETTINGS, RunConfig
from explorer.training.formatting import format_duration
from explorer.views.common import palette
from explorer.views.common.drawing import format_count
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import SWEEP_JOB
from explorer.views.common.run_selection import (
    ADVANCED_SETTINGS,
    adjust_training_options,
    omit_filter_options,
)
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import (
    format_mean_and_std,
    format_score_axis_label,
    format_score_title,
    to_axis_units,
)
from explorer.views.common.view import View

# Variants of a model share a color and differ in marker shape. GCN and GCNII have the same colors
# as in the other views.
_STYLE_CODE_BY_MODEL = {
    "gcn": 5,
    "resgcn": 13,
    "gcnii": 0,
    "gcnii-star": 8,
    "gat": 1,
    "appnp": 2,
    "sgc": 3,
    "jknet": 4,
    "sage": 6,
    "mlp": 7,
}
_UNLISTED_MODEL_STYLE_OFFSET = 15
_FILTER_STYLE_STRIDE = 2 * len(palette.CATEGORY_COLORS)  # the same color, another marker shape
_MAX_DEPTH_TICKS = 10
_CELL_BY_SPLIT = {"validation": (0, 0, 2, 1), "test": (0, 1, 1, 1), "train": (1, 1, 1, 1)}
_SETTINGS_GROUPS = (SweepSettings(), *RUN_SETTINGS.groups)

type _PointsByStyle = Mapping[LegendEntry, Sequence[GridPoint]]


class _SweepEstimate(NamedTuple):
    """The configs of a planned sweep, and a description of its pending runs and their duration."""

    configs: tuple[RunConfig, ...]
    description: str


def _estimate_sweep(graph: Graph, settings: Settings) -> Job[_SweepEstimate]:
    yield Progress("Planning the sweep")
    sweep = plan_sweep(graph, settings)
    pending_configs = sweep.pending_configs
    worker_count = settings[SweepSettings].workers or compute_worker_count(graph, pending_configs)
    duration = format_duration(estimate_remaining_seconds(graph, sweep, worker_count))
    description = f"{format_count(len(pending_configs), 'run')}, about {duration} on this computer"
    return _SweepEstimate(sweep.configs, description)


def _get_sweep_estimate(scene: Scene) -> _SweepEstimate:
    settings = Settings(tuple(scene.settings[type(group)] for group in _SETTINGS_GROUPS))
    # The sweep overrides `depth` and `filter`, so constants keep them out of the cache key.
    settings = settings.with_values(depth=0, filter="blend")
    return scene.require_result(_estimate_sweep, scene.graph, settings)


def _uses_filter(config: RunConfig) -> bool:
    return "filter" in config.model.used_settings


def _group_points_by_style(sweep: Sweep) -> _PointsByStyle:
    """Return the grid points of each model and filter, keyed by their legend entry."""
    filter_names = list(
        dict.fromkeys(config.propagation.filter for config in sweep.configs if _uses_filter(config))
    )
    model_names = list(get_node_models())
    points_by_style: dict[LegendEntry, list[GridPoint]] = {}
    for point in sweep.group_by_point(sweep.configs):
        model = point.config.model
        label = model.title
        default_code = _UNLISTED_MODEL_STYLE_OFFSET + model_names.index(model.name)
        style_code = _STYLE_CODE_BY_MODEL.get(model.name, default_code)
        if len(filter_names) > 1 and _uses_filter(point.config):
            filter_name = point.config.propagation.filter
            label += f", {filter_name}"
            style_code += _FILTER_STYLE_STRIDE * filter_names.index(filter_name)
        style = palette.build_legend_entry(label, style_code)
        points_by_style.setdefault(style, []).append(point)
    return points_by_style


def _build_depth_axis(sweep: Sweep) -> Axis:
    depths = sorted({config.propagation.depth for config in sweep.configs})
    tick_depths = depths[:: 1 + len(depths) // _MAX_DEPTH_TICKS]
    return Axis(
        low=0.9 * depths[0] - 0.1,
        high=1.1 * depths[-1] + 0.1,
        label="Model depth",
        scale="depth",
        tick_labels=tuple((depth, str(depth)) for depth in tick_depths),
    )


def _fit_score_axis(metric: Metric, split_name: str, scaled_scores: Sequence[float]) -> Axis:
    """Return an axis around `scaled_scores`, with limits rounded to a tenth of the score range."""
    step = to_axis_units(metric, 10)
    return Axis(
        low=max(step * math.floor(min(scaled_scores) / step - 0.2), to_axis_units(metric, -1)),
        high=min(step * math.ceil(max(scaled_scores) / step + 0.1), to_axis_units(metric, 102)),
        label=format_score_axis_label(metric, split_name),
        integer_ticks=metric.is_percentage,
    )


def _build_baseline_curves(sweep: Sweep, split_name: str, x: Axis) -> list[Curve]:
    """Return horizontal lines at the scores of the trivial predictor and the baseline models."""

    def build_line(score: float, color: str, dashed: bool) -> Curve:
        y = np.full(2, sweep.metric.display_scale * score)
        return Curve(x=np.array([x.low, x.high]), y=y, color=color, dashed=dashed, width=1)

    curves = [build_line(sweep.trivial_scores[split_name], MUTED, dashed=False)]
    for point in sweep.group_by_point(sweep.baseline_configs):
        mean, _ = point.compute_score_stats(split_name)
        curves.append(build_line(mean, FOREGROUND, dashed=True))
    return curves


def _build_point_region(
    point: GridPoint, *, label: str, metric: Metric, split_name: str, x: Axis
) -> HitRegion:
    depth = point.config.propagation.depth
    mean, std = point.compute_score_stats(split_name)
    details = format_count(len(point.metrics), "seed")
    if parameter_count := point.metrics[0].parameter_count:
        details += f", {parameter_count:,} parameters"
    x_center = float(x.to_position(depth))
    y_center = metric.display_scale * mean
    y_radius = to_axis_units(metric, 2.5)
    return HitRegion(
        x=(x_center - 0.2, x_center + 0.2),
        y=(y_center - y_radius, y_center + y_radius),
        text=f"{label} at depth {depth}: {format_mean_and_std(metric, mean, std)} ({details})",
    )


def _build_split_panel(sweep: Sweep, points_by_style: _PointsByStyle, split_name: str) -> Panel:
    metric = sweep.metric
    title = format_score_title(metric, split_name)
    cell = _CELL_BY_SPLIT[split_name]
    if math.isnan(sweep.trivial_scores[split_name]):
        return Panel(title, cell, message=f"The split has no {split_name} nodes.")
    x = _build_depth_axis(sweep)
    baseline_curves = _build_baseline_curves(sweep, split_name, x)
    marks: list[Mark] = list(baseline_curves)
    plotted_scores = [curve.y[0] for curve in baseline_curves]
    regions = []
    for style, points in points_by_style.items():
        depths = np.array([point.config.propagation.depth for point in points])
        stats = np.array([point.compute_score_stats(split_name) for point in points])
        means, stds = metric.display_scale * stats.T
        lows, highs = means - stds, means + stds
        marks.insert(0, Band(x=depths, low=lows, high=highs, color=style.color))
        if len(depths) == 1:  # the band has no width, so draw an error bar
            error_range = np.concatenate([lows, highs])
            marks.append(Curve(x=depths.repeat(2), y=error_range, color=style.color, width=1.2))
        xy = np.column_stack([x.to_position(depths), means])
        marks.append(Curve(x=depths, y=means, color=style.color, width=1.6))
        marks.append(Points(xy=xy, colors=style.color, shapes=int(style.marker), size=8))
        plotted_scores += [*lows, *highs]
        regions += [
            _build_point_region(point, label=style.label, metric=metric, split_name=split_name, x=x)
            for point in points
        ]
    return Panel(
        title=title,
        cell=cell,
        marks=tuple(marks),
        x=x,
        y=_fit_score_axis(metric, split_name, plotted_scores),
        regions=tuple(regions),
    )


def _describe_best_point(metric: Metric, best_point: GridPoint, points: Sequence[GridPoint]) -> str:
    config = best_point.config
    filter_names = {
        point.config.propagation.filter for point in points if point.config.model is config.model
    }
    title = config.title
    if len(filter_names) > 1:
        title += f" with the {config.propagation.filter} filter"
    validation_score, _ = best_point.compute_score_stats("validation")
    test_score, _ = best_point.compute_score_stats("test")
    description = f"The best in validation is {title}, with {metric.format_score(validation_score)}"
    if not math.isnan(test_score):
        description += f", and {metric.format_score(test_score)} test {metric.label}"
    return f"{description}."


def _describe_sweep(sweep: Sweep) -> str:
    sentences = []
    finished_count = len(sweep.metrics)
    total_count = len(sweep.all_configs)
    if finished_count < total_count:
        sentences.append(f"{finished_count:,} of {total_count:,} runs are done.")
    points = sweep.group_by_point(sweep.configs)
    if best_point := sweep.find_best_point(points):
        sentences.append(_describe_best_point(sweep.metric, best_point, points))
    failed_configs = [config for config, metrics in sweep.metrics.items() if metrics.error]
    if failed_configs:
        first_config = failed_configs[0]
        sentences.append(f"{format_count(len(failed_configs), 'run')} failed.")
        sentences.append(f"{first_config.title}: {sweep.metrics[first_config].error}.")
    return " ".join(sentences)


def _build_figure(scene: Scene) -> Figure:
    estimate = _get_sweep_estimate(scene)
    task = create_task(scene.graph)
    sweep = scene.sweep
    if not sweep:
        raise InputError(
            f"Run the sweep to see {task.metric.label} by depth: {estimate.description}."
        )
    caption = _describe_sweep(sweep)
    if estimate.configs != sweep.configs:
        caption += f" The controls now specify another sweep: {estimate.description}."
    points_by_style = _group_points_by_style(sweep)
    legend_entries = (
        *points_by_style,
        LegendEntry("MLP-2", FOREGROUND, "dashes"),
        LegendEntry(task.baseline_label, MUTED, "line"),
        LegendEntry("band: one standard deviation over seeds", MUTED, "none"),
    )
    return Figure(
        caption=caption,
        panels=tuple(_build_split_panel(sweep, points_by_style, name) for name in _CELL_BY_SPLIT),
        legends=(Legend("", legend_entries),),
        height_ratios=(1, 1),
        width_ratios=(3, 2),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    settings = scene.settings[SweepSettings]
    adjusted = adjust_training_options(scene, settings.models, options)
    if "filter" in adjusted:  # no model uses a filter
        return adjusted | {"depth": None, "filters": None}
    unused_names = frozenset.intersection(*map(get_unused_filter_settings, settings.filters))
    return omit_filter_options(adjusted) | dict.fromkeys(("depth", "filter", *unused_names))


VIEW = View(
    name="sweep",
    title="Sweep",
    order=90,
    description="Each run is cached when it finishes, so a stopped sweep can be resumed.",
    settings=_SETTINGS_GROUPS,
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    advanced_settings=ADVANCED_SETTINGS,
    job=SWEEP_JOB,
    get_job_usage=lambda _: JobUsage.REQUIRED_RESULT,
    default_for_suffixes=SWEEP_JOB.output_suffixes,
)
