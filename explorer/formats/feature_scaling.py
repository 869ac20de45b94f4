"""Imputation and scaling of feature matrices."""

import numpy as np
from scipy import sparse

from explorer.core.columns import Matrix
from explorer.core.errors import InputError
from explorer.core.graph import FeatureScaling, to_dense
from explorer.core.limits import check_size_limits

_MAX_SPARSE_DENSITY = 0.25
# A column this dense, such as an age among one-hot columns, would dominate the row sums.
_MIN_DENSE_COLUMN_DENSITY = 0.95
# A column is constant if its standard deviation is at most this fraction of its mean.
_CONSTANT_TOLERANCE = 1e-12


def fit_scaling(
    features: Matrix, method: str, train_nodes: np.ndarray, notes: list[str]
) -> tuple[Matrix, FeatureScaling]:
    """Fit the imputation and scaling on the training nodes, and apply them to all nodes.

    Args:
        features: Shape (node_count, feature_count). Non-finite entries are missing values.
        method: "rows", "standard", "none" or "auto"; see `ImportOptions.scale`.
        train_nodes: The rows from which means and standard deviations are computed. With fewer
            than two, all rows are used.
        notes: The import notes, to which the applied steps are appended.

    Returns:
        The scaled float32 features, and the scaling, which `apply_scaling` applies to other data.
    """
    fit_rows = train_nodes if len(train_nodes) > 1 else slice(None)
    missing_count = _count_missing_values(features)
    if missing_count:
        features = _impute_values(features, _compute_finite_means(to_dense(features)[fit_rows]))
        notes.append(f"Filled {missing_count:,} missing feature value(s) with their column's mean.")
    if method == "auto":
        method = _select_method(features)

    if method == "standard":
        check_size_limits(
            byte_count=features.shape[0] * features.shape[1] * np.dtype(np.float64).itemsize
        )
        fit_features = to_dense(features[fit_rows])
        mean = fit_features.mean(axis=0, dtype=np.float64)
        std = fit_features.std(axis=0, dtype=np.float64)
        std[std <= _CONSTANT_TOLERANCE * abs(mean)] = 1
        notes.append("Features are standardized: mean 0 and variance 1 in each column.")
    else:
        mean = np.asarray(features[fit_rows].mean(axis=0, dtype=np.float64))
        std = None
        if method == "rows":
            notes.append("Features are scaled so that each row sums to 1.")
    scaling = FeatureScaling(method=method, mean=mean, std=std)
    return apply_scaling(features, scaling), scaling


def apply_scaling(features: Matrix, scaling: FeatureScaling) -> Matrix:
    """Impute missing values with `scaling.mean`, and scale the features.

    Args:
        features: Shape (node_count, feature_count), dense or sparse.
        scaling: The result of `fit_scaling`.

    Returns:
        A float32 matrix of the same shape: CSR if it is sparse enough, else C-contiguous.

    Raises:
        InputError: If the method is "rows" and a value is negative.
    """
    if _count_missing_values(features):
        features = _impute_values(features, scaling.mean)
    if scaling.std is not None:
        standardized = (to_dense(features) - scaling.mean) / scaling.std
        return np.ascontiguousarray(standardized, np.float32)
    is_sparse = _is_sparse(features)
    if scaling.method == "rows":
        features = _normalize_rows(features)
    if is_sparse:
        return _to_canonical_csr(features)
    return np.ascontiguousarray(to_dense(features), np.float32)


def _select_method(features: Matrix) -> str:
    """Return "rows" for non-negative features that are sparse or one-hot, else "standard"."""
    is_one_hot = features.max() == 1 and (features.sum(axis=1) == 1).all()
    if (_is_sparse(features) or is_one_hot) and features.min() >= 0:
        return "rows"
    return "standard"


def _normalize_rows(features: Matrix) -> Matrix:
    """Divide each non-zero row by its sum."""
    minimum = features.min()
    if minimum < 0:
        raise InputError(
            f"scale='rows' requires non-negative features, got {minimum:g}; set scale to standard"
        )
    row_sums = np.asarray(features.sum(axis=1), np.float64)
    return sparse.diags_array(1 / np.where(row_sums > 0, row_sums, 1)) @ features


def _to_canonical_csr(features: Matrix) -> sparse.csr_array:
    """Copy to float32 CSR, with the int32 indices that the kernels are compiled for if they fit."""
    matrix = sparse.csr_array(features, dtype=np.float32, copy=True)
    matrix.sum_duplicates()
    if max(matrix.nnz, *matrix.shape) <= np.iinfo(np.int32).max:
        matrix.indices = matrix.indices.astype(np.int32)
        matrix.indptr = matrix.indptr.astype(np.int32)
    return matrix


def _is_sparse(features: Matrix) -> bool:
    """Return whether the overall density is low and no column is dense."""
    densities = np.asarray((features != 0).sum(axis=0)) / features.shape[0]
    return bool(
        densities.mean() <= _MAX_SPARSE_DENSITY and densities.max() < _MIN_DENSE_COLUMN_DENSITY
    )


def _count_missing_values(features: Matrix) -> int:
    values = features if isinstance(features, np.ndarray) else features.data
    return int(values.size - np.count_nonzero(np.isfinite(values)))


def _compute_finite_means(values: np.ndarray) -> np.ndarray:
    """Compute each column's mean over its finite entries; 0 if it has none."""
    is_finite = np.isfinite(values)
    return np.where(is_finite, values, 0).sum(axis=0) / np.maximum(is_finite.sum(axis=0), 1)


def _impute_values(features: Matrix, means: np.ndarray) -> np.ndarray:
    values = to_dense(features)
    return np.where(np.isfinite(values), values, means)
