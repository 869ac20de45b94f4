"""A node-level model, instantiated on a graph and a device."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from explorer.backends.context import ForwardContext, create_context
from explorer.backends.devices import create_backend, select_device
from explorer.backends.parameters import ParameterStore
from explorer.backends.torch_backend import GraphTensors, Regularizers
from explorer.core.activations import LayerActivations
from explorer.core.columns import Matrix
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.limits import MAX_BYTES
from explorer.kernels.denormals import flush_denormals
from explorer.kernels.parallel import prefetch_batches
from explorer.models import Architecture, ModelOutput, run_layers
from explorer.models.sgc import Sgc
from explorer.propagation.filters import add_self_loops, build_normalized_filter
from explorer.tasks import create_task
from explorer.tasks.base import Task, TaskLevel
from explorer.training.config import SERIES_TOLERANCE, RunConfig, format_byte_count
from explorer.training.drop_edge import DropEdge, drop_batch_edges
from explorer.training.samplers import (
    SAMPLING_COST_PER_NODE,
    Batch,
    GraphSaintSampler,
    NeighborSampler,
)


@contextmanager
def torch_context(title: str) -> Iterator[None]:
    """Configure torch for running a network, and restore its settings on exit.

    Args:
        title: The model's name in the error message.

    Raises:
        InputError: If the host or the device runs out of memory.
    """
    thread_count = torch.get_num_threads()
    # torch's threads would spin on the kernels' cores, and make sums depend on the core count.
    torch.set_num_threads(1)
    try:
        with flush_denormals(), torch.enable_grad():
            yield
    except (MemoryError, RuntimeError) as error:
        # torch's CPU and MPS allocators raise a plain RuntimeError.
        is_allocation_failure = "out of memory" in str(error) or "allocate memory" in str(error)
        if isinstance(error, RuntimeError) and not is_allocation_failure:
            raise
        if isinstance(error, torch.OutOfMemoryError) or "MPS" in str(error):
            message = "ran out of GPU memory; lower depth or hidden, or set device to cpu"
        else:
            message = "ran out of memory; lower depth or hidden"
        raise InputError(f"{title} {message}") from None
    finally:
        torch.set_num_threads(thread_count)


class DeviceBatch(NamedTuple):
    """A sampled subgraph, ready for a forward pass.

    Attributes:
        graph: Its matrix and features on the device.
        nodes: Its nodes' indices in the full graph, shape (batch nodes,).
        loss_weights: The weight of each node's loss, 0 outside the training set.
    """

    graph: GraphTensors
    nodes: np.ndarray
    loss_weights: np.ndarray


def _check_memory_limit(graph: Graph, config: RunConfig) -> None:
    byte_count = config.estimate_memory_bytes(graph)
    if byte_count > MAX_BYTES:
        raise InputError(
            f"depth={config.propagation.depth} and hidden={config.training.hidden} need about "
            f"{format_byte_count(byte_count)}, over the limit of {format_byte_count(MAX_BYTES)}; "
            "lower depth or hidden"
        )


def _build_adjacency(graph: Graph, config: RunConfig) -> sparse.csr_array:
    """Build the unnormalized matrix over which the model aggregates, shape (nodes, nodes)."""
    scope = config.model.aggregation_scope
    if scope == "self":
        return sparse.eye_array(graph.node_count, format="csr")
    if scope == "neighbors":
        return graph.adjacency
    return add_self_loops(graph, config.propagation.filter_spec.self_loop)


def _build_architecture(graph: Graph, config: RunConfig, output_size: int) -> Architecture:
    training = config.training
    default_settings = config.model.model_settings
    return Architecture(
        in_channels=graph.features.shape[1],
        out_channels=output_size,
        depth=config.propagation.depth,
        hidden_channels=training.hidden,
        alpha=config.propagation.alpha if training.initial_residual else 0.0,
        lam=training.lam,
        heads=training.heads,
        identity_mapping=training.identity_mapping,
        model_settings=config.settings[type(default_settings)] if default_settings else None,
        graph=graph,
        shared_weights=training.shared_weights,
    )


class Network:
    """A model with its weights, its backend and the graph that it runs on.

    Args:
        graph: The input graph.
        config: The model and its settings.
        pretrained: The weights to load, by key. If None, the initial weights are kept.
        output_size: The number of logits, for inference on a graph that may have no targets. If
            it is given, there is no sampler and no memory check.
        task: A node-level task on `graph`. By default that of `create_task`.

    Attributes:
        output_size: The number of logits. If it is 0, the model outputs its embedding instead.
        sampler: The source of mini-batches, or None for full-graph training.
        stages: The phases of training.

    Raises:
        InputError: If training would exceed the memory limit, the device is not available, or
            `pretrained` does not match the model.
    """

    def __init__(
        self,
        graph: Graph,
        config: RunConfig,
        pretrained: Mapping[str, np.ndarray] | None = None,
        output_size: int | None = None,
        task: Task | None = None,
    ) -> None:
        is_trainable = output_size is None
        if is_trainable:
            _check_memory_limit(graph, config)
        training = config.training
        self.graph = graph
        self.config = config
        self.device = select_device(training.device)

        filter_spec = config.propagation.filter_spec
        balance = filter_spec.normalization[0]
        adjacency = _build_adjacency(graph, config)
        graph_filter = build_normalized_filter(adjacency, balance)
        self._filter_coefficients = filter_spec.compute_chebyshev_coefficients(SERIES_TOLERANCE)

        sampling = config.sampling
        self.sampler: GraphSaintSampler | NeighborSampler | None = None
        if is_trainable and sampling.sampler == "neighbor":
            hop_count = config.hops_per_layer * config.propagation.depth
            self.sampler = NeighborSampler(graph, graph_filter, sampling, training.seed, hop_count)
        elif is_trainable and sampling.is_minibatch:
            self.sampler = GraphSaintSampler(
                graph, adjacency, graph_filter, sampling, training.seed
            )

        regularizers = Regularizers(
            dropout=training.dropout,
            input_dropout=training.input_dropout,
            pairnorm=training.pairnorm,
        )
        self.backend = create_backend(
            graph_filter.matrix, graph.features, regularizers, training.seed, self.device
        )
        self._drop_edge_rng = np.random.default_rng(training.seed)
        self._drop_edge: DropEdge | None = None
        if training.dropedge and not self.sampler:
            self._drop_edge = DropEdge(
                adjacency=adjacency,
                balance=balance,
                probability=training.dropedge,
                full_graph=self.backend.full_graph,
                rng=self._drop_edge_rng,
            )

        self.task = task or create_task(graph, TaskLevel.NODE)
        if output_size is None:
            output_size = 0 if self.task.get_target_error() else self.task.output_size
        self.output_size: int = output_size
        self._targets = self.task.get_target_tensor(self.device)
        self.train_nodes = torch.tensor(self.task.split.train, device=self.device)

        architecture = _build_architecture(graph, config, output_size)
        build_model = config.model.build if architecture.depth >= config.model.min_depth else Sgc
        self.weights = ParameterStore(training.seed, self.device, pretrained)
        self.model = build_model(architecture, self.weights)
        self.stages = config.model.get_stages(architecture)
        if pretrained:
            self.weights.load_state_dict(
                {name: torch.tensor(values) for name, values in pretrained.items()}
            )

    def drop_edges(self) -> None:
        """Draw the edges for the next epoch's full-graph training pass, if DropEdge is enabled."""
        if self._drop_edge:
            self._drop_edge.sample_edges()

    def iter_batches(self, batch_count: int) -> Iterator[DeviceBatch]:
        """Yield `batch_count` subgraphs from the sampler, after DropEdge if it is enabled."""
        assert self.sampler
        sampler = self.sampler
        features = self.graph.features
        dropedge = self.config.training.dropedge

        def sample_batch() -> tuple[Batch, Matrix]:
            batch = sampler.sample_batch()
            if dropedge:
                drop_batch_edges(batch.matrix, dropedge, self._drop_edge_rng)
            if isinstance(features, np.ndarray):
                return batch, features.take(batch.nodes, 0)
            return batch, features[batch.nodes]

        batch_cost = SAMPLING_COST_PER_NODE * sampler.batch_size
        for batch, batch_features in prefetch_batches(sample_batch, batch_count, batch_cost):
            yield DeviceBatch(
                graph=self.backend.to_device(batch.matrix, batch_features),
                nodes=batch.nodes,
                loss_weights=batch.loss_weights,
            )

    def create_context(
        self,
        batch: DeviceBatch | None = None,
        *,
        training: bool = False,
        record_activations: bool = False,
        stage_index: int | None = None,
    ) -> ForwardContext:
        """Create the argument of `model` for one pass. The arguments are those of `forward`."""
        graph = self.backend.full_graph
        if batch:
            graph = batch.graph
        elif training and self._drop_edge:
            graph = self._drop_edge.get_graph()
        return create_context(
            self.backend,
            graph,
            filter_coefficients=self._filter_coefficients,
            training=training,
            record_activations=record_activations,
            stage_index=len(self.stages) - 1 if stage_index is None else stage_index,
        )

    def forward(
        self,
        batch: DeviceBatch | None = None,
        *,
        training: bool = False,
        record_activations: bool = False,
        stage_index: int | None = None,
    ) -> ModelOutput:
        """Run the model once. Without gradients or recording, only one layer is held at a time.

        Args:
            batch: The subgraph to run on. By default the full graph.
            training: Whether to apply dropout and DropEdge, and to compute auxiliary losses.
            record_activations: Whether the output includes each layer's activations.
            stage_index: The index of the training stage. By default the last.
        """
        context = self.create_context(
            batch, training=training, record_activations=record_activations, stage_index=stage_index
        )
        if not record_activations:
            return run_layers(self.model(context))
        activations: list[Tensor] = []
        output = run_layers(self.model(context), activations.append)
        return replace(output, activations=tuple(activations))

    def compute_loss(self, output: ModelOutput, batch: DeviceBatch | None = None) -> Tensor:
        """Return the mean task loss over all logits of `output`, plus its other losses.

        Args:
            output: The result of `forward`.
            batch: The subgraph of that pass, if it was not on the full graph.
        """
        losses = []
        if self.output_size:
            all_logits = (output.logits, *output.auxiliary_logits)
            for logits in all_logits:
                losses.append(self._compute_task_loss(logits, batch) / len(all_logits))
        losses.extend(output.auxiliary_losses)
        if output.stage_loss is not None:
            losses.append(output.stage_loss)
        return sum(losses[1:], start=losses[0])

    def _compute_task_loss(self, logits: Tensor, batch: DeviceBatch | None) -> Tensor:
        if batch is None:
            targets = self._targets.index_select(0, self.train_nodes)
            return self.task.compute_loss(logits.index_select(0, self.train_nodes), targets)
        rows = np.flatnonzero(batch.loss_weights)
        targets = self.task.get_target_tensor(self.device, batch.nodes[rows])
        row_logits = logits.index_select(0, self.weights.to_index_tensor(rows))
        loss_weights = self.weights.to_float_tensor(batch.loss_weights[rows])
        return self.task.compute_item_losses(row_logits, targets) @ loss_weights

    @torch.no_grad()
    def compute_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        """Compute the embeddings and the probabilities, one layer at a time.

        Returns:
            The last layer whose size is not `output_size` (the logits if there is none), shape
            (nodes, channels), and the probabilities, shape (nodes, output_size).
        """
        embedding: Tensor | None = None

        def update_embedding(activation: Tensor) -> None:
            nonlocal embedding
            if activation.shape[1] != self.output_size:
                embedding = activation

        context = self.create_context(record_activations=True)
        logits = run_layers(self.model(context), update_embedding).logits
        if embedding is None:
            embedding = logits
        if self.output_size:
            probabilities = self.task.compute_probabilities(logits)
        else:
            probabilities = logits[:, :0]
        return embedding.cpu().numpy(), probabilities.cpu().numpy()

    def record_activations(self) -> Job[LayerActivations]:
        """Record each layer in evaluation mode, with the norm of the training loss's gradient.

        With a sampler, the gradients come from one batch and the layers are computed lazily.
        """
        batch = None
        if self.sampler:
            batch_size, _ = self.config.sampling.compute_schedule(self.graph, 0)
            yield from self.sampler.set_batch_size(batch_size)
            batch = next(self.iter_batches(1))
        with torch_context(self.config.title):
            output = self.forward(batch, record_activations=True)
            gradient_norms = np.zeros(len(output.activations))

            def record_norm(layer_index: int, gradient: Tensor) -> None:
                gradient_norms[layer_index] = gradient.cpu().double().norm()

            for layer_index, activation in enumerate(output.activations):
                activation.register_hook(partial(record_norm, layer_index))
            self.compute_loss(output, batch).backward()
        layers: _LazyLayers | tuple[np.ndarray, ...]
        if batch:
            layers = _LazyLayers(self, layer_count=len(output.activations))
        else:
            layers = tuple(activation.detach().cpu().numpy() for activation in output.activations)
        return LayerActivations(
            title=self.config.title,
            names=(),
            layers=layers,
            gradient_norms=gradient_norms,
            is_sampled=batch is not None,
        )


@dataclass(frozen=True)
class _LazyLayers:
    """The full graph's activations, recomputed on each iteration in constant memory."""

    network: Network
    layer_count: int

    def __len__(self) -> int:
        return self.layer_count

    def __iter__(self) -> Iterator[np.ndarray]:
        network = self.network
        layers = network.model(network.create_context(record_activations=True))
        for _ in range(self.layer_count):
            with torch_context(network.config.title), torch.no_grad():
                activation = next(layers).cpu().numpy()
            yield activation
