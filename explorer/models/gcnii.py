"""GCNII: a GCN with an initial residual and an identity mapping."""

import numpy as np

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
    gcn,
)


class IdentityMapping:
    """The matrices (1-β)·I + β·W(l) of all layers, with β = ln(λ/l + 1).

    Args:
        architecture: Uses `depth`, `hidden_channels`, `shared_weights`, and `lam` as λ. Without
            `identity_mapping`, β is 1.
        weights: The container in which the parameters are created.
        name: The key of the one parameter that holds every W(l).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore, name: str) -> None:
        channels = architecture.hidden_channels
        self._depth = architecture.depth
        self._is_enabled = architecture.identity_mapping
        matrix_count = architecture.count_weight_matrices(self._depth)
        self._weights = weights.add_uniform(name, channels**-0.5, matrix_count, channels, channels)
        weights.conv_names.add(name)
        if self._is_enabled:
            layer_numbers = np.arange(1, self._depth + 1, dtype=np.float32)
            betas = np.log(architecture.lam / layer_numbers + 1)[:, None, None]
            identity = np.eye(channels, dtype=np.float32)
            self._betas = weights.to_float_tensor(betas)
            self._scaled_identities = weights.to_float_tensor((1 - betas) * identity)

    def compute_matrices(self) -> Tensor:
        """Compute all layers' matrices in one operation, shape (L, channels, channels)."""
        if not self._is_enabled:
            return self._weights.expand(self._depth, -1, -1)
        return self._scaled_identities.addcmul(self._betas, self._weights)


class Gcnii:
    """GCNII, from "Simple and Deep Graph Convolutional Networks" (Chen et al., 2020).

        H(0) = ReLU(X·W_in + b_in)
        S(l) = (1-α)·F·dropout(H(l-1)) + α·H(0)
        H(l) = ReLU(S(l)·((1-β)·I + β·W(l))), with β = ln(λ/l + 1)
        logits = dropout(H(L))·W_out + b_out

    Args:
        architecture: Uses the channel counts, `depth`, `shared_weights`, `alpha` (0 without the
            initial residual), `lam`, and `identity_mapping` (β is 1 without it).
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
        self._mapping = IdentityMapping(architecture, weights, "middle")
        self._output_weight, self._output_bias = weights.add_linear(
            "last", architecture.hidden_channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.relu(context.project_features(self._input_weight).add_(self._input_bias))
        yield h
        h = yield from context.apply_layers(
            context.dropout(h),
            self._mapping.compute_matrices(),
            scale=1 - self._alpha,
            residual=self._alpha * h,
        )
        return ModelOutput(logits=context.linear(h, self._output_weight).add_(self._output_bias))


USED_SETTINGS = (
    *gcn.USED_SETTINGS,
    "alpha",
    "lam",
    "conv_weight_decay",
    "initial_residual",
    "identity_mapping",
)
DEFAULTS = {"depth": 16, "conv_weight_decay": 0.01}
MODEL = NodeModelSpec(
    name="gcnii",
    title="GCNII",
    order=90,
    build=Gcnii,
    used_settings=USED_SETTINGS,
    defaults=DEFAULTS,
    weightless_model="appnp",
    aliases=("gcn2",),
)
