"""GIN-0, from "How Powerful are Graph Neural Networks?" (Xu et al., 2019).

H(l) = ReLU(BN(ReLU(BN((A + I)·H(l-1)·W))·V))             (nodes, hidden_channels)
logits = dropout([Σ H(0) … Σ H(L)])·W_out + b             (graphs, out_channels)

Each sum is over the nodes of one graph.
"""

from functools import partial

import numpy as np
from scipy import sparse

from explorer.core.columns import Matrix
from explorer.core.graph import to_dense
from explorer.core.jobs import Job
from explorer.models import (
    GraphArchitecture,
    GraphModelBuilder,
    GraphNetworkSpec,
    ParameterStore,
    Tensor,
    TorchBackend,
)
from explorer.models.graphs import NETWORK_DEFAULTS, NETWORK_SETTINGS
from explorer.propagation.filter_specs import PropagationSettings
from explorer.propagation.filters import add_self_loops
from explorer.structure.attribute_codes import get_input_features
from explorer.structure.receptive_fields import check_tensor_size


class _MlpBlock:
    """ReLU(BN(x·W)). `index` numbers the blocks of a network in their weight keys."""

    def __init__(
        self, weights: ParameterStore, index: int, in_channels: int, out_channels: int
    ) -> None:
        bound = in_channels**-0.5
        self._weight = weights.add_uniform(f"weight {index}", bound, in_channels, out_channels)
        self._scale_offset = weights.add_zeros(f"scale {index}", out_channels)
        self._shift = weights.add_zeros(f"shift {index}", out_channels)
        self._running_mean = weights.add_buffer(f"mean {index}", np.zeros(out_channels))
        self._running_variance = weights.add_buffer(f"variance {index}", np.ones(out_channels))

    def __call__(self, backend: TorchBackend, x: Tensor, training: bool) -> Tensor:
        import torch

        return torch.nn.functional.batch_norm(
            backend.linear(x, self._weight),
            running_mean=self._running_mean,
            running_var=self._running_variance,
            weight=1 + self._scale_offset,
            bias=self._shift,
            training=training and len(x) > 1,  # one row has no batch variance
        ).relu_()


class Gin:
    """The network of one fold.

    Args:
        architecture: The collection and the layer sizes.
        features: The input of each node, shape (nodes, in_channels).
        weights: The container in which the parameters are created.
        backend: The implementation of the matrix products and the dropout.
    """

    def __init__(
        self,
        architecture: GraphArchitecture,
        features: Matrix,
        weights: ParameterStore,
        backend: TorchBackend,
    ) -> None:
        graph = architecture.graph
        hidden_channels = architecture.hidden_channels
        depth = architecture.settings[PropagationSettings].depth
        self._backend = backend
        self._adjacency = add_self_loops(graph)
        self._features = weights.to_float_tensor(to_dense(features))
        coordinates = graph.membership, np.arange(graph.node_count)
        self._membership = sparse.csr_array((np.ones(graph.node_count), coordinates))
        layer_sizes = [features.shape[1], *[hidden_channels] * depth]
        self._layers = [
            (
                _MlpBlock(weights, 2 * layer_index, in_channels, hidden_channels),
                _MlpBlock(weights, 2 * layer_index + 1, hidden_channels, hidden_channels),
            )
            for layer_index, in_channels in enumerate(layer_sizes[:-1])
        ]
        self._output_weight, self._output_bias = weights.add_linear(
            "last", sum(layer_sizes), architecture.out_channels
        )

    def __call__(self, graph_indices: np.ndarray, training: bool) -> Tensor:
        """Return the logits of the graphs `graph_indices`, shape (graphs, out_channels)."""
        import torch

        from explorer.backends.csr import CsrMatrix

        backend = self._backend
        device = self._features.device
        membership = self._membership[graph_indices]
        nodes = membership.indices
        adjacency = CsrMatrix.from_scipy(self._adjacency[nodes][:, nodes], device)
        pooling = CsrMatrix.from_scipy(
            sparse.csr_array((membership.data, np.arange(len(nodes)), membership.indptr)), device
        )
        x = self._features.index_select(0, torch.tensor(nodes, device=device))
        pooled_layers = [backend.spmm(pooling, x)]
        for first_block, second_block in self._layers:
            x = first_block(backend, backend.spmm(adjacency, x), training)
            x = second_block(backend, x, training)
            pooled_layers.append(backend.spmm(pooling, x))
        x = torch.cat(pooled_layers, 1)
        if training:
            x = backend.dropout(x)
        return torch.addmm(self._output_bias, x, self._output_weight)


def prepare_gin(architecture: GraphArchitecture) -> Job[GraphModelBuilder]:
    """Compute the node inputs, and return the builder of `Gin`."""
    yield from ()  # a job without progress reports
    graph = architecture.graph
    check_tensor_size(graph.node_count * graph.features.shape[1])
    return partial(Gin, architecture, get_input_features(graph))


MODEL = GraphNetworkSpec(
    name="gin",
    title="GIN",
    order=1030,
    used_settings=("depth", *NETWORK_SETTINGS),
    defaults=NETWORK_DEFAULTS | {"hidden": 32, "weight_decay": 0.0},
    is_message_passing=True,
    prepare=prepare_gin,
)
