"""PATCHY-SAN, from "Learning Convolutional Neural Networks for Graphs" (Niepert et al., 2016).

    fields (graphs, w, k·a) → convolution of size and stride k, 16 channels   (graphs, w, 16)
    → convolution of size 10, 8 channels → dense 128 → dropout → logits, with ReLU throughout

There are w receptive fields of k nodes for each graph, and a channels for each node.
"""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import NamedTuple

import numpy as np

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
from explorer.structure.attribute_codes import get_input_features
from explorer.structure.receptive_fields import (
    FieldSequence,
    ReceptiveFieldSettings,
    build_field_sequence,
    check_tensor_size,
)

_FIRST_FILTER_COUNT = 16
_SECOND_KERNEL_SIZE = 10
_SECOND_FILTER_COUNT = 8


class FieldInput(NamedTuple):
    """The input of one branch. A field is the concatenation of the table rows that it indexes.

    Attributes:
        row_indices: Shape (graphs, w, entries of a field).
        table: Shape (rows, channels).
    """

    row_indices: np.ndarray
    table: np.ndarray


class _DeviceInput(NamedTuple):
    row_indices: Tensor
    table: Tensor


class _Linear:
    """x·W + b, with the trailing axes of x flattened to `in_channels`."""

    def __init__(
        self, weights: ParameterStore, name: str, in_channels: int, out_channels: int
    ) -> None:
        self._weight = weights.add_glorot(name, in_channels, out_channels)
        self._bias = weights.add_zeros(f"{name} bias", out_channels)

    def __call__(self, backend: TorchBackend, x: Tensor) -> Tensor:
        return backend.linear(x.reshape(-1, len(self._weight)), self._weight).add_(self._bias)


class _Branch:
    """The two convolutions over one input. `index` numbers the branches in their weight keys."""

    def __init__(self, weights: ParameterStore, index: int, branch_input: _DeviceInput) -> None:
        self._row_indices, self._table = branch_input
        _, field_count, entry_count = self._row_indices.shape
        field_channels = entry_count * self._table.shape[1]
        self._kernel_size = min(_SECOND_KERNEL_SIZE, field_count)
        self._first_conv = _Linear(weights, f"filters {index}", field_channels, _FIRST_FILTER_COUNT)
        self._second_conv = _Linear(
            weights,
            f"second {index}",
            _FIRST_FILTER_COUNT * self._kernel_size,
            _SECOND_FILTER_COUNT,
        )
        self.out_channels = (field_count - self._kernel_size + 1) * _SECOND_FILTER_COUNT

    def __call__(self, backend: TorchBackend, graph_indices: Tensor) -> Tensor:
        graph_count = len(graph_indices)
        x = self._table.index_select(0, self._row_indices[graph_indices].ravel().int())
        x = self._first_conv(backend, x).relu().view(graph_count, -1, _FIRST_FILTER_COUNT)
        windows = x.unfold(1, self._kernel_size, 1)
        return self._second_conv(backend, windows).relu().view(graph_count, -1)


class PatchySan:
    """The network of one fold.

    Args:
        architecture: The layer sizes.
        inputs: The input of each branch. The branches join at the dense layer.
        weights: The container in which the parameters are created.
        backend: The implementation of the matrix products and the dropout.
    """

    def __init__(
        self,
        architecture: GraphArchitecture,
        inputs: Sequence[_DeviceInput],
        weights: ParameterStore,
        backend: TorchBackend,
    ) -> None:
        hidden_channels = architecture.hidden_channels
        self._backend = backend
        self._branches = [
            _Branch(weights, index, branch_input) for index, branch_input in enumerate(inputs)
        ]
        joined_channels = sum(branch.out_channels for branch in self._branches)
        self._hidden_layer = _Linear(weights, "dense", joined_channels, hidden_channels)
        self._output_layer = _Linear(weights, "last", hidden_channels, architecture.out_channels)

    def __call__(self, graph_indices: np.ndarray, training: bool) -> Tensor:
        """Return the logits of the graphs `graph_indices`, shape (graphs, out_channels)."""
        import torch

        backend = self._backend
        index_tensor = torch.from_numpy(graph_indices)
        x = torch.cat([branch(backend, index_tensor) for branch in self._branches], 1)
        x = self._hidden_layer(backend, x).relu()
        if training:
            x = backend.dropout(x)
        return self._output_layer(backend, x)


def compute_fields(architecture: GraphArchitecture) -> Job[FieldSequence]:
    """Compute the receptive fields, after checking that the dense features fit in memory."""
    graph = architecture.graph
    check_tensor_size(graph.node_count * graph.features.shape[1])
    return build_field_sequence(graph, architecture.settings[ReceptiveFieldSettings])


def get_node_input(architecture: GraphArchitecture, receptive_fields: FieldSequence) -> FieldInput:
    """Return the input of the node branch. Table row 0 is zero, for padding nodes."""
    table = np.pad(to_dense(get_input_features(architecture.graph)), ((1, 0), (0, 0)))
    return FieldInput(row_indices=receptive_fields.node_indices + 1, table=table)


def create_builder(
    architecture: GraphArchitecture, inputs: Sequence[FieldInput]
) -> GraphModelBuilder:
    """Copy `inputs` to the device, and return the builder of `PatchySan` on them."""
    import torch

    device_inputs = [
        _DeviceInput(
            row_indices=torch.tensor(field_input.row_indices, device=architecture.device),
            table=torch.tensor(field_input.table, device=architecture.device),
        )
        for field_input in inputs
    ]
    return partial(PatchySan, architecture, device_inputs)


def prepare_patchy_san(architecture: GraphArchitecture) -> Job[GraphModelBuilder]:
    """Compute the node fields, and return the builder of `PatchySan`."""
    receptive_fields = yield from compute_fields(architecture)
    return create_builder(architecture, [get_node_input(architecture, receptive_fields)])


MODEL = GraphNetworkSpec(
    name="patchy-san",
    title="PATCHY-SAN",
    short_title="PSCN",
    order=1000,
    used_settings=(
        *(setting.name for setting in fields(ReceptiveFieldSettings)),
        *NETWORK_SETTINGS,
    ),
    defaults=NETWORK_DEFAULTS | {"hidden": 128, "weight_decay": 0.01},
    filter_weight="filters 0",
    prepare=prepare_patchy_san,
    optimizer="rmsprop",
)
