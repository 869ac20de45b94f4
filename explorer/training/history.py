"""The losses and scores of each epoch. Scores are in the task's metric."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class EpochMetrics(NamedTuple):
    """The evaluation after one epoch. A value that was not computed is NaN."""

    train_loss: float = math.nan
    validation_loss: float = math.nan
    train_score: float = math.nan
    validation_score: float = math.nan


@dataclass(frozen=True, eq=False)
class History:
    """The fields of `EpochMetrics` over a run, each of shape (epochs,).

    >>> history = History.from_array(np.array([[0.9, 1.0, 0.5, 0.4], [0.7, 0.8, 0.6, 0.5]]))
    >>> len(history), history.validation_loss.tolist(), history.get_epoch(2).train_score
    (2, [1.0, 0.8], 0.6)
    """

    train_loss: np.ndarray
    validation_loss: np.ndarray
    train_score: np.ndarray
    validation_score: np.ndarray

    @classmethod
    def from_array(cls, array: np.ndarray) -> "History":
        """Wrap an array of shape (epochs, 4) whose rows are `EpochMetrics`."""
        train_loss, validation_loss, train_score, validation_score = array.T
        return cls(
            train_loss=train_loss,
            validation_loss=validation_loss,
            train_score=train_score,
            validation_score=validation_score,
        )

    @classmethod
    def create_empty(cls) -> "History":
        """Return a history of no epochs."""
        return cls.from_array(np.zeros((0, len(EpochMetrics._fields))))

    def to_array(self) -> np.ndarray:
        """Return an array of shape (epochs, 4) whose rows are `EpochMetrics`."""
        return np.column_stack(
            [self.train_loss, self.validation_loss, self.train_score, self.validation_score]
        )

    def __len__(self) -> int:
        return len(self.validation_loss)

    def get_epoch(self, epoch: int) -> EpochMetrics:
        """Return the metrics after `epoch`, which counts from 1."""
        index = epoch - 1
        return EpochMetrics(
            train_loss=float(self.train_loss[index]),
            validation_loss=float(self.validation_loss[index]),
            train_score=float(self.train_score[index]),
            validation_score=float(self.validation_score[index]),
        )

    def truncate_epochs(self, epoch_count: int) -> "History":
        """Return the first `epoch_count` epochs."""
        return History.from_array(self.to_array()[:epoch_count])
