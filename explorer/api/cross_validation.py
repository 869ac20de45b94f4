"""Cross-validate a graph-level model, which is what `train` does on a collection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.api.display_state import DisplayState
from explorer.api.result import Result
from explorer.api.text_tables import format_key_values
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import (
    DEFAULT_COLLECTION_DEPTH,
    CrossValidationSettings,
    cross_validate,
    get_used_settings,
)
from explorer.models import GraphModelSpec, find_model, get_graph_models
from explorer.propagation.filter_specs import PropagationSettings
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.training.config import TrainingSettings

_SETTINGS = Settings(
    (
        PropagationSettings(depth=DEFAULT_COLLECTION_DEPTH),
        TrainingSettings(),
        CrossValidationSettings(),
        ReceptiveFieldSettings(),
    )
)


@dataclass(frozen=True, repr=False, kw_only=True)
class CrossValidationResult(Result):
    """The result of `train` on a collection.

    Attributes:
        model: The name of the model.
        test_accuracy: The mean test accuracy over the folds.
        test_deviation: The standard deviation of the test accuracy over the folds.
        validation_accuracy: The mean validation accuracy over the folds.
        epochs: The mean number of epochs, rounded.
        folds: The test accuracy of each fold.
    """

    csv_content = "nodes"

    model: str
    test_accuracy: float
    test_deviation: float
    validation_accuracy: float
    epochs: int
    folds: list[float]

    def _get_table_data(self) -> Any:
        return {"fold": range(1, len(self.folds) + 1), "test_accuracy": self.folds}

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "test_accuracy": self.test_accuracy,
            "test_deviation": self.test_deviation,
            "validation_accuracy": self.validation_accuracy,
            "epochs": self.epochs,
            "folds": list(self.folds),
        }

    def __repr__(self) -> str:
        return format_key_values(self.to_dict() | {"folds": len(self.folds)})


def resolve_classifier_name(model_name: str | None, graph: Graph, default_name: str) -> str:
    """Return the registry name of the graph-level model to use, or "" for a node-level model.

    Args:
        model_name: The name, title or alias that the user passed, if any.
        graph: The graph to train on.
        default_name: The model for a collection if `model_name` is None.
    """
    if not (model_name or graph.collection):
        return ""
    spec = find_model(model_name or default_name)
    return spec.name if isinstance(spec, GraphModelSpec) else ""


def resolve_classifier_settings(model_name: str, given_settings: Mapping[str, Any]) -> Settings:
    """Return the settings of a graph-level model, with `given_settings` applied.

    Raises:
        InputError: If a setting is invalid, or does not apply to the model.
    """
    unused_names = given_settings.keys() - get_used_settings(model_name)
    if unused_names:
        name = min(unused_names)
        title = get_graph_models()[model_name].title
        raise InputError(f"{name}={given_settings[name]!r} does not apply to {title}")
    return _SETTINGS.with_values(**given_settings)


def run_cross_validation(
    graph: Graph,
    model_name: str,
    given_settings: Mapping[str, Any],
    progress: ProgressCallback | None,
) -> CrossValidationResult:
    """Cross-validate the graph-level model `model_name` on the collection `graph`."""
    settings = resolve_classifier_settings(model_name, given_settings)
    (validation,) = run_to_completion(cross_validate(graph, [model_name], settings), progress)
    return CrossValidationResult(
        model=model_name,
        test_accuracy=float(validation.test_scores.mean()),
        test_deviation=float(validation.test_scores.std()),
        validation_accuracy=float(np.mean([fold.validation_score for fold in validation.folds])),
        epochs=round(float(np.mean([len(fold.history) for fold in validation.folds]))),
        folds=validation.test_scores.tolist(),
        display_state=DisplayState(
            graph=graph,
            view="train",
            settings=settings.to_dict() | {"classifiers": (model_name,)},
            project_fields={"cross_validations": (validation,)},
        ),
    )
