"""GCNII*: GCNII with separate weights for the initial residual."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    gcnii,
)


class GcniiStar:
    """GCNII*, from "Simple and Deep Graph Convolutional Networks" (Chen et al., 2020).

        H(0) = ReLU(X·W_in + b_in)
        H(l) = ReLU((1-α)·F·dropout(H(l-1))·((1-β)·I + β·W(l)) + α·H(0)·((1-β)·I + β·V(l)))
        logits = dropout(H(L))·W_out + b_out

    Args:
        architecture: Uses what `Gcnii` uses, which also defines α and β.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, hidden_channels).
        logits: (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._alpha = architecture.alpha
        self._input_weight, self._input_bias = weights.add_linear(
            "first", architecture.in_channels, architecture.hidden_channels
        )
        self._message_mapping = gcnii.IdentityMapping(architecture, weights, "middle")
        self._residual_mapping = gcnii.IdentityMapping(architecture, weights, "initial")
        self._output_weight, self._output_bias = weights.add_linear(
            "last", architecture.hidden_channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.relu(context.project_features(self._input_weight).add_(self._input_bias))
        yield h
        h, residual = context.dropout(h), self._alpha * h
        message_weights = self._message_mapping.compute_matrices().unbind()
        residual_weights = self._residual_mapping.compute_matrices().unbind()
        for message_weight, residual_weight in zip(message_weights, residual_weights, strict=True):
            h = context.propagate(
                context.linear(h, message_weight),
                scale=1 - self._alpha,
                residual=context.linear(residual, residual_weight),
            )
            h = context.apply_activation(h)
            yield h
        return ModelOutput(logits=context.linear(h, self._output_weight).add_(self._output_bias))


MODEL = NodeModelSpec(
    name="gcnii-star",
    title="GCNII*",
    preset_model="gcnii",
    order=100,
    build=GcniiStar,
    used_settings=gcnii.USED_SETTINGS,
    defaults=gcnii.DEFAULTS,
    weightless_model="appnp",
)
