"""Cross-validation of graph-level models, all on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, drop_partial_results, map_progress
from explorer.core.settings import Settings, option
from explorer.models import GraphKernelSpec, GraphModelSpec, GraphNetworkSpec, get_graph_models
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.tasks import create_task
from explorer.tasks.base import DEFAULT_FOLD_COUNT, Split, Task
from explorer.tasks.metrics import Metric
from explorer.training.config import TrainingSettings
from explorer.training.kernel_machine import create_kernel_fitter
from explorer.training.run import Fold, FoldFitter

DEFAULT_COLLECTION_DEPTH = 4  # the default of `depth` on a collection
_SHARED_SETTINGS = ("folds", "seed")


@dataclass(frozen=True)
class CrossValidationSettings:
    """How a collection is divided for cross-validation."""

    folds: int = option(
        DEFAULT_FOLD_COUNT,
        "Folds",
        "The number of cross-validation folds on a collection.",
        bounds=(2, 100),
    )


@dataclass(frozen=True)
class ClassifierSettings:
    """The graph-level models to compare."""

    classifiers: tuple[str, ...] = option(
        ("patchy-san", "wl-kernel"),
        "Classifiers",
        "The models to cross-validate, all on the same folds.",
        choices=tuple(get_graph_models()),
        choice_labels=tuple(model.title for model in get_graph_models().values()),
        full_width=True,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidationResult:
    """The folds of one model.

    Attributes:
        model_name: The model's key in the registry.
        metric: The metric of all scores.
        field_settings: The receptive field settings that the model was trained with.
        fold_count: The number of folds when all are finished.
        folds: The folds so far. The last may be in progress, and then has no test score.
    """

    model_name: str
    metric: Metric
    field_settings: ReceptiveFieldSettings
    fold_count: int
    folds: tuple[Fold, ...] = ()

    @property
    def model_spec(self) -> GraphModelSpec:
        """The model's entry in the registry."""
        return get_graph_models()[self.model_name]

    @property
    def finished_folds(self) -> list[Fold]:
        """The folds that have a test score."""
        return [fold for fold in self.folds if fold.test_score is not None]

    @property
    def test_scores(self) -> np.ndarray:
        """The test score of each finished fold."""
        return np.array([fold.test_score for fold in self.finished_folds], float)

    def append_fold(self, fold: Fold) -> "CrossValidationResult":
        """Return a copy with `fold` as its last fold."""
        return replace(self, folds=(*self.folds, fold))


def get_used_settings(model_name: str) -> set[str]:
    """Return the names of all settings that affect the graph-level model `model_name`."""
    return {*_SHARED_SETTINGS, *get_graph_models()[model_name].used_settings}


def get_cross_validation_error(graph: Graph) -> str:
    """Return why graph-level models cannot be cross-validated on `graph`, or "" if they can."""
    if not graph.collection:
        return "These models classify the graphs of a collection, and this is one graph."
    return create_task(graph).get_target_error()


def _create_fitter(task: Task, model: GraphModelSpec, settings: Settings) -> Job[FoldFitter]:
    yield Progress(f"Loading {model.title}")
    if isinstance(model, GraphKernelSpec):
        return (yield from create_kernel_fitter(task, model))
    assert isinstance(model, GraphNetworkSpec)
    from explorer.training.graph_trainer import create_network_fitter

    return (yield from create_network_fitter(task, model, settings))


def cross_validate(
    graph: Graph, model_names: Sequence[str], settings: Settings, first_fold_only: bool = False
) -> Job[tuple[CrossValidationResult, ...]]:
    """Fit and test each model on each fold, in fold order so that they can be compared early.

    Args:
        graph: The collection.
        model_names: The graph-level models.
        settings: The cross-validation, training, propagation and receptive field settings.
        first_fold_only: Whether to stop after the first fold.

    Returns:
        One result for each model. The partial results have the same form.

    Raises:
        InputError: If `get_cross_validation_error` gives one, or there are too few graphs.
    """
    error_message = get_cross_validation_error(graph)
    if error_message:
        raise InputError(error_message)
    task = create_task(graph)
    splits = task.get_splits(
        settings[CrossValidationSettings].folds, settings[TrainingSettings].seed
    )
    if first_fold_only:
        splits = splits[:1]
    results: dict[str, CrossValidationResult] = {}
    fitters: dict[str, FoldFitter] = {}
    for name in model_names:
        results[name] = CrossValidationResult(
            model_name=name,
            metric=task.metric,
            field_settings=settings[ReceptiveFieldSettings],
            fold_count=len(splits),
        )
        fitter_job = _create_fitter(task, results[name].model_spec, settings)
        fitters[name] = yield from drop_partial_results(fitter_job)

    def run_fold(name: str, split: Split, text: str, fraction: float) -> Job[Fold]:
        def convert_progress(progress: Progress) -> Progress:
            partial_results = results | {name: results[name].append_fold(progress.partial_result)}
            return Progress(f"{text}: {progress.text}", fraction, tuple(partial_results.values()))

        fold = yield from map_progress(fitters[name](split), convert_progress)
        test_score = task.compute_score(fold.predictions[split.test], split.test)
        return replace(fold, test_score=test_score)

    for fold_index, split in enumerate(splits):
        for model_index, (name, result) in enumerate(results.items()):
            text = f"{result.model_spec.title}, fold {fold_index + 1} of {len(splits)}"
            fraction = (fold_index + model_index / len(results)) / len(splits)
            fold = yield from run_fold(name, split, text, fraction)
            results[name] = result.append_fold(fold)
    return tuple(results.values())
