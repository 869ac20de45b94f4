"""A fused stack of layers H ← dropout(ReLU((a·F·H + H₀)·W + b)), and its gradients.

Each block of rows passes through an entire layer while it is in the cache. The partitions of a
layer depend only on the shape of H, so the result is the same for any number of threads. Both
kernels are called through `run_parallel`.
"""

import numpy as np

from explorer.kernels.dropout import apply_threshold_dropout, backpropagate_relu_dropout
from explorer.kernels.jit import CsrArrays, jit_without_refcounts
from explorer.kernels.products import matmul_rows, spmm_rows
from explorer.kernels.task_queue import claim_task, complete_task

ROWS_PER_BLOCK = 48
MIN_PARTITION_ROWS = 160
MAX_PARTITIONS = 64


def compute_partition_count(node_count: int, channels: int) -> int:
    """Return the number of row partitions of a layer, a power of two.

    Each partition accumulates a separate gradient of W, so it needs enough rows to amortize that.

    >>> tuple(compute_partition_count(node_count, 64) for node_count in (100, 2708, 10**6))
    (1, 16, 64)
    """
    min_rows = max(MIN_PARTITION_ROWS, 2 * channels)
    exponent = max((node_count // min_rows).bit_length() - 1, 0)
    return min(2**exponent, MAX_PARTITIONS)


@jit_without_refcounts
def run_stack_forward(
    task_queue: np.ndarray,
    matrix: CsrArrays,
    a: float,
    h0: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    dropout: float,
    seeds: np.ndarray,
    states: np.ndarray,
    scratch: np.ndarray,
    aggregates: np.ndarray,
    masks: np.ndarray,
) -> None:
    """Apply all layers to `states[0]`, leaving the result in `states[layer_count % 2]`.

    Args:
        task_queue: The queue that the threads share. A stage is a layer.
        matrix: F.
        a: The coefficient of F·H.
        h0: H₀, shape (node_count, channels), or empty to omit the term.
        weights: W, shape (layer_count, channels, channels).
        biases: b, shape (layer_count, channels), or empty to omit the term.
        dropout: The dropout probability.
        seeds: Each layer's dropout seed, shape (layer_count,).
        states: The double buffer for H, shape (2, node_count, channels).
        scratch: Shape (partition_count, ROWS_PER_BLOCK, channels).
        aggregates: Output for the backward pass: each layer's a·F·H + H₀, shape (layer_count,
            node_count, channels). It is empty for inference.
        masks: Output for the backward pass: where each layer's output is positive, with the shape
            of `aggregates`.
    """
    indptr, indices, values = matrix
    partition_count = len(scratch)
    _, node_count, channels = states.shape
    h0_coefficient = np.float32(1 if len(h0) else 0)
    has_bias = len(biases) > 0
    while True:
        layer, partition = claim_task(task_queue, len(weights), partition_count)
        if layer < 0:
            return
        h = states[layer % 2]
        partition_start = node_count * partition // partition_count
        partition_stop = node_count * (partition + 1) // partition_count
        for start in range(partition_start, partition_stop, ROWS_PER_BLOCK):
            stop = min(start + ROWS_PER_BLOCK, partition_stop)
            row_count = stop - start
            out = states[1 - layer % 2][start:stop]
            aggregate = aggregates[layer][start:stop] if len(aggregates) else scratch[partition]
            block_matrix = (indptr[start:], indices, values)
            spmm_rows(0, row_count, block_matrix, h, a, h0[start:], h0_coefficient, aggregate)
            if has_bias:
                for row in range(row_count):
                    for channel in range(channels):
                        out[row, channel] = biases[layer, channel]
            matmul_rows(0, row_count, aggregate, weights[layer], out, has_bias)
            flat_out = out.reshape(-1)
            apply_threshold_dropout(flat_out, 0.0, dropout, seeds[layer], start * channels)
            if len(masks):
                mask = masks[layer][start:stop].reshape(-1)
                for index in range(flat_out.size):
                    mask[index] = flat_out[index] > 0
        complete_task(task_queue)


@jit_without_refcounts
def _add_vector(out: np.ndarray, vector: np.ndarray) -> None:
    for index in range(out.size):
        out[index] += vector[index]


@jit_without_refcounts
def run_stack_backward(
    task_queue: np.ndarray,
    transposed_matrix: CsrArrays,
    a: float,
    transposed_weights: np.ndarray,
    has_bias: bool,
    dropout: float,
    aggregates: np.ndarray,
    masks: np.ndarray,
    grad_output: np.ndarray,
    states: np.ndarray,
    scratch: np.ndarray,
    partial_grads: np.ndarray,
    grad_h: np.ndarray,
    grad_h0: np.ndarray,
    grad_weights: np.ndarray,
) -> None:
    """Compute the gradients of `run_stack_forward`.

    Args:
        task_queue: The queue that the threads share. The stages are the layers in reverse order,
            followed by one for `grad_h`.
        transposed_matrix: Fᵀ.
        a: The coefficient of F·H.
        transposed_weights: Wᵀ, shape (layer_count, channels, channels).
        has_bias: Whether to compute the gradients of the biases.
        dropout: The dropout probability.
        aggregates: As filled by the forward pass.
        masks: As filled by the forward pass.
        grad_output: The gradient of the last layer's output, shape (node_count, channels).
        states: The double buffer for the gradient of a layer's aggregate, shape (2, node_count,
            channels).
        scratch: Shape (partition_count, ROWS_PER_BLOCK, channels).
        partial_grads: The double buffer for each partition's term of `grad_weights`, which the
            next stage sums, shape (2, partition_count, channels + 1, channels).
        grad_h: Output: the gradient of the input, shape (node_count, channels).
        grad_h0: Output: the gradient of H₀. It must be zero on entry, or empty to skip it.
        grad_weights: Output: shape (layer_count, channels + 1, channels), where a layer's last row
            is the gradient of its bias. It must be zero on entry.
    """
    indptr, indices, values = transposed_matrix
    partition_count = len(scratch)
    layer_count, node_count, channels = aggregates.shape
    bias_row = channels
    dropout_scale = 1 / (1 - dropout)
    zero = np.float32(0)
    while True:
        stage, partition = claim_task(task_queue, layer_count + 1, partition_count)
        if stage < 0:
            return
        layer = layer_count - 1 - stage
        previous_grad = states[1 - stage % 2]
        partition_start = node_count * partition // partition_count
        partition_stop = node_count * (partition + 1) // partition_count
        if stage > 0:
            # Each task sums some rows of the previous stage's partial gradients, in a fixed order.
            sum_start = (channels + 1) * partition // partition_count
            sum_stop = (channels + 1) * (partition + 1) // partition_count
            for other in range(partition_count):
                term = partial_grads[1 - stage % 2][other][sum_start:sum_stop]
                total = grad_weights[layer + 1][sum_start:sum_stop]
                _add_vector(total.reshape(-1), term.reshape(-1))
        if layer < 0:
            spmm_rows(
                partition_start,
                partition_stop,
                transposed_matrix,
                previous_grad,
                a,
                previous_grad,
                zero,
                grad_h,
            )
            complete_task(task_queue)
            continue
        partial_grad = partial_grads[stage % 2][partition]
        for channel in range(channels):
            partial_grad[bias_row, channel] = 0
        for start in range(partition_start, partition_stop, ROWS_PER_BLOCK):
            stop = min(start + ROWS_PER_BLOCK, partition_stop)
            row_count = stop - start
            grad_linear = scratch[partition][:row_count]
            out = states[stage % 2][start:stop]
            mask = masks[layer][start:stop].reshape(-1)
            if stage > 0:
                block_matrix = (indptr[start:], indices, values)
                spmm_rows(0, row_count, block_matrix, previous_grad, a, previous_grad, zero, out)
            grad_block = out if stage > 0 else grad_output[start:stop]
            backpropagate_relu_dropout(
                grad_block.reshape(-1), mask, dropout_scale, grad_linear.reshape(-1)
            )
            aggregate = aggregates[layer][start:stop]
            is_later_block = start > partition_start
            matmul_rows(0, channels, aggregate.T, grad_linear, partial_grad, is_later_block)
            matmul_rows(0, row_count, grad_linear, transposed_weights[layer], out, False)
            if len(grad_h0):
                _add_vector(grad_h0[start:stop].reshape(-1), out.reshape(-1))
            if has_bias:
                for row in range(row_count):
                    for channel in range(channels):
                        partial_grad[bias_row, channel] += grad_linear[row, channel]
        complete_task(task_queue)
