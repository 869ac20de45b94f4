"""The backend in plain torch, for any device that supports CSR products.

No operation synchronizes with the host, so a whole step can be captured as a CUDA graph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from explorer.backends.csr import CsrMatrix, to_tensor
from explorer.core.columns import Matrix
from explorer.kernels.attention import NEGATIVE_SLOPE
from explorer.propagation.filter_specs import SINGLE_STEP_COEFFICIENTS
from explorer.propagation.filters import evaluate_chebyshev_series

_MAX_MULTI_HEAD_ENTRIES = 20_000_000
_PAIRNORM_EPSILON = 1e-5

# Maps (matrix, h, scale, residual) to scale·f(matrix)·h + residual, for a polynomial f.
type _SparseOperator = Callable[[CsrMatrix, Tensor, float, Tensor | None], Tensor]


@dataclass(frozen=True)
class Regularizers:
    """The regularization of a network.

    Attributes:
        dropout: The dropout probability of hidden activations, in training.
        input_dropout: The dropout probability of the features, in training.
        pairnorm: Whether PairNorm precedes each hidden activation, in training and evaluation.
    """

    dropout: float = 0
    input_dropout: float = 0
    pairnorm: bool = False


class GraphTensors(NamedTuple):
    """A graph or a sampled subgraph on the device.

    Attributes:
        matrix: The normalized adjacency matrix, shape (nodes, nodes).
        features: Dense or sparse, shape (nodes, in_channels).
    """

    matrix: CsrMatrix
    features: Tensor | CsrMatrix


class _MultiHeadPattern(NamedTuple):
    """One copy of the graph for each attention head.

    Attributes:
        pattern: The Kronecker product of the graph's pattern and the identity.
        entry_indices: For each entry of `pattern`, the index of the graph's entry that it copies.
    """

    pattern: CsrMatrix
    entry_indices: Tensor


class _SparseProduct(torch.autograd.Function):
    """Differentiates a `_SparseOperator` by applying it to the transposed matrix."""

    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        residual: Tensor | None,
        scale: float,
        matrix: CsrMatrix,
        operator: _SparseOperator,
    ) -> Tensor:
        ctx.scale = scale
        ctx.matrix = matrix
        ctx.operator = operator
        return operator(matrix, h, scale, residual)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        grad_h = ctx.operator(ctx.matrix.transpose, grad_output.contiguous(), ctx.scale, None)
        grad_residual = grad_output if ctx.needs_input_grad[1] else None
        return grad_h, grad_residual, None, None, None


class TorchBackend:
    """Differentiable operations on one device.

    A backend has no training mode and stores no results. Only its random state and its caches
    change. Node-level models call it through a `ForwardContext`.

    Args:
        filter_matrix: The normalized adjacency matrix of the full graph, shape (nodes, nodes).
        features: Dense or sparse, shape (nodes, in_channels).
        regularizers: The dropout probabilities and the normalization.
        seed: The seed of all random draws.
        device: The device of all tensors.

    Attributes:
        full_graph: `filter_matrix` and `features` on the device.
        generator: The random number generator, which no other run shares.
    """

    def __init__(
        self,
        filter_matrix: sparse.csr_array,
        features: Matrix,
        regularizers: Regularizers,
        seed: int,
        device: torch.device,
    ) -> None:
        self.regularizers = regularizers
        self.device = device
        self.full_graph = self.to_device(filter_matrix, features)
        self.generator = torch.Generator(device).manual_seed(seed)
        self._multi_head_patterns: dict[int, _MultiHeadPattern] = {}

    def to_device(self, filter_matrix: sparse.csr_array, features: Matrix) -> GraphTensors:
        """Return a graph's matrix and features on the device. Sparse features stay sparse."""
        matrix = CsrMatrix.from_scipy(filter_matrix, self.device)
        if isinstance(features, np.ndarray):
            return GraphTensors(matrix, to_tensor(features, np.float32, self.device))
        return GraphTensors(matrix, CsrMatrix.from_scipy(features, self.device))

    def sample_uniform(self, *shape: int) -> Tensor:
        """Draw a tensor of this shape from the uniform distribution on [0, 1)."""
        return torch.rand(shape, generator=self.generator, device=self.device)

    def linear(self, h: Tensor, weight: Tensor) -> Tensor:
        """Compute `h @ weight`."""
        return h @ weight

    def spmm(self, matrix: CsrMatrix, h: Tensor) -> Tensor:
        """Compute `matrix @ h`. Only `h` receives a gradient."""
        return _SparseProduct.apply(h, None, 1, matrix, self._multiply_sparse)

    def apply_filter(
        self,
        matrix: CsrMatrix,
        coefficients: Sequence[float],
        h: Tensor,
        scale: float,
        residual: Tensor | None,
    ) -> Tensor:
        """Compute scale·F·h + residual, where F is a Chebyshev series in `matrix`.

        Args:
            matrix: Shape (nodes, nodes).
            coefficients: The coefficient of each Chebyshev polynomial, from degree 0.
            h: Shape (nodes, channels).
            scale: The coefficient of F·h.
            residual: Shape (nodes, channels), or None to omit the term.
        """
        operator: _SparseOperator = self._multiply_sparse
        if coefficients != SINGLE_STEP_COEFFICIENTS:
            operator = partial(self._multiply_series, coefficients)
        return _SparseProduct.apply(h, residual, scale, matrix, operator)

    @staticmethod
    def _multiply_sparse(
        matrix: CsrMatrix, h: Tensor, scale: float, residual: Tensor | None
    ) -> Tensor:
        if residual is not None:
            return torch.addmm(residual, matrix.tensor, h, alpha=scale)
        product = matrix.tensor @ h
        return product if scale == 1 else product.mul_(scale)

    def _multiply_series(
        self,
        coefficients: Sequence[float],
        matrix: CsrMatrix,
        h: Tensor,
        scale: float,
        residual: Tensor | None,
    ) -> Tensor:
        scaled_coefficients = [scale * coefficient for coefficient in coefficients]
        multiply = partial(self._multiply_sparse, matrix)
        output = evaluate_chebyshev_series(scaled_coefficients, multiply, h)
        return output if residual is None else output.add_(residual)

    def dropout(self, h: Tensor) -> Tensor:
        """Apply dropout with probability `regularizers.dropout`. Call it only in training."""
        return self.apply_dropout(h, self.regularizers.dropout)

    def apply_dropout(self, h: Tensor, probability: float) -> Tensor:
        """Zero each entry with `probability`, and divide the others by `1 - probability`."""
        if not probability:
            return h
        mask = torch.empty_like(h).bernoulli_(1 - probability, generator=self.generator)
        return h * mask.div_(1 - probability)

    def apply_relu_dropout(self, h: Tensor, probability: float) -> Tensor:
        """Compute dropout(ReLU(h)). A backend may overwrite `h`."""
        return self.apply_dropout(h.relu(), probability)

    def elu(self, h: Tensor) -> Tensor:
        """Compute the exponential linear unit of `h`."""
        return functional.elu(h)

    def apply_pairnorm(self, h: Tensor) -> Tensor:
        """Center the columns of `h`, and scale the mean squared row norm to 1."""
        centered = h - h.mean(dim=0)
        return centered * (_PAIRNORM_EPSILON + centered.square().sum() / len(h)).rsqrt()

    def apply_fused_layers(
        self,
        matrix: CsrMatrix,
        h: Tensor,
        *,
        weights: Tensor,
        biases: Tensor | None,
        scale: float,
        residual: Tensor | None,
        dropout: float,
    ) -> Tensor | None:
        """Compute the result of `ForwardContext.apply_layers` in one kernel, with F = `matrix`.

        Returns:
            The output of the last layer, or None if the backend has no kernel for this stack.
        """
        return None

    def apply_attention(
        self,
        matrix: CsrMatrix,
        h: Tensor,
        source_scores: Tensor,
        target_scores: Tensor,
        dropout: float,
    ) -> Tensor:
        """Average `h` over each row of `matrix` with attention coefficients, in each head.

        The coefficient of node j at node i is proportional to
        matrix[i, j]·exp(LeakyReLU(source_scores[j] + target_scores[i])).

        Args:
            matrix: Non-negative edge weights, shape (nodes, nodes).
            h: The heads' channels in consecutive blocks, shape (nodes, heads·channels).
            source_scores: Shape (nodes, heads).
            target_scores: Shape (nodes, heads).
            dropout: The dropout probability of the coefficients.

        Returns:
            A tensor with the shape of `h`.
        """
        head_count = source_scores.shape[1]
        is_full_graph = matrix.shares_pattern(self.full_graph.matrix)
        if is_full_graph and head_count * len(matrix.values) <= _MAX_MULTI_HEAD_ENTRIES:
            # All heads run as one head on copies of the graph, which all passes reuse.
            pattern, entry_indices = self._get_multi_head_pattern(head_count)
            output = self._apply_attention_head(
                pattern,
                edge_weights=matrix.values.index_select(0, entry_indices),
                h=h.reshape(len(h) * head_count, -1),
                source_scores=source_scores.ravel(),
                target_scores=target_scores.ravel(),
                dropout=dropout,
            )
            return output.view_as(h)
        heads = zip(h.chunk(head_count, 1), source_scores.T, target_scores.T, strict=True)
        head_outputs = [
            self._apply_attention_head(
                matrix,
                edge_weights=matrix.values,
                h=head_h,
                source_scores=head_source_scores,
                target_scores=head_target_scores,
                dropout=dropout,
            )
            for head_h, head_source_scores, head_target_scores in heads
        ]
        return torch.hstack(head_outputs)

    def _get_multi_head_pattern(self, head_count: int) -> _MultiHeadPattern:
        if head_count not in self._multi_head_patterns:
            matrix = self.full_graph.matrix
            # The entries are numbered from 1, so that none is an explicit zero.
            entry_numbers = np.arange(1.0, len(matrix.values) + 1)
            numbered_matrix = sparse.csr_array(
                (entry_numbers, matrix.indices.cpu().numpy(), matrix.indptr.cpu().numpy()),
                matrix.shape,
            )
            copies = sparse.kron(numbered_matrix, sparse.eye_array(head_count), "coo").tocsr()
            self._multi_head_patterns[head_count] = _MultiHeadPattern(
                pattern=CsrMatrix.from_scipy(copies, self.device),
                entry_indices=torch.tensor(copies.data - 1, dtype=torch.int32, device=self.device),
            )
        return self._multi_head_patterns[head_count]

    def _apply_attention_head(
        self,
        pattern: CsrMatrix,
        edge_weights: Tensor,
        h: Tensor,
        source_scores: Tensor,
        target_scores: Tensor,
        dropout: float,
    ) -> Tensor:
        """Compute `apply_attention` for one head, with scores of shape (nodes,)."""
        rows, columns = pattern.row_indices, pattern.indices
        scores = source_scores.index_select(0, columns) + target_scores.index_select(0, rows)
        scores = functional.leaky_relu(scores, NEGATIVE_SLOPE) + edge_weights.log()
        row_maxima = target_scores.new_zeros(len(h)).scatter_reduce(
            0, rows, scores.detach(), "amax", include_self=False
        )
        exponentials = (scores - row_maxima[rows]).exp()
        row_sums = torch.zeros_like(target_scores).index_add(0, rows, exponentials)
        coefficients = self.apply_dropout(exponentials / row_sums.index_select(0, rows), dropout)
        messages = coefficients[:, None] * h.index_select(0, columns)
        return torch.zeros_like(h).index_add(0, rows, messages)
