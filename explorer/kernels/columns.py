"""Iteration over a dense or sparse matrix in dense blocks of columns."""

from collections.abc import Iterator

import numpy as np

from explorer.core.columns import Matrix
from explorer.kernels.jit import jit_without_refcounts


@jit_without_refcounts
def _scatter_columns(csc_arrays: tuple[np.ndarray, ...], start: int, out: np.ndarray) -> None:
    """Copy the columns of a CSC matrix from `start` on into `out`, which must be zero."""
    indptr, rows, values = csc_arrays
    for column in range(out.shape[1]):
        for entry in range(indptr[start + column], indptr[start + column + 1]):
            out[rows[entry], column] = values[entry]


def iter_column_blocks(
    features: Matrix, block_width: int, rows: np.ndarray | slice = slice(None)
) -> Iterator[np.ndarray]:
    """Yield `features[rows]` as C-contiguous float64 arrays of up to `block_width` columns."""
    column_count = features.shape[1]
    block_starts = range(0, column_count, block_width)
    if isinstance(features, np.ndarray):
        for start in block_starts:
            yield np.array(features[rows, start : start + block_width], np.float64, order="C")
        return
    csc = features[rows].tocsc()
    for start in block_starts:
        block = np.zeros((csc.shape[0], min(block_width, column_count - start)))
        _scatter_columns((csc.indptr, csc.indices, csc.data), start, block)
        yield block
