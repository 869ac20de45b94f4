"""Sparse matrices on a device, with their transposes for the backward pass."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor


def to_tensor(array: np.ndarray, dtype: type, device: torch.device) -> Tensor:
    """Return `array` as a contiguous tensor on `device`, copying it only if necessary."""
    return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)


@dataclass(frozen=True, eq=False)
class CsrMatrix:
    """A matrix in compressed sparse row format.

    Attributes:
        indptr: The offset of each row's entries, int32, shape (rows + 1,).
        indices: The column of each entry, int32, shape (entries,).
        values: The value of each entry, shape (entries,).
        shape: The numbers of rows and columns.
        get_transpose_pattern: Returns a matrix with the sparsity pattern of the transpose, whose
            values are indices into `values`. Matrices with one pattern share its cached result.
    """

    indptr: Tensor
    indices: Tensor
    values: Tensor
    shape: tuple[int, int]
    get_transpose_pattern: "Callable[[], CsrMatrix]"

    @staticmethod
    def from_scipy(
        matrix: sparse.csr_array, device: torch.device, dtype: type = np.float32
    ) -> "CsrMatrix":
        """Return `matrix` on `device`, with values of type `dtype`."""
        if device.type != "cpu":
            matrix = matrix.sorted_indices()
        indices, indptr, shape = matrix.indices, matrix.indptr, matrix.shape

        @cache
        def get_transpose_pattern() -> CsrMatrix:
            entry_indices = np.arange(len(indices), dtype=np.int32)
            pattern = sparse.csr_array((entry_indices, indices, indptr), shape)
            return CsrMatrix.from_scipy(pattern.T.tocsr(), device, np.int32)

        return CsrMatrix(
            indptr=to_tensor(indptr, np.int32, device),
            indices=to_tensor(indices, np.int32, device),
            values=to_tensor(matrix.data, dtype, device),
            shape=shape,
            get_transpose_pattern=get_transpose_pattern,
        )

    def with_values(self, values: Tensor) -> "CsrMatrix":
        """Return a matrix with this sparsity pattern and `values`, shape (entries,)."""
        return replace(self, values=values)

    def shares_pattern(self, other: "CsrMatrix") -> bool:
        """Return whether both matrices use the same index tensors, as after `with_values`."""
        return self.indices is other.indices

    @cached_property
    def transpose(self) -> "CsrMatrix":
        """The transposed matrix, also in CSR format."""
        pattern = self.get_transpose_pattern()
        return pattern.with_values(self.values.index_select(0, pattern.values))

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numpy views of `indptr`, `indices` and `values`, for the CPU kernels."""
        return self.indptr.numpy(), self.indices.numpy(), self.values.numpy()

    @cached_property
    def tensor(self) -> Tensor:
        """The matrix as a sparse torch tensor."""
        with warnings.catch_warnings():
            # torch warns once, when it creates its first sparse tensor.
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                self.indptr, self.indices, self.values, self.shape, check_invariants=False
            )

    @cached_property
    def row_indices(self) -> Tensor:
        """The row of each entry, shape (entries,)."""
        return torch.repeat_interleave(self.indptr.diff().long(), output_size=len(self.values))
