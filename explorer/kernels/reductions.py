"""Sums over dense arrays that allocate no temporaries."""

import numpy as np

from explorer.kernels.jit import jit_without_refcounts


@jit_without_refcounts
def add_class_moments(
    features: np.ndarray, labels: np.ndarray, sums: np.ndarray, squared_sums: np.ndarray
) -> None:
    """Add each row's values and their squares to the totals of its class.

    Values are taken relative to their layer's first row, which avoids catastrophic cancellation
    in the variance.

    Args:
        features: Shape (layer_count, row_count, column_count).
        labels: Each row's class index, shape (row_count,).
        sums: The totals of the values, shape (layer_count, class_count, column_count).
        squared_sums: The totals of the squares, with the shape of `sums`.
    """
    for layer in range(features.shape[0]):
        origin = features[layer, 0]
        for row in range(features.shape[1]):
            row_values = features[layer, row]
            class_sums = sums[layer, labels[row]]
            class_squared_sums = squared_sums[layer, labels[row]]
            for column in range(features.shape[2]):
                value = row_values[column] - origin[column]
                class_sums[column] += value
                class_squared_sums[column] += value * value


@jit_without_refcounts
def compute_weighted_inner_products(
    weights: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[float, float]:
    """Return Σ weightsᵢ·⟨xᵢ, xᵢ⟩ and Σ weightsᵢ·⟨xᵢ, yᵢ⟩ over the rows i of `x` and `y`."""
    squared_norm = inner_product = 0.0
    for row in range(x.shape[0]):
        row_squared_norm = row_inner_product = 0.0
        for column in range(x.shape[1]):
            row_squared_norm += x[row, column] * x[row, column]
            row_inner_product += x[row, column] * y[row, column]
        squared_norm += weights[row] * row_squared_norm
        inner_product += weights[row] * row_inner_product
    return squared_norm, inner_product


@jit_without_refcounts
def add_squared_row_norms(out: np.ndarray, matrix: np.ndarray) -> None:
    """Add the squared Euclidean norm of each row of `matrix` to `out`, shape (row_count,)."""
    for row in range(matrix.shape[0]):
        squared_norm = 0.0
        for column in range(matrix.shape[1]):
            squared_norm += matrix[row, column] * matrix[row, column]
        out[row] += squared_norm


@jit_without_refcounts
def add_scaled_matrix(out: np.ndarray, matrix: np.ndarray, factor: float) -> None:
    """Compute `out += factor * matrix`."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            out[row, column] += factor * matrix[row, column]
