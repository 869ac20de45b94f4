"""The Train view of a graph collection: the cross-validation folds of each classifier."""

from collections.abc import Callable, Sequence

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import (
    Bars,
    Curve,
    Figure,
    GridCell,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Text,
)
from explorer.core.styles import FOREGROUND, MUTED
from explorer.experiments.cross_validation import (
    ClassifierSettings,
    CrossValidationResult,
    get_cross_validation_error,
)
from explorer.models import get_graph_models
from explorer.tasks import create_task
from explorer.training.history import History
from explorer.views.common import palette
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import (
    build_metric_axis,
    format_mean_and_std,
    format_score_title,
    to_axis_units,
)

_MIN_EPOCH_AXIS_LENGTH = 10
_RUNNING_FOLD_WIDTH = 2
_FINISHED_FOLD_WIDTH = 0.6
_BAR_LABEL_HEIGHT_PERCENT = 6
_BAR_LABEL_COLOR = "#ffffff"


def _get_classifier_style(result: CrossValidationResult) -> LegendEntry:
    color_index = list(get_graph_models()).index(result.model_name)
    return palette.build_legend_entry(result.model_spec.title, color_index)


def _describe_result(result: CrossValidationResult) -> str:
    title = result.model_spec.title
    scores = result.test_scores
    if not len(scores):
        return f"{title} has no fold yet"
    description = f"{title} {format_mean_and_std(result.metric, scores.mean(), scores.std())}"
    if len(scores) < result.fold_count:
        description += f" after {len(scores)} of {result.fold_count} folds"
    return description


def _build_baseline_curve(start: float, end: float, baseline: float) -> Curve:
    return Curve(
        x=np.array([start, end]), y=np.full(2, baseline), color=MUTED, dashed=True, width=1
    )


def _build_fold_score_panel(results: Sequence[CrossValidationResult], baseline: float) -> Panel:
    metric = results[0].metric
    fold_count = results[0].fold_count
    marks: list[Mark] = [_build_baseline_curve(0, fold_count + 1, baseline)]
    for result in results:
        scores = metric.display_scale * result.test_scores
        if not len(scores):
            continue
        style = _get_classifier_style(result)
        fold_numbers = np.arange(len(scores)) + 1
        xy = np.column_stack([fold_numbers, scores])
        marks.append(Curve(x=fold_numbers, y=scores, color=style.color, width=1.2))
        marks.append(Points(xy=xy, colors=style.color, shapes=int(style.marker), size=8))
    return Panel(
        title=f"{format_score_title(metric, 'test')} by fold",
        cell=(0, 0, 1, 1),
        marks=tuple(marks),
        x=Axis(low=0.5, high=fold_count + 0.5, label="Fold", integer_ticks=True),
        y=build_metric_axis(metric, "test"),
    )


def _build_mean_score_panel(results: Sequence[CrossValidationResult], baseline: float) -> Panel:
    metric = results[0].metric
    label_height = to_axis_units(metric, _BAR_LABEL_HEIGHT_PERCENT)
    marks: list[Mark] = []
    for index, result in enumerate(results):
        scores = metric.display_scale * result.test_scores
        if not len(scores):
            continue
        mean, std = scores.mean(), scores.std()
        color = _get_classifier_style(result).color
        error_range = np.array([mean - std, mean + std])
        label = metric.format_score(result.test_scores.mean())
        marks += [
            Bars(x=np.array([index]), heights=np.array([mean]), colors=color, width=0.6),
            Curve(x=np.full(2, index), y=error_range, color=FOREGROUND, width=1.2),
            Text(x=index, y=label_height, text=label, color=_BAR_LABEL_COLOR, size=12),
        ]
    titles = (result.model_spec.short_title or result.model_spec.title for result in results)
    x = Axis(
        low=-0.6, high=len(results) - 0.4, label="Classifier", tick_labels=tuple(enumerate(titles))
    )
    marks.append(_build_baseline_curve(x.low, x.high, baseline))
    return Panel(
        title="Mean and standard deviation",
        cell=(0, 1, 1, 1),
        marks=tuple(marks),
        x=x,
        y=build_metric_axis(metric, "test"),
    )


def _build_history_panel(
    results: Sequence[CrossValidationResult],
    *,
    title: str,
    cell: GridCell,
    y: Axis,
    get_values: Callable[[History], np.ndarray],
) -> Panel:
    """Return a panel with one curve per fold, of `get_values(fold.history)` by epoch."""
    curves = []
    for result in results:
        color = _get_classifier_style(result).color
        for fold in result.folds:
            values = np.nan_to_num(get_values(fold.history), posinf=0)
            if len(values):
                width = _RUNNING_FOLD_WIDTH if fold.test_score is None else _FINISHED_FOLD_WIDTH
                epochs = np.arange(len(values)) + 1
                curves.append(Curve(x=epochs, y=values, color=color, width=width))
    if not curves:
        return Panel(title, cell, message="No network has finished an epoch.")
    max_epoch = max(_MIN_EPOCH_AXIS_LENGTH, *(len(curve.x) for curve in curves))
    x = Axis(low=0, high=max_epoch, label="Epoch", integer_ticks=True)
    return Panel(title=title, cell=cell, marks=tuple(curves), x=x, y=y)


def _describe_planned_cross_validation(scene: Scene) -> str:
    names = scene.settings[ClassifierSettings].classifiers
    titles = ", ".join(get_graph_models()[name].title for name in names)
    return f"Cross-validate {titles} to plot the folds here."


def build_folds_figure(scene: Scene) -> Figure:
    """Return the test scores and the validation curves of `scene.cross_validations`.

    Raises:
        InputError: There is no cross-validation yet, or the graph does not support one.
    """
    graph = scene.graph
    results = scene.cross_validations
    if not (results and graph.collection):
        raise InputError(
            get_cross_validation_error(graph) or _describe_planned_cross_validation(scene)
        )
    task = create_task(graph)
    metric = results[0].metric
    baseline = metric.display_scale * task.compute_baseline_score(task.labeled_indices)
    panels = (
        _build_fold_score_panel(results, baseline),
        _build_mean_score_panel(results, baseline),
        _build_history_panel(
            results,
            title="Validation loss",
            cell=(1, 0, 1, 1),
            y=Axis(0, 1.6 * task.untrained_loss, task.loss_label),
            get_values=lambda history: history.validation_loss,
        ),
        _build_history_panel(
            results,
            title=format_score_title(metric, "validation"),
            cell=(1, 1, 1, 1),
            y=build_metric_axis(metric, "validation"),
            get_values=lambda history: metric.display_scale * history.validation_score,
        ),
    )
    legend_entries = (
        *map(_get_classifier_style, results),
        LegendEntry(task.baseline_label, MUTED, "dashes"),
        LegendEntry("thick: current fold", MUTED, "none"),
    )
    descriptions = "; ".join(map(_describe_result, results))
    return Figure(
        caption=f"Test {metric.label} over {results[0].fold_count} folds: {descriptions}.",
        panels=panels,
        legends=(Legend("", legend_entries),),
        height_ratios=(1, 1),
        width_ratios=(1, 1),
    )
