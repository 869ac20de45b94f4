"""Conversion of an edge list, a table with one row per edge, to a `RawGraph`."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from explorer.core.errors import InputError
from explorer.core.import_options import NO_COLUMN, ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import (
    WEIGHT_NAMES,
    drop_ignored_names,
    find_column,
    normalize_name,
    require_column,
)
from explorer.formats.matrices import build_bipartite_graph
from explorer.formats.tables.dialect import SOURCE_NAMES, TARGET_NAMES, is_number
from explorer.formats.tables.factorization import factorize_strings, sort_factorization
from explorer.formats.tables.table import Table, to_string_array

# The normalized names of the index column that pandas and R add.
_INDEX_NAMES = ("column1", "index", "unnamed0", "edgeid", "row", "no")
_THIRD_COLUMN = "column 3"
_WEIGHT_SAMPLE_SIZE = 20
_MIN_REFERENCED_IDS = 9
# Non-integer cells among integer ids are errors if there are at most 2, and at most 1 in 200.
_MAX_INVALID_IDS = 2
_MIN_CELLS_PER_INVALID_ID = 200
_MAX_IDS_FOR_SPELLING_CHECK = 50_000

# Header comments of SNAP and KONECT files.
_BIPARTITE_PATTERN = re.compile(r"^%\s*bip\b", re.MULTILINE)
_DIRECTED_PATTERN = re.compile(r"^[#%]\s*(directed|asym)\b", re.IGNORECASE | re.MULTILINE)
_EDGE_COUNT_PATTERN = re.compile(r"^#.*\bEdges: (\d{1,18})|^% (\d{1,18}) \d+ \d+", re.MULTILINE)


class _EndpointColumns(NamedTuple):
    source: str
    target: str


class _NodeIndex(NamedTuple):
    """Sorted unique ids, and the cells' indices into them, shape (column_count, row_count).

    A blank cell has the index -1.
    """

    ids: np.ndarray
    indices: np.ndarray


def read_edge_list(table: Table, options: ImportOptions) -> Job[RawGraph]:
    """Convert an edge list to a graph. The columns other than the endpoints are edge attributes.

    The first progress report has a `TablePreview` as its partial result. A row with one blank
    endpoint adds a node but no edge.

    Raises:
        InputError: If the endpoint columns cannot be determined, or an id or weight is invalid.
    """
    check_size_limits(edge_count=table.cells.height)
    endpoints = _select_endpoint_columns(table, options)
    attribute_names = [
        name for name in drop_ignored_names(table.cells.columns, options) if name not in endpoints
    ]
    weight_column = _select_weight_column(table, options.weight, attribute_names)
    roles = {endpoints.source: "source", endpoints.target: "target"}
    if weight_column:
        roles[weight_column] = "weight"
    yield Progress("Indexing the nodes", partial_result=table.build_preview("edges", roles))

    raw_graph, is_edge = _build_topology(table, endpoints)
    if len(is_edge) and not is_edge.any():
        raise InputError(
            f"no row has a value in both columns {endpoints.source!r} and {endpoints.target!r}"
        )
    if not is_edge.all():
        table.notes.append(f"{(~is_edge).sum():,} row(s) with a blank end add a node and no edge.")
    _check_declared_edge_count(table)

    for name in attribute_names:
        if name == weight_column and options.edge_weights != "off":
            stored_name = name if options.weight or table.header else "weight"
            raw_graph.edge_columns[stored_name] = table.parse_numbers(name)[is_edge]
        else:
            yield Progress(f"Reading the column {name}")
            raw_graph.edge_columns[name] = table.parse_column(name, strict=False)[is_edge]
    raw_graph.notes += table.notes
    return raw_graph


def _select_endpoint_columns(table: Table, options: ImportOptions) -> _EndpointColumns:
    """Select the source and target columns: as requested, else by name, else by position."""
    names = drop_ignored_names(table.cells.columns, options)
    if len(names) < 2:
        raise InputError(f"an edge list needs two columns, source and target; got {len(names)}")
    requested_source = require_column(names, options.source) if options.source else None
    requested_target = require_column(names, options.target) if options.target else None
    if requested_source and requested_source == requested_target:
        raise InputError(f"the column {requested_source!r} cannot be both source and target")
    available = [name for name in names if name not in (requested_source, requested_target)]
    source = requested_source or find_column(available, SOURCE_NAMES)
    target = requested_target or find_column(available, TARGET_NAMES)
    if source and target:
        return _EndpointColumns(source=source, target=target)

    if not requested_source and not requested_target:
        if _is_node_table(table, names):
            raise InputError(
                "this looks like a node table; open the edge list and set nodes to this file, "
                "or set source and target to column names"
            )
        # The name of only one endpoint is too weak a hint to override the column order.
        source = None
        target = None
    available = [name for name in available if normalize_name(name) not in WEIGHT_NAMES]
    missing_count = [source, target].count(None)
    if len(available) < missing_count:
        raise InputError(f"no source or no target column among the columns {', '.join(names)}")
    if table.header and len(available) > 2 and normalize_name(available[0]) in _INDEX_NAMES:
        available = available[1:]
    source = source or available.pop(0)
    target = target or available.pop(0)
    if table.header:
        table.notes.append(f"Took the columns {source!r} and {target!r} as the ends of the edges.")
    return _EndpointColumns(source=source, target=target)


def _is_node_table(table: Table, names: list[str]) -> bool:
    """Return whether the first of `names` is an id column that the second does not refer to."""
    id_name, second_name = names[:2]
    if not table.header or not find_column([id_name], ("id", "nodeid")):
        return False
    ids = table.cells[id_name]
    if len(names) > 2 and not ids.is_unique().all():
        return False
    if len(set(table.header[:2])) < 2:
        return False
    # The columns id and parent, for example, are an edge list.
    references = table.cells[second_name].drop_nulls().unique()
    return len(references) < _MIN_REFERENCED_IDS or not references.is_in(ids.implode()).all()


def _select_weight_column(table: Table, requested: str, names: list[str]) -> str | None:
    """Select the weight among `names`: as requested, by name, or a numeric third column."""
    if requested:
        return None if requested.lower() == NO_COLUMN else require_column(names, requested)
    if table.header or _THIRD_COLUMN not in names:
        return find_column(names, WEIGHT_NAMES)
    sample = table.cells[_THIRD_COLUMN].drop_nulls().head(_WEIGHT_SAMPLE_SIZE).to_list()
    if not sample or sum(map(is_number, sample)) < len(sample) / 2:
        return None
    # SNAP's temporal graphs have Unix timestamps in this column.
    if all(re.fullmatch(r"\d{9,13}", cell) for cell in sample):
        table.notes.append("Took the third column for times, not weights.")
        return None
    table.notes.append("Took the third column as the weights.")
    return _THIRD_COLUMN


def _build_topology(table: Table, endpoints: _EndpointColumns) -> tuple[RawGraph, np.ndarray]:
    """Return the graph without attributes, and the mask of the rows that have both endpoints."""
    if _BIPARTITE_PATTERN.search(table.comments):
        source_ids, (sources,) = _index_nodes(table, [endpoints.source])
        target_ids, (targets,) = _index_nodes(table, [endpoints.target])
        is_edge = (sources >= 0) & (targets >= 0)
        return build_bipartite_graph(
            source_ids, target_ids, sources[is_edge], targets[is_edge]
        ), is_edge
    ids, (sources, targets) = _index_nodes(table, [endpoints.source, endpoints.target])
    is_edge = (sources >= 0) & (targets >= 0)
    raw_graph = RawGraph(
        ids=ids, sources=sources[is_edge], targets=targets[is_edge], directed=_is_directed(table)
    )
    return raw_graph, is_edge


def _index_nodes(table: Table, names: list[str]) -> _NodeIndex:
    """Index the ids in the columns `names`: in numeric order if all are integers, else as text."""
    cells = pl.concat([table.parse_ids(name) for name in names])
    unsorted = factorize_strings(cells)
    unique_ids = unsorted.uniques
    integer_ids = unique_ids.cast(pl.Int64, strict=False)
    if integer_ids.has_nulls():
        _check_non_integer_ids(table, names, cells, unique_ids.filter(integer_ids.is_null()))
        _report_similar_ids(table, unique_ids)
    # The integers only define the order: "007" and "7" remain distinct ids.
    is_numeric = not integer_ids.has_nulls() and integer_ids.n_unique() == len(integer_ids)
    ids, codes = sort_factorization(unsorted, integer_ids if is_numeric else unique_ids)
    return _NodeIndex(ids=to_string_array(ids), indices=codes.reshape(len(names), -1))


def _check_non_integer_ids(
    table: Table, names: list[str], cells: pl.Series, non_integer_ids: pl.Series
) -> None:
    """Raise `InputError` for a rare word among integer ids: it is a corrupt row or a footer.

    `cells` is the concatenation of the columns `names`.
    """
    if len(non_integer_ids) > _MAX_INVALID_IDS:
        return
    is_invalid = cells.is_in(non_integer_ids.implode()).fill_null(False)
    if is_invalid.sum() > min(_MAX_INVALID_IDS, len(cells) // _MIN_CELLS_PER_INVALID_ID):
        return
    row_count = table.cells.height
    column_index = int(is_invalid.arg_true()[0]) // row_count
    raise table.build_cell_error(
        names[column_index],
        is_invalid.slice(column_index * row_count, row_count),
        "is not an integer, unlike the other ids",
    )


def _report_similar_ids(table: Table, unique_ids: pl.Series) -> None:
    """Add a note if some ids differ only in case, Unicode form or a trailing period."""
    if len(unique_ids) > _MAX_IDS_FOR_SPELLING_CHECK:
        return
    keys = unique_ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    is_similar = keys.is_duplicated()
    if is_similar.any():
        examples = unique_ids.filter(keys == keys.filter(is_similar).min()).sort()
        table.notes.append(
            f"Kept {is_similar.sum():,} ids apart that are spelled nearly alike, "
            f"such as {examples[0]!r} and {examples[1]!r}."
        )


def _is_directed(table: Table) -> bool:
    """Return whether Gephi's Type column, or else a header comment, declares directed edges."""
    type_column = find_column(table.cells.columns, ("type",))
    if type_column:
        return bool((table.cells[type_column].str.to_lowercase() == "directed").any())
    return bool(_DIRECTED_PATTERN.search(table.comments))


def _check_declared_edge_count(table: Table) -> None:
    """Add a note if a SNAP or KONECT header declares more edges than the table has rows.

    This is no error, because some published files declare a wrong count.
    """
    match = _EDGE_COUNT_PATTERN.search(table.comments)
    if match is None:
        return
    declared_count = int(match[1] or match[2])
    if declared_count > table.cells.height:
        check_size_limits(edge_count=declared_count)
        table.notes.append(
            f"The header states {declared_count:,} edges and the file holds "
            f"{table.cells.height:,}: it may be cut short."
        )
