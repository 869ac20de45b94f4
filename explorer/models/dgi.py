"""Deep Graph Infomax, which learns node embeddings without labels."""

from collections.abc import Iterator

from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Stage,
    Tensor,
)

_INITIAL_PRELU_SLOPE = 0.25
# The probe has no weight decay, so only its epoch limit prevents overfitting.
_PROBE_STAGE = Stage(lr=0.01, patience=30, max_epochs=500)


class Dgi:
    """The model of "Deep Graph Infomax" (Veličković et al., 2019), with a linear probe.

        H(l) = PReLU(F·H(l-1)·W(l) + b(l)), starting from X
        score(h) = h·B·sigmoid(mean of the rows of H(L))

    The first stage minimizes the binary cross-entropy of `score` between the rows of H(L) and
    those that result from shuffling the rows of X. If there are labels, a linear probe is fitted
    on H(L) without changing it, and continues alone in a second stage.

    Args:
        architecture: Uses the channel counts and `depth`. At depth 0 there is one layer without F.
        weights: The container in which the parameters are created.

    Shapes:
        activations: X·W(1), then H(1) to H(L), each (N, hidden_channels). At depth 0, H(1) only.
        logits: (N, out_channels), or H(L) if `out_channels` is 0.
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        layer_count = max(architecture.depth, 1)
        channels = architecture.hidden_channels
        self._depth = architecture.depth
        self._has_probe = architecture.out_channels > 0
        self._input_weight = weights.add_glorot("first", architecture.in_channels, channels)
        self._hidden_weights = weights.add_glorot("middle", layer_count - 1, channels, channels)
        self._biases = weights.add_zeros("biases", layer_count, channels)
        self._slope_offsets = weights.add_zeros("slopes", layer_count, 1)
        self._discriminator_weight = weights.add_glorot("judge", channels, channels)
        self._probe_weight = weights.add_zeros("probe", channels, architecture.out_channels)
        self._probe_bias = weights.add_zeros("bias", architecture.out_channels)

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer. In the first stage, the output's `stage_loss` is the infomax loss."""
        input_weight = self._input_weight
        if context.stage_index > 0 and not context.record_activations:
            input_weight = input_weight.detach()
        z = context.project_features(input_weight)
        if self._depth:
            yield z
        for h in self._iter_encoder_layers(context, z):
            yield h
        stage_loss = None
        if context.stage_index == 0:
            stage_loss = self._compute_infomax_loss(context, z, h)
        if not self._has_probe:
            return ModelOutput(logits=h, stage_loss=stage_loss)
        probe_input = h if context.record_activations else h.detach()
        logits = context.linear(probe_input, self._probe_weight).add_(self._probe_bias)
        return ModelOutput(logits=logits, stage_loss=stage_loss)

    def _iter_encoder_layers(self, context: ForwardContext, h: Tensor) -> Iterator[Tensor]:
        """Yield H(1) to H(L), given X·W(1) as `h`."""
        for layer_index, weight in enumerate((None, *self._hidden_weights)):
            if weight is not None:
                h = context.linear(h, weight)
            if self._depth:
                h = context.propagate(h)
            h = h + self._biases[layer_index]
            h = h.prelu(_INITIAL_PRELU_SLOPE + self._slope_offsets[layer_index])
            yield h

    def _compute_infomax_loss(self, context: ForwardContext, z: Tensor, h: Tensor) -> Tensor:
        """Contrast the embeddings `h` with those of the shuffled rows of `z`, which is X·W(1)."""
        permutation = context.sample_uniform(len(z)).argsort()
        *_, corrupted_h = self._iter_encoder_layers(context, z.index_select(0, permutation))
        summary = self._discriminator_weight @ h.mean(0).sigmoid()
        positive_scores = h @ summary
        negative_scores = corrupted_h @ summary
        zero = h.new_zeros(())
        return ((-positive_scores).logaddexp(zero) + negative_scores.logaddexp(zero)).mean() / 2


def _get_stages(architecture: Architecture) -> tuple[Stage, ...]:
    if architecture.out_channels:
        return (Stage(), _PROBE_STAGE)
    return (Stage(),)


MODEL = NodeModelSpec(
    name="dgi",
    title="DGI",
    order=150,
    build=Dgi,
    used_settings=("hidden", "filter"),
    defaults={
        "depth": 1,
        "hidden": 512,
        "lr": 0.001,
        "patience": 20,
        "weight_decay": 0.0,
        "input_dropout": 0.0,
    },
    aliases=("deep-graph-infomax",),
    activation_factor=2,
    requires_labels=False,
    get_stages=_get_stages,
)
