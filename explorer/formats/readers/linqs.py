"""Reader for the LINQS citation data sets.

Each line of NAME.cites has the cited paper, then the citing paper. Each line of NAME.content has
a paper id, its bag-of-words features and its class.
"""

from pathlib import Path

from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress, drop_partial_results
from explorer.core.raw_graph import RawGraph
from explorer.formats.columns import take_column_rows, take_matrix_rows
from explorer.formats.error_context import add_path_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.text import find_sibling_file, require_sibling_file

# Values of `ImportOptions.header` and `ImportOptions.decimal`, which the format fixes.
_NO_HEADER = "no"
_DECIMAL_POINT = "point"


def read_linqs(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the LINQS data set that contains the file `path`. Edges point to the cited paper."""
    from explorer.formats.tables import edge_list, node_table, table_files

    cites_path = require_sibling_file(path, f"{path.stem}.cites")
    content_path = require_sibling_file(path, f"{path.stem}.content")
    with add_path_to_errors(cites_path):
        citations = table_files.create_table_reader(cites_path, "edges")(_NO_HEADER, _DECIMAL_POINT)
        edge_options = ImportOptions(source="column 2", target="column 1")
        raw_graph = yield from drop_partial_results(
            edge_list.read_edge_list(citations, edge_options)
        )

    yield Progress(f"Reading {content_path.name}")
    with add_path_to_errors(content_path):
        papers = table_files.create_table_reader(content_path, "nodes")(_NO_HEADER, _DECIMAL_POINT)
        id_column, *word_columns, label_column = papers.cells.columns
        row_indices = node_table.join_node_ids(raw_graph, papers, id_column)
        raw_graph.features = take_matrix_rows(
            papers.parse_matrix(word_columns, require_complete=True), row_indices
        )
        raw_graph.node_columns["class"] = take_column_rows(
            papers.parse_column(label_column), row_indices
        )
    raw_graph.label_column = "class"
    raw_graph.directed = True
    return raw_graph


def _get_dataset_name(path: Path) -> str:
    """Return NAME, or "" if NAME.content is missing."""
    return path.stem if find_sibling_file(path, f"{path.stem}.content") else ""


FORMAT = FileFormat(
    title="LINQS",
    patterns=("*.cites", "*.content"),
    read_graph=read_linqs,
    get_dataset_name=_get_dataset_name,
)
