"""Column lookup by name, type inference, and conversions between column types."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories, Column
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions, parse_name_list
from explorer.core.limits import check_size_limits

MISSING_VALUES = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")
WEIGHT_NAMES = ("weight", "weights", "edgeweight")

# Excludes leading zeros (007 is a code) and integers of over 15 digits (float64 would round an id).
_NUMBER_PATTERN = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_MAX_NAMES_IN_ERROR = 20


def normalize_name(name: str) -> str:
    """Return `name` case-folded and without spaces or punctuation, unless nothing would remain.

    >>> normalize_name("Node_ID"), normalize_name("#")
    ('nodeid', '#')
    """
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def find_column(column_names: Iterable[str], candidates: Sequence[str]) -> str | None:
    """Return the column name that matches the earliest of `candidates`, or None.

    Args:
        column_names: The names as spelled in the file. Of several equal matches the first wins.
        candidates: Normalized names, in order of priority.

    >>> find_column(["Name", "Node ID"], ["id", "nodeid", "name"])
    'Node ID'
    """
    names_by_key = {normalize_name(name): name for name in reversed(list(column_names))}
    return next((names_by_key[key] for key in candidates if key in names_by_key), None)


def require_column(column_names: Iterable[str], name: str, entity: str = "nodes") -> str:
    """Return the column name that equals `name`, exactly or else after normalization.

    Args:
        column_names: The names as spelled in the file.
        name: The name that the user gave.
        entity: What the columns describe, in the plural, for the error message.

    Raises:
        InputError: If no column matches.
    """
    column_names = list(column_names)
    if name in column_names:
        return name
    match = find_column(column_names, [normalize_name(name)])
    if match is not None:
        return match
    if not column_names:
        raise InputError(f"there is no column {name!r}; the {entity} have no columns")
    available = join_names(column_names, _MAX_NAMES_IN_ERROR)
    raise InputError(f"there is no column {name!r}; the columns are {available}")


def join_names(names: Sequence[str], max_count: int) -> str:
    """Join at most `max_count` names with commas, and mark an omission with an ellipsis.

    >>> join_names(["a", "b", "c"], max_count=2)
    'a, b, ...'
    """
    text = ", ".join(names[:max_count])
    return f"{text}, ..." if len(names) > max_count else text


def drop_ignored_names(column_names: Iterable[str], options: ImportOptions) -> list[str]:
    """Return the `column_names` that `options.ignore` does not list."""
    ignored_keys = {normalize_name(name) for name in parse_name_list(options.ignore)}
    return [name for name in column_names if normalize_name(name) not in ignored_keys]


def infer_column(values: Sequence[Any]) -> Column:
    """Convert Python values to a numeric column if all parse as numbers, else to categories.

    None and the strings in `MISSING_VALUES` are missing values.

    >>> infer_column([1, "2.5", None]).tolist()
    [1.0, 2.5, nan]
    >>> infer_column(["007", "7"]).names
    ('007', '7')
    """
    if set(map(type, values)) <= {float, type(None)}:
        return np.array(values, np.float64)
    strings = ["" if value is None else str(value) for value in values]
    unique_strings = set(strings) - {""}
    names = sorted(string for string in unique_strings if string.lower() not in MISSING_VALUES)
    if all(_NUMBER_PATTERN.fullmatch(name) or name.lstrip("-") == "inf" for name in names):
        codes = encode_categories(strings, names).codes
        return np.array([*names, np.nan], np.float64)[codes]
    if len(unique_strings) == len(strings) - strings.count(""):
        # In a column of unique names, "NA" is a name and not a missing value.
        names = sorted(unique_strings)
    return encode_categories(strings, names)


def encode_categories(values: Sequence[str], names: Sequence[str]) -> Categories:
    """Encode `values` as indices into `names`. A value that is not in `names` is missing."""
    codes_by_name = {name: code for code, name in enumerate(names)}
    codes = np.array([codes_by_name.get(value, -1) for value in values], np.int32)
    return Categories(codes=codes, names=tuple(codes_by_name))


def encode_multi_hot(index_lists: Sequence[Sequence[int]]) -> sparse.csr_array:
    """Build a binary float32 matrix whose row i has ones at the columns `index_lists[i]`.

    Raises:
        InputError: If an index is negative or exceeds the size limit.

    >>> encode_multi_hot([[0, 2], []]).toarray().tolist()
    [[1.0, 0.0, 1.0], [0.0, 0.0, 0.0]]
    """
    columns = np.fromiter(itertools.chain.from_iterable(index_lists), np.int64)
    if columns.min(initial=0) < 0:
        raise InputError(f"feature indices must be non-negative, got {columns.min()}")
    column_count = int(columns.max(initial=-1)) + 1
    check_size_limits(node_count=column_count)
    rows = np.repeat(np.arange(len(index_lists)), [len(indices) for indices in index_lists])
    # Boolean entries make a repeated index sum to 1.
    matrix = sparse.csr_array(
        (np.ones(len(rows), bool), (rows.astype(np.int32), columns.astype(np.int32))),
        shape=(len(index_lists), column_count),
    )
    return matrix.astype(np.float32)


def take_matrix_rows(matrix: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `matrix[indices]`, where the index -1 selects a row of zeros."""
    return np.vstack([matrix, np.zeros(matrix.shape[1])])[indices]


def take_column_rows(column: Column, indices: np.ndarray) -> Column:
    """Return `column[indices]`, where the index -1 selects a missing value."""
    if isinstance(column, Categories):
        codes = np.append(column.codes, np.int32(-1))[indices]
        return Categories(codes=codes, names=column.names)
    return np.append(column, np.nan)[indices]


def to_categories(column: Column) -> Categories:
    """Convert `column` to categories: one for each unique finite value, in ascending order."""
    if isinstance(column, Categories):
        return column
    is_finite = np.isfinite(column)
    unique_values, inverse = np.unique(column[is_finite], return_inverse=True)
    codes = np.full(len(column), -1, np.int32)
    codes[is_finite] = inverse
    return Categories(codes=codes, names=tuple(f"{value:.15g}" for value in unique_values))
