"""Reader for Geom-GCN data sets: out1_graph_edges.txt, out1_node_feature_label.txt and splits."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.columns import encode_multi_hot
from explorer.formats.error_context import Cursor, add_line_to_errors, add_path_to_errors
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import pop_splits, set_labels
from explorer.formats.readers.npz import read_arrays
from explorer.formats.text import find_sibling_file, read_text, require_sibling_file

_EDGE_FILE_NAME = "out1_graph_edges.txt"
_NODE_FILE_NAME = "out1_node_feature_label.txt"


class _NodeRow(NamedTuple):
    node_id: np.int64
    features: np.ndarray
    label: np.int64


class _NodeFile(NamedTuple):
    """Rows of the node file, sorted by node id.

    If `has_feature_indices` is true, as in the film data set, a row lists the indices of its
    nonzero binary features instead of the values of all features.
    """

    rows: list[_NodeRow]
    has_feature_indices: bool


def read_geom_gcn(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the Geom-GCN data set that contains the file `path`."""
    node_file = _read_node_file(require_sibling_file(path, _NODE_FILE_NAME))
    rows = node_file.rows
    if not rows or [int(row.node_id) for row in rows] != list(range(len(rows))):
        raise InputError(f"{_NODE_FILE_NAME}: node ids must be consecutive integers from 0")

    yield Progress(f"Reading {_EDGE_FILE_NAME}")
    endpoints = _read_edge_file(require_sibling_file(path, _EDGE_FILE_NAME))
    edges = {(source, target) for source, target in endpoints.tolist()}
    raw_graph = RawGraph(
        ids=build_sequential_ids(len(rows)),
        sources=endpoints[:, 0],
        targets=endpoints[:, 1],
        directed=any((target, source) not in edges for source, target in edges),
        name=_get_dataset_name(path),
    )
    if node_file.has_feature_indices:
        raw_graph.features = encode_multi_hot(
            [row.features.astype(np.int64).tolist() for row in rows]
        )
    else:
        raw_graph.features = sparse.csr_array(np.stack([row.features for row in rows]))
    set_labels(raw_graph, "label", np.array([row.label for row in rows]))

    for split_path in _find_split_files(path.resolve().parent):
        with add_path_to_errors(split_path):
            raw_graph.splits += pop_splits(read_arrays(split_path), len(rows))
    return raw_graph


def _get_dataset_name(path: Path) -> str:
    """Return the name of the data set's directory, or "" if the node file is missing."""
    directory = path.resolve().parent
    if directory.name == "raw":
        directory = directory.parent
    return directory.name if find_sibling_file(path, _NODE_FILE_NAME) else ""


def _read_node_file(path: Path) -> _NodeFile:
    rows: list[_NodeRow] = []
    with add_path_to_errors(path), add_line_to_errors() as cursor:
        header, *lines = read_text(path).split("\n")
        has_feature_indices = "amount" in header
        for node_id, feature_list, label in _split_fields(lines, cursor, field_count=3):
            features = np.array(feature_list.split(",") if feature_list else [], np.float32)
            rows.append(
                _NodeRow(
                    node_id=np.int64(int(node_id)), features=features, label=np.int64(int(label))
                )
            )
            expected_count = len(rows[0].features)
            if not has_feature_indices and len(features) != expected_count:
                raise InputError(f"expected {expected_count:,} features, got {len(features):,}")
    rows.sort(key=lambda row: int(row.node_id))
    return _NodeFile(rows=rows, has_feature_indices=has_feature_indices)


def _read_edge_file(path: Path) -> np.ndarray:
    """Return the endpoints of the edges, shape (edge_count, 2)."""
    with add_path_to_errors(path), add_line_to_errors() as cursor:
        _header, *lines = read_text(path).split("\n")
        # Converting each value here reports an overflow with its line number.
        endpoints = [
            np.int64(int(field))
            for fields in _split_fields(lines, cursor, field_count=2)
            for field in fields
        ]
    return np.array(endpoints, np.int64).reshape(-1, 2)


def _split_fields(lines: list[str], cursor: Cursor, field_count: int) -> Iterator[list[str]]:
    """Yield the tab-separated fields of each nonblank line after the header, updating `cursor`."""
    for line_number, line in enumerate(lines, 2):
        cursor.line = line_number
        if not line.strip():
            continue
        fields = line.strip().split("\t")
        if len(fields) != field_count:
            raise InputError(
                f"expected {field_count} tab-separated fields, got {line[:40]!r}; "
                "the file may be truncated"
            )
        yield fields


def _find_split_files(directory: Path) -> list[Path]:
    """Return the split files in `directory`, or else in ../../splits, in numeric order."""
    paths = list(directory.glob("*_split_*.npz"))
    if not paths:
        candidates = directory.parent.parent.glob("splits/*.npz")
        paths = [path for path in candidates if path.name.startswith(f"{directory.name}_split_")]
    return sorted(paths, key=lambda path: (len(path.name), path.name))


FORMAT = FileFormat(
    title="Geom-GCN",
    patterns=(_EDGE_FILE_NAME, _NODE_FILE_NAME, "*_split_0.*.npz"),
    read_graph=read_geom_gcn,
    get_dataset_name=_get_dataset_name,
    companion_globs=("*_split_*.npz", "../../splits/*_split_*.npz"),
)
