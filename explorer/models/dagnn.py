"""DAGNN, in which each node gates the contribution of each hop."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Readout,
    Tensor,
)

_MEAN_HOP_READOUT = Readout(title="how far each node looks, in hops")
_MIN_GATE_SUM = 1e-30


def _compute_mean_hops(gates: list[Tensor]) -> Tensor:
    """Compute each node's gate-weighted mean hop count, shape (N,), from gates of shape (N, 1)."""
    zero = gates[0].new_zeros(())
    weighted_sum = sum((hop * gate.detach() for hop, gate in enumerate(gates)), start=zero)
    gate_sum = sum(gates, start=zero).detach()
    return (weighted_sum / (gate_sum + _MIN_GATE_SUM))[:, 0]


class Dagnn:
    """DAGNN, from "Towards Deeper Graph Neural Networks" (Liu, Gao and Ji, 2020).

        Z = dropout(ReLU(X·W_in + b_in))·W_out + b_out
        H(l) = Σₖ sigmoid(Fᵏ·Z·s + c) ⊙ Fᵏ·Z, for k from 0 to l

    Args:
        architecture: Uses the channel counts and `depth`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, out_channels).
        logits: H(L), (N, out_channels).
        readout: In evaluation, the mean of k weighted by each node's gates, (N,).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._depth = architecture.depth
        self._input_weight, self._input_bias = weights.add_linear(
            "first", architecture.in_channels, architecture.hidden_channels
        )
        self._output_weight, self._output_bias = weights.add_linear(
            "last", architecture.hidden_channels, architecture.out_channels
        )
        self._gate_weight, self._gate_bias = weights.add_linear(
            "gate", architecture.out_channels, 1
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each partial sum, and return the logits."""
        z = context.project_features(self._input_weight).add_(self._input_bias)
        z = context.apply_activation(z)
        z = context.linear(z, self._output_weight).add_(self._output_bias)
        h = z.new_zeros(())
        gates = []
        for hop in range(self._depth + 1):
            if hop > 0:
                z = context.propagate(z)
            gate = (context.linear(z, self._gate_weight) + self._gate_bias).sigmoid()
            gates.append(gate)
            h = h + gate * z
            yield h
        if context.training:
            return ModelOutput(logits=h)
        return ModelOutput(logits=h, readouts={_MEAN_HOP_READOUT.title: _compute_mean_hops(gates)})


MODEL = NodeModelSpec(
    name="dagnn",
    title="DAGNN",
    order=130,
    build=Dagnn,
    used_settings=("hidden", "dropout", "filter", "dropedge"),
    defaults={"depth": 10, "weight_decay": 0.005, "dropout": 0.8},
    readout=_MEAN_HOP_READOUT,
)
