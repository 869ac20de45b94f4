"""APPNP, which propagates an MLP's predictions with personalized PageRank."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
)


class Appnp:
    """APPNP, from "Predict then Propagate" (Gasteiger et al., 2019).

        H(0) = dropout(ReLU(X·W_in + b_in))·W_out + b_out
        H(l) = (1-α)·F·H(l-1) + α·H(0)

    Args:
        architecture: Uses the channel counts, `depth` and the teleport probability `alpha`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, out_channels).
        logits: H(L), (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._depth = architecture.depth
        self._alpha = architecture.alpha
        self._input_weight, self._input_bias = weights.add_linear(
            "first", architecture.in_channels, architecture.hidden_channels
        )
        self._output_weight, self._output_bias = weights.add_linear(
            "last", architecture.hidden_channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.project_features(self._input_weight).add_(self._input_bias)
        h = context.apply_activation(h)
        h = context.linear(h, self._output_weight).add_(self._output_bias)
        yield h
        residual = self._alpha * h
        for _ in range(self._depth):
            h = context.propagate(h, scale=1 - self._alpha, residual=residual)
            yield h
        return ModelOutput(logits=h)


MODEL = NodeModelSpec(
    name="appnp",
    title="APPNP",
    order=40,
    build=Appnp,
    used_settings=("hidden", "dropout", "filter", "dropedge", "alpha"),
    defaults={"depth": 10},
    weightless_model="appnp",
)
