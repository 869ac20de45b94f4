"""The Train view: the embeddings, loss and score of one or two models during training."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import Curve, Figure, Legend, LegendEntry, Panel, Points
from explorer.core.graph import Graph
from explorer.core.paths import WEIGHTS_SUFFIX
from explorer.core.settings import Option, Settings, option
from explorer.core.styles import MUTED
from explorer.experiments.cross_validation import (
    ClassifierSettings,
    CrossValidationSettings,
    get_used_settings,
)
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.tasks import create_task
from explorer.training.config import (
    RUN_SETTINGS,
    ModelPairSettings,
    RunConfig,
    create_pair_configs,
    format_byte_count,
)
from explorer.training.history import History
from explorer.training.run import Run
from explorer.training.runner import get_training_error
from explorer.views.common import palette
from explorer.views.common.drawing import (
    build_history_curves,
    build_selection_markers,
    fit_embedding_axes,
    format_count,
)
from explorer.views.common.fold_panels import build_folds_figure
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import CROSS_VALIDATION_JOB, TRAINING_JOB
from explorer.views.common.readout_panels import build_readout_panels
from explorer.views.common.run_selection import (
    ADVANCED_SETTINGS,
    adjust_training_options,
    describe_changed_settings,
)
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import build_metric_axis
from explorer.views.common.view import View

_MAX_EPOCH = 1_000_000
_MIN_EPOCH_AXIS_LENGTH = 10
_MAX_SAMPLED_NODES = 4000
_MAX_LEGEND_LABEL_LENGTH = 60
_COLLECTION_GROUPS = (
    ClassifierSettings(),
    CrossValidationSettings(),
    ReceptiveFieldSettings(width=12),
)


@dataclass(frozen=True)
class PlaybackSettings:
    """The epoch at which finished runs are displayed."""

    playback_epoch: int = option(
        _MAX_EPOCH,
        "Epoch",
        "Show a finished run as it was after this epoch.",
        bounds=(1, _MAX_EPOCH),
        slider_values=(1,),
        flag="after",
        default_label="the last",
    )


def _describe_unfinished_run(run: Run) -> str:
    metric = run.metric
    latest_score = metric.format_score(run.history.validation_score[-1])
    score_text = f"{latest_score} validation {metric.label}"
    best_text = ""
    if run.best_epoch != run.epoch_count:
        best_score = metric.format_score(run.validation_score)
        best_text = f" ({best_score} at its lowest loss, epoch {run.best_epoch:,})"
    if run.status == "running":
        epochs = format_count(run.epoch_count, "epoch")
        return f"{run.title} is at {score_text} after {epochs}{best_text}"
    return f"{run.title} {run.status} at epoch {run.epoch_count:,}, with {score_text}{best_text}"


def _describe_run(run: Run) -> str:
    best_epoch = f"epoch {run.best_epoch:,}"
    if not run.is_supervised:
        loss = run.best_metrics.validation_loss
        return f"{run.title}, without labels, has a loss of {loss:.3f} in {best_epoch}"
    if run.status != "done":
        return _describe_unfinished_run(run)
    metric = run.metric
    validation_score = metric.format_score(run.validation_score)
    if run.test_score is None:
        return f"{run.title} reaches {validation_score} validation {metric.label} ({best_epoch})"
    return (
        f"{run.title} reaches {metric.format_score(run.test_score)} test {metric.label} "
        f"({validation_score} validation, {best_epoch})"
    )


def _list_sampler_notes(configs: Iterable[RunConfig]) -> list[str]:
    return [f"{config.title}: {config.sampler_note}" for config in configs if config.sampler_note]


def _describe_planned_training(scene: Scene) -> str:
    configs = create_pair_configs(scene.graph, scene.settings)
    titles = " and ".join(config.title for config in configs)
    byte_count = sum(config.estimate_memory_bytes(scene.graph) for config in configs)
    metric = create_task(scene.graph).metric
    sentences = [
        f"Train {titles} to plot the loss, {metric.label} and embedding here.",
        f"That takes about {format_byte_count(byte_count)} of memory.",
        *_list_sampler_notes(configs),
    ]
    return " ".join(sentences)


def _build_caption(runs: Sequence[Run], differences_by_run: Sequence[list[str]]) -> str:
    """Describe `runs`, and how the settings of each differ from the current ones."""
    sentences = [
        "; ".join(map(_describe_run, runs)) + ".",
        *_list_sampler_notes(run.config for run in runs),
    ]
    first_differences = differences_by_run[0]
    if first_differences and differences_by_run.count(first_differences) == len(runs):
        sentences.append(f"Unlike the controls, these runs have {', '.join(first_differences)}.")
    else:
        for run, differences in zip(runs, differences_by_run, strict=True):
            if differences:
                sentences.append(f"Unlike the controls, {run.title} has {', '.join(differences)}.")
    return " ".join(sentences)


def _build_run_curves(
    runs: Sequence[Run],
    *,
    get_train_values: Callable[[History], np.ndarray],
    get_validation_values: Callable[[History], np.ndarray],
    scale: float,
) -> tuple[Curve, ...]:
    """Return a training and a validation curve for each run, with values multiplied by `scale`."""
    curves = []
    for run_index, run in enumerate(runs):
        curves += build_history_curves(
            train=get_train_values(run.history),
            validation=get_validation_values(run.history),
            scale=scale,
            color=palette.MODEL_COLORS[run_index],
            dashed=run_index == 0,
        )
    return tuple(curves)


def _build_loss_panel(graph: Graph, runs: Sequence[Run], epoch_axis: Axis) -> Panel:
    task = create_task(graph)
    curves = _build_run_curves(
        runs,
        get_train_values=lambda history: history.train_loss,
        get_validation_values=lambda history: history.validation_loss,
        scale=1,
    )
    # The axis is capped, so that a diverging run does not flatten the other run's curves.
    max_loss = min(max(curve.y.max(initial=0.1) for curve in curves), 2 * task.untrained_loss)
    y = Axis(0, 1.08 * max_loss, task.loss_label)
    return Panel(title="Loss", cell=(1, 0, 1, 1), marks=curves, x=epoch_axis, y=y)


def _build_score_panel(runs: Sequence[Run], epoch_axis: Axis) -> Panel:
    metric = runs[0].metric
    cell = (1, 1, 1, 1)
    if not runs[0].is_supervised:
        return Panel(metric.title, cell, message="There are no labels to score.")
    curves = _build_run_curves(
        runs,
        get_train_values=lambda history: history.train_score,
        get_validation_values=lambda history: history.validation_score,
        scale=metric.display_scale,
    )
    y = build_metric_axis(metric, margin_percent=2)
    return Panel(title=metric.title, cell=cell, marks=curves, x=epoch_axis, y=y)


def _fit_shared_embedding_axes(runs: Sequence[Run]) -> tuple[Axis, Axis]:
    samples = [run.embedding[:: 1 + len(run.embedding) // _MAX_SAMPLED_NODES] for run in runs]
    return fit_embedding_axes(np.concatenate(samples), 0.2)


def _build_embedding_panel(
    scene: Scene, run: Run, *, column: int, axes: tuple[Axis, Axis], has_other_settings: bool
) -> Panel:
    graph = scene.graph
    colors, shapes = palette.get_column_styles(graph.labels)
    points = Points(
        xy=run.embedding,
        colors=colors,
        shapes=shapes,
        nodes=graph.node_indices,
        values=graph.labels,
    )
    quantity = "logits" if run.is_supervised else "embedding"
    title = f"{run.title}: {quantity} ({run.parameter_count:,} parameters, {run.device.upper()})"
    if has_other_settings:
        title += " (other settings)"
    return Panel(
        title=title,
        cell=(0, column, 1, 1),
        marks=(points, build_selection_markers(run.embedding, scene.selection.array)),
        x=axes[0],
        y=axes[1],
        camera="scores",
    )


def _build_legends(graph: Graph, runs: Sequence[Run]) -> list[Legend]:
    legends = []
    if graph.class_count:
        legends.append(palette.build_legend(graph.label_column, graph.labels, "unlabeled"))
    labels = [run.title for run in runs]
    if len(set(labels)) < len(labels):
        labels = [palette.truncate_text(run.config.label, _MAX_LEGEND_LABEL_LENGTH) for run in runs]
    line_widths = LegendEntry("thick: validation, thin: training", MUTED, "none")
    legends.append(palette.build_model_legend(labels, line_widths))
    return legends


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    if graph.collection:
        return build_folds_figure(scene)
    if not scene.runs:
        description = _describe_planned_training(scene)
        training_error = get_training_error(graph, scene.settings[ModelPairSettings].models)
        raise InputError(training_error or description)

    # The axes are fitted to the complete runs, so that they stay fixed during playback.
    max_epoch = max(_MIN_EPOCH_AXIS_LENGTH, *(run.epoch_count for run in scene.runs))
    epoch_axis = Axis(low=0, high=max_epoch, label="Epoch", integer_ticks=True)
    embedding_axes = _fit_shared_embedding_axes(scene.runs)
    playback_epoch = scene.settings[PlaybackSettings].playback_epoch
    runs = [run.truncate_to_epoch(playback_epoch) for run in scene.runs]
    differences_by_run = [describe_changed_settings(scene, [run]) for run in runs]

    panels = [_build_loss_panel(graph, runs, epoch_axis), _build_score_panel(runs, epoch_axis)]
    for column, run in enumerate(runs):
        panels.append(
            _build_embedding_panel(
                scene,
                run,
                column=column,
                axes=embedding_axes,
                has_other_settings=bool(differences_by_run[column]),
            )
        )
    if len(runs) == 1:
        panels.append(Panel("", (0, 1, 1, 1), message="Select a second model to compare with."))
    readout_panels, colorbars = build_readout_panels(scene, runs, row=2)
    return Figure(
        caption=_build_caption(runs, differences_by_run),
        panels=(*panels, *readout_panels),
        legends=(*_build_legends(graph, runs), *colorbars),
        height_ratios=(6, 5, 5) if readout_panels else (6, 5),
        width_ratios=(1, 1),
    )


def _adjust_playback_option(runs: Sequence[Run], playback_option: Option) -> Option | None:
    """Return the option with the recorded epochs as its values, or None until all runs end."""
    if not runs or any(run.status == "running" for run in runs):
        return None
    epochs = {epoch for run in runs for epoch in (*run.embedding_snapshots, run.epoch_count)}
    return replace(playback_option, slider_values=tuple(sorted(epochs)))


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    if scene.graph.collection:
        used_names = {"classifiers"}
        for model_name in scene.settings[ClassifierSettings].classifiers:
            used_names.update(get_used_settings(model_name))
        return dict.fromkeys(options.keys() - used_names)
    adjusted: dict[str, Option | None] = dict.fromkeys(Settings(_COLLECTION_GROUPS).to_dict())
    adjusted["playback_epoch"] = _adjust_playback_option(scene.runs, options["playback_epoch"])
    model_names = scene.settings[ModelPairSettings].model_names
    return adjusted | adjust_training_options(scene, model_names, options)


VIEW = View(
    name="train",
    title="Train",
    order=60,
    description=(
        "Each model stops early when its validation loss no longer decreases, and restores the "
        "weights of its best epoch. Only then is it tested.\n\n"
        "After training, the Smoothing tab shows a node model's layers, and the Receptive fields "
        "tab shows PATCHY-SAN's motifs."
    ),
    settings=(ModelPairSettings(), PlaybackSettings(), *_COLLECTION_GROUPS, *RUN_SETTINGS.groups),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    timeline="playback_epoch",
    advanced_settings=ADVANCED_SETTINGS,
    job=replace(TRAINING_JOB, has_result=lambda scene: bool(scene.runs)),
    collection_job=CROSS_VALIDATION_JOB,
    get_job_usage=lambda _: JobUsage.REQUIRED_RESULT,
    default_for_suffixes=(WEIGHTS_SUFFIX,),
)
