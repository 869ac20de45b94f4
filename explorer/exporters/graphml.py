"""GraphML export of a graph with its node and edge attributes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TextIO

import numpy as np
import polars as pl

from explorer.core.columns import Column
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.exporters.tables import to_series

type _Tag = Literal["node", "edge"]

_XML_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\n": "&#10;",
    "\r": "&#13;",
    "\t": "&#9;",
}
_INVALID_XML_CHARACTERS = r"[\x00-\x1f\u{fffe}\u{ffff}]"
_MAX_CELLS_PER_CHUNK = 500_000
_MAX_ID_COLUMNS = 2  # an edge's source and target


def write_graphml(graph: Graph, node_columns: Mapping[str, Column], path: Path) -> Job[None]:
    """Write `graph` to `path` as GraphML.

    The edges and their attributes are those of `graph.stored_edges`, if the graph has them.

    Args:
        graph: The graph to write.
        node_columns: The node attributes to write, by name. Missing values are omitted.
        path: The output file.
    """
    ids = to_series(graph.ids)
    if graph.collection:
        # Node ids are unique only within each graph of a collection.
        ids = to_series(graph.collection.ids[graph.membership]) + "/" + ids
    ids = _escape_xml(ids)

    edge_columns: Mapping[str, Column] = {}
    if graph.stored_edges:
        sources = graph.stored_edges.sources
        targets = graph.stored_edges.targets
        edge_columns = graph.stored_edges.attributes
    else:
        sources, targets = graph.edges.T

    edge_default = "directed" if graph.directed else "undirected"
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        _write_keys(file, "node", node_columns)
        _write_keys(file, "edge", edge_columns)
        file.write(f'<graph edgedefault="{edge_default}">\n')
        for rows in _split_rows(len(ids), len(node_columns)):
            yield Progress(f"Writing the nodes of {path.name}", rows.start / len(ids))
            indices = np.arange(rows.start, rows.stop)
            start_tags = '<node id="' + ids.gather(indices) + '">'
            file.write(_format_elements("node", start_tags, node_columns, indices))
        for rows in _split_rows(len(sources), len(edge_columns)):
            yield Progress(f"Writing the edges of {path.name}", rows.start / len(sources))
            indices = np.arange(rows.start, rows.stop)
            source_ids = ids.gather(sources[indices])
            target_ids = ids.gather(targets[indices])
            start_tags = '<edge source="' + source_ids + '" target="' + target_ids + '">'
            file.write(_format_elements("edge", start_tags, edge_columns, indices))
        file.write("</graph>\n</graphml>\n")


def _escape_xml(values: pl.Series) -> pl.Series:
    """Escape `values` as XML text. Characters that XML cannot represent become U+FFFD."""
    text = values.cast(pl.String).str.replace_many(_XML_ENTITIES)
    return text.str.replace_all(_INVALID_XML_CHARACTERS, "\ufffd")


def _get_attribute_type(column: Column) -> str:
    if not isinstance(column, np.ndarray) or column.dtype.kind == "T":
        return "string"
    return "double" if column.dtype.kind == "f" else "long"


def _format_key_id(tag: _Tag, column_index: int) -> str:
    return f"{tag[0]}{column_index}"


def _write_keys(file: TextIO, tag: _Tag, columns: Mapping[str, Column]) -> None:
    """Write a `<key>` element that declares the name and type of each column."""
    names = _escape_xml(pl.Series(list(columns), dtype=pl.String))
    for index, (name, column) in enumerate(zip(names, columns.values(), strict=True)):
        file.write(
            f'<key id="{_format_key_id(tag, index)}" for="{tag}" '
            f'attr.name="{name}" attr.type="{_get_attribute_type(column)}"/>\n'
        )


def _split_rows(row_count: int, column_count: int) -> list[range]:
    """Split `row_count` rows into chunks of at most `_MAX_CELLS_PER_CHUNK` cells."""
    chunk_size = max(_MAX_CELLS_PER_CHUNK // (column_count + _MAX_ID_COLUMNS), 1)
    return [
        range(start, min(start + chunk_size, row_count))
        for start in range(0, row_count, chunk_size)
    ]


def _format_elements(
    tag: _Tag, start_tags: pl.Series, columns: Mapping[str, Column], rows: np.ndarray
) -> str:
    """Return one line of XML for each of `rows`, with a `<data>` child for each non-null value."""
    data_elements = []
    for index, column in enumerate(columns.values()):
        values = _escape_xml(to_series(column[rows]))
        data_elements.append(f'<data key="{_format_key_id(tag, index)}">' + values + "</data>")
    lines = pl.concat_str(start_tags, *data_elements, pl.lit(f"</{tag}>\n"), ignore_nulls=True)
    return pl.select(lines).to_series().str.join().item()
