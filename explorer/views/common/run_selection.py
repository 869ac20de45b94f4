"""The runs that a view can display, and the options that select and configure them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from explorer.core.errors import InputError
from explorer.core.figure import TrainAction
from explorer.core.graph import Graph
from explorer.core.settings import Option, option
from explorer.models import get_node_model
from explorer.propagation.filter_specs import (
    BALANCE_BY_FILTER,
    FILTER_SETTING_NAMES,
    PropagationSettings,
    get_unused_filter_settings,
)
from explorer.training.config import RUN_SETTINGS, ModelPairSettings, RunConfig, create_run_config
from explorer.training.run import Run
from explorer.training.runner import check_trainable, get_training_error, train_model
from explorer.views.common.scene import Scene

ADVANCED_SETTINGS = ("balance", "order", "self_loop", "lam", "device", "walk_length", "fanout")


@dataclass(frozen=True)
class RunSelectionSettings:
    """The label of the run to analyze. An empty label selects the latest run."""

    run: str = option("", "Run", "A finished run, including those of the sweep.", full_width=True)


def get_available_runs(scene: Scene) -> dict[str, Run | RunConfig]:
    """Return the finished runs by label, latest first.

    A sweep keeps no weights, so each of its runs is represented by its config.
    """
    runs: dict[str, Run | RunConfig] = {}
    for run in (*scene.runs, *scene.previous_runs):
        if run.status == "done":
            runs.setdefault(run.config.label, run)
    if scene.sweep:
        for label, config in scene.sweep.finished_configs.items():
            runs.setdefault(label, config)
    if scene.recommendation and scene.recommendation.is_finished:
        config = scene.recommendation.trials[0].config
        runs.setdefault(config.label, scene.recommendation.best_run or config)
    return runs


def get_run(scene: Scene, label: str) -> Run:
    """Return the finished run `label`, or the latest run if none has that label.

    A run of a sweep is retrained from its seed.

    Raises:
        InputError: No run has finished.
        ComputationPending: The run is being retrained.
    """
    runs = get_available_runs(scene)
    if not runs:
        training_error = get_training_error(scene.graph, scene.settings[ModelPairSettings].models)
        raise InputError(training_error or "There is no finished run yet. Train a model.")
    run_or_config = runs.get(label) or next(iter(runs.values()))
    if isinstance(run_or_config, Run):
        return run_or_config
    return scene.require_result(train_model, scene.graph, run_or_config)


def get_supervised_run(scene: Scene) -> Run:
    """Return the run that the setting `run` names, or raise InputError if there are no targets."""
    check_trainable(scene.graph)
    return get_run(scene, scene.settings[RunSelectionSettings].run)


def get_selected_runs(scene: Scene) -> tuple[Run, ...]:
    """Return the run that the setting `run` names, or an empty tuple if none has finished."""
    if not get_available_runs(scene):
        return ()
    return (get_run(scene, scene.settings[RunSelectionSettings].run),)


def create_train_action(
    graph: Graph, label: str, config: RunConfig, reference_run: Run | None = None
) -> TrainAction:
    """Return a button named `label` that trains `config` and compares it with `reference_run`."""
    settings = RUN_SETTINGS.with_values(**config.get_minimal_settings(graph)).to_dict()
    model_pair = {"first": config.model.name, "second": "none"}
    return TrainAction(label=label, settings=settings | model_pair, reference_run=reference_run)


def adjust_run_option(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    """Return the option `run` with the finished runs as its choices, or hidden if there is none."""
    labels = tuple(get_available_runs(scene))
    return {"run": replace(options["run"], choices=labels) if labels else None}


def adjust_filter_options(scene: Scene) -> dict[str, Option | None]:
    """Hide the options that the selected filter ignores.

    `balance` stays visible for a filter that is one of its values, so that it can be changed.
    """
    filter_name = scene.settings[PropagationSettings].filter
    hidden_names = get_unused_filter_settings(filter_name)
    if filter_name in BALANCE_BY_FILTER:
        hidden_names = hidden_names - {"balance"}
    return dict.fromkeys(hidden_names)


def omit_filter_options(options: Mapping[str, Option | None]) -> dict[str, Option | None]:
    """Return `options` without the entries for the filter's settings."""
    return {name: value for name, value in options.items() if name not in FILTER_SETTING_NAMES}


def adjust_training_options(
    scene: Scene, model_names: Iterable[str], options: Mapping[str, Option]
) -> dict[str, Option | None]:
    """Hide the options that all of `model_names` ignore, and label the automatic values.

    An automatic option shows its resolved value if that is the same for all models.
    """
    settings = scene.settings.select_groups(RUN_SETTINGS)
    values_by_model = []
    for model_name in model_names:
        model_settings = settings
        if not get_node_model(model_name).supports_sampling:
            # An unsupported sampler would raise, but its option must stay visible to be reset.
            model_settings = settings.with_values(sampler="auto")
        config = create_run_config(scene.graph, model_name, model_settings)
        values_by_model.append(config.get_relevant_settings())

    adjusted: dict[str, Option | None] = {}
    for name, value in settings.to_dict().items():
        resolved_values = {values[name] for values in values_by_model if name in values}
        if not resolved_values:
            adjusted[name] = None
        elif value is None and len(resolved_values) == 1:
            default_label = f"auto: {resolved_values.pop():g}"
            adjusted[name] = replace(options[name], default_label=default_label)
    if "filter" in adjusted:  # no model uses a filter
        return adjusted
    return omit_filter_options(adjusted) | adjust_filter_options(scene)


def describe_changed_settings(
    scene: Scene, runs: Sequence[Run], ignore_depth: bool = False
) -> list[str]:
    """Return one description for each setting of `runs` that differs from `scene.settings`."""
    descriptions = []
    for run in runs:
        settings = scene.settings
        if ignore_depth:
            settings = settings.with_values(depth=run.config.propagation.depth)
        with suppress(InputError):
            current_config = create_run_config(scene.graph, run.config.model.name, settings)
            descriptions += run.config.describe_differences(current_config)
    return list(dict.fromkeys(descriptions))
