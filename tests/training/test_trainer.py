"""The shared training loop: early stopping, stages and the best weights."""

import math

import numpy as np
import pytest
import torch

from explorer.backends.parameters import ParameterStore
from explorer.core.errors import InputError
from explorer.core.jobs import run_to_completion
from explorer.models import Stage
from explorer.training.config import TrainingSettings
from explorer.training.history import EpochMetrics
from explorer.training.trainer import Trainer

SINGLE_STAGE = (Stage(),)


class StubTrainer(Trainer):
    """Reports the given validation losses, and increments its one weight in each epoch."""

    def __init__(self, losses, patience, stages=SINGLE_STAGE):
        weights = ParameterStore(0, torch.device("cpu"))
        self.counter = weights.add_zeros("counter", 1)
        self.losses = losses
        super().__init__(
            "stub", weights, TrainingSettings(epochs=len(losses), patience=patience), stages
        )

    def _train_and_evaluate(self):
        yield from ()
        self.counter.data += 1
        return EpochMetrics(validation_loss=self.losses[self.epoch_count])


def test_trainer_stops_early_and_restores_best_weights():
    trainer = StubTrainer([3, 1, 2, math.nan, 0], patience=2)
    run_to_completion(trainer.fit_network())
    assert (trainer.epoch_count, trainer.best_epoch) == (4, 2)
    assert trainer.counter.item() == 2
    np.testing.assert_array_equal(trainer.history.validation_loss, [3, 1, 2, math.nan])


def test_trainer_starts_each_stage_from_previous_best_weights():
    stages = (Stage(), Stage(max_epochs=2))
    trainer = StubTrainer([1, 2, 9, 8, 7, 6, 5, 4], patience=1, stages=stages)
    run_to_completion(trainer.fit_network())
    assert (trainer.epoch_count, trainer.best_epoch) == (4, 4)
    assert trainer.counter.item() == 3


def test_trainer_rejects_non_finite_first_loss():
    with pytest.raises(InputError, match="the loss is not finite"):
        run_to_completion(StubTrainer([math.inf, 1], patience=5).fit_network())
