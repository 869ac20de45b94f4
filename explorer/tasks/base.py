"""The interface of a task. An item is whatever has a target: a node or a graph."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from explorer.core.graph import Graph
from explorer.tasks.metrics import Metric

if TYPE_CHECKING:
    import torch
    from torch import Tensor

DEFAULT_FOLD_COUNT = 10


class TaskLevel(StrEnum):
    """What has a target."""

    NODE = "node"
    GRAPH = "graph"


class TaskMode(StrEnum):
    """The kind of the targets."""

    CLASSIFICATION = "classification"


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint arrays of item indices. Each of these items has a target."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def parts(self) -> dict[str, np.ndarray]:
        """The three arrays by name."""
        return {"train": self.train, "validation": self.validation, "test": self.test}


class KernelEstimator(Protocol):
    """A fitted scikit-learn estimator with a precomputed kernel."""

    def predict(self, kernel: np.ndarray, /) -> np.ndarray:
        """Return a prediction for each row of `kernel`, shape (items, training items)."""


class Task(ABC):
    """What is predicted on one graph or collection, and how it is trained and scored.

    Methods that take tensors never synchronize with the device, so that a CUDA graph can
    capture them.

    Args:
        graph: The graph or collection that holds the targets.
        metric: The metric of all scores. By default the first of `metrics`.

    Attributes:
        level: What has a target.
        mode: The kind of the targets.
        metrics: The metrics that suit the task.
        loss_label: The name of the loss, for an axis.
        baseline_label: The name of the trivial baseline, for a legend.
    """

    level: ClassVar[TaskLevel]
    mode: ClassVar[TaskMode]
    metrics: ClassVar[tuple[Metric, ...]]
    loss_label: ClassVar[str]
    baseline_label: ClassVar[str]

    def __init__(self, graph: Graph, metric: Metric | None = None) -> None:
        self.graph = graph
        self.metric = metric or self.metrics[0]

    @property
    @abstractmethod
    def targets(self) -> np.ndarray:
        """The target of each item, with items along the first axis."""

    @property
    @abstractmethod
    def labeled_indices(self) -> np.ndarray:
        """The indices of the items whose target is known."""

    @property
    @abstractmethod
    def output_size(self) -> int:
        """The number of logits that a network computes for each item."""

    @property
    @abstractmethod
    def untrained_loss(self) -> float:
        """The typical loss of a network that has learned nothing, which scales a loss axis."""

    @abstractmethod
    def get_target_error(self) -> str:
        """Return why the targets do not suffice for training, or "" if they do."""

    @abstractmethod
    def get_splits(self, fold_count: int = DEFAULT_FOLD_COUNT, seed: int = 0) -> list[Split]:
        """Return the splits on which a model is evaluated.

        Args:
            fold_count: The number of folds, if the task is cross-validated.
            seed: Seeds the assignment of items to folds, if the task is cross-validated.
        """

    @cached_property
    def split(self) -> Split:
        """The split of a single run: the first of `get_splits()`."""
        return self.get_splits()[0]

    @abstractmethod
    def get_target_tensor(
        self, device: "torch.device", indices: np.ndarray | slice = slice(None)
    ) -> "Tensor":
        """Return `targets[indices]` on `device`, in the dtype that `compute_loss` takes."""

    @abstractmethod
    def compute_loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        """Return the mean loss of `logits`, shape (items, output_size), as a scalar."""

    @abstractmethod
    def compute_item_losses(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        """Return the loss of each row of `logits`, shape (items,)."""

    @abstractmethod
    def compute_probabilities(self, logits: "Tensor") -> "Tensor":
        """Apply the output activation to `logits`, shape (items, output_size)."""

    @abstractmethod
    def predict_targets(self, logits: np.ndarray) -> np.ndarray:
        """Convert `logits`, shape (items, output_size), to predictions in the form of `targets`."""

    @abstractmethod
    def predict_baseline(self) -> np.ndarray:
        """Return the trivial baseline's prediction for each item."""

    @abstractmethod
    def project_logits(self, logits: np.ndarray) -> np.ndarray:
        """Map `logits`, shape (items, output_size), to plot coordinates, shape (items, 2)."""

    @abstractmethod
    def fit_kernel_machine(
        self, kernel: np.ndarray, indices: np.ndarray, cost: float
    ) -> KernelEstimator:
        """Fit a support vector machine to the targets of the items `indices`.

        Args:
            kernel: The kernel among these items, shape (len(indices), len(indices)).
            indices: The training items.
            cost: The inverse regularization strength C.
        """

    def compute_score(self, predictions: np.ndarray, indices: np.ndarray) -> float:
        """Return `metric` on the items `indices`, or NaN if there are none.

        Args:
            predictions: The predictions for these items, in the same order.
            indices: The items to score.
        """
        if not len(indices):
            return np.nan
        return self.metric.compute_score(self.targets[indices], predictions)

    def compute_baseline_score(self, indices: np.ndarray) -> float:
        """Return the trivial baseline's `metric` on the items `indices`."""
        return self.compute_score(self.predict_baseline()[indices], indices)
