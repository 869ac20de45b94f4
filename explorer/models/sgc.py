"""SGC: a linear model on propagated features."""

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
)


class Sgc:
    """SGC, from "Simplifying Graph Convolutional Networks" (Wu et al., 2019).

        H(l) = Fˡ·X·W
        logits = H(L) + b

    The product with W comes first, so only `out_channels` columns are propagated.

    Args:
        architecture: Uses `in_channels`, `out_channels` and `depth`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, out_channels).
        logits: (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._depth = architecture.depth
        self._weight, self._bias = weights.add_linear(
            "first", architecture.in_channels, architecture.out_channels
        )

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        h = context.project_features(self._weight)
        yield h
        for _ in range(self._depth):
            h = context.propagate(h)
            yield h
        return ModelOutput(logits=h + self._bias)


MODEL = NodeModelSpec(
    name="sgc",
    title="SGC",
    order=30,
    build=Sgc,
    used_settings=("filter", "dropedge"),
    defaults={"depth": 2, "lr": 0.2, "weight_decay": 2e-5, "input_dropout": 0.0},
)
