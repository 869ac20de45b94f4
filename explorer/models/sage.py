"""GraphSAGE with the mean aggregator."""

import itertools
from typing import NamedTuple

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
)


class _SageLayer(NamedTuple):
    neighbor_weight: Tensor
    root_weight: Tensor
    bias: Tensor


class GraphSage:
    """GraphSAGE, from "Inductive Representation Learning on Large Graphs" (Hamilton et al., 2017).

        H(l) = dropout(ReLU(F·H(l-1)·W(l) + H(l-1)·V(l) + b(l))), starting from X

    F averages over all neighbors, without a self-loop. The last layer has no activation.

    Args:
        architecture: Uses `layer_sizes`. The depth must be at least 1.
        weights: The container in which the parameters are created.

    Shapes:
        activations: X·V(1), then H(1) to H(L), each (N, hidden_channels) or, for the last
            layer, (N, out_channels).
        logits: H(L), (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._layers: list[_SageLayer] = []
        size_pairs = itertools.pairwise(architecture.layer_sizes)
        for number, (in_channels, out_channels) in enumerate(size_pairs, 1):
            neighbor_weight, bias = weights.add_linear(
                f"neighbors {number}", in_channels, out_channels
            )
            root_weight = weights.add_uniform(
                f"own {number}", in_channels**-0.5, in_channels, out_channels
            )
            self._layers.append(
                _SageLayer(neighbor_weight=neighbor_weight, root_weight=root_weight, bias=bias)
            )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.project_features(self._layers[0].root_weight)
        yield h
        for number, layer in enumerate(self._layers, 1):
            if number == 1:
                messages = context.project_features(layer.neighbor_weight)
            else:
                messages = context.linear(h, layer.neighbor_weight)
                h = context.linear(h, layer.root_weight)
            h = context.propagate(messages, residual=h).add_(layer.bias)
            if number < len(self._layers):
                h = context.apply_activation(h)
            yield h
        return ModelOutput(logits=h)


MODEL = NodeModelSpec(
    name="sage",
    title="GraphSAGE",
    order=60,
    build=GraphSage,
    used_settings=("hidden", "dropout", "dropedge", "pairnorm"),
    defaults={"depth": 2, "filter": "row"},
    aggregation_scope="neighbors",
    min_depth=1,
)
