"""Increasing the batch size compared with decaying the learning rate (Smith et al., 2018)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import Curve, Figure, GridCell, Panel
from explorer.core.graph import Graph
from explorer.core.jobs import Job, mark_persistent
from explorer.core.settings import Option, option
from explorer.tasks import create_task
from explorer.training.config import RUN_SETTINGS, RunConfig, create_run_config
from explorer.training.run import Run
from explorer.training.runner import get_training_error, train_models
from explorer.training.samplers import MAX_SCHEDULE_STEPS, SamplingSettings
from explorer.views.common import palette
from explorer.views.common.depth_curves import build_log_axis
from explorer.views.common.sampler_options import (
    DEFAULT_SAMPLER,
    adjust_sampler_options,
    get_displayed_sampling,
)
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_SCHEDULE_TITLES = {"decay": "halving the learning rate", "grow": "doubling the batch size"}


@dataclass(frozen=True)
class ScheduleComparisonSettings:
    """Whether to train a model under each schedule."""

    compare_schedules: bool = option(
        False, "Train both", "Train GCN-2 under each schedule.", button=True
    )


@mark_persistent
def _train_under_schedules(graph: Graph, configs: tuple[RunConfig, ...]) -> Job[tuple[Run, ...]]:
    return train_models(graph, configs)


def _get_initial_batch_size(graph: Graph) -> int:
    """Return a default batch size that is small enough to double at every schedule step."""
    sampler_batch_size = SamplingSettings(sampler=DEFAULT_SAMPLER).get_batch_size(graph)
    return max(min(sampler_batch_size, graph.node_count // 2**MAX_SCHEDULE_STEPS), 1)


def _build_comparison_panel(
    quantity: str,
    x_unit: str,
    cell: GridCell,
    x_values: Sequence[np.ndarray],
    y_values: Sequence[np.ndarray],
    y_axis: Axis,
) -> Panel:
    """Return `quantity` by `x_unit`, with one curve in `x_values` and `y_values` per schedule."""
    curves = tuple(
        Curve(x=x, y=y, color=palette.MODEL_COLORS[index], dashed=index == 0)
        for index, (x, y) in enumerate(zip(x_values, y_values, strict=True))
    )
    max_x = max(x.max(initial=1) for x in x_values)
    return Panel(
        title=f"{quantity} by {x_unit}",
        cell=cell,
        marks=curves,
        x=Axis(low=0, high=max_x, label=x_unit.capitalize(), integer_ticks=True),
        y=y_axis,
    )


def _build_schedule_panels(
    graph: Graph, schedules: list[SamplingSettings], epoch_count: int, initial_lr: float
) -> list[Panel]:
    """Return step plots of the batch size and the learning rate under each schedule."""
    boundaries = np.arange(0, epoch_count + 1, schedules[0].period)
    # Each period is a horizontal segment, so it needs a point at both of its boundaries.
    epochs = np.repeat(boundaries, 2)[1:-1]
    batch_sizes, learning_rates = [], []
    for schedule in schedules:
        steps = [schedule.compute_schedule(graph, epoch) for epoch in boundaries[:-1]]
        batch_sizes.append(np.repeat([float(batch_size) for batch_size, _ in steps], 2))
        learning_rates.append(np.repeat([initial_lr * lr_factor for _, lr_factor in steps], 2))

    def build_panel(quantity: str, row: int, values: list[np.ndarray], y_label: str) -> Panel:
        return _build_comparison_panel(
            quantity=quantity,
            x_unit="epoch",
            cell=(row, 0, 1, 1),
            x_values=[epochs] * len(schedules),
            y_values=values,
            y_axis=build_log_axis(np.concatenate(values), y_label),
        )

    return [
        build_panel("Batch size", row=0, values=batch_sizes, y_label="Nodes"),
        build_panel("Learning rate", row=1, values=learning_rates, y_label="Learning rate"),
    ]


def _build_history_panels(graph: Graph, runs: tuple[Run, ...]) -> list[Panel]:
    """Return the training loss and the validation score of `runs`, by epoch and by update."""
    x_values_by_unit = {
        "epoch": [np.arange(1, len(run.history.train_loss) + 1) for run in runs],
        "update": [run.update_counts for run in runs],
    }

    def build_row(quantity: str, row: int, values: list[np.ndarray], y_axis: Axis) -> list[Panel]:
        return [
            _build_comparison_panel(
                quantity=quantity,
                x_unit=x_unit,
                cell=(row, column, 1, 1),
                x_values=x_values,
                y_values=values,
                y_axis=y_axis,
            )
            for column, (x_unit, x_values) in enumerate(x_values_by_unit.items(), 1)
        ]

    losses = [np.nan_to_num(run.history.train_loss) for run in runs]
    max_loss = max(np.nan_to_num(run.history.train_loss, posinf=0).max() for run in runs)
    loss_axis = Axis(0, 1.05 * max_loss or 1, create_task(graph).loss_label)
    metric = runs[0].metric
    scores = [metric.display_scale * np.nan_to_num(run.history.validation_score) for run in runs]
    score_axis = Axis(0, 1.02 * metric.display_scale, metric.axis_label)
    return [
        *build_row("Training loss", row=0, values=losses, y_axis=loss_axis),
        *build_row(f"Validation {metric.label}", row=1, values=scores, y_axis=score_axis),
    ]


def _describe_runs(runs: tuple[Run, ...]) -> str:
    """Return a sentence with each run's validation score and number of updates."""
    clauses = [
        f"{title} reaches {run.metric.format_score(run.validation_score)} in "
        f"{run.update_counts[-1]:,} updates"
        for title, run in zip(_SCHEDULE_TITLES.values(), runs, strict=True)
    ]
    return "; ".join(clauses).capitalize() + "."


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    training_error = get_training_error(graph)
    if training_error:
        raise InputError(training_error)
    period = scene.settings[SamplingSettings].period
    epoch_count = (MAX_SCHEDULE_STEPS + 1) * period
    sampling = get_displayed_sampling(scene)
    batch_size = sampling.batch_size or _get_initial_batch_size(graph)
    schedules = [
        replace(sampling, batch_size=batch_size, period=period, schedule=name)
        for name in _SCHEDULE_TITLES
    ]
    run_settings = RUN_SETTINGS.with_values(depth=2, epochs=epoch_count, patience=epoch_count)
    configs = tuple(
        create_run_config(graph, "gcn", run_settings.with_values(**asdict(schedule)))
        for schedule in schedules
    )
    panels = _build_schedule_panels(graph, schedules, epoch_count, configs[0].training.lr)
    caption = (
        f"Every {period} epochs, one run halves its learning rate and the other doubles its "
        "batch size."
    )

    is_requested = scene.settings[ScheduleComparisonSettings].compare_schedules
    runs = scene.request_result(_train_under_schedules, graph, configs) if is_requested else None
    if runs:
        panels += _build_history_panels(graph, runs)
        caption += f" {_describe_runs(runs)}"
    else:
        message = "Training…" if is_requested else "Press Train both to compare them."
        panels.append(Panel("", (0, 1, 2, 2), message=message))
    return Figure(
        caption=caption,
        panels=tuple(panels),
        legends=(palette.build_model_legend(list(_SCHEDULE_TITLES.values())),),
        height_ratios=(1, 1),
        width_ratios=(1, 1, 1),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    default_label = f"auto: {_get_initial_batch_size(scene.graph):,}"
    return adjust_sampler_options(scene, options) | {
        "batch_size": replace(options["batch_size"], default_label=default_label),
        "fanout": None,
    }


VIEW = View(
    name="schedule",
    title="Schedule",
    order=71,
    description=(
        "The gradient noise is proportional to learning rate / batch size. So a larger batch size "
        "can replace a lower learning rate, and needs fewer updates for the same epochs.\n\n"
        "The normalization coefficients of the subgraphs are estimated again for each batch size."
    ),
    settings=(SamplingSettings(), ScheduleComparisonSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    parent="sampling",
)
