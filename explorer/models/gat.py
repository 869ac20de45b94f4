"""GAT, the graph attention network."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
)


class _GatLayer(NamedTuple):
    """The tensors of one layer.

    Attributes:
        weight: Shape (in_channels, out_channels).
        attention: The source and target vectors of all heads, shape (2, out_channels, 1).
        head_mask: 1 where a channel belongs to a head, shape (out_channels, heads).
        bias: Shape (out_channels,).
    """

    weight: Tensor
    attention: Tensor
    head_mask: Tensor
    bias: Tensor


class Gat:
    """GAT, from "Graph Attention Networks" (Veličković et al., 2018).

        Z = H(l-1)·W(l), starting from X, and split into heads
        aᵢⱼ ∝ Ãᵢⱼ·exp(LeakyReLU(s·Zⱼ + t·Zᵢ)), normalized over j in each head
        H(l)ᵢ = dropout(ELU(Σⱼ dropout(aᵢⱼ)·Zⱼ + b(l)))

    Ã is the adjacency matrix with self-loops. The last layer has one head and no activation.

    Args:
        architecture: Uses `layer_sizes` and `heads`. `hidden_channels` is rounded up to a multiple
            of `heads`. The depth must be at least 1.
        weights: The container in which the parameters are created.

    Shapes:
        activations: X·W(1), then H(1) to H(L), each (N, hidden_channels) or, for the last
            layer, (N, out_channels).
        logits: H(L), (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        heads = architecture.heads
        hidden_channels = math.ceil(architecture.hidden_channels / heads) * heads
        layer_sizes = replace(architecture, hidden_channels=hidden_channels).layer_sizes
        self._layers: list[_GatLayer] = []
        for number, (in_channels, out_channels) in enumerate(itertools.pairwise(layer_sizes), 1):
            head_count = heads if number < architecture.depth else 1
            head_channels = out_channels // head_count
            glorot_bound = math.sqrt(6 / (head_count + head_channels))
            layer = _GatLayer(
                weight=weights.add_glorot(f"weight {number}", in_channels, out_channels),
                attention=weights.add_uniform(
                    f"scorers {number}", glorot_bound, 2, out_channels, 1
                ),
                head_mask=weights.to_float_tensor(np.eye(head_count).repeat(head_channels, axis=0)),
                bias=weights.add_zeros(f"bias {number}", out_channels),
            )
            self._layers.append(layer)

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.project_features(self._layers[0].weight)
        yield h
        for number, layer in enumerate(self._layers, 1):
            z = context.linear(h, layer.weight) if number > 1 else h
            source_attention, target_attention = layer.attention * layer.head_mask
            source_scores = context.linear(z, source_attention)
            target_scores = context.linear(z, target_attention)
            h = context.apply_attention(z, source_scores, target_scores) + layer.bias
            if number < len(self._layers):
                h = context.dropout(context.elu(context.apply_pairnorm(h)))
            yield h
        return ModelOutput(logits=h)


MODEL = NodeModelSpec(
    name="gat",
    title="GAT",
    order=50,
    build=Gat,
    used_settings=("hidden", "dropout", "heads", "dropedge", "pairnorm"),
    defaults={"depth": 2, "lr": 0.005, "filter": "row"},
    min_depth=1,
)
