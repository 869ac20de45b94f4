"""The result of a node-level model's forward pass."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field

from explorer.models.torch_types import Tensor


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """All that one forward pass computes.

    Attributes:
        logits: Shape (nodes, out_channels). If `out_channels` is 0, the embeddings instead.
        auxiliary_logits: Further predictions with the shape of `logits`. The task loss is the mean
            over these and `logits`.
        auxiliary_losses: Scalars that are added to the training loss.
        stage_loss: A scalar that is added to the training loss, and that replaces the validation
            loss for early stopping in the current stage.
        readouts: Detached tensors for display, by title.
        activations: The layers at depths 0 to L, each of shape (nodes, channels), if the caller
            requested them. A model yields these and leaves the field empty.
    """

    logits: Tensor
    auxiliary_logits: tuple[Tensor, ...] = ()
    auxiliary_losses: tuple[Tensor, ...] = ()
    stage_loss: Tensor | None = None
    readouts: Mapping[str, Tensor] = field(default_factory=dict)
    activations: tuple[Tensor, ...] = ()


# A forward pass yields the activations at depths 0 to L and returns its output, so a caller can
# process a large graph's layers in constant memory. Without `record_activations` it may skip some.
type LayerGenerator = Generator[Tensor, None, ModelOutput]


def run_layers(
    layers: LayerGenerator, callback: Callable[[Tensor], None] | None = None
) -> ModelOutput:
    """Run a forward pass to its end, and return its output.

    Args:
        layers: The result of calling a model.
        callback: Receives each layer's activations, which are otherwise discarded.
    """
    while True:
        try:
            activation = next(layers)
        except StopIteration as stop:
            return stop.value
        if callback is not None:
            callback(activation)
