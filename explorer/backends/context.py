"""The argument of a node-level model's forward pass: its inputs, its mode and its operations."""

from collections.abc import Generator
from dataclasses import dataclass

from torch import Tensor

from explorer.backends.csr import CsrMatrix
from explorer.backends.torch_backend import GraphTensors, TorchBackend
from explorer.propagation.filter_specs import SINGLE_STEP_COEFFICIENTS


@dataclass(frozen=True, eq=False, kw_only=True)
class ForwardContext:
    """An immutable description of one forward pass, with the backend's operations bound to it.

    Attributes:
        backend: The implementation of the operations.
        matrix: The normalized adjacency matrix, shape (nodes, nodes).
        filter_coefficients: The filter F is the Chebyshev series in `matrix` with these
            coefficients.
        features: X after input dropout, shape (nodes, in_channels). All uses share one mask.
        training: Whether dropout is active and the model computes its auxiliary losses.
        record_activations: Whether the model must yield every layer, each connected to the loss.
        stage_index: The index of the training stage.
    """

    backend: TorchBackend
    matrix: CsrMatrix
    filter_coefficients: tuple[float, ...]
    features: Tensor | CsrMatrix
    training: bool
    record_activations: bool
    stage_index: int

    @property
    def _dropout_probability(self) -> float:
        return self.backend.regularizers.dropout if self.training else 0

    def project_features(self, weight: Tensor) -> Tensor:
        """Compute dropout(X)·weight, as a sparse product if X is sparse."""
        if isinstance(self.features, CsrMatrix):
            return self.backend.spmm(self.features, weight)
        return self.backend.linear(self.features, weight)

    def propagate(self, h: Tensor, scale: float = 1, residual: Tensor | None = None) -> Tensor:
        """Compute scale·F·h + residual, shape (nodes, channels)."""
        return self.backend.apply_filter(self.matrix, self.filter_coefficients, h, scale, residual)

    def linear(self, h: Tensor, weight: Tensor) -> Tensor:
        """Compute `h @ weight`."""
        return self.backend.linear(h, weight)

    def dropout(self, h: Tensor) -> Tensor:
        """Apply dropout in training, and return `h` itself in evaluation."""
        return self.backend.apply_dropout(h, self._dropout_probability)

    def relu(self, h: Tensor) -> Tensor:
        """Compute ReLU(h). This may overwrite `h`."""
        return self.backend.apply_relu_dropout(h, probability=0)

    def elu(self, h: Tensor) -> Tensor:
        """Compute the exponential linear unit of `h`."""
        return self.backend.elu(h)

    def apply_pairnorm(self, h: Tensor) -> Tensor:
        """Apply PairNorm if it is enabled, and otherwise return `h` itself."""
        return self.backend.apply_pairnorm(h) if self.backend.regularizers.pairnorm else h

    def apply_activation(self, h: Tensor) -> Tensor:
        """Compute dropout(ReLU(h)), after PairNorm if it is enabled. This may overwrite `h`."""
        return self.backend.apply_relu_dropout(self.apply_pairnorm(h), self._dropout_probability)

    def apply_attention(self, h: Tensor, source_scores: Tensor, target_scores: Tensor) -> Tensor:
        """Compute `TorchBackend.apply_attention` on this pass's graph."""
        return self.backend.apply_attention(
            self.matrix, h, source_scores, target_scores, self._dropout_probability
        )

    def sample_uniform(self, *shape: int) -> Tensor:
        """Draw a tensor of this shape from the uniform distribution on [0, 1)."""
        return self.backend.sample_uniform(*shape)

    def apply_layers(
        self,
        h: Tensor,
        weights: Tensor,
        biases: Tensor | None = None,
        scale: float = 1,
        residual: Tensor | None = None,
    ) -> Generator[Tensor, None, Tensor]:
        """Compute h ← apply_activation((scale·F·h + residual)·W + b) for each layer's W and b.

        Args:
            h: The input, shape (nodes, channels).
            weights: Shape (layers, channels, channels).
            biases: Shape (layers, channels), or None to omit them.
            scale: The coefficient of F·h.
            residual: Shape (nodes, channels), or None to omit the term.

        Yields:
            Each layer's output. Unless `record_activations` is set, the backend may fuse the
            layers, and then nothing is yielded.

        Returns:
            The last layer's output.
        """
        if self._can_fuse_layers:
            output = self.backend.apply_fused_layers(
                self.matrix,
                h,
                weights=weights,
                biases=biases,
                scale=scale,
                residual=residual,
                dropout=self._dropout_probability,
            )
            if output is not None:
                return output
        layer_biases = [None] * len(weights) if biases is None else biases.unbind()
        for weight, bias in zip(weights.unbind(), layer_biases, strict=True):
            h = self.linear(self.propagate(h, scale, residual), weight)
            if bias is not None:
                h = h.add_(bias)
            h = self.apply_activation(h)
            yield h
        return h

    @property
    def _can_fuse_layers(self) -> bool:
        return (
            self.filter_coefficients == SINGLE_STEP_COEFFICIENTS
            and not self.record_activations
            and not self.backend.regularizers.pairnorm
        )


def create_context(
    backend: TorchBackend,
    graph: GraphTensors | None = None,
    *,
    filter_coefficients: tuple[float, ...] = SINGLE_STEP_COEFFICIENTS,
    training: bool = False,
    record_activations: bool = False,
    stage_index: int = 0,
) -> ForwardContext:
    """Create the context of one forward pass. In training, this draws the input dropout mask.

    `graph` defaults to `backend.full_graph`. `ForwardContext` describes the other arguments.
    """
    matrix, features = graph or backend.full_graph
    input_dropout = backend.regularizers.input_dropout
    if training and input_dropout:
        if isinstance(features, CsrMatrix):
            features = features.with_values(backend.apply_dropout(features.values, input_dropout))
        else:
            features = backend.apply_dropout(features, input_dropout)
    return ForwardContext(
        backend=backend,
        matrix=matrix,
        filter_coefficients=filter_coefficients,
        features=features,
        training=training,
        record_activations=record_activations,
        stage_index=stage_index,
    )
