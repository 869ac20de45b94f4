"""Graph filters as linear operators.

Only the normalized adjacency matrix B is stored. A filter F = g(B) is applied as a Chebyshev series
in B, so it is never materialized.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from explorer.core.graph import Graph
from explorer.kernels.products import scale_entries, spmm
from explorer.propagation.filter_specs import SINGLE_STEP_COEFFICIENTS, FilterSpec


def evaluate_chebyshev_series(
    coefficients: Sequence[float], multiply_add: Callable[[Any, float, Any], Any], h: Any
) -> Any:
    """Compute Σ cₖ·Tₖ(B)·h with Clenshaw's recurrence.

    Args:
        coefficients: The Chebyshev coefficients cₖ.
        multiply_add: A function of (x, scale, y) that returns scale·B·x + y.
        h: A numpy array or torch tensor of shape (nodes, channels).

    Returns:
        An array or tensor of the same shape as `h`.
    """
    current = coefficients[-1] * h
    previous = None
    for degree in reversed(range(len(coefficients) - 1)):
        addend = coefficients[degree] * h
        if previous is not None:
            addend -= previous
        previous = current
        current = multiply_add(current, 2 if degree else 1, addend)
    return current


def iter_chebyshev_terms(
    matrix: sparse.csr_array, h: np.ndarray, row_counts: Sequence[int]
) -> Iterator[np.ndarray]:
    """Yield T₀(B)·h, T₁(B)·h and so on, by the recurrence Tₖ = 2·B·Tₖ₋₁ - Tₖ₋₂.

    Args:
        matrix: The matrix B, of shape (nodes, nodes).
        h: Array of shape (nodes, channels).
        row_counts: For each term after the first, the number of leading rows to compute.
    """
    previous = None
    current = h
    yield current
    for row_count in row_counts:
        out = np.empty((row_count, current.shape[1]), current.dtype)
        scale = 1 if previous is None else 2
        previous, current = current, spmm(matrix, current, scale, previous, -1, out=out)
        yield current


@dataclass(frozen=True, eq=False)
class GraphFilter:
    """The filter F = Σ cₖ·Tₖ(B) on one graph.

    Attributes:
        matrix: The normalized adjacency matrix B = D̃^(b-1)·Ã·D̃^-b, of shape (nodes, nodes).
        dominant_eigenvector: The vector d̃^b, for which B has the eigenvalue 1, of shape (nodes,).
        node_weights: The weights d̃^(1-2b) of the inner product in which B is self-adjoint. On
            Z = √node_weights·H, B acts as the symmetric filter, so the Rayleigh quotient uses Z.
        coefficients: The Chebyshev coefficients cₖ.
    """

    matrix: sparse.csr_array
    dominant_eigenvector: np.ndarray
    node_weights: np.ndarray
    coefficients: tuple[float, ...] = SINGLE_STEP_COEFFICIENTS

    @property
    def product_count(self) -> int:
        """The number of sparse matrix products in one application of the filter."""
        return max(len(self.coefficients) - 1, 1)

    @property
    def cost_per_column(self) -> int:
        """The number of scalar multiplications that filtering one column takes."""
        return self.product_count * self.matrix.nnz

    def __call__(
        self,
        h: np.ndarray,
        scale: float = 1,
        residual: np.ndarray | None = None,
        residual_scale: float = 0,
    ) -> np.ndarray:
        """Return scale·F·h + residual_scale·residual, for arrays of shape (nodes, channels)."""
        if self.coefficients == SINGLE_STEP_COEFFICIENTS:
            return spmm(self.matrix, h, scale, residual, residual_scale)
        coefficients = [scale * coefficient for coefficient in self.coefficients]
        filtered = evaluate_chebyshev_series(
            coefficients, self._multiply_add, np.ascontiguousarray(h)
        )
        if residual is None:
            return filtered
        return filtered + residual_scale * residual

    def _multiply_add(self, h: np.ndarray, scale: float, addend: np.ndarray) -> np.ndarray:
        """Return scale·B·h + addend."""
        return spmm(self.matrix, h, scale, addend, 1)

    def to_float32(self) -> "GraphFilter":
        """Return a copy whose matrix has float32 values and shares the sparsity pattern."""
        matrix = sparse.csr_array(
            (self.matrix.data.astype(np.float32), self.matrix.indices, self.matrix.indptr),
            shape=self.matrix.shape,
        )
        return replace(self, matrix=matrix)

    def apply_transpose(self, h: np.ndarray) -> np.ndarray:
        """Return Fᵀ·h = W·F·W⁻¹·h, where W = diag(node_weights)."""
        weights = self.node_weights[:, None].astype(h.dtype)
        return weights * self(h / weights)


def add_self_loops(graph: Graph, weight: float = 1) -> sparse.csr_array:
    """Return Ã = A + weight·I.

    If `weight` is 0, an isolated node gets a self-loop of weight 1, since otherwise every filter
    would set its features to zero.
    """
    loop_weights = np.where(graph.weighted_degrees > 0, float(weight), weight or 1.0)
    return sparse.csr_array(graph.adjacency + sparse.diags_array(loop_weights, format="csr"))


def build_normalized_filter(
    adjacency: sparse.csr_array, balance: float, degrees: np.ndarray | None = None
) -> GraphFilter:
    """Build the filter B = D^(b-1)·A·D^-b, which shares the sparsity pattern of A.

    Args:
        adjacency: The weighted matrix A, including any self-loops. A zero row remains zero.
        balance: The balance b.
        degrees: The diagonal of D, of shape (nodes,). The default is the row sums of A.
    """
    if degrees is None:
        degrees = adjacency.sum(axis=1)
    degrees = np.where(degrees > 0, degrees, 1.0)
    return GraphFilter(
        matrix=scale_entries(adjacency, degrees ** (balance - 1), degrees**-balance),
        dominant_eigenvector=degrees**balance,
        node_weights=degrees ** (1 - 2 * balance),
    )


_FILTER_CACHE: WeakValueDictionary[tuple[Graph, FilterSpec], GraphFilter] = WeakValueDictionary()


def build_filter(graph: Graph, spec: FilterSpec) -> GraphFilter:
    """Build the filter that `spec` describes on `graph`.

    Concurrent jobs share one instance through a weak cache, which saves hundreds of megabytes on a
    large graph.
    """
    graph_filter = _FILTER_CACHE.get((graph, spec))
    if graph_filter is None:
        normalization = spec.normalization
        graph_filter = build_normalized_filter(
            add_self_loops(graph, normalization.self_loop), normalization.balance
        )
        graph_filter = replace(graph_filter, coefficients=spec.compute_chebyshev_coefficients())
    return _FILTER_CACHE.setdefault((graph, spec), graph_filter)


def iter_propagation(
    graph_filter: GraphFilter, features: np.ndarray, alpha: float
) -> Iterator[np.ndarray]:
    """Yield H at depth 0, 1 and so on without end, where H ← (1-α)·F·H + α·H₀.

    Args:
        graph_filter: The filter F.
        features: H₀, of shape (nodes, channels). It is converted to float64.
        alpha: The strength α of the initial residual; 0 gives GCN's propagation.
    """
    initial = np.ascontiguousarray(features, np.float64)
    h = initial
    while True:
        yield h
        h = graph_filter(h, 1 - alpha, initial, alpha)


def compute_smoothing_limit(
    graph: Graph, graph_filter: GraphFilter, features: np.ndarray
) -> np.ndarray:
    """Compute the limit of Fᴸ·X as L → ∞, for a low-pass filter F.

    It is the projection of X onto the dominant eigenvector of each connected component.

    Args:
        graph: The graph.
        graph_filter: The filter F.
        features: Dense matrix X of shape (nodes, channels).

    Returns:
        An array of shape (nodes, channels).
    """
    right_eigenvector = graph_filter.dominant_eigenvector
    left_eigenvector = graph_filter.node_weights * right_eigenvector
    inner_products = np.column_stack(
        [np.bincount(graph.components, left_eigenvector * column) for column in features.T]
    )
    squared_norms = np.bincount(graph.components, left_eigenvector * right_eigenvector)
    coefficients = inner_products / squared_norms[:, None]
    return right_eigenvector[:, None] * coefficients[graph.components]
