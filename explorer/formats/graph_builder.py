"""Conversion of a `RawGraph` to a `Graph`, with notes on what is merged, dropped or guessed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from explorer.core.columns import Column, Matrix
from explorer.core.errors import InputError
from explorer.core.graph import TRAIN, FeatureScaling, Graph, GraphCollection, StoredEdges
from explorer.core.import_options import ImportOptions, parse_name_list
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph
from explorer.formats.adjacency import build_adjacency, select_weight_column
from explorer.formats.columns import drop_ignored_names, find_column
from explorer.formats.feature_encoding import (
    build_default_features,
    encode_features,
    select_feature_columns,
)
from explorer.formats.feature_scaling import fit_scaling
from explorer.formats.labels import (
    LabelColumn,
    encode_labels,
    pop_name_column,
    select_label_column,
)
from explorer.formats.splits import pop_stored_splits, select_split

_LONGITUDE_NAMES = ("longitude", "lon", "lng", "long")
_LATITUDE_NAMES = ("latitude", "lat")


class _NodeFeatures(NamedTuple):
    """The model's input. `scaling` is None for the default features of a featureless graph."""

    matrix: Matrix
    names: tuple[str, ...]
    scaling: FeatureScaling | None


def build_graph(raw_graph: RawGraph, options: ImportOptions) -> Job[Graph]:
    """Build the graph: merge the edges, select the label and split, and encode the features.

    Args:
        raw_graph: A reader's result. It is not modified, so it can be built again with other
            options.
        options: The roles of the columns, and the handling of weights and features.

    Raises:
        InputError: If the graph is empty or too large, or `options` do not match its columns.
    """
    _check_raw_graph(raw_graph)
    raw_graph = _copy_without_ignored_columns(raw_graph, options, notes=list(raw_graph.notes))
    activations = raw_graph.activations
    if activations:
        raw_graph.notes.append(
            f"Took {len(activations.layers):,} layer(s) of {activations.title}, row by node."
        )

    yield Progress("Merging edges")
    weight_column = select_weight_column(raw_graph, options)
    adjacency = build_adjacency(raw_graph, weight_column, options.edge_weights)

    yield Progress("Encoding features")
    collection = _build_collection(raw_graph, options)
    column_names = list(raw_graph.node_columns)
    label_column = select_label_column(raw_graph, "" if collection else options.label)
    labels = encode_labels(raw_graph, label_column)
    stored_splits = [] if collection else pop_stored_splits(raw_graph, options.split_column)
    roles = {name: "split" for name in column_names if name not in raw_graph.node_columns}
    name_column = pop_name_column(raw_graph, label_column, parse_name_list(options.features))

    if collection:
        # The targets of a collection are its graphs' labels, so node labels are features.
        target = None
        split = np.zeros(len(raw_graph.ids), np.int8)
    else:
        target = LabelColumn(name=label_column, labels=labels)
        split = select_split(stored_splits, options.split, labels, raw_graph.notes)
    feature_columns = select_feature_columns(raw_graph, options.features, target)
    features = _build_features(raw_graph, feature_columns, options.scale, split, adjacency)

    roles.update(dict.fromkeys(feature_columns, "feature"))
    if name_column:
        roles[name_column.name] = "name"
    roles[label_column] = "label"
    if collection and collection.label_column:
        graph_label_column = "graph " + collection.label_column.removeprefix("graph ")
        raw_graph.node_columns[graph_label_column] = collection.labels[collection.membership]
    return Graph(
        name=raw_graph.name or "graph",
        ids=raw_graph.ids,
        adjacency=adjacency,
        features=features.matrix,
        feature_names=features.names,
        has_features=features.scaling is not None,
        labels=labels,
        split=split,
        label_column=label_column,
        names=name_column.values if name_column else None,
        attributes=raw_graph.node_columns,
        directed=raw_graph.directed,
        notes=tuple(raw_graph.notes),
        splits=tuple(stored_splits),
        positions=None if collection else _find_positions(raw_graph, label_column),
        stored_edges=StoredEdges(
            sources=raw_graph.sources,
            targets=raw_graph.targets,
            attributes=raw_graph.edge_columns,
            weight_column=weight_column,
        ),
        collection=collection,
        activations=activations,
        column_roles={name: role for name, role in roles.items() if name},
        scaling=features.scaling,
    )


def _check_raw_graph(raw_graph: RawGraph) -> None:
    """Raise `InputError` if the graph is empty, too large, or does not match its activations."""
    node_count = len(raw_graph.ids)
    if not node_count:
        raise InputError("the graph has no nodes")
    check_size_limits(node_count=node_count, edge_count=len(raw_graph.sources))
    if raw_graph.activations:
        row_count = len(raw_graph.activations.layers[0])
        if row_count != node_count:
            raise InputError(
                f"the layer activations have {row_count:,} rows for {node_count:,} nodes"
            )


def _copy_without_ignored_columns(
    raw_graph: RawGraph, options: ImportOptions, notes: list[str]
) -> RawGraph:
    """Return a copy whose column dictionaries may be modified, and that appends to `notes`."""

    def filter_columns(columns: dict[str, Column]) -> dict[str, Column]:
        return {name: columns[name] for name in drop_ignored_names(columns, options)}

    return replace(
        raw_graph,
        node_columns=filter_columns(raw_graph.node_columns),
        edge_columns=filter_columns(raw_graph.edge_columns),
        notes=notes,
    )


def _build_collection(raw_graph: RawGraph, options: ImportOptions) -> GraphCollection | None:
    """Build the graph-level labels and splits, or return None for a single graph."""
    if raw_graph.graph_table is None or raw_graph.membership is None:
        return None
    raw_graph.notes.extend(raw_graph.graph_table.notes)
    graph_table = _copy_without_ignored_columns(
        raw_graph.graph_table, options, notes=raw_graph.notes
    )
    label_column = select_label_column(graph_table, options.label, allow_any_name=True)
    labels = encode_labels(graph_table, label_column)
    stored_splits = pop_stored_splits(graph_table, options.split_column)
    return GraphCollection(
        membership=raw_graph.membership,
        ids=graph_table.ids,
        labels=labels,
        label_column=label_column,
        attributes=graph_table.node_columns,
        splits=tuple(stored_splits),
    )


def _build_features(
    raw_graph: RawGraph,
    feature_columns: list[str],
    scaling_method: str,
    split: np.ndarray,
    adjacency: sparse.csr_array,
) -> _NodeFeatures:
    """Encode and scale the features, or generate the default ones if there are none."""
    encoded = encode_features(raw_graph, feature_columns)
    if encoded is None:
        default = build_default_features(np.diff(adjacency.indptr), raw_graph.notes)
        return _NodeFeatures(matrix=default.matrix, names=default.names, scaling=None)
    if scaling_method == "auto":
        scaling_method = raw_graph.default_scaling
    train_nodes = np.flatnonzero(split == TRAIN)
    matrix, scaling = fit_scaling(encoded.matrix, scaling_method, train_nodes, raw_graph.notes)
    return _NodeFeatures(matrix=matrix, names=encoded.names, scaling=scaling)


def _find_positions(raw_graph: RawGraph, label_column: str) -> np.ndarray | None:
    """Return the file's node coordinates, shape (node_count, 2) with y pointing up, or None."""
    columns = {
        name: column for name, column in raw_graph.node_columns.items() if name != label_column
    }
    positions = _stack_coordinates(columns, ("x",), ("y",))
    if positions is None:
        return _stack_coordinates(columns, _LONGITUDE_NAMES, _LATITUDE_NAMES)
    return positions * (1, -1) if raw_graph.is_y_inverted else positions


def _stack_coordinates(
    columns: dict[str, Column], x_names: tuple[str, ...], y_names: tuple[str, ...]
) -> np.ndarray | None:
    """Stack the x and y columns if both are numeric, finite and not constant."""
    x = columns.get(find_column(columns, x_names) or "")
    y = columns.get(find_column(columns, y_names) or "")
    if not (isinstance(x, np.ndarray) and isinstance(y, np.ndarray)):
        return None
    positions = np.column_stack([x, y])
    # Some programs write one constant position for all nodes when they have no layout.
    if np.isfinite(positions).all() and np.ptp(positions, axis=0).all():
        return positions
    return None
