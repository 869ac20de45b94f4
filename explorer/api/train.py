"""Train one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from explorer.api.cross_validation import (
    CrossValidationResult,
    resolve_classifier_name,
    run_cross_validation,
)
from explorer.api.keywords import (
    FilePath,
    GraphLike,
    TrainKeywords,
    collect_settings,
    reject_unknown_keywords,
)
from explorer.api.result import Result, load_for_output
from explorer.api.run_config import DEFAULT_NODE_MODEL, build_run_display_state, resolve_run_config
from explorer.api.text_tables import format_key_values
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import CrossValidationSettings
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.training.config import RUN_SETTINGS, format_byte_count
from explorer.training.runner import train_model

SETTINGS = Settings((*RUN_SETTINGS.groups, CrossValidationSettings(), ReceptiveFieldSettings()))
DEFAULT_GRAPH_MODEL = "patchy-san"
_HISTORY_COLUMNS = ("train_loss", "validation_loss", "train_accuracy", "validation_accuracy")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainResult(Result):
    """The result of `train` on one graph.

    Attributes:
        model: The name of the model.
        test_accuracy: The accuracy at the best epoch, from 0 to 1. None without test nodes.
        validation_accuracy: The accuracy at the best epoch. None if trained without labels.
        parameters: The number of trainable parameters.
        epochs: The number of epochs that were run.
        best_epoch: The epoch with the lowest validation loss.
        device: The device that the model was trained on.
        sampler: The sampler that was used; "full" for full-batch training.
        memory: The estimated peak memory, as text.
        note: Why a sampler was selected automatically, if one was.
        settings: The resolved value of each setting that applies to the model.
        history: Shape (epochs, 4): training loss, validation loss, training accuracy and
            validation accuracy.
        predictions: Shape (nodes,): the predicted class, as an index into `graph.labels.names`.
        readouts: The arrays that some models expose, such as AFGNN's filter coefficients.
        weights: The parameters of the best epoch, by name.
    """

    csv_content = "nodes"

    model: str
    test_accuracy: float | None
    validation_accuracy: float | None
    parameters: int
    epochs: int
    best_epoch: int
    device: str
    sampler: str
    memory: str
    note: str
    settings: dict[str, Any]
    history: np.ndarray
    predictions: np.ndarray
    readouts: Mapping[str, np.ndarray]
    weights: Mapping[str, np.ndarray]

    def _get_table_data(self) -> Any:
        history_columns = dict(zip(_HISTORY_COLUMNS, self.history.T, strict=True))
        return {"epoch": range(1, self.epochs + 1), **history_columns}

    def _get_summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "depth": self.settings["depth"],
            "test_accuracy": self.test_accuracy,
            "validation_accuracy": self.validation_accuracy,
            "parameters": self.parameters,
            "epochs": self.epochs,
            "best_epoch": self.best_epoch,
            "device": self.device,
            "sampler": self.sampler,
            "memory": self.memory,
        }

    def to_dict(self) -> dict[str, Any]:
        return {**self._get_summary(), "note": self.note, "settings": self.settings}

    def __repr__(self) -> str:
        return f"{format_key_values(self._get_summary())}\n{self.note}".strip()


@reject_unknown_keywords(SETTINGS)
def train(
    graph: GraphLike,
    model: str | None = None,
    *,
    depth: int | None = None,
    filter: str | None = None,
    preset: str | None = None,
    hidden: int | None = None,
    lr: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
    conv_weight_decay: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    sampler: str | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    folds: int | None = None,
    out: FilePath | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[TrainKeywords],
) -> TrainResult | CrossValidationResult:
    """Train a model, and keep the weights of the epoch with the lowest validation loss.

    A setting that is None takes the preset's value or else the model's default. The defaults
    below are those of most models; `hopscope train --help` describes every setting.

    Args:
        graph: A graph, or any source of `load`.
        model: The name of the model. Default: "gcnii", or "patchy-san" on a collection.
        depth: The number of layers. Default: 16 for GCNII, 2 for most other models.
        filter: The graph filter that each layer applies. Default: "symmetric".
        preset: The data set whose published settings to use: "cora", "citeseer" or "pubmed".
        hidden: The hidden size. Default: 64.
        lr: The learning rate. Default: 0.01.
        dropout: The dropout probability. Default: 0.6.
        weight_decay: The L2 penalty. Default: 5e-4, and less with over 140 training nodes.
        conv_weight_decay: The L2 penalty on GCNII's convolution weights, and on GCN's after the
            first layer. Default: 0.01 for GCNII, else `weight_decay`.
        epochs: The maximum number of epochs. Default: 1500.
        patience: Stop after this many epochs without a lower validation loss. Default: 100.
        sampler: The mini-batch sampler. Default: "full" if the graph fits in memory, else "walk".
        batch_size: The number of nodes that the sampler draws in a step.
        seed: The random seed. Default: 0.
        device: "cpu", "cuda" or "mps". Default: a GPU if there is a suitable one.
        folds: The number of cross-validation folds on a collection. Default: 10.
        out: A file to write, as for `export`. A CSV file holds the predictions.
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The model-specific and less common settings; see `TrainKeywords`.

    Returns:
        A `TrainResult`. A model of graphs is cross-validated, and gives a `CrossValidationResult`.

    Raises:
        InputError: If a setting is unknown, is invalid or does not apply to the model.

    >>> result = train("karate", "gcn", lr=0.05, epochs=20)
    >>> result.history.shape, result.settings["lr"]
    ((20, 4), 0.05)
    """
    given_settings = collect_settings(locals(), SETTINGS)
    graph = load_for_output(graph, out, "train", progress)
    classifier_name = resolve_classifier_name(model, graph, DEFAULT_GRAPH_MODEL)
    if classifier_name:
        validation_result = run_cross_validation(graph, classifier_name, given_settings, progress)
        return validation_result.export_if_requested(out, progress)

    graph, config = resolve_run_config(graph, model or DEFAULT_NODE_MODEL, given_settings, progress)
    run = run_to_completion(train_model(graph, config), progress)
    result = TrainResult(
        model=config.model.name,
        test_accuracy=run.test_score,
        validation_accuracy=run.validation_score if run.is_supervised else None,
        parameters=run.parameter_count,
        epochs=run.epoch_count,
        best_epoch=run.best_epoch,
        device=run.device,
        sampler=config.sampling.sampler,
        memory=f"about {format_byte_count(config.estimate_memory_bytes(graph))}",
        note=config.sampler_note,
        settings=config.get_relevant_settings(),
        history=run.history.to_array(),
        predictions=run.predictions,
        readouts=run.readouts,
        weights=run.weights or {},
        display_state=build_run_display_state(graph, run, "train", given_settings),
    )
    return result.export_if_requested(out, progress)
