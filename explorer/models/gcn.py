"""GCN, the graph convolutional network."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
)


class Gcn:
    """GCN (Kipf and Welling, 2017).

    From "Semi-Supervised Classification with Graph Convolutional Networks":

        H(l) = dropout(ReLU(F·H(l-1)·W(l) + b(l))), starting from X

    The last layer has no activation.

    Args:
        architecture: Uses `layer_sizes` and `shared_weights`. The depth must be at least 1.
        weights: The container in which the parameters are created.
        feature_mask: 1 for each feature that the model may read and otherwise 0, shape
            (in_channels, 1). By default it reads all.

    Shapes:
        activations: X·W(1), then H(1) to H(L), each (N, hidden_channels) or, for the last
            layer, (N, out_channels).
        logits: H(L), (N, out_channels).
    """

    def __init__(
        self,
        architecture: Architecture,
        weights: ParameterStore,
        feature_mask: Tensor | None = None,
    ) -> None:
        channels = architecture.hidden_channels
        first_layer_channels = architecture.layer_sizes[1]
        self._depth = architecture.depth
        self._hidden_layer_count = max(architecture.depth - 2, 0)
        self._feature_mask = feature_mask
        self._input_weight = weights.add_glorot(
            "first", architecture.in_channels, first_layer_channels
        )
        self._input_bias = weights.add_zeros("first bias", first_layer_channels)
        matrix_count = architecture.count_weight_matrices(self._hidden_layer_count)
        self._hidden_weights = weights.add_glorot("middle", matrix_count, channels, channels)
        self._hidden_biases = weights.add_zeros("middle biases", self._hidden_layer_count, channels)
        if architecture.depth > 1:
            self._output_weight = weights.add_glorot("last", channels, architecture.out_channels)
            self._output_bias = weights.add_zeros("bias", architecture.out_channels)
            weights.conv_names |= {"middle", "middle biases", "last", "bias"}

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        input_weight = self._input_weight
        if self._feature_mask is not None:
            input_weight = input_weight * self._feature_mask
        h = context.project_features(input_weight)
        yield h
        h = context.propagate(h).add_(self._input_bias)
        if self._depth > 1:
            h = context.apply_activation(h)
            yield h
            hidden_weights = self._hidden_weights.expand(self._hidden_layer_count, -1, -1)
            h = yield from context.apply_layers(h, hidden_weights, self._hidden_biases)
            h = context.propagate(context.linear(h, self._output_weight)).add_(self._output_bias)
        yield h
        return ModelOutput(logits=h)


USED_SETTINGS = ("hidden", "dropout", "filter", "dropedge", "pairnorm", "shared_weights")
MODEL = NodeModelSpec(
    name="gcn",
    title="GCN",
    order=20,
    build=Gcn,
    used_settings=(*USED_SETTINGS, "conv_weight_decay"),
    defaults={"depth": 2},
    min_depth=1,
)
