"""Apply a trained model to a graph with the same feature columns."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.api.display_state import DisplayState
from explorer.api.keywords import FilePath, GraphLike, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_table
from explorer.api.train import TrainResult
from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.jobs import Job, ProgressCallback, run_to_completion
from explorer.core.paths import check_writable, write_atomically
from explorer.exporters import check_output_path
from explorer.exporters.outputs import select_run
from explorer.project.archive import read_archive
from explorer.tasks.classification import predict_classes
from explorer.training.inference import ModelCheckpoint

if TYPE_CHECKING:
    import polars as pl

_PREDICTION_ATTRIBUTE = "prediction"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PredictionResult(Result):
    """The result of `predict`.

    Attributes:
        model: The label of the run that produced the weights.
        classes: The class names.
        embeddings: Shape (nodes, hidden size): the last hidden layer.
        probabilities: Shape (nodes, classes).
    """

    model: str
    classes: tuple[str, ...]
    embeddings: np.ndarray
    probabilities: np.ndarray

    @property
    def predictions(self) -> np.ndarray:
        """Shape (nodes,): the predicted class, as an index into `classes`."""
        return predict_classes(self.probabilities)

    @property
    def table(self) -> "pl.DataFrame":
        """The predictions as a polars data frame, with one row for each node."""
        from explorer.exporters.tables import build_node_table

        return build_node_table(self.display_state.graph, self._get_table_data())

    def _get_table_data(self) -> Any:
        from explorer.exporters.tables import build_prediction_columns

        return build_prediction_columns(self.classes, self.embeddings, self.probabilities)

    def _count_predictions(self) -> dict[str, int]:
        counts = Categories(self.predictions, self.classes).count_values()
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "counts": self._count_predictions(),
            "ids": self.display_state.graph.ids.tolist(),
            "predictions": [self.classes[code] for code in self.predictions.tolist()],
        }

    def __repr__(self) -> str:
        table = format_table([("class", "nodes"), *self._count_predictions().items()])
        return f"Predicted by {self.model}\n{table}"


def _load_checkpoint(weights: object) -> Job[ModelCheckpoint]:
    if isinstance(weights, TrainResult):
        state = weights.display_state
        return ModelCheckpoint.from_run(state.graph, state.project_fields["runs"][0])
    if not isinstance(weights, str | os.PathLike):
        raise InputError(
            "weights must be a file or the result of training a node-level model, "
            f"not {type(weights).__name__}"
        )
    _, content = yield from read_archive(Path(weights).expanduser())
    if isinstance(content, ModelCheckpoint):
        return content
    run = yield from select_run(content, {})
    return ModelCheckpoint.from_run(content.graph, run)


@reject_unknown_keywords()
def predict(
    graph: GraphLike,
    weights: FilePath | Result,
    *,
    out: FilePath | None = None,
    progress: ProgressCallback | None = None,
) -> PredictionResult:
    """Predict the class of each node with a trained model.

    Args:
        graph: A graph, or any source of `load`, with the feature columns of the training graph.
        weights: A .weights file, a project, or the result of `train` for a node-level model.
        out: A CSV file to write the predictions to, by node id.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The predicted classes, their probabilities and the node embeddings.

    Raises:
        InputError: If `weights` holds no classifier, or the columns of `graph` do not match it.

    >>> from explorer import train
    >>> predict("blocks", train("blocks", "gcn", epochs=2)).predictions.shape
    (1000,)
    """
    output_path = None if out is None else Path(out).expanduser()
    if output_path:
        input_paths = [Path(weights).expanduser()] if isinstance(weights, str | os.PathLike) else []
        check_output_path(output_path, (".csv",), input_paths)
    checkpoint = run_to_completion(_load_checkpoint(weights), progress)
    if not checkpoint.class_names:
        raise InputError("the model was trained without labels, so it has no classes to predict")
    graph = load(graph, progress=progress)
    if output_path:
        check_writable(output_path, graph.input_paths)

    embeddings, probabilities = run_to_completion(checkpoint.predict(graph), progress)
    predicted_classes = Categories(predict_classes(probabilities), checkpoint.class_names)
    attributes = {**graph.attributes, _PREDICTION_ATTRIBUTE: predicted_classes}
    result = PredictionResult(
        model=checkpoint.config.label,
        classes=checkpoint.class_names,
        embeddings=embeddings,
        probabilities=probabilities,
        display_state=DisplayState(
            graph=replace(graph, attributes=attributes),
            view="overview",
            settings={"color": _PREDICTION_ATTRIBUTE},
        ),
    )
    if output_path:
        from explorer.exporters.tables import write_csv

        with write_atomically(output_path) as staged_path:
            run_to_completion(write_csv(result.table, staged_path), progress)
    return result
