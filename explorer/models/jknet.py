"""JKNet: a GCN whose output layer reads the concatenation of all layers."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    gcn,
)


class JkNet:
    """JKNet with concatenation (Xu et al., 2018).

    From "Representation Learning on Graphs with Jumping Knowledge Networks":

        H(l) = dropout(ReLU(F·H(l-1)·W(l) + b(l))), starting from X
        logits = [H(1) … H(L)]·W_out + b_out

    The logits are accumulated layer by layer, so the concatenation is never stored.

    Args:
        architecture: Uses the channel counts, `shared_weights` and `depth`, which is at least 1.
        weights: The container in which the parameters are created.

    Shapes:
        activations: X·W(1), then H(1) to H(L), each (N, hidden_channels).
        logits: (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        depth = architecture.depth
        channels = architecture.hidden_channels
        self._depth = depth
        self._hidden_channels = channels
        self._input_weight = weights.add_glorot("first", architecture.in_channels, channels)
        matrix_count = architecture.count_weight_matrices(depth - 1)
        self._hidden_weights = weights.add_glorot("middle", matrix_count, channels, channels)
        self._biases = weights.add_zeros("biases", depth, channels)
        self._output_weight, self._output_bias = weights.add_linear(
            "last", depth * channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.project_features(self._input_weight)
        yield h
        logits = self._output_bias
        # The first layer's weight has already been applied.
        weights = (None, *self._hidden_weights.expand(self._depth - 1, -1, -1))
        output_weights = self._output_weight.split(self._hidden_channels)
        for weight, bias, output_weight in zip(weights, self._biases, output_weights, strict=True):
            if weight is not None:
                h = context.linear(h, weight)
            h = context.apply_activation(context.propagate(h).add_(bias))
            yield h
            logits = logits + context.linear(h, output_weight)
        return ModelOutput(logits=logits)


MODEL = NodeModelSpec(
    name="jknet",
    title="JKNet",
    order=80,
    build=JkNet,
    used_settings=gcn.USED_SETTINGS,
    defaults={"depth": 4},
    min_depth=1,
    aliases=("jk",),
)
