"""GRAND: random propagation with consistency regularization."""

from dataclasses import dataclass

from explorer.core.settings import option, optional_number
from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
)


@dataclass(frozen=True)
class GrandSettings:
    """The data augmentation and the consistency loss of GRAND."""

    consistency: float = optional_number(
        "Consistency", "The weight of the consistency loss between the samples.", (0, 100.0)
    )
    temperature: float = optional_number(
        "Temperature",
        "Values below 1 sharpen the mean prediction, which is the consistency loss's target.",
        (0.05, 10.0),
        advanced=True,
    )
    samples: int = optional_number(
        "Samples", "The number of random propagations in a training step.", (1, 16), advanced=True
    )
    dropnode: float = option(
        0.5,
        "DropNode",
        "The probability that a node's features are set to 0.",
        bounds=(0, 0.95),
        advanced=True,
    )


class Grand:
    """GRAND (Feng et al., 2020).

    From "Graph Random Neural Networks for Semi-Supervised Learning on Graphs":

        Z = DropNode(X)·W_in, drawn several times in training
        H(l) = mean of Fᵏ·Z, for k from 0 to l
        logits = dropout(ReLU(H(L) + b_in))·W_out + b_out
        loss = mean task loss + λ·mean ‖softmax(logits) - sharpened mean prediction‖²

    The paper propagates X itself. Multiplying by W_in first is equivalent and much cheaper, but
    it moves the input dropout before the propagation.

    Args:
        architecture: Uses the channel counts, `depth`, and `GrandSettings` as `model_settings`.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, hidden_channels), or in training
            (N, samples·hidden_channels).
        logits: The first sample's, (N, out_channels). The others are the auxiliary logits.
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        hidden_channels = architecture.hidden_channels
        out_channels = architecture.out_channels
        self._settings: GrandSettings = architecture.model_settings
        self._depth = architecture.depth
        self._hidden_channels = hidden_channels
        # As in the authors' code, the initial scale depends on the number of outputs.
        self._input_weight = weights.add_uniform(
            "first", (6 / hidden_channels) ** 0.5, architecture.in_channels, hidden_channels
        )
        self._input_bias = weights.add_zeros("first bias", hidden_channels)
        self._output_weight = weights.add_uniform(
            "last", (6 / out_channels) ** 0.5, hidden_channels, out_channels
        )
        self._output_bias = weights.add_zeros("last bias", out_channels)

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer. In training, the output holds all samples and the consistency loss."""
        z = context.project_features(self._input_weight)
        node_count = len(z)
        if context.training:
            # The samples are concatenated along the channels, so one product propagates all.
            sample_count = self._settings.samples
            is_kept = context.sample_uniform(node_count, sample_count, 1) >= self._settings.dropnode
            z = (z[:, None] * is_kept).flatten(1)
        else:
            sample_count = 1
            z = z * (1 - self._settings.dropnode)
        yield z
        hop_sum = z
        for hop in range(1, self._depth + 1):
            hop_sum = context.propagate(hop_sum, residual=z)
            if context.record_activations:
                yield hop_sum / (hop + 1)
        h = (hop_sum / (self._depth + 1)).view(-1, self._hidden_channels).add(self._input_bias)
        h = context.linear(context.apply_activation(h), self._output_weight)
        logits = h.add_(self._output_bias).view(node_count, sample_count, -1)
        if not context.training:
            return ModelOutput(logits=logits[:, 0])
        return ModelOutput(
            auxiliary_losses=(self._compute_consistency_loss(logits),),
            auxiliary_logits=logits.unbind(1)[1:],
            logits=logits[:, 0],
        )

    def _compute_consistency_loss(self, logits: Tensor) -> Tensor:
        """Compute the weighted consistency loss of `logits`, shape (N, samples, out_channels)."""
        # The softmax is faster with the nodes on the last axis.
        probabilities = logits.permute(2, 1, 0).contiguous().softmax(0)
        mean_probabilities = probabilities.detach().mean(1, keepdim=True)
        target = (mean_probabilities.log() / self._settings.temperature).softmax(0)
        return self._settings.consistency * (probabilities - target).square().sum(0).mean()


MODEL = NodeModelSpec(
    name="grand",
    title="GRAND",
    order=140,
    build=Grand,
    used_settings=("hidden", "dropout", "filter", "dropedge"),
    defaults={
        "depth": 8,
        "hidden": 32,
        "dropout": 0.5,
        "patience": 200,
        "epochs": 3000,
        "consistency": 1.0,
        "temperature": 0.5,
        "samples": 4,
    },
    model_settings=GrandSettings(),
)
