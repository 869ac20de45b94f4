"""The jobs that views declare: training, cross-validation, sweep, search and graph generation."""

from collections.abc import Set
from dataclasses import replace

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Settings
from explorer.experiments.applicability import reject_unused_grid_settings, reject_unused_settings
from explorer.experiments.cross_validation import (
    ClassifierSettings,
    CrossValidationSettings,
    cross_validate,
    get_cross_validation_error,
    get_used_settings,
)
from explorer.experiments.search.successive_halving import SearchSettings, search_configs
from explorer.experiments.sweep.grid import Sweep, SweepSettings, plan_sweep
from explorer.experiments.sweep.runner import run_sweep
from explorer.models import get_graph_models
from explorer.samples.generator import BlockModelSettings
from explorer.training.config import (
    RUN_SETTINGS,
    ModelPairSettings,
    TrainingSettings,
    create_pair_configs,
)
from explorer.training.run import Run
from explorer.training.runner import get_training_error, train_models
from explorer.views.common.job_spec import JobLaunch, JobStatus, ResultJobSpec, SourceJobSpec
from explorer.views.common.scene import Scene

_COLLECTION_GROUPS = (ClassifierSettings(), CrossValidationSettings())
_SEARCH_SETTING_NAMES = frozenset({"minutes", "seed", "device"})


def reject_settings(names: Set[str], settings: Settings, reason: str) -> None:
    """Raise InputError with the first of `names`, its value and `reason`, if there is any."""
    if names:
        name = min(names)
        raise InputError(f"{name}={settings.to_dict()[name]!r} {reason}")


def _get_training_label(settings: Settings) -> str:
    titles = " and ".join(model.title for model in settings[ModelPairSettings].models)
    return f"Train {titles}"


def _get_model_pair_error(graph: Graph, settings: Settings) -> str:
    return get_training_error(graph, settings[ModelPairSettings].models)


def _reject_unused_training_settings(names: Set[str], settings: Settings) -> None:
    collection_names = names & Settings(_COLLECTION_GROUPS).to_dict().keys()
    reject_settings(collection_names, settings, "applies only to a collection of graphs")
    reject_unused_settings(names, settings, settings[ModelPairSettings].models)


def _has_any_run(scene: Scene) -> bool:
    return bool(scene.runs or scene.previous_runs or scene.sweep or scene.recommendation)


def _train_model_pair(graph: Graph, settings: Settings) -> Job[tuple[Run, ...]]:
    """Create the configs inside the job, so that invalid settings are reported as its failure."""
    return (yield from train_models(graph, create_pair_configs(graph, settings)))


def _create_training_launch(scene: Scene, plan: None) -> JobLaunch:
    return JobLaunch(_train_model_pair(scene.graph, scene.settings), initial_result=())


def _finalize_runs(runs: tuple[Run, ...], status: JobStatus) -> tuple[Run, ...]:
    """Give the job's `status` to each run that is still running."""
    return tuple(replace(run, status=status) if run.status == "running" else run for run in runs)


def _describe_runs(runs: tuple[Run, ...]) -> str:
    scores = [
        f"{run.title} {run.metric.format_score(run.validation_score)}"
        for run in runs
        if run.is_supervised
    ]
    if not scores:
        return "Trained."
    return f"Trained. Validation {runs[0].metric.label}: {', '.join(scores)}"


TRAINING_JOB = ResultJobSpec(
    id="train",
    get_start_label=_get_training_label,
    restart_label="Restart training",
    tooltip="Uses the settings of the Train tab.",
    result_field="runs",
    result_name="run",
    settings=(ModelPairSettings(), *RUN_SETTINGS.groups),
    get_graph_error=_get_model_pair_error,
    reject_unused_settings=_reject_unused_training_settings,
    has_result=_has_any_run,
    create_launch=_create_training_launch,
    archives_runs=True,
    finalize_result=_finalize_runs,
    describe_result=_describe_runs,
)


def _reject_unused_classifier_settings(names: Set[str], settings: Settings) -> None:
    model_names = settings[ClassifierSettings].classifiers
    used_names = {"classifiers"}.union(*map(get_used_settings, model_names))
    titles = " or ".join(get_graph_models()[name].title for name in model_names)
    reject_settings(names - used_names, settings, f"does not apply to {titles}")


def _create_cross_validation_launch(scene: Scene, plan: None) -> JobLaunch:
    question = ""
    if any(result.finished_folds for result in scene.cross_validations):
        question = "A new cross-validation discards the folds of the previous one."
    model_names = scene.settings[ClassifierSettings].classifiers
    job = cross_validate(scene.graph, model_names, scene.settings)
    return JobLaunch(job, initial_result=(), discard_question=question)


CROSS_VALIDATION_JOB = ResultJobSpec(
    id=TRAINING_JOB.id,  # the two apply to different graphs, and share the Train action
    get_start_label=lambda _: "Cross-validate",
    restart_label=TRAINING_JOB.restart_label,
    tooltip=TRAINING_JOB.tooltip,
    result_field="cross_validations",
    result_name="cross-validation",
    settings=(*_COLLECTION_GROUPS, *RUN_SETTINGS.groups),
    get_graph_error=lambda graph, _: get_cross_validation_error(graph),
    reject_unused_settings=_reject_unused_classifier_settings,
    has_result=lambda scene: bool(scene.cross_validations),
    create_launch=_create_cross_validation_launch,
)


def get_training_job(graph: Graph | None) -> ResultJobSpec:
    """Return the cross-validation job for a collection, and otherwise the training job."""
    return CROSS_VALIDATION_JOB if graph and graph.collection else TRAINING_JOB


def _create_sweep_plan(graph: Graph, settings: Settings) -> Job[Sweep]:
    yield Progress("Planning the sweep")
    return plan_sweep(graph, settings)


def _create_sweep_launch(scene: Scene, plan: Sweep) -> JobLaunch:
    """Create the job for `plan`, reusing the successful runs of the previous sweep."""
    question = ""
    if scene.sweep:
        planned_configs = set(plan.all_configs)
        reused_metrics = {
            config: metrics
            for config, metrics in scene.sweep.successful_metrics.items()
            if config in planned_configs
        }
        plan = replace(plan, metrics=reused_metrics)
        if not plan.includes_runs_of(scene.sweep):
            question = "This sweep discards the runs of the previous one that are not in its grid."
    job = run_sweep(scene.graph, plan, scene.settings[SweepSettings])
    return JobLaunch(job, initial_result=plan, discard_question=question)


SWEEP_JOB = ResultJobSpec(
    id="sweep",
    get_start_label=lambda _: "Run sweep",
    restart_label="Restart sweep",
    tooltip="Finished runs are reused.",
    result_field="sweep",
    result_name="sweep",
    settings=(SweepSettings(), *RUN_SETTINGS.groups),
    get_graph_error=lambda graph, _: get_training_error(graph),
    reject_unused_settings=reject_unused_grid_settings,
    has_result=lambda scene: bool(scene.sweep),
    create_plan=_create_sweep_plan,
    create_launch=_create_sweep_launch,
    output_suffixes=(".tex",),
)


def _reject_unused_search_settings(names: Set[str], settings: Settings) -> None:
    reject_settings(names - _SEARCH_SETTING_NAMES, settings, "does not apply to a recommendation")


def _create_search_launch(scene: Scene, plan: None) -> JobLaunch:
    question = ""
    if scene.recommendation:
        question = "A new search discards the previous recommendation."
    return JobLaunch(search_configs(scene.graph, scene.settings), discard_question=question)


def _get_recommended_run_label(scene: Scene) -> str:
    return scene.recommendation.trials[0].config.label if scene.recommendation else ""


RECOMMENDATION_JOB = ResultJobSpec(
    id="recommend",
    get_start_label=lambda _: "Recommend",
    restart_label="Restart search",
    tooltip="The search reads no test labels.",
    result_field="recommendation",
    result_name="recommendation",
    settings=(SearchSettings(), TrainingSettings()),
    get_graph_error=lambda graph, _: get_training_error(graph),
    reject_unused_settings=_reject_unused_search_settings,
    has_result=lambda scene: bool(scene.recommendation),
    create_launch=_create_search_launch,
    get_default_run_label=_get_recommended_run_label,
)

GENERATOR_JOB = SourceJobSpec(
    id="generate",
    get_start_label=lambda _: "Open this graph",
    restart_label="Open this graph",
    tooltip="Replaces the open graph in every tab.",
    get_source=lambda settings: settings[BlockModelSettings],
)
