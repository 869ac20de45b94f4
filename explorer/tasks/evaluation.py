"""Scores the logits of a fixed set of items after each epoch."""

import math
from typing import TYPE_CHECKING

import numpy as np

from explorer.tasks.base import Task

if TYPE_CHECKING:
    import torch
    from torch import Tensor


class Evaluator:
    """Computes a task's loss and score in two steps, of which a CUDA graph can capture the first.

    `compute_loss` and `sum_scores` stay on the device. `compute_score` finishes on the host.
    Each takes the logits of the items `indices`, shape (len(indices), output_size).

    Args:
        task: The task whose loss and metric apply.
        indices: The items to evaluate.
        device: The device of the logits.
    """

    def __init__(self, task: Task, indices: np.ndarray, device: "torch.device") -> None:
        self._task = task
        self._indices = indices
        self._targets = task.get_target_tensor(device, indices)

    def compute_loss(self, logits: "Tensor") -> "Tensor":
        """Return the mean loss as a scalar."""
        return self._task.compute_loss(logits, self._targets)

    def sum_scores(self, logits: "Tensor") -> "Tensor":
        """Return the sum of the item scores as a scalar, or NaN if the metric has no such sum."""
        if self._task.metric.sum_on_device is None:
            return logits.new_full((), math.nan)
        return self._task.metric.sum_on_device(logits, self._targets)

    def compute_score(self, logits: "Tensor", score_sum: float) -> float:
        """Return the score from the value of `sum_scores`, or else from a host copy of `logits`."""
        if self._task.metric.sum_on_device is None:
            predictions = self._task.predict_targets(logits.cpu().numpy())
            return self._task.compute_score(predictions, self._indices)
        return score_sum / len(self._indices)
