"""The graph that a reader returns, and the source from which a `Graph` was built."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.activations import LayerActivations
from explorer.core.columns import STRING_DTYPE, Column, Matrix
from explorer.core.import_options import ImportOptions
from explorer.core.limits import check_size_limits

# numpy holds the GIL while it converts to strings, so ids are converted in chunks.
_ID_CHUNK_SIZE = 20_000


def _create_empty_indices() -> np.ndarray:
    return np.zeros(0, np.int32)


@dataclass
class RawGraph:
    """A graph as its file stores it: edges may be duplicates, self-loops or directed.

    Attributes:
        ids: The node ids as strings, shape (node_count,).
        sources: The index of each edge's source node, shape (edge_count,).
        targets: The index of each edge's target node, shape (edge_count,).
        directed: Whether the file declares the graph directed.
        edge_columns: The edge attributes, by name.
        features: The file's feature matrix, shape (node_count, feature_count).
        feature_names: The names of the columns of `features`; empty if they are unnamed.
        node_columns: The node attributes, by name.
        excluded_columns: Maps each node column that is no feature by default to the reason.
        label_column: The node column that the file declares as the label.
        name_column: The node column that the file declares as the display name.
        splits: The file's train, validation and test splits, each of shape (node_count,).
        is_y_inverted: Whether the node column "y" increases downward.
        membership: In a collection, the index of each node's graph, shape (node_count,).
        graph_table: In a collection, a `RawGraph` without edges whose nodes stand for the graphs,
            with their ids, attributes and splits.
        activations: The layer activations of the user's model.
        default_scaling: The feature scaling that the source requires, or "auto" if unknown.
        name: The graph's name.
        notes: The import notes: what was merged, dropped, added or guessed.
        input_paths: The absolute paths of the files that were read, which no output may
            overwrite. Specific to this computer, so a project does not store them.
        is_edited: Whether the nodes or edges differ from those files'. Not stored either.
    """

    ids: np.ndarray
    sources: np.ndarray = field(default_factory=_create_empty_indices)
    targets: np.ndarray = field(default_factory=_create_empty_indices)
    directed: bool = False
    edge_columns: dict[str, Column] = field(default_factory=dict)
    features: Matrix | None = None
    feature_names: tuple[str, ...] = ()
    node_columns: dict[str, Column] = field(default_factory=dict)
    excluded_columns: dict[str, str] = field(default_factory=dict)
    label_column: str = ""
    name_column: str = ""
    splits: list[np.ndarray] = field(default_factory=list)
    is_y_inverted: bool = False
    membership: np.ndarray | None = None
    graph_table: "RawGraph | None" = None
    activations: LayerActivations | None = None
    default_scaling: str = "auto"
    name: str = ""
    notes: list[str] = field(default_factory=list)
    input_paths: tuple[Path, ...] = ()
    is_edited: bool = False


@dataclass(frozen=True, eq=False)
class GraphSource:
    """The inputs of `build_graph`, retained to edit a graph or rebuild it with other options.

    Attributes:
        raw_graph: The reader's result.
        options: The import options.
        source: The argument of `explorer.load`; None if it cannot be read again, as in a project.
    """

    raw_graph: RawGraph
    options: ImportOptions
    source: Any = None


def build_sequential_ids(count: int, start: int = 0) -> np.ndarray:
    """Return `count` consecutive integers from `start` as string ids, for nodes that have none.

    >>> build_sequential_ids(3, start=1).tolist()
    ['1', '2', '3']
    """
    check_size_limits(node_count=count)
    ids = np.empty(count, STRING_DTYPE)
    for offset in range(0, count, _ID_CHUNK_SIZE):
        stop = min(offset + _ID_CHUNK_SIZE, count)
        ids[offset:stop] = start + np.arange(offset, stop)
    return ids
