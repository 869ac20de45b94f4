"""Linear projections of node features to 2-D. Being linear, they commute with propagation."""

import numpy as np

from explorer.core.columns import Matrix
from explorer.core.graph import TRAIN, Graph, to_dense
from explorer.core.jobs import Job, Progress
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter

DEFAULT_PROJECTION_FILTER = FilterSpec(
    "row", 2
)  # Denoises the features before a projection is fitted to them.
_MAX_FIT_ROWS = 50_000
_MAX_SUBSPACE_DIMENSION = 24
_SUBSPACE_ITERATIONS = 4
_FEATURE_RIDGE = 0.3
_RESIDUAL_AXIS_SCALE = 0.5  # Its standard deviation, relative to that of the discriminant axis.
_VARIANCE_EPSILON = 1e-300
_STD_EPSILON = 1e-150


def compute_class_anchors(class_count: int) -> np.ndarray:
    """Return the target position of each class, of shape (classes, 2).

    The positions are the vertices of a regular polygon on the unit circle. Two classes lie on the
    x axis.
    """
    if class_count == 2:
        angles = np.array([np.pi, 0])
    else:
        side_count = max(class_count, 1)
        angles = np.pi / side_count + 2 * np.pi * np.arange(class_count) / side_count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _compute_principal_axes(centered: np.ndarray) -> np.ndarray:
    """Return the first two principal axes of centered rows, as columns."""
    _, eigenvectors = np.linalg.eigh(centered.T @ centered)
    return eigenvectors[:, ::-1][:, :2]


def _pad_to_two_columns(matrix: Matrix) -> np.ndarray:
    """Return `matrix` as a dense float64 array, with zero columns appended up to two."""
    return np.pad(to_dense(matrix).astype(np.float64), ((0, 0), (0, 2 - matrix.shape[1])))


def project_pca(h: np.ndarray) -> np.ndarray:
    """Project `h` (nodes, channels) to (nodes, 2) by PCA, fitted on at most 50,000 rows."""
    sample = np.asarray(h[:: 1 + len(h) // _MAX_FIT_ROWS], np.float64)
    mean = sample.mean(axis=0)
    axes = _compute_principal_axes(sample - mean)
    return _pad_to_two_columns(h @ axes.astype(h.dtype) - mean @ axes)


def has_multiple_training_classes(graph: Graph) -> bool:
    """Return whether the training nodes have at least two classes."""
    return graph.train_class_count > 1


def fit_discriminant_axes(graph: Graph, h: np.ndarray, ridge: float) -> np.ndarray:
    """Fit a ridge regression from the centered training rows to their class anchors.

    The penalty is proportional to the squared norm of the uncentered rows. Over-smoothed rows,
    whose variance is small relative to their norm, are therefore projected close to the origin.

    Args:
        graph: The graph, which provides the training nodes and their labels.
        h: Node representations of shape (nodes, channels).
        ridge: The relative strength of the L2 penalty.

    Returns:
        The projection matrix, of shape (channels, 2).
    """
    channel_count = h.shape[1]
    train_nodes = graph.get_split_nodes(TRAIN)[:: 1 + graph.train_node_count // _MAX_FIT_ROWS]
    rows = h[train_nodes]
    targets = compute_class_anchors(graph.class_count)[graph.labels.codes[train_nodes]]
    penalty = ridge * (rows**2).sum() / channel_count + _VARIANCE_EPSILON
    rows = rows - rows.mean(axis=0)
    axes = np.linalg.solve(rows.T @ rows + penalty * np.eye(channel_count), rows.T @ targets)
    if graph.class_count == 2 and channel_count > 1:
        # Two classes need only one discriminant axis.
        axes[:, 1] = _compute_residual_axis(rows, axes[:, 0])
    return axes


def _compute_residual_axis(rows: np.ndarray, first_axis: np.ndarray) -> np.ndarray:
    """Return the axis of maximum variance after regressing `first_axis` out of centered `rows`."""
    scores = rows @ first_axis
    squared_norm = scores @ scores + _VARIANCE_EPSILON
    residuals = rows - np.outer(scores, scores @ rows / squared_norm)
    _, eigenvectors = np.linalg.eigh(residuals.T @ residuals)
    axis = eigenvectors[:, -1]
    axis = axis - first_axis * (scores @ rows @ axis) / squared_norm
    return axis * _RESIDUAL_AXIS_SCALE * scores.std() / ((rows @ axis).std() + _STD_EPSILON)


def project_features(
    graph: Graph, use_labels: bool, spec: FilterSpec = DEFAULT_PROJECTION_FILTER
) -> Job[np.ndarray]:
    """Project the features X to 2-D, with axes that are fitted to the filtered features F·X.

    Args:
        graph: The graph.
        use_labels: Whether to fit discriminant axes to the training labels. Otherwise, or if
            there are fewer than two training classes, the axes are those of PCA.
        spec: The filter F.

    Returns:
        The projection of the unfiltered features, of shape (nodes, 2).
    """
    progress = Progress("Fitting the projection")
    yield progress
    features = graph.features
    graph_filter = build_filter(graph, spec).to_float32()

    def project_filtered(basis: np.ndarray) -> np.ndarray:
        filtered = graph_filter(np.asarray(features @ basis))
        return np.asarray(filtered - filtered.mean(axis=0))

    # Subspace iteration never materializes F·X at its full width.
    dimension = min(_MAX_SUBSPACE_DIMENSION, features.shape[1])
    basis = np.random.default_rng(0).standard_normal((features.shape[1], dimension), np.float32)
    for _ in range(_SUBSPACE_ITERATIONS):
        reduced = project_filtered(basis)
        yield progress
        basis = np.linalg.qr(features.T @ graph_filter.apply_transpose(reduced)).Q
        yield progress
    reduced = project_filtered(basis).astype(np.float64)
    if use_labels and has_multiple_training_classes(graph):
        axes = fit_discriminant_axes(graph, reduced, ridge=_FEATURE_RIDGE)
    else:
        axes = _compute_principal_axes(reduced)
    return _pad_to_two_columns(features @ (basis @ axes).astype(np.float32))
