"""Reader for TU data sets: NAME_A.txt and NAME_graph_indicator.txt, with labels and attributes."""

import itertools
import re
from pathlib import Path

import numpy as np

from explorer.core.columns import STRING_DTYPE
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.jobs import Job, Progress
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.columns import to_categories
from explorer.formats.file_format import FileFormat
from explorer.formats.named_arrays import build_columns
from explorer.formats.text import find_sibling_file, read_numeric_csv, require_sibling_file

# The optional files are called NAME_{level}_{kind}s.txt.
_LEVELS = ("node", "edge", "graph")
_KINDS = ("label", "attribute")
_COMPANION_SUFFIXES = (
    "_graph_indicator.txt",
    *(f"_{level}_{kind}s.txt" for level, kind in itertools.product(_LEVELS, _KINDS)),
)
_SUFFIXES = ("_a.txt", *_COMPANION_SUFFIXES)
_SUFFIX_PATTERN = re.compile(f"({'|'.join(map(re.escape, _SUFFIXES))})$", re.IGNORECASE)


def read_tu(path: Path, options: ImportOptions) -> Job[RawGraph]:
    """Read the TU data set that contains the file `path`, as a collection."""
    name = _get_dataset_name(path)
    indicator_path = require_sibling_file(path, f"{name}_graph_indicator.txt")
    graph_indicator = read_numeric_csv(indicator_path, as_integers=True).ravel()
    graph_ids, graph_indices = np.unique(graph_indicator, return_inverse=True)
    node_count = len(graph_indicator)

    edge_file_name = f"{name}_A.txt"
    yield Progress(f"Reading {edge_file_name}")
    endpoints = read_numeric_csv(require_sibling_file(path, edge_file_name), as_integers=True) - 1
    if endpoints.size and endpoints.shape[1] != 2:
        raise InputError(f"{edge_file_name}: expected 2 columns, got {endpoints.shape[1]}")
    endpoints = endpoints.reshape(-1, 2)
    _check_endpoints(endpoints, graph_indices, edge_file_name)

    graphs = RawGraph(ids=graph_ids.astype(STRING_DTYPE))
    raw_graph = RawGraph(
        ids=build_sequential_ids(node_count, 1),
        sources=endpoints[:, 0],
        targets=endpoints[:, 1],
        membership=graph_indices,
        graph_table=graphs,
        name=name,
    )
    row_counts = {"node": node_count, "edge": len(endpoints), "graph": len(graph_ids)}
    columns_by_level = {
        "node": raw_graph.node_columns,
        "edge": raw_graph.edge_columns,
        "graph": graphs.node_columns,
    }
    for level, kind in itertools.product(_LEVELS, _KINDS):
        value_path = find_sibling_file(path, f"{name}_{level}_{kind}s.txt")
        if value_path is None:
            continue
        yield Progress(f"Reading {value_path.name}")
        values = read_numeric_csv(value_path)
        if len(values) != row_counts[level]:
            raise InputError(
                f"{value_path.name}: expected {row_counts[level]:,} rows, one per {level}, "
                f"got {len(values):,}"
            )
        columns = build_columns(f"{level} {kind}", values)
        if kind == "label":
            for column_name, column in columns.items():
                columns_by_level[level][column_name] = to_categories(column)
        elif level == "node":
            raw_graph.features = values
            raw_graph.feature_names = tuple(columns)
        else:
            columns_by_level[level].update(columns)

    raw_graph.label_column = next(iter(raw_graph.node_columns), "")
    if "graph label" in graphs.node_columns:
        graphs.label_column = "graph label"
    return raw_graph


def _get_dataset_name(path: Path) -> str:
    """Return NAME, or "" if the directory has no file of the data set other than NAME_A.txt."""
    name = _SUFFIX_PATTERN.sub("", path.name)
    if any(find_sibling_file(path, name + suffix) for suffix in _COMPANION_SUFFIXES):
        return name
    return ""


def _check_endpoints(endpoints: np.ndarray, graph_indices: np.ndarray, file_name: str) -> None:
    """Check that each edge connects two existing nodes of the same graph.

    Args:
        endpoints: Zero-based node indices, shape (edge_count, 2).
        graph_indices: Graph index of each node, shape (node_count,).
        file_name: Name of the edge file, for the error message.
    """
    is_invalid = ((endpoints < 0) | (endpoints >= len(graph_indices))).any(axis=1)
    if not is_invalid.any():
        is_invalid = graph_indices[endpoints[:, 0]] != graph_indices[endpoints[:, 1]]
    if is_invalid.any():
        row = is_invalid.argmax()
        source, target = endpoints[row] + 1
        raise InputError(
            f"{file_name}: line {row + 1}: {source} and {target} are not nodes of the same graph"
        )


FORMAT = FileFormat(
    title="TU collection",
    patterns=tuple(f"*{suffix}" for suffix in _SUFFIXES),
    read_graph=read_tu,
    get_dataset_name=_get_dataset_name,
)
