"""Selection of the feature columns, and their encoding as a matrix."""

import re
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories, Column, Matrix
from explorer.core.errors import InputError
from explorer.core.import_options import NO_COLUMN, parse_name_list
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import join_names, require_column, to_categories
from explorer.formats.labels import LabelColumn, has_repeated_categories

_MAX_CATEGORIES = 256
_MAX_NAMES_IN_NOTE = 12
_NOISE_COLUMN_COUNT = 31
_BYTE_VALUE_COUNT = 256
_ID_NAME_PATTERN = re.compile(r"(id|index)$|^column 1$|^unnamed", re.IGNORECASE)
# Unique integers are an id from this count on if the column is named like one,
_MIN_NAMED_ID_COUNT = 3
# and from this count on if they are consecutive.
_MIN_CONSECUTIVE_ID_COUNT = 21


class EncodedFeatures(NamedTuple):
    """A feature matrix of shape (node_count, feature_count), and the name of each column."""

    matrix: Matrix
    names: tuple[str, ...]


def select_feature_columns(
    raw_graph: RawGraph, requested: str, target: LabelColumn | None
) -> list[str]:
    """Return the names of the node columns to use as features.

    Args:
        raw_graph: The graph. The columns that auto-detection excludes are listed in its `notes`.
        requested: A comma-separated list of names, "none", or "" to select all columns except
            labels, ids, free text, empty columns and copies of the label.
        target: The label to predict. None if node labels may be features, as in a collection.

    Raises:
        InputError: If a requested column does not exist or is the label.
    """
    if requested.lower() == NO_COLUMN:
        return []
    if requested:
        names = [
            require_column(raw_graph.node_columns, name) for name in parse_name_list(requested)
        ]
        if target and target.name in names:
            raise InputError(f"the column {target.name!r} cannot be both the label and a feature")
        return names

    label_names = (target.name, raw_graph.label_column) if target else ()
    labels = target.labels if target else None
    names = []
    exclusions = []
    for name in raw_graph.node_columns:
        if name in label_names:
            continue
        reason = _get_exclusion_reason(raw_graph, name, labels)
        if reason:
            exclusions.append(f"{name} ({reason})")
        else:
            names.append(name)
    if exclusions:
        summary = ", ".join(exclusions[:_MAX_NAMES_IN_NOTE])
        if len(exclusions) > _MAX_NAMES_IN_NOTE:
            summary += f" and {len(exclusions) - _MAX_NAMES_IN_NOTE:,} more"
        raw_graph.notes.append(f"Not used as features: {summary}.")
    return names


def encode_features(raw_graph: RawGraph, column_names: list[str]) -> EncodedFeatures | None:
    """Concatenate `raw_graph.features` and the given columns, with categories as one-hot.

    Args:
        raw_graph: The graph. The one-hot encoded columns are listed in its `notes`.
        column_names: The node columns to append, in order.

    Returns:
        The unscaled features, dense only if all blocks are dense; None if there are no features.
    """
    blocks: list[Matrix] = []
    feature_names: list[str] = []
    stored_features = raw_graph.features
    if stored_features is not None and stored_features.shape[1]:
        blocks.append(_promote_to_float(stored_features))
        feature_names += raw_graph.feature_names or map(str, range(stored_features.shape[1]))

    categorical_names = []
    for name in column_names:
        column = raw_graph.node_columns[name]
        if isinstance(column, Categories):
            blocks.append(_encode_one_hot(column))
            feature_names += [f"{name} = {category}" for category in column.names]
            categorical_names.append(name)
        else:
            blocks.append(column[:, None])
            feature_names.append(name)
    if categorical_names:
        summary = join_names(categorical_names, _MAX_NAMES_IN_NOTE)
        raw_graph.notes.append(f"Made one-hot: {summary}.")

    if not blocks:
        return None
    if all(isinstance(block, np.ndarray) for block in blocks):
        matrix = np.hstack(blocks)
    else:
        matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], "csr")
    return EncodedFeatures(matrix=matrix, names=tuple(feature_names))


def build_default_features(degrees: np.ndarray, notes: list[str]) -> EncodedFeatures:
    """Build features for a graph that has none: standardized log degree and Gaussian noise.

    The noise distinguishes the nodes, and smoothing it reveals the graph's communities.

    Args:
        degrees: The node degrees, shape (node_count,).
        notes: The import notes, to which a description is appended.
    """
    node_count = len(degrees)
    # Indexing a table of quantiles with random bytes is several times faster than sampling normals.
    normal = NormalDist()
    quantiles = np.array(
        [normal.inv_cdf((byte + 0.5) / _BYTE_VALUE_COUNT) for byte in range(_BYTE_VALUE_COUNT)],
        np.float32,
    )
    random_bytes = np.random.default_rng(0).bytes(node_count * (1 + _NOISE_COLUMN_COUNT))
    matrix = quantiles[np.frombuffer(random_bytes, np.uint8)].reshape(node_count, -1)
    if np.ptp(degrees):
        log_degrees = np.log1p(degrees)
        matrix[:, 0] = (log_degrees - log_degrees.mean()) / log_degrees.std()
    else:
        matrix[:, 0] = 0
    notes.append(
        f"No features: the signal is log degree and {_NOISE_COLUMN_COUNT} columns of seeded noise."
    )
    noise_names = [f"noise {index + 1}" for index in range(_NOISE_COLUMN_COUNT)]
    return EncodedFeatures(matrix=matrix, names=("log degree", *noise_names))


def _promote_to_float(matrix: Matrix) -> Matrix:
    """Cast to float32, unless `matrix` already has at least single precision."""
    if matrix.dtype.kind == "f" and matrix.dtype.itemsize >= np.dtype(np.float32).itemsize:
        return matrix
    return matrix.astype(np.float32)


def _encode_one_hot(column: Categories) -> sparse.csr_array:
    """Return a matrix of shape (row_count, category_count). A missing value gives a zero row."""
    rows = np.flatnonzero(column.codes >= 0)
    return sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, column.codes[rows])),
        shape=(len(column.codes), len(column.names)),
    )


def _get_exclusion_reason(raw_graph: RawGraph, name: str, labels: Categories | None) -> str:
    """Return why the column `name` is unsuitable as a feature, or "" if it is suitable."""
    if name in raw_graph.excluded_columns:
        return raw_graph.excluded_columns[name]
    column = raw_graph.node_columns[name]
    if isinstance(column, Categories):
        value_count = int((column.codes >= 0).sum())
        unique_count = len(column.names)
        if unique_count > _MAX_CATEGORIES or not has_repeated_categories(unique_count, value_count):
            return "free text"
    else:
        finite_values = column[np.isfinite(column)]
        unique_values = np.unique(finite_values)
        value_count = len(finite_values)
        unique_count = len(unique_values)
        if unique_count == value_count and _is_id_column(name, unique_values):
            return "an id"
    if not value_count:
        return "empty"
    if labels and unique_count == len(labels.names) > 1 and _is_label_copy(column, labels):
        return "a copy of the label"
    return ""


def _is_id_column(name: str, sorted_values: np.ndarray) -> bool:
    """Return whether a column of unique values has integers that are named like ids or count up."""
    value_count = len(sorted_values)
    if value_count < _MIN_NAMED_ID_COUNT or (sorted_values != np.floor(sorted_values)).any():
        return False
    if _ID_NAME_PATTERN.search(name):
        return True
    is_consecutive = sorted_values[-1] - sorted_values[0] == value_count - 1
    return bool(value_count >= _MIN_CONSECUTIVE_ID_COUNT and is_consecutive)


def _is_label_copy(column: Column, labels: Categories) -> bool:
    """Return whether `column`, which has as many values as classes, maps one-to-one to `labels`."""
    class_count = len(labels.names)
    codes = to_categories(column).codes
    has_both = (labels.codes >= 0) & (codes >= 0)
    pairs = np.unique(codes[has_both].astype(np.int64) * class_count + labels.codes[has_both])
    paired_class_count = len(np.unique(pairs % class_count))
    return bool(len(pairs) == paired_class_count == class_count < has_both.sum())
