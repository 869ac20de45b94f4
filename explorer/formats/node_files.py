"""Loading of a node table from a separate file."""

import tempfile
from pathlib import Path

from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.archives import decompress_file
from explorer.formats.error_context import add_path_to_errors


def attach_node_file(raw_graph: RawGraph, path: Path, options: ImportOptions) -> Job[None]:
    """Join the node table in the file `path`, which may be compressed, to `raw_graph`.

    Raises:
        InputError: If the file cannot be read, or no column has the graph's node ids.
    """
    yield Progress(f"Reading {path.name}")
    from explorer.formats.tables.node_table import attach_node_table
    from explorer.formats.tables.table_files import create_table_reader

    with add_path_to_errors(path), tempfile.TemporaryDirectory() as temporary_directory:
        check_size_limits(byte_count=path.stat().st_size)
        raw_graph.input_paths += (path.absolute(),)
        table_path = yield from decompress_file(path, Path(temporary_directory))
        yield from attach_node_table(raw_graph, create_table_reader(table_path, "nodes"), options)
