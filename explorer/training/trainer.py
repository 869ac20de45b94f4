"""The training loop of every network: epochs, stages, early stopping and the best weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from explorer.backends.parameters import ParameterStore
from explorer.core.errors import InputError
from explorer.core.jobs import Job
from explorer.models import Stage
from explorer.training.config import TrainingSettings
from explorer.training.history import EpochMetrics, History
from explorer.training.network import torch_context

_SINGLE_STAGE = (Stage(),)


class Trainer(ABC):
    """Trains until the validation loss stops decreasing. A subclass supplies one epoch's steps.

    Call `fit_network`, or alternate `prepare_epoch` and `run_epoch` until `is_finished`.

    Args:
        title: The model's name in error messages.
        weights: The weights that the epochs update.
        training: The settings, of which `epochs` and `patience` apply here.
        stages: The phases of training. Each starts from the best weights of the previous one.

    Attributes:
        epoch_count: The number of completed epochs.
        best_epoch: The epoch with the lowest validation loss of the latest stage, counted from 1.
        best_weights: A copy of the weights after `best_epoch`.
        stage_index: The index of the current stage.
    """

    def __init__(
        self,
        title: str,
        weights: ParameterStore,
        training: TrainingSettings,
        stages: Sequence[Stage] = _SINGLE_STAGE,
    ) -> None:
        self.title = title
        self.weights = weights
        self.epoch_count = 0
        self.best_epoch = 0
        self.best_weights: dict[str, Tensor] = {}
        self.stage_index = 0
        self._stages = stages
        self._patience = training.patience
        self._max_epochs = max(training.epochs, len(stages))
        self._stage_start_epoch = 0
        self._best_loss = math.inf
        self._epoch_metrics = np.zeros((self._max_epochs, len(EpochMetrics._fields)))

    @abstractmethod
    def _train_and_evaluate(self) -> Job[EpochMetrics]:
        """Take one epoch's optimizer steps, and evaluate the resulting weights."""

    @property
    def history(self) -> History:
        """A copy of the metrics of the completed epochs."""
        return History.from_array(self._epoch_metrics[: self.epoch_count].copy())

    @property
    def stage(self) -> Stage:
        """The current stage."""
        return self._stages[self.stage_index]

    @property
    def is_finished(self) -> bool:
        """Whether the last stage has ended."""
        return self._is_stage_finished and self.stage_index == len(self._stages) - 1

    @property
    def _is_stage_finished(self) -> bool:
        """The stages divide `epochs` evenly. One that stops early leaves its epochs to the next."""
        last_epoch = self._max_epochs * (self.stage_index + 1) // len(self._stages)
        if self.stage.max_epochs:
            last_epoch = min(last_epoch, self._stage_start_epoch + self.stage.max_epochs)
        epochs_since_best = self.epoch_count - max(self.best_epoch, self._stage_start_epoch)
        patience = self.stage.patience or self._patience
        return self.epoch_count >= last_epoch or epochs_since_best >= patience

    def prepare_epoch(self) -> Job[None]:
        """Start the next stage if the current one has ended."""
        yield from ()  # only subclasses report progress here
        if self._is_stage_finished and not self.is_finished:
            self.restore_best_weights()
            self.stage_index += 1
            self._stage_start_epoch = self.epoch_count
            self._best_loss = math.inf

    def run_epoch(self) -> Job[None]:
        """Train for one epoch, and keep the weights if the validation loss is the lowest so far.

        Raises:
            InputError: If the validation loss of the first epoch is not finite.
        """
        metrics = yield from self._train_and_evaluate()
        self._epoch_metrics[self.epoch_count] = metrics
        self.epoch_count += 1
        if metrics.validation_loss < self._best_loss:
            self._best_loss = metrics.validation_loss
            self.best_epoch = self.epoch_count
            with torch_context(self.title):
                self.best_weights = self.weights.state_dict()
        if not self.best_epoch:
            raise InputError("the loss is not finite; scale the features or lower the rate")

    def fit_network(self) -> Job[None]:
        """Run all remaining epochs, and restore the best weights."""
        while not self.is_finished:
            yield from self.prepare_epoch()
            yield from self.run_epoch()
        self.restore_best_weights()

    def restore_best_weights(self) -> None:
        """Set the weights to `best_weights`."""
        with torch_context(self.title):
            self.weights.load_state_dict(self.best_weights)
