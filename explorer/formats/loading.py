"""Loading of a `RawGraph` from a file, a directory or an archive."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.archives import (
    ARCHIVE_SUFFIXES,
    MAX_ARCHIVE_DEPTH,
    MAX_ARCHIVE_MEMBERS,
    extract_archive,
)
from explorer.formats.detection import (
    detect_format,
    find_companion_table,
    find_format_by_name,
    is_node_table,
    list_input_paths,
    select_graph_files,
)
from explorer.formats.error_context import add_path_to_errors
from explorer.formats.node_files import attach_node_file

_MAX_DIRECTORY_DEPTH = 3


def load_raw_graph(path: Path, options: ImportOptions, archive_depth: int = 0) -> Job[RawGraph]:
    """Load the graph in a file, a directory or an archive.

    A node table in the directory or archive is joined to the graph, unless `options.nodes` is set.
    If `path` is a node table, the edge list next to it is loaded too.

    Args:
        path: The file, directory or archive.
        options: The import options.
        archive_depth: The number of archives from which `path` was extracted.

    Raises:
        InputError: If there is not exactly one readable graph. The message names the file.
    """
    with add_path_to_errors(path):
        if path.is_dir():
            paths = list(islice(_iter_files(path), MAX_ARCHIVE_MEMBERS))
            return (yield from _load_from_files(paths, options, archive_depth))
        check_size_limits(byte_count=path.stat().st_size)
        if path.suffix.lower() in ARCHIVE_SUFFIXES and not find_format_by_name(path):
            return (yield from _load_archive(path, options, archive_depth))
        edge_path = find_companion_table(path) if is_node_table(path) else None
        if edge_path:
            return (yield from _load_from_files([edge_path, path], options, archive_depth))
        return (yield from _load_file(path, options))


def _iter_files(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory`, level by level."""
    for depth in range(_MAX_DIRECTORY_DEPTH):
        for path in directory.glob("*/" * depth + "*"):
            if path.is_file():
                yield path


def _load_file(path: Path, options: ImportOptions) -> Job[RawGraph]:
    yield Progress(f"Reading {path.name}")
    file_format = detect_format(path)
    raw_graph = yield from file_format.read_graph(path, options)
    raw_graph.input_paths += list_input_paths(path, file_format)
    if not raw_graph.name:
        # KONECT names its edge lists out.NAME.
        raw_graph.name = path.name.removeprefix("out.").partition(".")[0]
    return raw_graph


def _load_archive(path: Path, options: ImportOptions, archive_depth: int) -> Job[RawGraph]:
    if archive_depth == MAX_ARCHIVE_DEPTH:
        raise InputError(f"archives nest deeper than the limit of {MAX_ARCHIVE_DEPTH}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        paths = yield from extract_archive(path, Path(temporary_directory))
        if len(paths) == 1:
            raw_graph = yield from load_raw_graph(paths[0], options, archive_depth + 1)
        else:
            raw_graph = yield from _load_from_files(paths, options, archive_depth + 1)
    raw_graph.input_paths = (path.absolute(),)
    return raw_graph


def _load_from_files(
    paths: list[Path], options: ImportOptions, archive_depth: int
) -> Job[RawGraph]:
    """Load the only graph among `paths`, and join its node table if there is one."""
    graph_path, node_table_path = select_graph_files(paths)
    raw_graph = yield from load_raw_graph(graph_path, options, archive_depth)
    if node_table_path and not options.nodes:
        yield from attach_node_file(raw_graph, node_table_path, options)
    return raw_graph
