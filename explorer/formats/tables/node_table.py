"""Joining of a node table to a `RawGraph` by node id."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import (
    drop_ignored_names,
    find_column,
    require_column,
    take_column_rows,
)
from explorer.formats.tables.dialect import ID_NAMES, is_number
from explorer.formats.tables.table import Table, to_string_array
from explorer.formats.tables.table_files import TableReader

_SAMPLE_ROW_COUNT = 20
_SAMPLE_COLUMN_COUNT = 20
_MAX_POSITIONAL_ID_CANDIDATES = 8
# A column that is named like an id wins if it reaches this fraction of the best score.
_MIN_NAMED_ID_SCORE_RATIO = 0.5


class _JoinKey(NamedTuple):
    """The table's id column, and the value by which it refers to each node of the graph."""

    column_name: str
    node_keys: pl.Series


def attach_node_table(
    raw_graph: RawGraph, read_table: TableReader, options: ImportOptions
) -> Job[None]:
    """Add a node table's columns to `raw_graph`, and any nodes that only the table has.

    Each progress report has a `TablePreview` as its partial result.

    Raises:
        InputError: If no column has the graph's ids, or the table has an invalid row.
    """
    node_ids = _get_node_ids(raw_graph)
    table = read_table("auto", options.decimal)
    if not table.header and _has_undetected_header(table, node_ids):
        table = read_table("yes", options.decimal)
    yield Progress("Detecting the id column", partial_result=table.build_preview("nodes"))

    id_column, node_keys = _select_join_key(table, raw_graph, node_ids, options.id)
    yield Progress(
        "Joining the node table", partial_result=table.build_preview("nodes", {id_column: "id"})
    )

    row_indices = join_node_ids(raw_graph, table, id_column, node_keys)
    names = [name for name in drop_ignored_names(table.cells.columns, options) if name != id_column]
    for name, column in table.parse_columns(names).items():
        raw_graph.node_columns[name] = take_column_rows(column, row_indices)
        raw_graph.excluded_columns.pop(name, None)
    raw_graph.notes += table.notes


def join_node_ids(
    raw_graph: RawGraph, table: Table, id_column: str, node_keys: pl.Series | None = None
) -> np.ndarray:
    """Match the rows of `table` to nodes, and add a node to `raw_graph` for each unmatched row.

    Args:
        raw_graph: The graph, which is modified.
        table: The node table.
        id_column: The table's column of node ids.
        node_keys: The value to match for each node. By default, its id.

    Returns:
        The row index of each node, including the added ones; -1 for a node without a row.

    Raises:
        InputError: If a row has no id, or two different rows have the same id.
    """
    if node_keys is None:
        node_keys = _get_node_ids(raw_graph)
    row_ids = table.parse_ids(id_column)
    _check_row_ids(table, id_column, row_ids)

    new_ids = row_ids.filter(~row_ids.is_in(node_keys.implode())).unique(maintain_order=True)
    first_rows = pl.DataFrame({"id": row_ids}).with_row_index("row").unique("id", keep="first")
    nodes = pl.DataFrame({"id": pl.concat([node_keys, new_ids])})
    joined = nodes.join(first_rows, on="id", how="left", maintain_order="left")
    row_indices = joined["row"].cast(pl.Int64).fill_null(-1).to_numpy()
    _add_isolated_nodes(raw_graph, to_string_array(new_ids))
    unmatched_count = int((row_indices < 0).sum())
    if unmatched_count:
        raw_graph.notes.append(
            f"{unmatched_count:,} node(s) are not in {table.title} and have no attributes."
        )
    return row_indices


def _get_node_ids(raw_graph: RawGraph) -> pl.Series:
    return pl.Series(raw_graph.ids.tolist(), dtype=pl.String)


def _check_row_ids(table: Table, id_column: str, row_ids: pl.Series) -> None:
    """Raise `InputError` for a missing id, or a duplicate id whose rows differ."""
    is_missing = row_ids.is_null()
    if is_missing.any():
        line_number = table.get_line_number(int(is_missing.arg_true()[0]))
        raise InputError(f"line {line_number}: the row has no id in column {id_column!r}")
    is_duplicate = ~row_ids.is_first_distinct()
    if is_duplicate.any():
        is_conflict = is_duplicate & table.cells.to_struct().is_first_distinct()
        if is_conflict.any():
            problem = "is a duplicate id with different values"
            raise table.build_cell_error(id_column, is_conflict, problem)


def _has_undetected_header(table: Table, node_ids: pl.Series) -> bool:
    """Return whether the first row is unique text and, unlike later rows, has no node id."""
    first_cells = table.cells.to_series(0).head(_SAMPLE_ROW_COUNT)
    is_node_id = first_cells.is_in(node_ids.implode()).fill_null(False)
    first_row = table.cells.row(0)
    if len(is_node_id) < 2 or is_node_id[0] or not is_node_id[1:].any():
        return False
    if first_row[0] is not None and any(cell and is_number(cell) for cell in first_row):
        return False
    # A header cell does not recur in its column.
    return not any(
        column[0] and (column[1:] == column[0]).any()
        for column in table.cells[:, :_SAMPLE_COLUMN_COUNT]
    )


def _select_join_key(
    table: Table, raw_graph: RawGraph, node_ids: pl.Series, requested: str
) -> _JoinKey:
    """Select the column that matches the most node ids or, if none matches any, display names."""
    names = table.cells.columns
    if requested:
        id_names = []
        candidates = [require_column(names, requested)]
    else:
        matches = (find_column(names, [key]) for key in ID_NAMES)
        id_names = [name for name in matches if name]
        candidates = [*id_names, *names[:_MAX_POSITIONAL_ID_CANDIDATES]]

    for node_keys in [node_ids, *_get_display_names(raw_graph)]:
        scores = {name: _score_id_column(table, name, node_keys) for name in candidates}
        best_name = max(scores, key=lambda name: scores[name])
        if scores[best_name] or not len(node_ids):
            if id_names and scores[id_names[0]] >= _MIN_NAMED_ID_SCORE_RATIO * scores[best_name]:
                best_name = id_names[0]
            return _JoinKey(column_name=best_name, node_keys=node_keys)
    raise InputError(f"no column has the graph's node ids, such as {node_ids[0]!r}")


def _get_display_names(raw_graph: RawGraph) -> list[pl.Series]:
    """Return the graph's categorical columns "label" and "name" as strings; null where missing."""
    display_names = []
    for name in ("label", "name"):
        column = raw_graph.node_columns.get(name)
        if isinstance(column, Categories):
            categories = pl.Series([*column.names, None], dtype=pl.String)
            display_names.append(categories[column.codes % len(categories)])
    return display_names


def _score_id_column(table: Table, name: str, node_keys: pl.Series) -> float:
    """Return the number of matched nodes, weighted by the column's fraction of unique values.

    A column of classes or ages also contains some ids, but its values repeat.
    """
    match_count = int(node_keys.is_in(table.parse_ids(name).drop_nulls().implode()).sum())
    return match_count * table.cells[name].n_unique() / max(table.cells.height, 1)


def _add_isolated_nodes(raw_graph: RawGraph, new_ids: np.ndarray) -> None:
    """Append nodes without edges or attributes to `raw_graph`."""
    new_count = len(new_ids)
    if not new_count:
        return
    if raw_graph.graph_table:
        raise InputError(f"the node {new_ids[0]!r} belongs to no graph of the collection")
    indices = np.concatenate([np.arange(len(raw_graph.ids)), np.full(new_count, -1)])
    raw_graph.node_columns = {
        name: take_column_rows(column, indices) for name, column in raw_graph.node_columns.items()
    }
    raw_graph.ids = np.concatenate([raw_graph.ids, new_ids])
    raw_graph.splits = [np.pad(split, (0, new_count)) for split in raw_graph.splits]
    if raw_graph.features is not None:
        raw_graph.features = sparse.csr_array(raw_graph.features)
        raw_graph.features.resize((len(raw_graph.ids), raw_graph.features.shape[1]))
    raw_graph.notes.append(f"{new_count:,} node(s) of the node table have no edges.")
