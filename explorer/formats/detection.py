"""Detection of a file's format, and of the graph and node table among several files."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from explorer.core.discovery import collect_declarations
from explorer.core.errors import InputError
from explorer.formats.archives import ARCHIVE_SUFFIXES, DECOMPRESSORS
from explorer.formats.file_format import FileFormat
from explorer.formats.readers import tabular
from explorer.formats.text import find_sibling_file

_READER_PACKAGE = "explorer.formats.readers"

_HEADER_BYTES = 2**14
_UTF8_BOM = b"\xef\xbb\xbf"
# With these extensions, the content decides the format.
_GENERIC_SUFFIXES = ("", ".txt", ".xml", ".dat")
_ZIP_BASED_SUFFIXES = (".npz", ".pt", ".pth", ".xlsx", ".xlsm", ".ods")
_BINARY_TYPES_BY_MAGIC = {
    b"PK\3\4": "a zip archive or a workbook",
    b"\x1f\x8b": "gzipped",
    b"%PDF": "a PDF",
}
_NODE_NAME_PATTERN = re.compile("node|vertices|vertex", re.IGNORECASE)
_EDGE_NAME_PATTERN = re.compile("edge|link", re.IGNORECASE)
_COMPANION_WORDS = (("edge", "node"), ("link", "node"), ("node", "edge"), ("node", "link"))
_IGNORED_PREFIXES = (".", "~$", "readme", "license", "release")
_MAX_PATHS_IN_ERROR = 6


class GraphFiles(NamedTuple):
    """The path of a graph file, and of its node table if it has one."""

    graph_path: Path
    node_table_path: Path | None


@cache
def get_formats() -> list[FileFormat]:
    """Return all file formats, in the order in which their name patterns are tried.

    Multi-file formats come first and tables last, because table names are the least specific.
    """
    return sorted(
        collect_declarations(_READER_PACKAGE, "FORMAT"),
        key=lambda file_format: (
            file_format.get_dataset_name is None,
            file_format is tabular.FORMAT,
        ),
    )


def find_format_by_name(path: Path) -> FileFormat | None:
    """Return the first format whose patterns match the name of `path`, or None."""
    name = path.name.lower()
    for file_format in get_formats():
        if any(fnmatchcase(name, pattern) for pattern in file_format.patterns):
            if file_format.get_dataset_name is None or file_format.get_dataset_name(path):
                return file_format
    return None


def detect_format(path: Path) -> FileFormat:
    """Return the format of a file, from its name and the signature of its content.

    A file without an extension or a signature is a table.

    Raises:
        InputError: If the file is empty, its format is unknown, or its content contradicts its
            extension.
    """
    name_format = find_format_by_name(path)
    if name_format and name_format.get_dataset_name:
        return name_format
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).removeprefix(_UTF8_BOM)
    if not header.strip():
        raise InputError("the file is empty")

    suffix = path.suffix.lower()
    content_format = _find_format_by_signature(header)
    is_mismatch = name_format and content_format is not name_format
    if content_format and is_mismatch and suffix not in _GENERIC_SUFFIXES:
        expected_suffix = content_format.patterns[0].lstrip("*")
        raise InputError(
            f"line 1: the content is {content_format.title}, but the extension is {path.suffix}; "
            f"rename it to {expected_suffix}"
        )
    if suffix not in _ZIP_BASED_SUFFIXES:
        for magic, binary_type in _BINARY_TYPES_BY_MAGIC.items():
            if header.startswith(magic):
                raise InputError(f"the file is {binary_type}, which does not match its extension")

    file_format = content_format or name_format
    if file_format:
        return file_format
    if not suffix:
        return tabular.FORMAT
    raise InputError(
        f"{path.suffix} is not the extension of a known format; for an edge list, use .txt"
    )


def list_input_paths(path: Path, file_format: FileFormat) -> tuple[Path, ...]:
    """Return the absolute paths of the files that `file_format` reads when it opens `path`."""
    paths = [path]
    if file_format.get_dataset_name:
        dataset_name = file_format.get_dataset_name(path)
        paths += [
            candidate
            for candidate in path.parent.iterdir()
            if _get_dataset_name(candidate) == dataset_name
        ]
    for pattern in file_format.companion_globs:
        paths += path.resolve().parent.glob(pattern)
    return tuple(input_path.absolute() for input_path in paths)


def find_companion_table(path: Path) -> Path | None:
    """Return the node table next to an edge table, or the reverse, judging by the file names."""
    name = path.name.lower()
    for word, companion_word in _COMPANION_WORDS:
        if word in name and _is_table(path):
            companion_path = find_sibling_file(path, name.replace(word, companion_word))
            if companion_path:
                return companion_path
    return None


def is_node_table(path: Path) -> bool:
    """Return whether `path` is a table whose name mentions nodes but not edges."""
    if not _NODE_NAME_PATTERN.search(path.name) or _EDGE_NAME_PATTERN.search(path.name):
        return False
    return _is_table(path)


def select_graph_files(paths: Sequence[Path]) -> GraphFiles:
    """Select the only graph among `paths`, and its node table if there is one.

    Raises:
        InputError: If there is no graph, or there are several graphs or node tables.
    """
    paths = sorted(path for path in paths if not path.name.lower().startswith(_IGNORED_PREFIXES))
    # The files next to a multi-file dataset are its documentation, or are derived from it.
    graph_paths = _select_dataset_files(paths)
    node_table_paths: list[Path] = []
    if not graph_paths:
        candidates = [path for path in paths if find_format_by_name(_strip_compression(path))]
        if not candidates:
            candidates = [path for path in paths if path.suffix.lower() in ARCHIVE_SUFFIXES]
        node_table_paths = _select_node_tables(candidates)
        graph_paths = [path for path in candidates if path not in node_table_paths]

    if not graph_paths:
        raise InputError("no graph file was found")
    if len(graph_paths) > 1 or len(node_table_paths) > 1:
        examples = [*graph_paths, *node_table_paths][:_MAX_PATHS_IN_ERROR]
        names = ", ".join(f"{path.parent.name}/{path.name}" for path in examples)
        raise InputError(f"several graphs were found; open one, such as {names}")
    return GraphFiles(
        graph_path=graph_paths[0],
        node_table_path=node_table_paths[0] if node_table_paths else None,
    )


def _find_format_by_signature(header: bytes) -> FileFormat | None:
    for file_format in get_formats():
        signature = file_format.signature
        if signature and re.match(signature, header, re.IGNORECASE | re.DOTALL):
            return file_format
    return None


def _get_dataset_name(path: Path) -> str:
    """Return the name of the multi-file dataset that `path` belongs to, or ""."""
    file_format = find_format_by_name(path)
    return (
        file_format.get_dataset_name(path) if file_format and file_format.get_dataset_name else ""
    )


def _is_table(path: Path) -> bool:
    """Return whether `path` is named like a table, and is no part of a multi-file dataset."""
    file_format = find_format_by_name(_strip_compression(path))
    return file_format is tabular.FORMAT and not _get_dataset_name(path)


def _strip_compression(path: Path) -> Path:
    """Return `path` without a compression suffix such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def _select_dataset_files(paths: list[Path]) -> list[Path]:
    """Return one file of each multi-file dataset among `paths`."""
    paths_by_dataset = {}
    for path in paths:
        dataset_name = _get_dataset_name(path)
        if dataset_name:
            paths_by_dataset[path.parent, dataset_name] = path
    return list(paths_by_dataset.values())


def _select_node_tables(paths: list[Path]) -> list[Path]:
    """Return the files named like node tables or, of two files, the one that has no edges."""
    node_table_paths = [path for path in paths if is_node_table(path)]
    if node_table_paths or len(paths) != 2:
        return node_table_paths
    other_tables = [
        path for path in paths if _is_table(path) and not _EDGE_NAME_PATTERN.search(path.name)
    ]
    if len(other_tables) == 1 and ".txt" not in other_tables[0].name:
        return other_tables
    return []
