"""The backend for the CPU: numba kernels that work directly on the tensors' memory."""

import random
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from explorer.backends.buffers import allocate_aligned, copy_aligned, to_numpy
from explorer.backends.csr import CsrMatrix
from explorer.backends.fused_layers import FusedLayers, StackOptions, WorkspacePool
from explorer.backends.torch_backend import TorchBackend
from explorer.kernels.attention import (
    compute_score_gradients,
    compute_shifted_scores,
    normalize_csr_rows,
)
from explorer.kernels.dropout import apply_threshold_dropout, backpropagate_relu_dropout
from explorer.kernels.parallel import parallelize_rows
from explorer.kernels.products import matmul_rows, spmm_rows

# A fused stack cannot be canceled, so larger stacks run one layer at a time.
_MAX_FUSED_ACTIVATIONS = 100_000_000
# A product with fewer columns costs as much as one with this many.
_MIN_SPARSE_COST_COLUMNS = 16
_MIN_DENSE_COST_COLUMNS = 32
# `parallelize_rows` counts work in sparse multiplications, each worth this many dense ones.
_DENSE_SPEEDUP = 6
_DROPOUT_SEED_BITS = 32


def _multiply_dense(left: np.ndarray, right: np.ndarray) -> Tensor:
    """Compute `left @ right`. `right` must be C-contiguous."""
    column_count = right.shape[1]
    output = allocate_aligned(len(left), column_count)
    work = left.size * max(column_count, _MIN_DENSE_COST_COLUMNS) // _DENSE_SPEEDUP
    parallelize_rows(matmul_rows, len(left), work, left, right, output, False)
    return torch.from_numpy(output)


def _multiply_sparse(
    matrix: CsrMatrix, h: Tensor, scale: float = 1, residual: Tensor | None = None
) -> Tensor:
    """Compute `scale * matrix @ h + residual`, without autograd."""
    h_array = to_numpy(h)
    output = allocate_aligned(matrix.shape[0], h.shape[1])
    if residual is None:
        # The kernel does not read a residual whose coefficient is 0.
        residual_array = h_array
        residual_scale = 0
    else:
        residual_array = to_numpy(residual)
        residual_scale = 1
    work = len(matrix.values) * max(h.shape[1], _MIN_SPARSE_COST_COLUMNS)
    parallelize_rows(
        spmm_rows,
        len(output),
        work,
        matrix.arrays,
        h_array,
        np.float32(scale),
        residual_array,
        np.float32(residual_scale),
        output,
    )
    return torch.from_numpy(output)


def _drop_in_place(values: np.ndarray, threshold: float, probability: float, seed: int) -> None:
    """Zero the `values` below `threshold`, and apply the dropout mask of `seed`."""
    apply_threshold_dropout(values.reshape(-1), threshold, float(probability), seed, 0)


def _copy_with_dropout(h: Tensor, probability: float, seed: int) -> Tensor:
    values = copy_aligned(to_numpy(h))
    _drop_in_place(values, -np.inf, probability, seed)
    return torch.from_numpy(values)


class _Linear(torch.autograd.Function):
    """`h @ weight`."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(h, weight)
        return _multiply_dense(to_numpy(h), to_numpy(weight))

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, Tensor]:
        h, weight = ctx.saved_tensors
        grad_array = to_numpy(grad_output)
        grad_h = None
        if ctx.needs_input_grad[0]:
            grad_h = _multiply_dense(grad_array, to_numpy(weight.T))
        return grad_h, _multiply_dense(to_numpy(h).T, grad_array)


class _Dropout(torch.autograd.Function):
    """Inverted dropout. The backward pass recomputes the mask from its seed."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, probability: float, seed: int) -> Tensor:
        ctx.probability = probability
        ctx.seed = seed
        return _copy_with_dropout(h, probability, seed)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        return _copy_with_dropout(grad_output, ctx.probability, ctx.seed), None, None


class _ReluDropout(torch.autograd.Function):
    """ReLU followed by dropout, in place. The nonzero outputs are the backward pass's mask."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, probability: float, seed: int) -> Tensor:
        _drop_in_place(h.detach().numpy(), 0.0, probability, seed)
        ctx.mark_dirty(h)
        ctx.save_for_backward(h)
        ctx.scale = 1 / (1 - probability)
        return h

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        (output,) = ctx.saved_tensors
        grad_h = allocate_aligned(*grad_output.shape)
        backpropagate_relu_dropout(
            to_numpy(grad_output).ravel(), to_numpy(output).ravel(), ctx.scale, grad_h.ravel()
        )
        return torch.from_numpy(grad_h), None, None


class _Attention(torch.autograd.Function):
    """One attention head over the rows of a sparse matrix, with dropout on the coefficients."""

    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        source_scores: Tensor,
        target_scores: Tensor,
        matrix: CsrMatrix,
        dropout: float,
        seed: int,
    ) -> Tensor:
        indptr, _, edge_weights = matrix.arrays
        coefficients = np.empty_like(edge_weights)
        compute_shifted_scores(
            matrix.arrays, to_numpy(source_scores), to_numpy(target_scores), coefficients
        )
        np.exp(coefficients, out=coefficients)
        coefficients *= edge_weights
        normalize_csr_rows(indptr, coefficients)
        dropped_coefficients = coefficients
        if dropout:
            dropped_coefficients = coefficients.copy()
            _drop_in_place(dropped_coefficients, 0.0, dropout, seed)
        ctx.coefficients = coefficients
        ctx.attention_matrix = matrix.with_values(torch.from_numpy(dropped_coefficients))
        output = _multiply_sparse(ctx.attention_matrix, h)
        ctx.save_for_backward(h, output, source_scores, target_scores)
        return output

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        h, output, source_scores, target_scores = map(to_numpy, ctx.saved_tensors)
        grad_source_scores, grad_target_scores = np.zeros((2, len(h)), np.float32)
        compute_score_gradients(
            ctx.attention_matrix.arrays,
            ctx.coefficients,
            h,
            output,
            to_numpy(grad_output),
            source_scores,
            target_scores,
            grad_source_scores,
            grad_target_scores,
        )
        return (
            _multiply_sparse(ctx.attention_matrix.transpose, grad_output),
            torch.from_numpy(grad_source_scores),
            torch.from_numpy(grad_target_scores),
            None,
            None,
            None,
        )


class NumbaBackend(TorchBackend):
    """The operations of `TorchBackend` as CPU kernels. No result depends on the core count."""

    _multiply_sparse = staticmethod(_multiply_sparse)

    @cached_property
    def dropout_rng(self) -> random.Random:
        """The source of the seed of each dropout mask."""
        return random.Random(self.generator.initial_seed())

    @cached_property
    def _workspace_pool(self) -> WorkspacePool:
        return WorkspacePool()

    def _draw_dropout_seed(self, probability: float) -> int:
        """Return the seed of the next mask. A `probability` of 0 consumes no random number."""
        return self.dropout_rng.getrandbits(_DROPOUT_SEED_BITS) if probability else 0

    def linear(self, h: Tensor, weight: Tensor) -> Tensor:
        """Compute `h @ weight`."""
        return _Linear.apply(h, weight)

    def apply_dropout(self, h: Tensor, probability: float) -> Tensor:
        """Apply inverted dropout, with a mask that is a hash of each entry's index."""
        if not probability:
            return h
        return _Dropout.apply(h, probability, self._draw_dropout_seed(probability))

    def apply_relu_dropout(self, h: Tensor, probability: float) -> Tensor:
        """Compute dropout(ReLU(h)) in one kernel, in place if `h` is contiguous."""
        return _ReluDropout.apply(h.contiguous(), probability, self._draw_dropout_seed(probability))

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
        """Apply all layers in one kernel, or return None if the stack is empty or too large."""
        layer_count = len(weights)
        if not 0 < layer_count * h.numel() <= _MAX_FUSED_ACTIVATIONS:
            return None
        options = StackOptions(
            matrix=matrix,
            scale=scale,
            dropout=dropout,
            dropout_seeds=np.array([self._draw_dropout_seed(dropout) for _ in range(layer_count)]),
            pool=self._workspace_pool,
            requires_grad=torch.is_grad_enabled(),
        )
        return FusedLayers.apply(h, residual, weights, biases, options)

    def _apply_attention_head(
        self,
        pattern: CsrMatrix,
        edge_weights: Tensor,
        h: Tensor,
        source_scores: Tensor,
        target_scores: Tensor,
        dropout: float,
    ) -> Tensor:
        matrix = pattern.with_values(edge_weights)
        seed = self._draw_dropout_seed(dropout)
        return _Attention.apply(h, source_scores, target_scores, matrix, dropout, seed)
