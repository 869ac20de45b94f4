"""Reader for the raw CSV directories of the Open Graph Benchmark: node, link and graph tasks."""

import tempfile
from pathlib import Path

import numpy as np

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph
from explorer.formats import archives
from explorer.formats.columns import to_categories
from explorer.formats.disjoint_union import build_disjoint_union
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import NON_FEATURE_REASON, build_columns, pop_splits, set_labels
from explorer.formats.text import read_numeric_csv

_FILE_STEMS = (
    "edge",
    "num-node-list",
    "num-edge-list",
    "node-feat",
    "node-label",
    "graph-label",
    "edge-feat",
)
_FILE_SUFFIXES = (".csv", ".csv.gz")


def read_ogb(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the homogeneous OGB data set whose raw directory contains the file `path`."""
    directory = path.resolve().parent
    if (directory / "relations").is_dir():
        raise InputError("heterogeneous graphs are not supported")
    node_counts = yield from _read_csv(directory, "num-node-list", is_integer=True)
    edge_counts = yield from _read_csv(
        directory, "num-edge-list", node_counts.size, is_integer=True
    )
    edge_count = edge_counts.sum()
    endpoints = yield from _read_csv(directory, "edge", edge_count, is_integer=True)
    raw_graph = build_disjoint_union(node_counts.ravel(), edge_counts.ravel(), endpoints)
    raw_graph.name = _get_dataset_name(path)

    if _find_csv(directory, "node-feat"):
        node_features = yield from _read_csv(directory, "node-feat", len(raw_graph.ids))
        _set_node_features(raw_graph, node_features)
    if _find_csv(directory, "edge-feat"):
        edge_features = yield from _read_csv(directory, "edge-feat", edge_count)
        raw_graph.edge_columns |= build_columns("edge feature", edge_features)

    # Labels and splits belong to the nodes or, in a collection, to the graphs.
    label_owner = raw_graph.graph_table or raw_graph
    label_stem = "graph-label" if raw_graph.graph_table else "node-label"
    if _find_csv(directory, label_stem):
        labels = yield from _read_csv(directory, label_stem, len(label_owner.ids))
        set_labels(label_owner, "label", labels)
    yield from _read_attributes(directory, raw_graph, edge_count)
    for split_directory in sorted(directory.parent.glob("split/*/")):
        splits = yield from _read_splits(split_directory, len(label_owner.ids))
        label_owner.splits += splits
    return raw_graph


def _get_dataset_name(path: Path) -> str:
    """Return the name of the data set's directory, or "" if num-node-list.csv is missing."""
    directory = path.resolve().parent
    if not _find_csv(directory, "num-node-list"):
        return ""
    return directory.parent.name if directory.name == "raw" else directory.name


def _find_csv(directory: Path, stem: str) -> Path | None:
    for suffix in _FILE_SUFFIXES:
        path = directory / (stem + suffix)
        if path.is_file():
            return path
    return None


def _read_csv(
    directory: Path, stem: str, expected_row_count: int | None = None, *, is_integer: bool = False
) -> Job[np.ndarray]:
    """Read a plain or gzipped CSV file as a matrix. Empty cells of a float file become NaN."""
    path = _find_csv(directory, stem)
    if path is None:
        raise InputError(f"{stem}.csv is missing")
    yield Progress(f"Reading {path.name}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        uncompressed_path = yield from archives.decompress_file(path, Path(temporary_directory))
        matrix = read_numeric_csv(
            uncompressed_path, as_integers=is_integer, allow_missing=not is_integer
        )
    if expected_row_count is not None and len(matrix) != expected_row_count:
        raise InputError(f"{path.name}: expected {expected_row_count:,} rows, got {len(matrix):,}")
    return matrix


def _set_node_features(raw_graph: RawGraph, features: np.ndarray) -> None:
    """Set the features. Integers in a collection are OGB's categorical codes of atom properties."""
    if raw_graph.graph_table and not (features % 1).any():
        columns = build_columns("node feature", features)
        raw_graph.node_columns |= {name: to_categories(column) for name, column in columns.items()}
        raw_graph.label_column = next(iter(columns))
    else:
        raw_graph.features = features


def _read_attributes(directory: Path, raw_graph: RawGraph, edge_count: int) -> Job[None]:
    """Add each node_NAME.csv and edge_NAME.csv in `directory` as the attribute NAME."""
    stems = {path.name.partition(".")[0] for path in directory.glob("*_*.csv*")}
    for stem in sorted(stems):
        if stem.startswith("node_"):
            values = yield from _read_csv(directory, stem, len(raw_graph.ids))
            columns = build_columns(stem.removeprefix("node_"), values)
            raw_graph.node_columns |= columns
            raw_graph.excluded_columns |= dict.fromkeys(columns, NON_FEATURE_REASON)
        elif stem.startswith("edge_"):
            values = yield from _read_csv(directory, stem, edge_count)
            raw_graph.edge_columns |= build_columns(stem.removeprefix("edge_"), values)


def _read_splits(directory: Path, row_count: int) -> Job[list[np.ndarray]]:
    """Return the split in `directory` as a list, which is empty if it has no index files."""
    index_arrays = {}
    for subset in ("train", "valid", "test"):
        if _find_csv(directory, subset):
            indices = yield from _read_csv(directory, subset, is_integer=True)
            index_arrays[f"{subset}_idx"] = indices.ravel()
    return pop_splits(index_arrays, row_count)


FORMAT = FileFormat(
    title="OGB",
    patterns=tuple(stem + suffix for stem in _FILE_STEMS for suffix in _FILE_SUFFIXES),
    read_graph=read_ogb,
    get_dataset_name=_get_dataset_name,
    companion_globs=("node_*.csv*", "edge_*.csv*", "../split/*/*.csv*"),
)
