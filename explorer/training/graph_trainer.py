"""Trains graph-level networks on mini-batches of graphs."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from explorer.backends.devices import create_backend, select_device
from explorer.backends.parameters import ParameterStore
from explorer.backends.torch_backend import Regularizers
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Settings
from explorer.models import GraphArchitecture, GraphModelBuilder, GraphNetworkSpec
from explorer.tasks.base import Split, Task
from explorer.tasks.evaluation import Evaluator
from explorer.training.config import TrainingSettings
from explorer.training.history import EpochMetrics
from explorer.training.network import torch_context
from explorer.training.optimizers import Adam, RMSprop
from explorer.training.run import Fold, FoldFitter
from explorer.training.trainer import Trainer

_TRAIN_BATCH_SIZE = 32
_EVALUATION_BATCH_SIZE = 256
_STEPS_PER_REPORT = 20


class GraphTrainer(Trainer):
    """An epoch is one pass over the shuffled training graphs. Only validation graphs are scored.

    Args:
        task: A graph-level task.
        split: The graphs of this fold.
        model: The model's entry in the registry.
        build_network: The result of `model.prepare`.
        training: The settings, with the model's defaults applied.
        device: The device for which `build_network` was prepared.
    """

    def __init__(
        self,
        *,
        task: Task,
        split: Split,
        model: GraphNetworkSpec,
        build_network: GraphModelBuilder,
        training: TrainingSettings,
        device: torch.device,
    ) -> None:
        super().__init__(model.title, ParameterStore(training.seed, device), training)
        self._task = task
        self._split = split
        self._model = model
        self._rng = np.random.default_rng(training.seed)
        self._targets = task.get_target_tensor(device)
        self._evaluator = Evaluator(task, split.validation, device)

        # The network holds its own inputs, so the backend needs no filter and no features.
        placeholder = sparse.csr_array((1, 1))
        regularizers = Regularizers(dropout=training.dropout)
        backend = create_backend(placeholder, placeholder, regularizers, training.seed, device)
        self._forward = build_network(self.weights, backend)

        parameters = list(self.weights.parameters.values())
        self._optimizer: Adam | RMSprop
        if model.optimizer == "adam":
            self._optimizer = Adam([(parameters, training.weight_decay)], training.lr)
        else:
            self._optimizer = RMSprop(parameters, training.lr, training.weight_decay)

    def _train_and_evaluate(self) -> Job[EpochMetrics]:
        batches = _split_into_batches(self._rng.permutation(self._split.train), _TRAIN_BATCH_SIZE)
        partial_fold = Fold(split=self._split, history=self.history)
        for start in range(0, len(batches), _STEPS_PER_REPORT):
            yield Progress(f"epoch {self.epoch_count + 1}", None, partial_fold)
            with torch_context(self.title):
                for batch in batches[start : start + _STEPS_PER_REPORT]:
                    logits = self._forward(batch, True)
                    self._task.compute_loss(logits, self._targets[batch]).backward()
                    self._optimizer.step()
        logits = self._compute_logits(self._split.validation)
        score_sum = self._evaluator.sum_scores(logits).item()
        return EpochMetrics(
            validation_loss=self._evaluator.compute_loss(logits).item(),
            validation_score=self._evaluator.compute_score(logits, score_sum),
        )

    def _compute_logits(self, graph_indices: np.ndarray) -> Tensor:
        batches = _split_into_batches(graph_indices, _EVALUATION_BATCH_SIZE)
        with torch_context(self.title), torch.no_grad():
            return torch.cat([self._forward(batch, False) for batch in batches])

    def fit_fold(self) -> Job[Fold]:
        """Train to the end, and predict all graphs with the best weights."""
        yield from self.fit_network()
        logits = self._compute_logits(np.arange(self._task.graph.graph_count))
        history = self.history
        filters = None
        if self._model.filter_weight:
            filters = self.best_weights[self._model.filter_weight].cpu().numpy()
        return Fold(
            split=self._split,
            history=history,
            validation_score=history.get_epoch(self.best_epoch).validation_score,
            predictions=self._task.predict_targets(logits.cpu().numpy()),
            filters=filters,
        )


def _split_into_batches(indices: np.ndarray, max_batch_size: int) -> list[np.ndarray]:
    return np.array_split(indices, math.ceil(len(indices) / max_batch_size))


def create_network_fitter(
    task: Task, model: GraphNetworkSpec, settings: Settings
) -> Job[FoldFitter]:
    """Compute the inputs that all folds share, and return the function that trains one fold."""
    training = settings[TrainingSettings]
    defaults = {
        name: value for name, value in model.defaults.items() if getattr(training, name) is None
    }
    training = replace(training, **defaults)
    device = select_device(training.device)
    architecture = GraphArchitecture(
        graph=task.graph,
        out_channels=task.output_size,
        hidden_channels=training.hidden,
        settings=settings,
        device=device,
    )
    build_network = yield from model.prepare(architecture)

    def fit_fold(split: Split) -> Job[Fold]:
        trainer = GraphTrainer(
            task=task,
            split=split,
            model=model,
            build_network=build_network,
            training=training,
            device=device,
        )
        return trainer.fit_fold()

    return fit_fold
