"""The results of training: a run of a node-level model, and a fold of a graph-level model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from explorer.core.jobs import Job
from explorer.tasks.base import Split
from explorer.tasks.metrics import Metric
from explorer.training.config import RunConfig
from explorer.training.history import EpochMetrics, History


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """A node-level model during or after training.

    Attributes:
        config: The model and its settings.
        metric: The metric of all scores.
        device: The type of the device that it trained on.
        history: The losses and scores of each epoch.
        embedding: The logits projected to the plane, shape (nodes, 2).
        predictions: The prediction for each node, in the form of the task's targets.
        best_epoch: The epoch with the lowest validation loss, counted from 1.
        readouts: The arrays that the model exposes for display, by title.
        update_counts: The cumulative number of optimizer steps, shape (epochs,).
        embedding_snapshots: The embedding after some of the epochs, by epoch.
        status: Whether and how the run has ended.
        test_score: Computed once, after the last epoch. None before, or without test nodes.
        weights: The weights of `best_epoch`, once the run is done.
        parameter_count: The number of trainable scalars.
    """

    config: RunConfig
    metric: Metric
    device: str
    history: History
    embedding: np.ndarray
    predictions: np.ndarray
    best_epoch: int
    readouts: Mapping[str, np.ndarray]
    update_counts: np.ndarray
    embedding_snapshots: Mapping[int, np.ndarray]
    status: Literal["running", "done", "canceled", "failed"] = "running"
    test_score: float | None = None
    weights: Mapping[str, np.ndarray] | None = None
    parameter_count: int = 0

    @property
    def is_supervised(self) -> bool:
        """Whether it had targets. If not, its scores are NaN and its losses self-supervised."""
        return not np.isnan(self.history.validation_score[-1])

    @property
    def title(self) -> str:
        """The model and its depth, such as "GCN-2"."""
        return self.config.title

    @property
    def epoch_count(self) -> int:
        """The number of completed epochs."""
        return len(self.history)

    @property
    def best_metrics(self) -> EpochMetrics:
        """The losses and scores of `best_epoch`."""
        return self.history.get_epoch(self.best_epoch)

    @property
    def validation_score(self) -> float:
        """The validation score of `best_epoch`."""
        return self.best_metrics.validation_score

    @property
    def validation_sort_key(self) -> float:
        """A number that is larger for a better `validation_score`."""
        return self.metric.get_sort_key(self.validation_score)

    def truncate_to_epoch(self, epoch: int) -> "Run":
        """Return the run as it was at the last embedding snapshot up to `epoch`."""
        if epoch >= self.epoch_count or not self.embedding_snapshots:
            return self
        snapshot_epoch = max(
            (number for number in self.embedding_snapshots if number <= epoch), default=1
        )
        history = self.history.truncate_epochs(snapshot_epoch)
        return replace(
            self,
            history=history,
            embedding=self.embedding_snapshots[snapshot_epoch],
            best_epoch=int(np.nanargmin(history.validation_loss)) + 1,
            status="running",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fold:
    """A graph-level model during or after fitting on one split.

    Attributes:
        split: The training, validation and test graphs.
        history: The validation loss and score of each epoch. It is empty for a kernel.
        validation_score: The score of the selected epoch or kernel.
        predictions: The prediction for each graph of the collection, once it is fitted.
        filters: The model's `filter_weight`, shape (field channels, filters), if it has one.
        test_score: None until the fold is finished.
    """

    split: Split
    history: History = field(default_factory=History.create_empty)
    validation_score: float = math.nan
    predictions: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    filters: np.ndarray | None = None
    test_score: float | None = None


# Fits a model on a split without reading its test targets. Its partial results are folds.
type FoldFitter = Callable[[Split], Job[Fold]]
