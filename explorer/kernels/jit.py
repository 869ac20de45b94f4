"""The decorators that compile a function as a kernel.

numba's disk cache checks only the file that defines a kernel. After changing a kernel or an
intrinsic that other modules call, or an option here, delete this package's `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# The (indptr, indices, values) arrays of a CSR matrix.
type CsrArrays = tuple[np.ndarray, ...]

# Sums may be reordered so that they vectorize, but NaN and infinity keep their IEEE semantics.
_FASTMATH_FLAGS = {"reassoc", "contract", "arcp", "nsz"}


def jit_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on its first call, with a disk cache and without the GIL.

    Args:
        function: A function in numba's nopython subset.
        **options: Additional arguments of `numba.njit`.
    """
    decorator = numba.njit(
        cache=True, nogil=True, fastmath=_FASTMATH_FLAGS, error_model="numpy", **options
    )
    return decorator(function)


def jit_without_refcounts(function: Callable[..., Any]) -> Any:
    """Compile `function` like `jit_kernel`, but without reference counting.

    Threads that share an array would contend for its atomic reference count. Such a kernel cannot
    allocate arrays.
    """
    return jit_kernel(function, _nrt=False)
