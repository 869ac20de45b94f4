"""Dropout from a counter-based hash, which needs no stored mask and no shared generator state."""

import numpy as np

from explorer.kernels.jit import jit_without_refcounts

_GOLDEN_RATIO_MULTIPLIER = 0x9E3779B1

# From the 32-bit finalizer of MurmurHash3, as are the shifts by 16 and 13 bits.
_FIRST_MULTIPLIER = 0x85EBCA6B
_SECOND_MULTIPLIER = 0xC2B2AE35


@jit_without_refcounts
def apply_threshold_dropout(
    values: np.ndarray, threshold: float, p: float, seed: int, offset: int
) -> None:
    """Zero the `values` below `threshold` and apply inverted dropout, in place.

    Args:
        values: A 1-D float32 array.
        threshold: 0 for a ReLU, or -inf for dropout alone.
        p: The probability of dropping an element. The others are scaled by 1 / (1 - p).
        seed: The 32-bit key of the hash.
        offset: The index of `values[0]` in the full array, so that slices get consistent masks.
    """
    min_hash = np.uint32(p * 2**32)
    scale = np.float32(1 / (1 - p))
    min_value = np.float32(threshold)
    if p == 0:
        for index in range(values.size):
            values[index] = np.float32(0) if values[index] < min_value else values[index]
        return
    for index in range(values.size):
        # The loop vectorizes with 32-bit lanes only if every step is cast back to uint32 and the
        # condition is branch-free (`|`, not `or`).
        counter = np.uint32(index + offset)
        bits = np.uint32(counter * np.uint32(_GOLDEN_RATIO_MULTIPLIER) + np.uint32(seed))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(_FIRST_MULTIPLIER))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(_SECOND_MULTIPLIER))
        value = values[index]
        values[index] = np.float32(0) if (bits < min_hash) | (value < min_value) else value * scale


@jit_without_refcounts
def backpropagate_relu_dropout(
    grad_output: np.ndarray, output: np.ndarray, scale: float, grad_input: np.ndarray
) -> None:
    """Compute the gradient of a ReLU followed by dropout. All arrays are 1-D.

    Args:
        grad_output: The gradient of the output.
        output: The output of the forward pass, or a mask of its positive elements.
        scale: The dropout scale, 1 / (1 - p).
        grad_input: Output: `scale * grad_output` where `output` is positive, and 0 elsewhere.
    """
    for index in range(grad_output.size):
        # Computed unconditionally, so that the loop vectorizes.
        scaled = grad_output[index] * np.float32(scale)
        grad_input[index] = scaled if output[index] > 0 else np.float32(0)
