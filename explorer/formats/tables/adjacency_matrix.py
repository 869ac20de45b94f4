"""Detection and conversion of adjacency matrices in tables, with or without node names."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from explorer.core.columns import STRING_DTYPE
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import find_column
from explorer.formats.matrices import build_bipartite_graph, from_adjacency_matrix
from explorer.formats.tables.dialect import ID_NAMES, SOURCE_NAMES, TARGET_NAMES, is_number
from explorer.formats.tables.table import Table

# The thresholds of auto-detection, which must not mistake an edge list for a matrix.
_MAX_ROWS_PER_COLUMN = 20
_MIN_DETECTED_SIZE = 4
_MIN_FORCED_SIZE = 2
_MIN_BIADJACENCY_WIDTH = 5
_MAX_AMBIGUOUS_WIDTH = 6
_MAX_NUMERIC_EDGE_LIST_WIDTH = 8
_WEIGHTED_EDGE_LIST_WIDTH = 3
_SAMPLE_ROW_COUNT = 8
_SAMPLE_COLUMN_COUNT = 50
_MIN_NUMERIC_FRACTION = 0.75
_MIN_SHARED_NAMES = 3
_MIN_NAME_COLUMN_FRACTION = 0.7


@dataclass(frozen=True)
class MatrixLayout:
    """The position of an adjacency matrix in a table.

    Attributes:
        table: The table.
        start_row: 1 if the first row of `table.cells` has the column names, else 0.
        row_names: The contents of the first column, or None if it belongs to the matrix.
        column_names: The names of the matrix's columns, or None if they are unnamed.
    """

    table: Table
    start_row: int = 0
    row_names: list[str] | None = None
    column_names: list[str] | None = None


def detect_matrix_layout(table: Table, options: ImportOptions) -> MatrixLayout | None:
    """Return the layout of the matrix in `table`, or None if the table is an edge list.

    If `options.table` is "matrix", the result is never None.

    Raises:
        InputError: If the table resembles a matrix but is not a valid one.
    """
    cells = table.cells
    is_forced = options.table == "matrix"
    is_too_tall = cells.height > _MAX_ROWS_PER_COLUMN * cells.width
    if not is_forced and (options.source or is_too_tall or not cells.height):
        return None

    start_row = 0 if table.header else 1
    first_column = [cell or "" for cell in cells.to_series(0)[start_row:]]
    first_row = _match_case([cell or "" for cell in table.header or cells.row(0)], first_column)
    has_equal_names = sorted(first_row[1:]) == sorted(first_column)
    has_endpoints = find_column(first_row, SOURCE_NAMES) and find_column(first_row, TARGET_NAMES)
    if has_endpoints and not is_forced and not has_equal_names:
        return None

    # Names in the first row and the first column.
    named_layout = MatrixLayout(
        table=table, start_row=start_row, row_names=first_column, column_names=first_row[1:]
    )
    has_corner_cell = not is_number(first_row[0])
    if has_corner_cell and has_equal_names and len(first_column) > 1:
        if _is_mostly_numeric(table, start_row, start_column=1):
            return named_layout

    # Names in the first row only.
    min_size = _MIN_FORCED_SIZE if is_forced else _MIN_DETECTED_SIZE
    if len(first_row) == len(first_column) >= min_size and _is_mostly_numeric(table, start_row):
        has_column_names = table.header or _is_index_sequence(first_row)
        if has_column_names and (is_forced or _resembles_adjacency(table, start_row)):
            return MatrixLayout(table=table, start_row=start_row, column_names=first_row)

    # No names.
    if not table.header and cells.width == cells.height and _is_mostly_numeric(table):
        if is_forced or _resembles_adjacency(table, start_row=0):
            return MatrixLayout(table=table)

    # Not square, or with different row and column names.
    if is_forced or _resembles_biadjacency(table, start_row, first_row, first_column):
        return named_layout if has_corner_cell else MatrixLayout(table=table)

    _check_malformed_matrix(table, start_row, first_row)
    return None


def read_adjacency_matrix(layout: MatrixLayout) -> RawGraph:
    """Convert a matrix to a graph, which is bipartite if rows and columns are different nodes.

    Raises:
        InputError: If a cell is not a number, a name is duplicated, or the row and column names
            mostly but not entirely agree.
    """
    table = layout.table
    row_names = layout.row_names or []
    column_names = layout.column_names or []
    value_columns = table.cells.columns[1:] if row_names else table.cells.columns
    values = np.nan_to_num(table.parse_matrix(value_columns, layout.start_row))
    _check_unique_names(row_names)
    _check_unique_names(column_names)

    if row_names and set(row_names) == set(column_names):
        indices_by_name = {name: index for index, name in enumerate(column_names)}
        values = values[:, [indices_by_name[name] for name in row_names]]
        column_names = row_names
    elif row_names or values.shape[0] != values.shape[1]:
        return _build_bipartite_graph(values, row_names, column_names)
    raw_graph = from_adjacency_matrix(values)
    if column_names:
        raw_graph.ids = np.array(column_names, STRING_DTYPE)
    raw_graph.notes += [*table.notes, "Read the table as an adjacency matrix."]
    return raw_graph


def _match_case(first_row: list[str], first_column: list[str]) -> list[str]:
    """Respell `first_row` like `first_column` if they share no name: headers are often capitals."""
    if set(first_row[1:]) & set(first_column):
        return first_row
    spellings = {name.casefold(): name for name in first_column}
    return [spellings.get(name.casefold(), name) for name in first_row]


def _is_index_sequence(names: list[str]) -> bool:
    """Return whether `names` are the consecutive integers from 0 or from 1."""
    return any(names == [str(start + offset) for offset in range(len(names))] for start in (0, 1))


def _is_mostly_numeric(table: Table, start_row: int = 0, start_column: int = 0) -> bool:
    """Test a sample with some tolerance, so that one invalid cell is later reported as such."""
    sample = table.cells[start_row : start_row + _SAMPLE_ROW_COUNT, start_column:]
    cells = [cell for row in sample.rows() for cell in row if cell]
    return sum(map(is_number, cells)) >= _MIN_NUMERIC_FRACTION * len(cells)


def _resembles_adjacency(table: Table, start_row: int) -> bool:
    """Distinguish a small square matrix from an edge list with weights and timestamps."""
    width = table.cells.width
    if width > _MAX_AMBIGUOUS_WIDTH:
        return True
    if table.comments.startswith("%"):  # a KONECT header
        return False
    values = np.nan_to_num(table.parse_matrix(table.cells.columns, start_row))
    if width < _WEIGHTED_EDGE_LIST_WIDTH:
        return False
    is_binary = np.isin(values, (0, 1)).all()
    has_zero_diagonal = not values.diagonal().any()
    is_symmetric = (values == values.T).all()
    if width == _WEIGHTED_EDGE_LIST_WIDTH:
        return bool(is_binary or (has_zero_diagonal and is_symmetric))
    return bool(is_binary or has_zero_diagonal or is_symmetric)


def _resembles_biadjacency(
    table: Table, start_row: int, first_row: list[str], first_column: list[str]
) -> bool:
    """Return whether the table has a blank corner cell, unique row names and numeric values."""
    if first_row[0] or len(first_row) < _MIN_BIADJACENCY_WIDTH:
        return False
    has_unique_rows = len(set(first_column)) == len(first_column) > 1
    if not has_unique_rows or any(map(is_number, first_column)):
        return False
    return _is_mostly_numeric(table, start_row, start_column=1)


def _check_malformed_matrix(table: Table, start_row: int, first_row: list[str]) -> None:
    """Raise `InputError` if a table that is no valid matrix is implausible as an edge list."""
    cells = table.cells
    names = {name.casefold() for name in first_row if name and not is_number(name)}
    for column in cells[start_row:, :_SAMPLE_COLUMN_COUNT]:
        shared_count = len(names & set(column.str.to_lowercase()))
        if (
            shared_count >= _MIN_SHARED_NAMES
            and shared_count > _MIN_NAME_COLUMN_FRACTION * len(names)
            and column.n_unique() > _MIN_NAME_COLUMN_FRACTION * len(column)
        ):
            raise InputError(
                "this looks like a matrix, but the names in its first row and first column differ; "
                "correct them, or set table to edges"
            )
    if (
        not table.header
        and cells.width > _MAX_NUMERIC_EDGE_LIST_WIDTH
        and _is_mostly_numeric(table)
        and not find_column(first_row, ID_NAMES)
    ):
        raise InputError(
            f"{cells.height:,} rows of {cells.width:,} numbers are neither edges nor a square "
            "matrix; if no rows are missing, set table to edges or matrix"
        )


def _check_unique_names(names: list[str]) -> None:
    duplicates = [name for name, count in Counter(names).items() if count > 1]
    if duplicates:
        raise InputError(f"the matrix has the duplicate name {duplicates[0]!r}")


def _build_bipartite_graph(
    values: np.ndarray, row_names: list[str], column_names: list[str]
) -> RawGraph:
    """Build the graph of a biadjacency matrix. Unnamed rows or columns are numbered from 0."""
    shared_count = len(set(row_names) & set(column_names))
    if shared_count > min(len(row_names), len(column_names)) / 2:
        unmatched_name = min(set(row_names) ^ set(column_names))
        raise InputError(
            f"the matrix has {unmatched_name!r} as a row or as a column, but not as both"
        )
    row_count, column_count = values.shape
    row_ids = np.array(row_names or range(row_count)).astype(STRING_DTYPE)
    column_ids = np.array(column_names or range(column_count)).astype(STRING_DTYPE)
    rows, columns = values.nonzero()
    raw_graph = build_bipartite_graph(row_ids, column_ids, rows, columns)
    raw_graph.edge_columns["weight"] = values[rows, columns]
    return raw_graph
