"""Metrics of over-smoothing for a matrix H of node representations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.graph import TRAIN, VALIDATION, Graph
from explorer.kernels.columns import iter_column_blocks
from explorer.kernels.products import spmm
from explorer.kernels.reductions import add_squared_row_norms, compute_weighted_inner_products
from explorer.propagation.filters import GraphFilter

# The arrays of `DepthCurves`.
METRIC_NAMES = ("rayleigh", "rank", "gradient", "norm", "mad", "separation")
_COLUMNS_PER_BLOCK = 16
# A smaller eigenvalue of the Gram matrix is rounding error, whose root would inflate the rank.
_MIN_RELATIVE_EIGENVALUE = 1e-14


class RowMetrics(NamedTuple):
    """The metrics that depend on the rows of H but not on the edges.

    Attributes:
        norm: The root mean square of the row norms, ‖H‖ / √nodes.
        mad: The mean average distance: the mean cosine distance over all pairs of nonzero rows.
        separation: The between-class sum of squares divided by the uncentered total sum of
            squares, over the training and validation nodes.
    """

    norm: float
    mad: float
    separation: float


@dataclass(frozen=True, eq=False)
class DepthCurves:
    """The metrics by depth. Each array has the shape (depths,), with NaN for a missing value.

    Attributes:
        rayleigh: The Rayleigh quotient, which is the normalized Dirichlet energy.
        rank: The effective rank.
        gradient: The norm of the gradient.
        norm: See `RowMetrics`.
        mad: See `RowMetrics`.
        separation: See `RowMetrics`.
        estimated_metrics: The names of the metrics that are approximate.
    """

    rayleigh: np.ndarray
    rank: np.ndarray
    gradient: np.ndarray
    norm: np.ndarray
    mad: np.ndarray
    separation: np.ndarray
    estimated_metrics: frozenset[str] = frozenset()

    @staticmethod
    def create_empty(depth_count: int) -> "DepthCurves":
        """Return curves for `depth_count` depths, filled with NaN."""
        return DepthCurves(
            rayleigh=np.full(depth_count, np.nan),
            rank=np.full(depth_count, np.nan),
            gradient=np.full(depth_count, np.nan),
            norm=np.full(depth_count, np.nan),
            mad=np.full(depth_count, np.nan),
            separation=np.full(depth_count, np.nan),
        )

    def copy(self, estimated_metrics: frozenset[str]) -> "DepthCurves":
        """Return a deep copy in which `estimated_metrics` are marked as approximate."""
        arrays = {name: getattr(self, name).copy() for name in METRIC_NAMES}
        return replace(self, estimated_metrics=estimated_metrics, **arrays)

    def set_row_metrics(self, depth: int, metrics: RowMetrics) -> None:
        """Write `metrics` to the arrays at index `depth`."""
        self.norm[depth] = metrics.norm
        self.mad[depth] = metrics.mad
        self.separation[depth] = metrics.separation


def _divide_or_zero(numerator: float, denominator: float) -> float:
    """Return the quotient, or 0 unless `denominator` is positive."""
    return float(numerator / denominator) if denominator > 0 else 0.0


def compute_rayleigh_from_moments(squared_norm: float, quadratic_form: float) -> float:
    """Return 1 - ⟨H, B·H⟩ / ⟨H, H⟩, clipped at 0, from `squared_norm` ⟨H, H⟩ and ⟨H, B·H⟩."""
    return _divide_or_zero(max(squared_norm - quadratic_form, 0.0), squared_norm)


def compute_effective_rank(h: np.ndarray) -> float:
    """Compute exp(-Σ pᵢ·ln pᵢ), where pᵢ are the singular values of `h`, normalized to sum to 1.

    >>> round(compute_effective_rank(np.eye(3)), 6), compute_effective_rank(np.zeros((3, 2)))
    (3.0, 0.0)
    """
    gram = h.T @ h if h.shape[0] >= h.shape[1] else h @ h.T
    eigenvalues = np.linalg.eigvalsh(gram)
    singular_values = np.sqrt(eigenvalues[eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]])
    if not len(singular_values):
        return 0.0
    probabilities = singular_values / singular_values.sum()
    return float(np.exp(-(probabilities * np.log(probabilities)).sum()))


class SmoothnessEvaluator:
    """Computes the smoothness metrics of node representations, for one graph and one filter."""

    def __init__(self, graph: Graph, graph_filter: GraphFilter) -> None:
        self._filter = graph_filter
        # Test labels are excluded, because users select the depth by these metrics.
        nodes = graph.get_split_nodes(TRAIN, VALIDATION)
        labels = graph.labels.codes[nodes]
        class_sizes = np.bincount(labels, minlength=graph.class_count)
        # Orthonormal indicators of the classes, and the constant unit vector in their basis.
        self._class_indicators = sparse.csr_array(
            (class_sizes[labels] ** -0.5, (labels.astype(np.int32), nodes.astype(np.int32))),
            shape=(len(class_sizes), graph.node_count),
        )
        self._mean_direction = np.sqrt(class_sizes / max(len(nodes), 1))
        self._labeled_mask = np.bincount(nodes, minlength=graph.node_count).astype(np.float64)

    def compute_row_metrics(self, blocks: Sequence[np.ndarray]) -> RowMetrics:
        """Compute the norm, the MAD and the class separation of H.

        Args:
            blocks: The columns of H in float64 blocks, each of shape (nodes, block columns).
        """
        squared_norms = np.zeros(len(self._labeled_mask))
        for block in blocks:
            add_squared_row_norms(squared_norms, block)
        inverse_norms = np.divide(
            1, np.sqrt(squared_norms), out=np.zeros_like(squared_norms), where=squared_norms > 0
        )

        cosine_sum = 0.0
        between_class_sum = 0.0
        for block in blocks:
            # The sum of the cosines over all pairs is the squared norm of the sum of unit rows.
            cosine_sum += np.square(inverse_norms @ block).sum()
            class_sums = spmm(self._class_indicators, block)
            mean_component = np.outer(self._mean_direction, self._mean_direction @ class_sums)
            between_class_sum += np.square(class_sums - mean_component).sum()

        row_count = int(np.count_nonzero(squared_norms))
        distance_sum = max(row_count**2 - cosine_sum, 0)
        total_sum = float(self._labeled_mask @ squared_norms)
        return RowMetrics(
            norm=float(np.sqrt(squared_norms.mean())),
            mad=_divide_or_zero(distance_sum, row_count * (row_count - 1)),
            separation=_divide_or_zero(between_class_sum, total_sum),
        )

    def compute_rayleigh_quotient(self, h: np.ndarray) -> float:
        """Compute tr(Zᵀ·(I - P)·Z) / ‖Z‖², where Z = √node_weights·H and P is the symmetric filter.

        Args:
            h: The matrix H, of shape (nodes, channels).
        """
        block_moments = [
            compute_weighted_inner_products(
                self._filter.node_weights, block, spmm(self._filter.matrix, block)
            )
            for block in iter_column_blocks(h, _COLUMNS_PER_BLOCK)
        ]
        squared_norm, quadratic_form = np.sum(block_moments, axis=0)
        return compute_rayleigh_from_moments(squared_norm, quadratic_form)
