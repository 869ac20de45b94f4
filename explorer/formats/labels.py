"""Detection of the label column and the display name column among a graph's node columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.core.columns import STRING_DTYPE, Categories, Column
from explorer.core.errors import InputError
from explorer.core.import_options import NO_COLUMN
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import find_column, require_column, to_categories

# Normalized column names, in order of priority.
_LABEL_NAMES = (
    *("label", "class", "y", "target", "classlabel", "category", "club", "community"),
    *("group", "gt", "labels", "modularityclass", "partition", "cluster", "value"),
)
_DISPLAY_NAMES = ("name", "label", "title")

# A numeric column with at most this many unique values is never continuous.
_MAX_DISCRETE_VALUES = 20
# Up to this many categories, a single repeated value makes a column categorical.
_MAX_SMALL_CATEGORY_COUNT = 10
# A partial label has at least 3 rows per class, and a value in at most one of 5 rows.
_MIN_MEAN_CLASS_SIZE = 3
_MIN_ROWS_PER_PARTIAL_LABEL = 5


class LabelColumn(NamedTuple):
    """The label column's name, or "" for an unlabeled graph, and its encoded values."""

    name: str
    labels: Categories


class NameColumn(NamedTuple):
    """The display name column's name, and its strings, shape (node_count,); "" where missing."""

    name: str
    values: np.ndarray


def select_label_column(raw_graph: RawGraph, requested: str, allow_any_name: bool = False) -> str:
    """Return the name of the label column, or "" if there is none.

    Args:
        raw_graph: The graph. A guessed or rejected column is reported in its `notes`.
        requested: A column name, "none", or "" for the file's label column or else a guess.
        allow_any_name: Whether to guess the only column of classes, whatever its name.

    Raises:
        InputError: If the requested column does not exist or has continuous values.
    """
    columns = raw_graph.node_columns
    if requested.lower() == NO_COLUMN:
        return ""
    if requested:
        name = require_column(columns, requested)
        if _is_continuous(columns[name]):
            raise InputError(f"the label column {name!r} has continuous values, not classes")
        return name
    if raw_graph.label_column in columns:
        if not _is_continuous(columns[raw_graph.label_column]):
            return raw_graph.label_column
        raw_graph.notes.append(
            f"Opened unlabeled: {raw_graph.label_column!r} holds amounts, not classes."
        )
        return ""
    name = _guess_label_column(raw_graph, allow_any_name)
    if name:
        raw_graph.notes.append(f"Took the column {name!r} as the label.")
    return name


def encode_labels(raw_graph: RawGraph, label_column: str) -> Categories:
    """Convert the column `label_column` to classes. If it is "", all nodes are unlabeled."""
    if not label_column:
        return Categories(codes=np.full(len(raw_graph.ids), -1, np.int32), names=())
    column = raw_graph.node_columns[label_column]
    if isinstance(column, np.ndarray):
        # With zero-based classes, -1 means unlabeled. With the classes -1 and 1, it is a class.
        is_zero_based = (column == 0).any() and not (column < -1).any()
        if is_zero_based and (column == -1).any():
            raw_graph.notes.append("Read the label -1 as unlabeled.")
            column = np.where(column == -1, np.nan, column)
    return to_categories(column)


def pop_name_column(
    raw_graph: RawGraph, label_column: str, feature_columns: Sequence[str]
) -> NameColumn | None:
    """Remove the column of display names from `raw_graph` and return it, or return None.

    It is the file's `name_column`, or else a column called name, label or title whose values are
    mostly unique. It is never `label_column` or one of `feature_columns`.
    """
    reserved_names = {label_column, *feature_columns}
    available = [name for name in raw_graph.node_columns if name not in reserved_names]
    candidates = [raw_graph.name_column, *(find_column(available, [key]) for key in _DISPLAY_NAMES)]
    for name in candidates:
        if name is None or name not in available:
            continue
        column = to_categories(raw_graph.node_columns[name])
        value_count = int((column.codes >= 0).sum())
        is_mostly_unique = 2 * len(column.names) > max(value_count, 2)
        if name == raw_graph.name_column or is_mostly_unique:
            del raw_graph.node_columns[name]
            return NameColumn(
                name=name, values=np.array([*column.names, ""], STRING_DTYPE)[column.codes]
            )
    return None


def has_repeated_categories(category_count: int, value_count: int) -> bool:
    """Return whether `value_count` values repeat enough to be categories and not free text."""
    max_small_count = min(value_count - 1, _MAX_SMALL_CATEGORY_COUNT)
    return category_count <= max(value_count // 2, max_small_count)


def _guess_label_column(raw_graph: RawGraph, allow_any_name: bool) -> str:
    """Return the column of classes that has a usual label name or is the only candidate, or ""."""
    columns = {
        name: column
        for name, column in raw_graph.node_columns.items()
        if name not in raw_graph.excluded_columns and name != raw_graph.name_column
    }
    for key in _LABEL_NAMES:
        match = find_column(columns, [key])
        if match and _has_classes(columns[match]):
            return match
    if allow_any_name:
        names = [
            name
            for name, column in columns.items()
            if _has_classes(column) and "split" not in name.lower()
        ]
        if len(names) == 1:
            return names[0]
    names = [name for name, column in columns.items() if _is_partial_label(column)]
    return names[0] if len(names) == 1 else ""


def _is_continuous(column: Column) -> bool:
    """Return whether `column` is numeric with so many values that few would share a class."""
    if isinstance(column, Categories):
        return False
    unique_values = np.unique(column[np.isfinite(column)])
    if len(unique_values) <= _MAX_DISCRETE_VALUES:
        return False
    return bool((unique_values % 1).any()) or len(unique_values) > len(column) / 2


def _has_classes(column: Column) -> bool:
    """Return whether `column` has several discrete values that repeat.

    This rejects Gephi's "Label" column, which contains unique display names.
    """
    if isinstance(column, np.ndarray) and (column[np.isfinite(column)] % 1).any():
        return False
    class_sizes = to_categories(column).count_values()
    class_count = len(class_sizes)
    return class_count > 1 and has_repeated_categories(class_count, int(class_sizes.sum()))


def _is_partial_label(column: Column) -> bool:
    """Return whether `column` is categorical and mostly missing.

    Such a column is of little use as a feature, and is typical of semi-supervised labels.
    """
    if not (isinstance(column, Categories) and _has_classes(column)):
        return False
    min_value_count = _MIN_MEAN_CLASS_SIZE * len(column.names)
    max_value_count = len(column.codes) // _MIN_ROWS_PER_PARTIAL_LABEL
    return min_value_count <= int(column.count_values().sum()) <= max_value_count
