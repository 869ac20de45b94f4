"""Sparse and dense matrix products. No result depends on how the rows are split among threads."""

from typing import Any

import numpy as np
from scipy import sparse

from explorer.kernels.jit import CsrArrays, jit_without_refcounts
from explorer.kernels.parallel import parallelize_rows
from explorer.kernels.simd import (
    create_narrow_vector,
    create_wide_vector,
    get_lane_count,
    load_vector,
    multiply_add,
    store_vector,
)

_SPMM_BLOCK_ROWS = 64  # Rows whose neighbors stay in the cache across all column vectors.
_TILE_ROWS = 6  # Rows of a dense product that are accumulated in registers at once.
_PANEL_ROWS = 256  # Rows of its right operand that stay in the cache meanwhile.


@jit_without_refcounts
def _spmm_columns(
    zero: Any,
    column: int,
    start: int,
    stop: int,
    matrix: CsrArrays,
    h: np.ndarray,
    a: float,
    h0: np.ndarray,
    b: float,
    out: np.ndarray,
) -> None:
    """Compute `spmm_rows` for one vector of columns, which has the type of `zero`."""
    indptr, indices, values = matrix
    # Unsigned indices skip numba's wraparound check for negative ones.
    for row in range(np.uintp(start), np.uintp(stop)):
        total = zero
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + np.uintp(1)])):
            total = multiply_add(total, values[entry], load_vector(zero, h, indices[entry], column))
        residual = zero if b == 0 else multiply_add(zero, b, load_vector(zero, h0, row, column))
        store_vector(multiply_add(residual, a, total), out, row, column)


@jit_without_refcounts
def spmm_rows(
    start: int,
    stop: int,
    matrix: CsrArrays,
    h: np.ndarray,
    a: float,
    h0: np.ndarray,
    b: float,
    out: np.ndarray,
) -> None:
    """Write the rows from `start` to `stop` of `a * matrix @ h + b * h0` to `out`.

    The dense arrays must be C-contiguous and of one dtype. `h0` is not read if `b` is 0.
    """
    wide_zero = create_wide_vector(h)
    narrow_zero = create_narrow_vector(h)
    for block_start in range(start, stop, _SPMM_BLOCK_ROWS):
        block_stop = min(block_start + _SPMM_BLOCK_ROWS, stop)
        for column in range(0, h.shape[1], get_lane_count(wide_zero)):
            if h.shape[1] - column > get_lane_count(narrow_zero):
                _spmm_columns(wide_zero, column, block_start, block_stop, matrix, h, a, h0, b, out)
            else:
                _spmm_columns(
                    narrow_zero, column, block_start, block_stop, matrix, h, a, h0, b, out
                )


def spmm(
    matrix: sparse.csr_array,
    h: np.ndarray,
    a: float = 1.0,
    h0: np.ndarray | None = None,
    b: float = 0.0,
    *,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return `a * matrix @ h + b * h0`, computed in one pass and in parallel if it is large.

    Args:
        matrix: Shape (row_count, node_count).
        h: Shape (node_count, channels). The result has its dtype.
        a: The coefficient of the product.
        h0: The residual, C-contiguous with shape (row_count, channels), or None to omit the term.
        b: The coefficient of the residual.
        out: The output. If it has fewer rows than `matrix`, only those first rows are computed.
    """
    h = np.ascontiguousarray(h)
    if out is None:
        out = np.empty((matrix.shape[0], h.shape[1]), h.dtype)
    if h0 is None:
        h0 = h  # A placeholder of the right type, which the kernel does not read.
        b = 0.0
    scalar_type = h.dtype.type
    arrays = (matrix.indptr, matrix.indices, matrix.data)
    work = int(matrix.indptr[len(out)]) * h.shape[1]
    parallelize_rows(spmm_rows, len(out), work, arrays, h, scalar_type(a), h0, scalar_type(b), out)
    return out


@jit_without_refcounts
def _matmul_columns(
    zero: Any, column: int, left: np.ndarray, right: np.ndarray, out: np.ndarray, add_to_out: bool
) -> None:
    """Compute `left @ right` for one vector of columns, which has the type of `zero`."""
    last_row = len(out) - 1
    for tile_start in range(0, len(out), _TILE_ROWS):
        # Unrolled so that the accumulators stay in registers. An incomplete tile repeats its
        # last row.
        row0 = np.uintp(tile_start)
        row1 = np.uintp(min(tile_start + 1, last_row))
        row2 = np.uintp(min(tile_start + 2, last_row))
        row3 = np.uintp(min(tile_start + 3, last_row))
        row4 = np.uintp(min(tile_start + 4, last_row))
        row5 = np.uintp(min(tile_start + 5, last_row))
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = zero
        if add_to_out:
            sum0 = load_vector(zero, out, row0, column)
            sum1 = load_vector(zero, out, row1, column)
            sum2 = load_vector(zero, out, row2, column)
            sum3 = load_vector(zero, out, row3, column)
            sum4 = load_vector(zero, out, row4, column)
            sum5 = load_vector(zero, out, row5, column)
        for k in range(np.uintp(len(right))):
            right_vector = load_vector(zero, right, k, column)
            sum0 = multiply_add(sum0, left[row0, k], right_vector)
            sum1 = multiply_add(sum1, left[row1, k], right_vector)
            sum2 = multiply_add(sum2, left[row2, k], right_vector)
            sum3 = multiply_add(sum3, left[row3, k], right_vector)
            sum4 = multiply_add(sum4, left[row4, k], right_vector)
            sum5 = multiply_add(sum5, left[row5, k], right_vector)
        store_vector(sum0, out, row0, column)
        store_vector(sum1, out, row1, column)
        store_vector(sum2, out, row2, column)
        store_vector(sum3, out, row3, column)
        store_vector(sum4, out, row4, column)
        store_vector(sum5, out, row5, column)


@jit_without_refcounts
def matmul_rows(
    start: int, stop: int, left: np.ndarray, right: np.ndarray, out: np.ndarray, add_to_out: bool
) -> None:
    """Compute the rows from `start` to `stop` of `left @ right`.

    Args:
        start: The first row.
        stop: The end of the range of rows.
        left: Shape (m, k), in any memory layout.
        right: Shape (k, n), C-contiguous.
        out: The output, shape (m, n), C-contiguous.
        add_to_out: Whether to add the product to `out` instead of overwriting it.
    """
    wide_zero = create_wide_vector(out)
    narrow_zero = create_narrow_vector(out)
    for panel_start in range(0, len(right), _PANEL_ROWS):
        panel_stop = panel_start + _PANEL_ROWS
        add_panel = add_to_out or panel_start > 0
        left_panel = left[start:stop, panel_start:panel_stop]
        right_panel = right[panel_start:panel_stop]
        out_rows = out[start:stop]
        for column in range(0, out.shape[1], get_lane_count(wide_zero)):
            if out.shape[1] - column > get_lane_count(narrow_zero):
                _matmul_columns(wide_zero, column, left_panel, right_panel, out_rows, add_panel)
            else:
                _matmul_columns(narrow_zero, column, left_panel, right_panel, out_rows, add_panel)


@jit_without_refcounts
def _scale_values(
    matrix: CsrArrays, row_scales: np.ndarray, column_scales: np.ndarray, out: np.ndarray
) -> None:
    indptr, indices, values = matrix
    for row in range(len(row_scales)):
        for entry in range(indptr[row], indptr[row + 1]):
            out[entry] = values[entry] * row_scales[row] * column_scales[indices[entry]]


def scale_entries(
    matrix: sparse.csr_array, row_scales: np.ndarray, column_scales: np.ndarray
) -> sparse.csr_array:
    """Return `diag(row_scales) @ matrix @ diag(column_scales)`, sharing the index arrays."""
    values = np.empty_like(matrix.data)
    _scale_values((matrix.indptr, matrix.indices, matrix.data), row_scales, column_scales, values)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
