"""Error analysis: a run's score in groups of nodes, and its confusion matrix."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import SPLIT_NAMES, TRAIN, Graph
from explorer.core.jobs import Job, Progress
from explorer.kernels.traversal import compute_hop_distances
from explorer.tasks import create_task
from explorer.tasks.classification import compute_confusion_matrix
from explorer.tasks.metrics.macro_f1 import compute_macro_f1
from explorer.training.run import Run

_MAX_DEGREE_GROUPS = 6
_MAX_DISTANCE = 5  # Nodes at this many hops or more form one group.
_HOMOPHILY_BIN_NAMES = ("0–24", "25–49", "50–74", "75–100")  # Bins of equal width, in percent.


@dataclass(frozen=True, eq=False)
class NodeGroup:
    """The evaluated nodes in one bin of degree, local homophily or distance.

    Attributes:
        name: The short label of the bin, such as "3–5".
        description: A phrase that follows the word "nodes", such as "of degree 3–5".
        nodes: The node indices.
        score: The run's score on `nodes`.
    """

    name: str
    description: str
    nodes: np.ndarray
    score: float


@dataclass(frozen=True, eq=False)
class ErrorAnalysis:
    """The errors of a run on one part of the split.

    Attributes:
        nodes: The indices of the evaluated nodes, shape (nodes,).
        is_correct: Whether the prediction is correct, for each of `nodes`.
        groups: The non-empty groups by criterion: "degree", "homophily" and "distance".
        confusion: The node counts by true class (rows) and predicted class (columns).
        score: The score on `nodes`.
        macro_f1: The macro-averaged F1 score on `nodes`.
    """

    nodes: np.ndarray
    is_correct: np.ndarray
    groups: dict[str, tuple[NodeGroup, ...]]
    confusion: np.ndarray
    score: float
    macro_f1: float


class _Bin(NamedTuple):
    """The name and description of a `NodeGroup`, with its mask over the evaluated nodes."""

    name: str
    description: str
    mask: np.ndarray


def _bin_by_degree(graph: Graph, nodes: np.ndarray) -> Iterator[_Bin]:
    """Yield degree ranges that contain approximately equal numbers of `nodes`."""
    degrees = graph.degrees[nodes]
    quantiles = np.quantile(degrees, np.linspace(0, 1, _MAX_DEGREE_GROUPS + 1), method="higher")
    bin_edges = sorted({*quantiles[:-1].tolist(), int(quantiles[-1]) + 1})
    for start, stop in itertools.pairwise(bin_edges):
        name = f"{start}–{stop - 1}" if stop > start + 1 else str(start)
        yield _Bin(name, f"of degree {name}", (degrees >= start) & (degrees < stop))


def _bin_by_homophily(graph: Graph, nodes: np.ndarray) -> Iterator[_Bin]:
    """Yield ranges of local homophily: the percentage of labeled neighbors in a node's class."""
    rows, neighbors = graph.adjacency[nodes].tocoo().coords
    neighbor_labels = graph.labels.codes[neighbors]
    has_same_label = neighbor_labels == graph.labels.codes[nodes][rows]
    same_label_counts = np.bincount(rows[has_same_label], minlength=len(nodes))
    labeled_counts = np.bincount(rows[neighbor_labels >= 0], minlength=len(nodes))
    has_labeled_neighbor = labeled_counts > 0

    bin_count = len(_HOMOPHILY_BIN_NAMES)
    bin_indices = bin_count * same_label_counts // np.maximum(labeled_counts, 1)
    bin_indices = np.minimum(bin_indices, bin_count - 1)
    for bin_index, name in enumerate(_HOMOPHILY_BIN_NAMES):
        mask = has_labeled_neighbor & (bin_indices == bin_index)
        yield _Bin(name, f"with local homophily {name}%", mask)
    yield _Bin("none", "with no labeled neighbor", ~has_labeled_neighbor)


def _bin_by_distance(graph: Graph, nodes: np.ndarray) -> Iterator[_Bin]:
    """Yield one bin for each hop distance to the nearest training node."""
    distances = compute_hop_distances(graph.adjacency, graph.get_split_nodes(TRAIN))[nodes]
    masks = {str(distance): distances == distance for distance in range(_MAX_DISTANCE)}
    masks[f"{_MAX_DISTANCE}+"] = distances >= _MAX_DISTANCE
    for name, mask in masks.items():
        yield _Bin(name, f"at distance {name} from a training node", mask)
    yield _Bin("no path", "with no path to a training node", distances < 0)


def analyze_errors(graph: Graph, run: Run, split_name: str) -> Job[ErrorAnalysis]:
    """Score `run` by degree, local homophily, distance to the training nodes and class.

    Args:
        graph: The graph on which `run` was trained.
        run: A supervised run.
        split_name: The nodes to evaluate: "train", "validation" or "test".

    Raises:
        InputError: If that part of the split is empty.
    """
    yield Progress("Analyzing errors")
    nodes = graph.get_split_nodes(SPLIT_NAMES.index(split_name))
    if not len(nodes):
        raise InputError(f"The split has no {split_name} nodes.")
    task = create_task(graph)
    labels = graph.labels.codes[nodes]
    predictions = run.predictions[nodes]

    def score_bins(bins: Iterable[_Bin]) -> tuple[NodeGroup, ...]:
        return tuple(
            NodeGroup(
                name=name,
                description=description,
                nodes=nodes[mask],
                score=task.compute_score(predictions[mask], nodes[mask]),
            )
            for name, description, mask in bins
            if mask.any()
        )

    return ErrorAnalysis(
        nodes=nodes,
        is_correct=labels == predictions,
        groups={
            "degree": score_bins(_bin_by_degree(graph, nodes)),
            "homophily": score_bins(_bin_by_homophily(graph, nodes)),
            "distance": score_bins(_bin_by_distance(graph, nodes)),
        },
        confusion=compute_confusion_matrix(labels, predictions, graph.class_count),
        score=task.compute_score(predictions, nodes),
        macro_f1=compute_macro_f1(labels, predictions),
    )
