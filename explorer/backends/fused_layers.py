"""A stack of graph convolution layers as a single autograd node, on the CPU."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from explorer.backends.buffers import allocate_aligned, copy_aligned, to_numpy
from explorer.backends.csr import CsrMatrix
from explorer.kernels.fused_layers import (
    ROWS_PER_BLOCK,
    compute_partition_count,
    run_stack_backward,
    run_stack_forward,
)
from explorer.kernels.parallel import run_parallel

# The kernels omit a term whose array is empty.
_EMPTY_ARRAY = np.zeros((0, 0), np.float32)


class Workspace:
    """The buffers of a stack. They are reused, because allocation costs more than the arithmetic.

    Attributes:
        partition_count: The number of row partitions, which does not depend on the core count.
        states: The input and output of the current layer, shape (2, nodes, channels).
        scratch: One block of rows for each partition.
        aggregates: Each layer's scale·F·H + residual, shape (layers, nodes, channels).
        activation_masks: The entries that pass ReLU and dropout, shape (layers, nodes, channels).
        partial_gradients: Each partition's weight and bias gradients, for two layers.
    """

    def __init__(self, layer_count: int, node_count: int, channels: int) -> None:
        self.partition_count = compute_partition_count(node_count, channels)
        self.states = allocate_aligned(2, node_count, channels)
        self.scratch = allocate_aligned(self.partition_count, ROWS_PER_BLOCK, channels)
        self.aggregates = allocate_aligned(layer_count, node_count, channels)
        self.activation_masks = np.empty(self.aggregates.shape, np.uint8)
        self.partial_gradients = allocate_aligned(2, self.partition_count, channels + 1, channels)


class WorkspacePool:
    """The workspaces that no pending backward pass refers to."""

    def __init__(self) -> None:
        self._workspaces: list[Workspace] = []

    def acquire_workspace(self, layer_count: int, node_count: int, channels: int) -> Workspace:
        """Return the most recently released workspace if it has this shape, or else a new one."""
        shape = (layer_count, node_count, channels)
        if self._workspaces and self._workspaces[-1].aggregates.shape == shape:
            return self._workspaces.pop()
        return Workspace(layer_count, node_count, channels)

    def release_workspace(self, workspace: Workspace) -> None:
        """Make `workspace` available to the next forward pass."""
        self._workspaces.append(workspace)


class StackOptions(NamedTuple):
    """The arguments of `FusedLayers` that have no gradient.

    Attributes:
        matrix: The filter F, shape (nodes, nodes).
        scale: The coefficient of F·H.
        dropout: The dropout probability.
        dropout_seeds: The seed of each layer's dropout mask, shape (layers,).
        pool: The source of the workspace.
        requires_grad: Whether to keep what the backward pass needs.
    """

    matrix: CsrMatrix
    scale: float
    dropout: float
    dropout_seeds: np.ndarray
    pool: WorkspacePool
    requires_grad: bool


class FusedLayers(torch.autograd.Function):
    """H ← dropout(ReLU((scale·F·H + residual)·W + b)) for each layer's W and b."""

    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        residual: Tensor | None,
        weights: Tensor,
        biases: Tensor | None,
        options: StackOptions,
    ) -> Tensor:
        """Return the output of the last layer, shape (nodes, channels)."""
        layer_count = len(weights)
        node_count, channels = h.shape
        workspace = options.pool.acquire_workspace(layer_count, node_count, channels)
        workspace.states[0] = to_numpy(h)
        saved_layer_count = layer_count if options.requires_grad else 0
        run_parallel(
            run_stack_forward,
            workspace.partition_count,
            options.matrix.arrays,
            np.float32(options.scale),
            _EMPTY_ARRAY if residual is None else to_numpy(residual),
            to_numpy(weights),
            _EMPTY_ARRAY if biases is None else to_numpy(biases),
            float(options.dropout),
            options.dropout_seeds,
            workspace.states,
            workspace.scratch,
            workspace.aggregates[:saved_layer_count],
            workspace.activation_masks[:saved_layer_count],
        )
        output = copy_aligned(workspace.states[layer_count % 2])
        if options.requires_grad:
            ctx.options = options
            ctx.workspace = workspace
            ctx.save_for_backward(weights)
        else:
            options.pool.release_workspace(workspace)
        return torch.from_numpy(output)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        """Return the gradients of `h`, `residual`, `weights` and `biases`."""
        options: StackOptions = ctx.options
        workspace: Workspace = ctx.workspace
        del ctx.workspace  # the next forward pass reuses it
        (weights,) = ctx.saved_tensors
        _, needs_residual_grad, _, needs_bias_grad, _ = ctx.needs_input_grad
        layer_count, channels, _ = weights.shape
        node_count = len(grad_output)
        grad_h = allocate_aligned(node_count, channels)
        grad_residual = allocate_aligned(node_count if needs_residual_grad else 0, channels)
        grad_residual.fill(0)
        # The last row of each layer holds the gradient of its bias.
        grad_layers = np.zeros((layer_count, channels + 1, channels), np.float32)
        run_parallel(
            run_stack_backward,
            workspace.partition_count,
            options.matrix.transpose.arrays,
            np.float32(options.scale),
            to_numpy(weights.mT),
            needs_bias_grad,
            float(options.dropout),
            workspace.aggregates,
            workspace.activation_masks,
            to_numpy(grad_output),
            workspace.states,
            workspace.scratch,
            workspace.partial_gradients,
            grad_h,
            grad_residual,
            grad_layers,
        )
        options.pool.release_workspace(workspace)
        grad_parameters = torch.from_numpy(grad_layers)
        return (
            torch.from_numpy(grad_h),
            torch.from_numpy(grad_residual) if needs_residual_grad else None,
            grad_parameters[:, :channels],
            grad_parameters[:, channels] if needs_bias_grad else None,
            None,
        )
