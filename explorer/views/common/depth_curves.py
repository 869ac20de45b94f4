"""The Smoothing view's plots of six smoothness metrics by depth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import Curve, Panel, VerticalLine
from explorer.core.graph import Graph
from explorer.propagation.smoothness import DepthCurves
from explorer.views.common import palette
from explorer.views.common.depth_series import ModelSeries

_MIN_PLOTTED_ENERGY = 1e-8
_EXPONENT_MARGIN = 0.01  # keeps an exact power of ten off the end of a log axis
_FIRST_ROW = 2  # rows 0 and 1 hold the graphs and the embeddings
_PANELS_PER_ROW = 3
_COLUMN_SPAN = 2


def build_log_axis(values: np.ndarray, label: str) -> Axis:
    """Return a log axis between powers of ten that covers the positive finite `values`.

    Zeros are clipped to the lower limit.
    """
    positive_values = values[np.isfinite(values) & (values > 0)]
    low_exponent = high_exponent = -1.0
    if len(positive_values):
        low_exponent, high_exponent = np.log10([positive_values.min(), positive_values.max()])
    return Axis(
        low=10.0 ** math.floor(low_exponent - _EXPONENT_MARGIN),
        high=10.0 ** math.ceil(high_exponent + _EXPONENT_MARGIN),
        label=label,
        scale="log",
    )


def _build_energy_axis(values: np.ndarray, label: str) -> Axis:
    minimum = min(max(values.min(), _MIN_PLOTTED_ENERGY), 0.1)
    return Axis(
        low=10.0 ** math.floor(math.log10(minimum)),
        high=max(1.5, 1.2 * values.max()),
        label=label,
        scale="log",
    )


def _build_rank_axis(values: np.ndarray, label: str) -> Axis:
    return Axis(low=0.9, high=max(1.2 * values.max(), 11), label=label, scale="log")


def _build_linear_axis(values: np.ndarray, label: str) -> Axis:
    return Axis(0, max(1.08 * values.max(), 0.01), label)


@dataclass(frozen=True, kw_only=True)
class _MetricPlot:
    """How one smoothness metric is plotted.

    Attributes:
        name: The field of `DepthCurves`.
        title: The metric's name in the panel's title and on its axis.
        build_axis: Maps (values, label) to the y axis.
        requires_labels: Whether the metric is computed from the training labels.
        is_hidden_without_labels: Whether to omit its values if there are no such labels.
        unrecorded_message: The message shown if recorded activations lack the metric.
    """

    name: str
    title: str
    build_axis: Callable[[np.ndarray, str], Axis]
    requires_labels: bool = False
    is_hidden_without_labels: bool = False
    unrecorded_message: str = "Not in the recorded activations."


_METRIC_PLOTS = (
    _MetricPlot(
        name="rayleigh",
        title="Dirichlet energy",
        build_axis=_build_energy_axis,
        unrecorded_message="Needs the graph's edges.",
    ),
    _MetricPlot(name="rank", title="Effective rank", build_axis=_build_rank_axis),
    _MetricPlot(
        name="separation",
        title="Class separation",
        build_axis=_build_linear_axis,
        requires_labels=True,
        is_hidden_without_labels=True,
    ),
    _MetricPlot(name="mad", title="MAD", build_axis=_build_linear_axis),
    _MetricPlot(name="norm", title="Norm", build_axis=build_log_axis),
    _MetricPlot(
        name="gradient", title="Gradient norm", build_axis=build_log_axis, requires_labels=True
    ),
)


def build_metric_panels(
    graph: Graph, models: Sequence[ModelSeries], depth: int, depth_label: str
) -> list[Panel]:
    """Return one panel for each smoothness metric, with one curve for each model.

    Args:
        graph: The graph on which the metrics were computed.
        models: One or two models.
        depth: The depth to mark with a vertical line.
        depth_label: The name of the x axis, "depth" or "layer".
    """
    panels = _build_curve_panels(
        tuple(model.curves for model in models),
        max_depth=max(1, *(_get_max_depth(model) for model in models)),
        depth_label=depth_label,
        has_labels=graph.class_count > 1 and graph.train_node_count > 0,
        has_layer_names=any(model.layer_names for model in models),
    )
    return [
        replace(panel, marks=(VerticalLine(depth), *panel.marks)) if panel.marks else panel
        for panel in panels
    ]


def _get_max_depth(model: ModelSeries) -> int:
    if model.curves:
        return len(model.curves.norm) - 1
    return model.depth_series.depths[-1]


@lru_cache(2)  # a step of the depth slider changes only the vertical lines
def _build_curve_panels(
    curves_by_model: tuple[DepthCurves | None, ...],
    *,
    max_depth: int,
    depth_label: str,
    has_labels: bool,
    has_layer_names: bool,
) -> list[Panel]:
    x = Axis(low=0, high=max_depth, label=depth_label.capitalize(), scale="depth", hide_label=True)
    panels = []
    for plot_index, plot in enumerate(_METRIC_PLOTS):
        row, column = divmod(plot_index, _PANELS_PER_ROW)
        cell = (_FIRST_ROW + row, _COLUMN_SPAN * column, 1, _COLUMN_SPAN)
        title = f"{plot.title} by {depth_label}"
        if any(curves and plot.name in curves.estimated_metrics for curves in curves_by_model):
            title += " (estimated)"
        marks = tuple(
            _build_metric_curve(curves, plot.name, model_index)
            for model_index, curves in enumerate(curves_by_model)
        )
        values = np.concatenate([mark.y for mark in marks])
        if len(values) and (has_labels or not plot.is_hidden_without_labels):
            y = replace(plot.build_axis(values, plot.title), hide_label=True)
            panels.append(Panel(title=title, cell=cell, marks=marks, x=x, y=y))
        else:
            message = _describe_missing_metric(plot, has_labels, has_layer_names)
            panels.append(Panel(title, cell, message=message))
    return panels


def _build_metric_curve(curves: DepthCurves | None, metric_name: str, model_index: int) -> Curve:
    values = getattr(curves, metric_name) if curves else np.empty(0)
    finite_depths = np.flatnonzero(np.isfinite(values))
    return Curve(
        x=finite_depths,
        y=values[finite_depths],
        color=palette.MODEL_COLORS[model_index],
        dashed=model_index == 0,
    )


def _describe_missing_metric(plot: _MetricPlot, has_labels: bool, has_layer_names: bool) -> str:
    if plot.requires_labels and not has_labels:
        return "Needs training nodes with labels."
    if has_layer_names:
        return plot.unrecorded_message
    return "Not computed yet."
