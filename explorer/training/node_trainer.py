"""Trains node-level models, on the full graph or on sampled subgraphs."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from explorer.backends.cuda_graphs import CudaGraphStep
from explorer.backends.devices import supports_cuda_graphs
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.propagation.layer_metrics import align_projection
from explorer.propagation.projection import project_pca
from explorer.tasks.base import Task
from explorer.tasks.evaluation import Evaluator
from explorer.training.config import RunConfig
from explorer.training.formatting import format_duration
from explorer.training.history import EpochMetrics
from explorer.training.network import DeviceBatch, Network, torch_context
from explorer.training.optimizers import Adam
from explorer.training.run import Run
from explorer.training.trainer import Trainer

# A small model's epoch takes less time than drawing its partial result.
_PARTIAL_RESULT_INTERVAL_SECONDS = 0.03
# The ratio between the epochs of consecutive embedding snapshots grows with the node count.
_MIN_SNAPSHOT_RATIO = 1.25
_NODES_PER_SNAPSHOT_RATIO = 200_000


class _StepOutput(NamedTuple):
    """The tensors of one epoch's evaluation.

    Attributes:
        logits: Those of all nodes, or their embeddings if there are no targets.
        train_logits: The rows of the training nodes.
        validation_logits: The rows of the validation nodes.
        totals: The two losses and the two score sums, stacked for a single copy to the host.
        readouts: The model's tensors for display, by title.
    """

    logits: Tensor
    train_logits: Tensor
    validation_logits: Tensor
    totals: Tensor
    readouts: Mapping[str, Tensor]


class _EpochStep:
    """One epoch's optimizer steps and evaluation, without synchronizing with the device.

    Attributes:
        batch_count: The number of subgraphs in an epoch, if the network has a sampler.
        stage_index: The index of the current training stage.
    """

    def __init__(self, network: Network, optimizer: Adam) -> None:
        split = network.task.split
        self.batch_count = 1
        self.stage_index = 0
        self._network = network
        self._optimizer = optimizer
        self._validation_nodes = torch.tensor(split.validation, device=network.device)
        self._train_evaluator = Evaluator(network.task, split.train, network.device)
        self._validation_evaluator = Evaluator(network.task, split.validation, network.device)

    def __call__(self) -> _StepOutput:
        network = self._network
        batches = network.iter_batches(self.batch_count) if network.sampler else [None]
        for batch in batches:
            self._update_weights(batch)
        return self._evaluate_network()

    def _update_weights(self, batch: DeviceBatch | None) -> None:
        output = self._network.forward(batch, training=True, stage_index=self.stage_index)
        self._network.compute_loss(output, batch).backward()
        self._optimizer.step()

    @torch.no_grad()
    def _evaluate_network(self) -> _StepOutput:
        network = self._network
        output = network.forward(stage_index=self.stage_index)
        logits = output.logits
        if not network.output_size:
            assert output.stage_loss is not None
            return _StepOutput(
                logits=logits,
                train_logits=logits[:0],
                validation_logits=logits[:0],
                totals=output.stage_loss,
                readouts=output.readouts,
            )
        train_logits = logits.index_select(0, network.train_nodes)
        validation_logits = logits.index_select(0, self._validation_nodes)
        if output.stage_loss is None:
            train_loss = self._train_evaluator.compute_loss(train_logits)
            validation_loss = self._validation_evaluator.compute_loss(validation_logits)
        else:
            train_loss = validation_loss = output.stage_loss
        train_sum = self._train_evaluator.sum_scores(train_logits)
        validation_sum = self._validation_evaluator.sum_scores(validation_logits)
        return _StepOutput(
            logits=logits,
            train_logits=train_logits,
            validation_logits=validation_logits,
            totals=torch.stack([train_loss, validation_loss, train_sum, validation_sum]),
            readouts=output.readouts,
        )

    def read_metrics(self, output: _StepOutput) -> EpochMetrics:
        """Copy the evaluation in `output` to the host, which waits for the device."""
        if not self._network.output_size:
            loss = output.totals.item()
            return EpochMetrics(train_loss=loss, validation_loss=loss)
        train_loss, validation_loss, train_sum, validation_sum = output.totals.tolist()
        return EpochMetrics(
            train_loss=train_loss,
            validation_loss=validation_loss,
            train_score=self._train_evaluator.compute_score(output.train_logits, train_sum),
            validation_score=self._validation_evaluator.compute_score(
                output.validation_logits, validation_sum
            ),
        )


class NodeTrainer(Trainer):
    """An epoch is one full-graph step, or enough sampled steps to cover the graph once.

    Args:
        graph: The graph to train on.
        config: The model and its settings.
        task: A node-level task on `graph`. By default that of `create_task`.
    """

    def __init__(self, graph: Graph, config: RunConfig, task: Task | None = None) -> None:
        training = config.training
        with torch_context(config.title):
            network = Network(graph, config, task=task)
            parameter_groups = network.weights.get_param_groups(
                training.weight_decay, training.conv_weight_decay
            )
            self._optimizer = Adam(parameter_groups, training.lr)
        super().__init__(config.title, network.weights, training, network.stages)
        self.graph = graph
        self.config = config
        self.network = network

        self._step = _EpochStep(network, self._optimizer)
        self._run_step: Callable[[], _StepOutput] = self._step
        has_static_step = not network.sampler and len(network.stages) == 1
        if network.device.type == "cuda" and has_static_step and supports_cuda_graphs():
            self._run_step = CudaGraphStep(self._step, network.backend.generator)

        self._logits = torch.empty(0)
        self._readouts: Mapping[str, Tensor] = {}
        self._batch_counts: list[int] = []
        self._principal_embedding = np.zeros((graph.node_count, 2), np.float32)
        self._embedding_snapshots: dict[int, np.ndarray] = {}

    def prepare_epoch(self) -> Job[None]:
        """Set the stage, the batch size and the learning rate for the next epoch."""
        yield from super().prepare_epoch()
        self._step.stage_index = self.stage_index
        lr_factor = 1.0
        sampler = self.network.sampler
        if sampler:
            sampling = self.config.sampling
            batch_size, lr_factor = sampling.compute_schedule(self.graph, self.epoch_count)
            self._step.batch_count = math.ceil(sampling.get_epoch_size(self.graph) / batch_size)
            if batch_size != sampler.batch_size:
                yield from sampler.set_batch_size(batch_size)
        self._optimizer.lr = lr_factor * (self.stage.lr or self.config.training.lr)

    def _train_and_evaluate(self) -> Job[EpochMetrics]:
        yield from ()  # the step may be one CUDA graph, so it reports no progress
        with torch_context(self.title):
            self.network.drop_edges()
            output = self._run_step()
            metrics = self._step.read_metrics(output)
        self._logits = output.logits
        self._readouts = output.readouts
        self._batch_counts.append(self._step.batch_count)
        return metrics

    def _get_finite_logits(self) -> np.ndarray:
        return np.nan_to_num(self._logits.cpu().numpy(), nan=0, posinf=0, neginf=0)

    def _compute_embedding(self, logits: np.ndarray) -> np.ndarray:
        """Project `logits` to 2-D. Without targets, use their first two principal components."""
        if self.network.output_size:
            return self.network.task.project_logits(logits)
        embedding = align_projection(project_pca(logits), self._principal_embedding)
        self._principal_embedding = embedding.astype(np.float32)
        return self._principal_embedding

    def record_embedding(self) -> None:
        """Record the 2-D embedding at geometrically spaced epochs, fewer on a large graph."""
        ratio = _MIN_SNAPSHOT_RATIO + self.graph.node_count / _NODES_PER_SNAPSHOT_RATIO
        if self.epoch_count >= ratio * max(self._embedding_snapshots, default=0):
            embedding = self._compute_embedding(self._get_finite_logits())
            self._embedding_snapshots[self.epoch_count] = embedding

    def get_partial_run(self) -> Run:
        """Return the run as of the latest evaluation, without weights or a test score."""
        network = self.network
        logits = self._get_finite_logits()
        if network.output_size:
            predictions = network.task.predict_targets(logits)
        else:
            predictions = np.zeros(len(logits), np.intp)
        return Run(
            config=self.config,
            metric=network.task.metric,
            device=network.device.type,
            history=self.history,
            embedding=self._compute_embedding(logits),
            predictions=predictions,
            best_epoch=self.best_epoch,
            readouts={title: values.cpu().numpy() for title, values in self._readouts.items()},
            update_counts=np.cumsum(self._batch_counts),
            embedding_snapshots=dict(self._embedding_snapshots),
            parameter_count=self.weights.parameter_count,
        )

    def finalize_run(self) -> Run:
        """Restore the best weights and return the finished run. Only this reads test targets."""
        self.restore_best_weights()
        with torch_context(self.title), torch.no_grad():
            output = self.network.forward(stage_index=self.stage_index)
        self._logits = output.logits
        self._readouts = output.readouts
        run = self.get_partial_run()
        task = self.network.task
        test_nodes = task.split.test
        test_score = None
        if run.is_supervised and len(test_nodes):
            test_score = task.compute_score(run.predictions[test_nodes], test_nodes)
        weights = {name: weight.cpu().numpy() for name, weight in self.best_weights.items()}
        return replace(run, status="done", test_score=test_score, weights=weights)

    def snapshot_run(self) -> Run:
        """Return what `finalize_run` would, but keep the latest weights so training can resume."""
        latest_weights = self.weights.state_dict()
        run = self.finalize_run()
        with torch_context(self.title):
            self.weights.load_state_dict(latest_weights)
        return run


def train_interleaved(graph: Graph, configs: Sequence[RunConfig]) -> Job[tuple[Run, ...]]:
    """Train the models in turn, one epoch each, so that their curves grow together."""
    yield Progress("Building the models")
    trainers = [NodeTrainer(graph, config) for config in configs]
    finished_runs: dict[NodeTrainer, Run] = {}
    max_epochs = max(config.training.epochs for config in configs)
    last_partial_time = -math.inf
    while len(finished_runs) < len(trainers):
        active_trainers = [trainer for trainer in trainers if trainer not in finished_runs]
        for trainer in active_trainers:
            yield from trainer.prepare_epoch()
        start_time = time.perf_counter()
        for trainer in active_trainers:
            yield from trainer.run_epoch()
            trainer.record_embedding()
            if trainer.is_finished:
                finished_runs[trainer] = trainer.finalize_run()
        end_time = time.perf_counter()

        partial_runs = None
        if end_time - last_partial_time > _PARTIAL_RESULT_INTERVAL_SECONDS:
            last_partial_time = end_time
            partial_runs = tuple(
                finished_runs.get(trainer) or trainer.get_partial_run() for trainer in trainers
            )
        epoch = active_trainers[0].epoch_count
        titles = " and ".join(trainer.title for trainer in active_trainers)
        remaining_time = format_duration((end_time - start_time) * (max_epochs - epoch))
        text = f"Training {titles}, epoch {epoch}, at most {remaining_time} left"
        yield Progress(text, epoch / max_epochs, partial_runs)
    return tuple(finished_runs[trainer] for trainer in trainers)
