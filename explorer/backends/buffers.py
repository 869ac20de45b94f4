"""Conversion and allocation of the arrays that the numba kernels read and write."""

import math

import numpy as np
from torch import Tensor

_CACHE_LINE_BYTES = 64
_FLOAT32_BYTES = 4


def to_numpy(tensor: Tensor) -> np.ndarray:
    """Return a CPU tensor as a C-contiguous array, which shares its memory if possible."""
    return tensor.detach().contiguous().numpy()


def allocate_aligned(*shape: int) -> np.ndarray:
    """Allocate an uninitialized float32 array that starts on a cache line.

    numpy's allocator reuses the block that was freed last, which torch's does not.
    """
    size = math.prod(shape)
    block = np.empty(size + _CACHE_LINE_BYTES // _FLOAT32_BYTES, np.float32)
    address = block.__array_interface__["data"][0]
    start = -address % _CACHE_LINE_BYTES // _FLOAT32_BYTES
    return block[start : start + size].reshape(shape)


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a float32 copy of `array` that starts on a cache line."""
    copy = allocate_aligned(*array.shape)
    np.copyto(copy, array)
    return copy
