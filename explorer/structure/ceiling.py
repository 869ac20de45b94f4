"""The WL ceiling: an upper bound on the accuracy of a message-passing network of a given depth.

Nodes, or graphs, that WL does not distinguish get the same prediction, so at best each equivalence
class is assigned its majority label. The bound is in-sample: it holds for the labels it counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from explorer.core.errors import InputError
from explorer.core.graph import TRAIN, VALIDATION, Graph
from explorer.core.jobs import Job, Progress, drop_partial_results
from explorer.structure.attribute_codes import encode_edge_weights, encode_rows, get_input_features
from explorer.structure.color_refinement import ColorRefinement, refine_colors

_MAX_PLOTTED_ROUNDS = 32


@dataclass(frozen=True, eq=False)
class AccuracyCeiling:
    """The WL ceiling over a set of labeled items, which are nodes, or graphs of a collection.

    Attributes:
        graph: The graph or collection.
        refinement: Its WL colors.
        item_indices: The nodes or graphs that are counted, of shape (items,).
        labels: Their class labels, of shape (items,).
        bounds: The ceiling in each round, from round 0 to at most round 32.
    """

    graph: Graph
    refinement: ColorRefinement
    item_indices: np.ndarray
    labels: np.ndarray
    bounds: list[float]

    def _compute_equivalence_classes(self, round_index: int) -> np.ndarray:
        """Return the WL equivalence class of each item, of shape (items,)."""
        if self.graph.collection:
            return self.refinement.encode_graphs(self.graph, round_index)[self.item_indices]
        return self.refinement.get_colors(round_index)[self.item_indices]

    def _count_labels(self, classes: np.ndarray) -> sparse.csr_array:
        """Return the contingency table of shape (equivalence classes, labels)."""
        return sparse.csr_array((np.ones(len(classes), int), (classes, self.labels)))

    def compute_bound(self, round_index: int) -> float:
        """Return the accuracy of predicting the majority label of each equivalence class."""
        label_counts = self._count_labels(self._compute_equivalence_classes(round_index))
        return float(label_counts.max(axis=1).sum() / len(self.item_indices))

    def compute_singleton_fraction(self, round_index: int) -> float:
        """Return the fraction of the items whose equivalence class contains no other item."""
        class_sizes = np.bincount(self._compute_equivalence_classes(round_index))
        return float((class_sizes == 1).sum() / len(self.item_indices))

    def find_conflicts(self, round_index: int) -> list[np.ndarray]:
        """Return the item indices of each equivalence class that has more than one label.

        The classes are sorted by the number of errors that they force, in descending order.
        """
        classes = self._compute_equivalence_classes(round_index)
        label_counts = self._count_labels(classes)
        error_counts = label_counts.sum(axis=1) - label_counts.max(axis=1).toarray()
        positions = np.flatnonzero(error_counts[classes])
        if not len(positions):
            return []
        positions = positions[np.lexsort((classes[positions], -error_counts[classes[positions]]))]
        class_starts = np.flatnonzero(np.diff(classes[positions])) + 1
        return np.split(self.item_indices[positions], class_starts)


def _get_labels(graph: Graph) -> np.ndarray:
    """Return the node or graph labels. In an unlabeled collection, each graph is its own class."""
    if not graph.collection:
        return graph.labels.codes
    if not graph.collection.labels.names:
        return np.arange(graph.graph_count)
    return graph.collection.labels.codes


def compute_wl_ceiling(
    graph: Graph, use_features: bool, item_indices: np.ndarray | None = None
) -> Job[AccuracyCeiling]:
    """Compute the WL ceiling in each round. Edge weights act as edge labels.

    Args:
        graph: The graph or collection.
        use_features: Whether the initial colors are the model's input features, or uniform.
        item_indices: The nodes or graphs to count. The default is the training and validation
            nodes, or all labeled graphs of a collection.

    Raises:
        InputError: If there are no labeled items.
    """
    labels = _get_labels(graph)
    if item_indices is None:
        if graph.collection:
            item_indices = np.flatnonzero(labels >= 0)
        else:
            item_indices = graph.get_split_nodes(TRAIN, VALIDATION)
    if not len(item_indices):
        raise InputError("The WL ceiling needs labels. Choose a label column.")

    progress = Progress("Computing the WL ceiling")
    yield progress
    node_codes = encode_rows(get_input_features(graph)) if use_features else None
    refinement = yield from drop_partial_results(
        refine_colors(graph, node_codes, encode_edge_weights(graph))
    )
    ceiling = AccuracyCeiling(
        graph=graph,
        refinement=refinement,
        item_indices=item_indices,
        labels=labels[item_indices],
        bounds=[],
    )
    for round_index in range(min(refinement.last_round, _MAX_PLOTTED_ROUNDS) + 1):
        yield progress
        ceiling.bounds.append(ceiling.compute_bound(round_index))
    return ceiling
