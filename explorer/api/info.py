"""Summary statistics of a graph, and the conversions that were applied when it was loaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.api.display_state import DisplayState
from explorer.api.keywords import GraphLike, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_key_values
from explorer.core.graph import TEST, TRAIN, VALIDATION, Graph
from explorer.core.jobs import ProgressCallback
from explorer.structure.statistics import compute_homophily


@dataclass(frozen=True, repr=False, kw_only=True)
class InfoResult(Result):
    """The result of `info`.

    In a collection, `nodes` and `edges` are totals, and the labels and splits are of the graphs.

    Attributes:
        name: The name of the graph.
        nodes: The number of nodes.
        edges: The number of distinct undirected edges, without self-loops.
        directed: Whether the source has directed edges.
        graphs: The number of graphs, which is 1 except in a collection.
        features: The number of feature columns.
        label: The name of the label column, if there is one.
        classes: The number of classes.
        labeled: The number of labeled nodes.
        train: The number of labeled nodes in the training split.
        validation: The number of labeled nodes in the validation split.
        test: The number of labeled nodes in the test split.
        splits: The number of splits that the graph has.
        weighted: Whether any edge has a weight other than 1.
        components: The number of connected components.
        homophily: The edge homophily, or None if no edge joins two labeled nodes.
        notes: The conversions that were applied when the graph was loaded.
    """

    name: str
    nodes: int
    edges: int
    directed: bool
    graphs: int
    features: int
    label: str | None
    classes: int
    labeled: int
    train: int
    validation: int
    test: int
    splits: int
    weighted: bool
    components: int
    homophily: float | None
    notes: tuple[str, ...]

    def _get_table_data(self) -> Any:
        return [self.to_dict()]

    def _get_statistics(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "nodes": self.nodes,
            "edges": self.edges,
            "directed": self.directed,
            "graphs": self.graphs,
            "features": self.features,
            "label": self.label,
            "classes": self.classes,
            "labeled": self.labeled,
            "train": self.train,
            "validation": self.validation,
            "test": self.test,
            "splits": self.splits,
            "weighted": self.weighted,
            "components": self.components,
            "homophily": self.homophily,
        }

    def to_dict(self) -> dict[str, Any]:
        return {**self._get_statistics(), "notes": list(self.notes)}

    def __repr__(self) -> str:
        lines = [format_key_values(self._get_statistics())]
        if self.notes:
            lines += ["", *self.notes]
        return "\n".join(lines)


def _get_split_codes(graph: Graph) -> np.ndarray:
    """Return the split code of each node or, in a collection, of each graph."""
    if not graph.collection:
        return graph.split
    if graph.collection.splits:
        return graph.collection.splits[0]
    return np.zeros(graph.graph_count, np.int8)


@reject_unknown_keywords()
def info(graph: GraphLike, *, progress: ProgressCallback | None = None) -> InfoResult:
    """Count the nodes, edges, features, labels and splits of a graph.

    Args:
        graph: A graph, or any source of `load`.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The counts, the homophily and the notes from loading.

    >>> result = info("karate")
    >>> result.nodes, result.edges, result.classes
    (34, 78, 2)
    """
    graph = load(graph, progress=progress)
    homophily = compute_homophily(graph)
    labeled_items = graph.collection or graph
    split_codes = _get_split_codes(graph)[labeled_items.labels.codes >= 0]
    split_sizes = np.bincount(split_codes, minlength=max(TRAIN, VALIDATION, TEST) + 1).tolist()
    return InfoResult(
        name=graph.name,
        nodes=graph.node_count,
        edges=graph.edge_count,
        directed=bool(graph.directed),
        graphs=graph.graph_count,
        features=graph.feature_count,
        label=labeled_items.label_column or None,
        classes=len(labeled_items.labels.names),
        labeled=sum(split_sizes),
        train=split_sizes[TRAIN],
        validation=split_sizes[VALIDATION],
        test=split_sizes[TEST],
        splits=len(labeled_items.splits),
        weighted=bool((graph.adjacency.data != 1).any()),
        components=graph.component_count,
        homophily=homophily[0] if homophily else None,
        notes=graph.notes,
        display_state=DisplayState(graph=graph, view="overview"),
    )
