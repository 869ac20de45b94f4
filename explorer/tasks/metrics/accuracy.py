"""Accuracy: the fraction of items whose predicted class is the true class."""

from typing import TYPE_CHECKING

import numpy as np

from explorer.tasks.metrics import Metric

if TYPE_CHECKING:
    from torch import Tensor


def compute_accuracy(targets: np.ndarray, predictions: np.ndarray) -> float:
    """Return the fraction of `predictions` that equal `targets`."""
    return float((predictions == targets).mean())


def _mark_correct(targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    return (predictions == targets).astype(float)


def _count_correct(logits: "Tensor", targets: "Tensor") -> "Tensor":
    return (logits.argmax(1) == targets).float().sum()


METRIC = Metric(
    name="accuracy",
    label="accuracy",
    compute_score=compute_accuracy,
    compute_item_scores=_mark_correct,
    sum_on_device=_count_correct,
    is_percentage=True,
)
