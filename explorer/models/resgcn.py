"""ResGCN: a GCN with a residual connection around each layer."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    gcn,
)


class ResGcn:
    """The residual GCN of Kipf and Welling (2017, appendix B), with linear input and output layers.

        H(0) = ReLU(X·W_in + b_in)
        H(l) = H(l-1) + ReLU(F·dropout(H(l-1))·W(l) + b(l))
        logits = dropout(H(L))·W_out + b_out

    W(l) starts at the Glorot scale divided by L. At the full scale, the activations would grow
    exponentially with depth.

    Args:
        architecture: Uses the channel counts, `depth` and `shared_weights`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, hidden_channels).
        logits: (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        channels = architecture.hidden_channels
        self._depth = architecture.depth
        self._input_weight, self._input_bias = weights.add_linear(
            "first", architecture.in_channels, channels
        )
        bound = (3 / channels) ** 0.5 / max(self._depth, 1)
        matrix_count = architecture.count_weight_matrices(self._depth)
        self._hidden_weights = weights.add_uniform(
            "middle", bound, matrix_count, channels, channels
        )
        self._hidden_biases = weights.add_zeros("middle biases", self._depth, channels)
        self._output_weight, self._output_bias = weights.add_linear(
            "last", channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.relu(context.project_features(self._input_weight).add_(self._input_bias))
        yield h
        weights = self._hidden_weights.expand(self._depth, -1, -1).unbind()
        for weight, bias in zip(weights, self._hidden_biases.unbind(), strict=True):
            update = context.linear(context.propagate(context.dropout(h)), weight).add_(bias)
            h = h + context.relu(context.apply_pairnorm(update))
            yield h
        logits = context.linear(context.dropout(h), self._output_weight).add_(self._output_bias)
        return ModelOutput(logits=logits)


MODEL = NodeModelSpec(
    name="resgcn",
    title="ResGCN",
    order=70,
    build=ResGcn,
    used_settings=gcn.USED_SETTINGS,
    defaults={"depth": 4},
    aliases=("residual", "residual-gcn", "gcn-res"),
)
