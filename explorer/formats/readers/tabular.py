"""Reader for tables in delimited text, Parquet files and workbooks."""

from pathlib import Path

from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph
from explorer.formats.file_format import FileFormat
from explorer.formats.readers.molecules import find_smiles_column, from_smiles_table

_TEXT_EXTENSIONS = ("csv", "tsv", "tab", "txt", "dat", "edges", "edgelist", "el", "ncol", "cites")
_BINARY_EXTENSIONS = ("parquet", "pq", "xlsx", "xlsm", "xls", "ods")
_KONECT_PATTERN = "out.*"


def read_table(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read an edge list, an adjacency matrix or a table of SMILES strings.

    The node sheet of a workbook is joined to the graph, unless `options.nodes` is set.
    """
    from explorer.formats.tables import adjacency_matrix, edge_list, node_table, table_files

    table = table_files.create_table_reader(path, "edges")(options.header, options.decimal)
    smiles_column = find_smiles_column(table.cells.columns, options)
    if smiles_column:
        return (yield from from_smiles_table(table, smiles_column))

    yield Progress("Detecting column roles", partial_result=table.build_preview("edges"))
    matrix_table = (
        None if options.table == "edges" else adjacency_matrix.detect_matrix_layout(table, options)
    )
    if matrix_table:
        yield Progress("Reading the adjacency matrix", partial_result=table.build_preview("matrix"))
        raw_graph = adjacency_matrix.read_adjacency_matrix(matrix_table)
    else:
        raw_graph = yield from edge_list.read_edge_list(table, options)

    node_sheet = None if options.nodes else table_files.create_node_sheet_reader(path)
    if node_sheet:
        yield from node_table.attach_node_table(raw_graph, node_sheet, options)
    return raw_graph


FORMAT = FileFormat(
    title="Table",
    patterns=(
        *(f"*.{extension}" for extension in _TEXT_EXTENSIONS + _BINARY_EXTENSIONS),
        _KONECT_PATTERN,
    ),
    read_graph=read_table,
)
