"""Flush-to-zero mode in the calling thread and in the thread pool."""

import platform

import numpy as np
import pytest
from scipy import sparse

from explorer.kernels import parallel
from explorer.kernels.denormals import flush_denormals
from explorer.kernels.parallel import override_core_count
from explorer.kernels.products import spmm


@pytest.mark.skipif(platform.machine() != "x86_64", reason="denormals are flushed only on x86")
def test_flush_denormals_applies_to_all_threads_only_inside_the_context(monkeypatch):
    monkeypatch.setattr(parallel, "MIN_PARALLEL_WORK", 0)
    # Both operands are normal float32 numbers, and their product is denormal.
    matrix = sparse.eye_array(8, format="csr", dtype=np.float32) / 1024
    h = np.full((8, 3), 2e-38, np.float32)
    with override_core_count(3):
        with flush_denormals():
            flushed_product = spmm(matrix, h)
        product = spmm(matrix, h)
    assert not flushed_product.any()
    assert product.all()
