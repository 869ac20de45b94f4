"""Sparse and dense matrix products, compared with NumPy and SciPy."""

import numpy as np
import pytest
from scipy import sparse

from explorer.kernels import parallel
from explorer.kernels.products import matmul_rows, spmm


@pytest.mark.parametrize("core_count", [1, 3])
def test_spmm_matches_scipy_for_any_core_count(core_count, monkeypatch):
    monkeypatch.setattr(parallel, "_process_core_count", core_count)
    monkeypatch.setattr(parallel, "MIN_PARALLEL_WORK", 0)
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((50, 30), density=0.1, format="csr", rng=rng)
    h = rng.random((30, 7))
    h0 = rng.random((50, 7))
    assert np.allclose(spmm(matrix, h, 0.9, h0, 0.1), 0.9 * matrix @ h + 0.1 * h0)


@pytest.mark.parametrize("seed", range(12))
def test_products_of_random_shapes_write_only_the_requested_rows(seed):
    rng = np.random.default_rng(seed)
    row_count, inner_size, column_count = (
        int(2 ** rng.uniform(0, max_exponent)) for max_exponent in (6, 9.5, 8)
    )
    left = rng.random((row_count, inner_size), np.float32)
    right = rng.random((inner_size, column_count), np.float32)
    if seed % 2 == 0:
        left = np.asfortranarray(left)
    add_to_out = seed % 3 == 0
    # The extra row detects a vector store past the end of the output.
    out = np.ones((row_count + 1, column_count), np.float32)

    matmul_rows(0, row_count, left, right, out, add_to_out)
    expected = left @ right + 1 if add_to_out else left @ right
    assert np.allclose(out[:-1], expected, rtol=1e-4)

    sparse_left = sparse.csr_array(np.where(left > 0.7, left, 0))
    assert np.allclose(spmm(sparse_left, right, out=out[:-1]), sparse_left @ right, rtol=1e-4)
    assert (out[-1] == 1).all()
