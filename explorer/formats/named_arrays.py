"""Conversion of named arrays to a raw graph, by the keys that PyG, OGB and .npz data sets use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from explorer.core.columns import STRING_DTYPE, Categories, Column
from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, VALIDATION, find_unique_values, to_dense
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.formats.columns import infer_column
from explorer.formats.matrices import REAL_DTYPE_KINDS, from_adjacency_matrix

# The key that `np.savez` gives to its first positional argument.
UNNAMED_ARRAY_KEY = "arr_0"
LABEL_KEYS = ("y", "labels", "label", "node_labels", "node_label", "target")
# The reason in `RawGraph.excluded_columns` for a node attribute outside the feature matrix.
NON_FEATURE_REASON = "beside the features"
# A wider array is not imported as node attributes.
MAX_ATTRIBUTE_COLUMNS = 16
MAX_KEYS_IN_ERROR = 12

_EDGE_KEYS = ("edge_index", "edges", "edge_list", "edgelist")
_ENDPOINT_KEY_PAIRS = (
    ("src", "dst"),
    ("row", "col"),
    ("senders", "receivers"),
    ("source", "target"),
)
_ADJACENCY_KEYS = (
    "adj",
    "adj_matrix",
    "adjacency",
    "adjacency_matrix",
    "a",
    "matrix",
    UNNAMED_ARRAY_KEY,
)
_FEATURE_KEYS = (
    "x",
    "features",
    "node_features",
    "node_feat",
    "feat",
    "feature",
    "attr",
    "attr_matrix",
)
_NODE_ID_KEYS = ("node_names", "node_ids", "ids")
_WEIGHT_KEYS = ("edge_weight", "edge_weights", "weight", "weights")
_SUBSET_NAMES = {TRAIN: ("train",), VALIDATION: ("val", "valid", "validation"), TEST: ("test",)}
_MASK_KEY_TEMPLATES = ("{}_mask", "{}_masks", "{}_idx", "{}_index", "idx_{}")


def from_arrays(named_arrays: Mapping[str, Any]) -> RawGraph:
    """Convert named arrays to a raw graph.

    Args:
        named_arrays: Dense or sparse arrays under case-insensitive keys such as `edge_index`, `x`,
            `y` and `train_mask`. `batch`, the graph index of each node, makes the result a
            collection. Any other array with one row per node or per edge becomes an attribute.

    Raises:
        InputError: If there are no edges, an array is invalid, or the node counts differ.
    """
    arrays = {key.lower(): array for key, array in named_arrays.items()}
    raw_graph = _pop_edges(arrays)
    features = _pop_first(arrays, _FEATURE_KEYS)
    labels = _pop_first(arrays, LABEL_KEYS)
    batch = arrays.pop("batch", None)
    node_ids = _pop_first(arrays, _NODE_ID_KEYS)
    node_count = _infer_node_count(
        node_arrays=[features, batch, node_ids],
        labels=labels,
        num_nodes=arrays.pop("num_nodes", None),
        min_node_count=len(raw_graph.ids),
    )
    raw_graph.ids = (
        build_sequential_ids(node_count) if node_ids is None else node_ids.astype(STRING_DTYPE)
    )
    if features is not None:
        _set_features(raw_graph, features, node_count, arrays.pop("attr_names", ()))

    # Labels and splits belong to the nodes or, in a collection, to the graphs.
    label_owner = raw_graph
    if batch is not None and len(batch) and batch.max() > 0:
        raw_graph.membership = batch
        raw_graph.graph_table = RawGraph(ids=build_sequential_ids(int(batch.max()) + 1))
        if labels is None or labels.shape[:1] != (node_count,):
            label_owner = raw_graph.graph_table
    if labels is not None and labels.shape[:1] == (len(label_owner.ids),):
        set_labels(label_owner, "label", to_dense(labels), arrays.pop("class_names", None))
    elif labels is not None:
        raw_graph.notes.append(
            f"Passed over labels of shape {labels.shape}: they are not the nodes'."
        )
    label_owner.splits = pop_splits(arrays, len(label_owner.ids))
    _add_attributes(raw_graph, arrays)
    return raw_graph


def has_edges(arrays: Mapping[str, Any]) -> bool:
    """Return whether `arrays` has an edge list or an adjacency matrix.

    An unnamed array counts as an adjacency matrix only if it is square.
    """
    keys = {
        key.lower()
        for key, array in arrays.items()
        if key != UNNAMED_ARRAY_KEY or (array.ndim == 2 and array.shape[0] == array.shape[1])
    }
    if keys & {*_EDGE_KEYS, *_ADJACENCY_KEYS}:
        return True
    return any(keys.issuperset(key_pair) for key_pair in _ENDPOINT_KEY_PAIRS)


def build_columns(name: str, values: np.ndarray) -> dict[str, Column]:
    """Convert an array of shape (row_count,) or (row_count, column_count) to named columns.

    A single column is called `name`. Several columns get the suffixes 1, 2 and so on.

    >>> list(build_columns("size", np.zeros(3))), list(build_columns("size", np.zeros((3, 2))))
    (['size'], ['size 1', 'size 2'])
    """
    matrix = values[:, None] if values.ndim == 1 else values
    column_count = matrix.shape[1]
    is_text = matrix.dtype.kind in "UST"
    columns: dict[str, Column] = {}
    for number, column in enumerate(matrix.T, 1):
        column_name = name if column_count == 1 else f"{name} {number}"
        if is_text:
            columns[column_name] = infer_column(column.astype(STRING_DTYPE).tolist())
        else:
            columns[column_name] = column.astype(np.float64)
    return columns


def set_labels(
    raw_graph: RawGraph, name: str, labels: np.ndarray, class_names: np.ndarray | None = None
) -> None:
    """Add label columns to `raw_graph`, and make the first one its default label.

    Args:
        raw_graph: Graph to modify.
        name: Name of the label column.
        labels: Shape (row_count,) or (row_count, column_count). One-hot rows are decoded to class
            indices. Any other matrix gives several label columns.
        class_names: Name of each class, used if `labels` holds class indices.
    """
    if _is_one_hot(labels):
        labels = np.where(labels.any(axis=1), labels.argmax(axis=1), np.nan)
    columns = build_columns(name, labels)
    if (
        class_names is not None
        and labels.ndim == 1
        and np.isin(labels, range(-1, len(class_names))).all()
    ):
        category_names = tuple(class_names.astype(STRING_DTYPE).tolist())
        columns = {name: Categories(labels.astype(np.int32), category_names)}
    raw_graph.node_columns |= columns
    raw_graph.excluded_columns |= dict.fromkeys(columns, "a label")
    raw_graph.label_column = next(iter(columns))
    if len(columns) > 1:
        raw_graph.notes.append(
            f"There are {len(columns):,} label columns; the first is the default."
        )


def pop_splits(arrays: dict[str, Any], node_count: int) -> list[np.ndarray]:
    """Remove the train, validation and test masks from `arrays` and return them as splits.

    Args:
        arrays: Named arrays. A mask holds booleans, zeros and ones, or node indices. A 2-D mask
            holds one split per row or per column. A 1-D mask applies to every split.
        node_count: Number of nodes, or of graphs if the masks select graphs.

    Returns:
        One array of shape (node_count,) per split, with `TRAIN`, `VALIDATION`, `TEST` or 0.

    Raises:
        InputError: If an index is out of range, or two subsets of a split overlap.
    """
    masks_by_subset = {}
    for subset, names in _SUBSET_NAMES.items():
        keys = [template.format(name) for template in _MASK_KEY_TEMPLATES for name in names]
        masks = _pop_first(arrays, keys)
        if masks is not None:
            is_split_per_column = masks.ndim == 2 and len(masks) == node_count
            masks_by_subset[subset] = masks.T if is_split_per_column else np.atleast_2d(masks)

    splits = []
    for split_index in range(max(map(len, masks_by_subset.values()), default=0)):
        split = np.zeros(node_count, np.int8)
        for subset, masks in masks_by_subset.items():
            nodes = _convert_mask_to_indices(masks[split_index % len(masks)], node_count)
            if split[nodes].any():
                raise InputError(
                    f"the train, validation and test sets of split {split_index} overlap"
                )
            split[nodes] = subset
        splits.append(split)
    return splits


def _pop_first(arrays: dict[str, Any], keys: Sequence[str]) -> Any:
    """Remove and return the array under the first of `keys` that is present, or None."""
    for key in keys:
        if key in arrays:
            return arrays.pop(key)
    return None


def _pop_edges(arrays: dict[str, Any]) -> RawGraph:
    """Remove the edges from `arrays`, and return a graph with nodes up to the largest endpoint."""
    is_edge_index = "edge_index" in arrays
    endpoints = _pop_first(arrays, _EDGE_KEYS)
    if endpoints is not None:
        return _convert_endpoints(endpoints, is_edge_index=is_edge_index)
    for source_key, target_key in _ENDPOINT_KEY_PAIRS:
        if source_key in arrays and target_key in arrays:
            endpoints = np.stack([arrays.pop(source_key), arrays.pop(target_key)])
            return _convert_endpoints(endpoints, is_edge_index=True)
    adjacency = _pop_first(arrays, _ADJACENCY_KEYS)
    if adjacency is None:
        keys = ", ".join(list(arrays)[:MAX_KEYS_IN_ERROR]) or "no arrays"
        raise InputError(f"expected an edge array such as edge_index, edges or adj, got {keys}")
    return from_adjacency_matrix(adjacency)


def _convert_endpoints(endpoints: np.ndarray, *, is_edge_index: bool) -> RawGraph:
    """Convert node indices of shape (2, edge_count) or (edge_count, 2) to a raw graph.

    `is_edge_index` selects PyG's conventions: each column of a (2, 2) array is an edge, and the
    graph is directed unless every edge is stored in both directions.
    """
    if not endpoints.size:
        endpoints = np.zeros((2, 0), np.int64)
    elif endpoints.ndim == 2 and endpoints.shape[1] == 2:
        if not (is_edge_index and len(endpoints) == 2):
            endpoints = endpoints.T
    if endpoints.ndim != 2 or len(endpoints) != 2 or not _is_integer_valued(endpoints):
        raise InputError(
            "edges must be pairs of integers, "
            f"got shape {endpoints.shape} and dtype {endpoints.dtype}"
        )
    if endpoints.min(initial=0) < 0:
        raise InputError(f"node indices of edges must be non-negative, got {endpoints.min()}")
    node_ids = build_sequential_ids(int(endpoints.max(initial=-1)) + 1)
    sources, targets = endpoints.astype(np.int64)
    return RawGraph(
        ids=node_ids,
        sources=sources,
        targets=targets,
        directed=is_edge_index and not _is_symmetric(sources, targets),
    )


def _is_integer_valued(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return not (values % 1).any()
    return values.dtype.kind in "iu"


def _is_symmetric(sources: np.ndarray, targets: np.ndarray) -> bool:
    """Return whether each edge has a reverse edge. Both endpoints are packed into one int64."""
    forward_keys = find_unique_values(sources << 32 | targets)
    reverse_keys = find_unique_values(targets << 32 | sources)
    return np.array_equal(forward_keys, reverse_keys)


def _is_one_hot(labels: np.ndarray) -> bool:
    """Return whether `labels` is a one-hot matrix. A row of zeros is a missing label."""
    is_binary_matrix = labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all()
    return bool(is_binary_matrix and labels.sum(axis=1).max() == 1)


def _infer_node_count(
    node_arrays: Sequence[Any], labels: Any, num_nodes: np.ndarray | None, min_node_count: int
) -> int:
    """Return the node count given by the first argument that determines it.

    Args:
        node_arrays: Arrays with one row per node, or None for each absent array.
        labels: Label array or None. `num_nodes` takes precedence, as labels may be per graph.
        num_nodes: Declared node count of the graph or of each graph, or None.
        min_node_count: Number of nodes that the edges require.
    """
    row_counts = [array.shape[0] for array in node_arrays if array is not None and array.ndim]
    if row_counts:
        node_count = row_counts[0]
    elif num_nodes is not None:
        node_count = int(np.sum(num_nodes))
    elif labels is not None and labels.ndim:
        node_count = max(labels.shape[0], min_node_count)
    else:
        node_count = min_node_count
    if len(set(row_counts)) > 1:
        listing = ", ".join(f"{row_count:,}" for row_count in row_counts)
        raise InputError(f"the node arrays must have equal row counts, got {listing}")
    if node_count < min_node_count:
        raise InputError(
            f"the edges refer to {min_node_count:,} nodes, but the other arrays have {node_count:,}"
        )
    return int(node_count)


def _set_features(
    raw_graph: RawGraph, features: Any, node_count: int, feature_names: Sequence[Any]
) -> None:
    """Set the feature matrix, and `feature_names` if there is one per column."""
    if features.dtype.kind not in REAL_DTYPE_KINDS:
        raise InputError(f"features must be real-valued, got dtype {features.dtype}")
    if not sparse.issparse(features):
        features = features.reshape(node_count, -1)
    raw_graph.features = features
    if len(feature_names) == features.shape[1]:
        raw_graph.feature_names = tuple(map(str, feature_names))


def _convert_mask_to_indices(mask: np.ndarray, node_count: int) -> np.ndarray:
    """Return the nodes that `mask` selects with booleans, zeros and ones, or node indices."""
    if len(mask) == node_count and np.isin(mask, (0, 1)).all():
        return np.flatnonzero(mask)
    if mask.dtype.kind not in "iu" or not ((mask >= 0) & (mask < node_count)).all():
        raise InputError(f"node indices of a split must be integers from 0 to {node_count - 1}")
    return mask


def _add_attributes(raw_graph: RawGraph, arrays: Mapping[str, Any]) -> None:
    """Add each array with one row per edge or per node as attribute columns."""
    for key, array in arrays.items():
        if (
            not isinstance(array, np.ndarray)
            or array.ndim not in (1, 2)
            or array.dtype.kind not in REAL_DTYPE_KINDS + "US"
        ):
            continue
        is_weight = key in _WEIGHT_KEYS
        if (key.startswith("edge") or is_weight) and len(array) == len(raw_graph.sources):
            raw_graph.edge_columns |= build_columns("weight" if is_weight else key, array)
        elif len(array) == len(raw_graph.ids) and array.size <= MAX_ATTRIBUTE_COLUMNS * len(array):
            columns = build_columns(key, array)
            if key == "pos":
                columns = dict(zip("xyz", columns.values(), strict=False))
            raw_graph.node_columns |= columns
            raw_graph.excluded_columns |= dict.fromkeys(columns, NON_FEATURE_REASON)
