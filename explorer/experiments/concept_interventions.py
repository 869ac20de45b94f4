"""Test-time interventions on a concept bottleneck: predicted concepts replaced by true ones."""

from typing import NamedTuple

import numpy as np
import scipy  # scipy.special loads on first use.

from explorer.core.graph import VALIDATION, Graph
from explorer.core.jobs import Job, Progress
from explorer.models.concept_bottleneck import CONCEPTS_READOUT, BottleneckSettings
from explorer.structure.concepts import Concepts, build_concepts
from explorer.tasks import create_task
from explorer.training.run import Run

_MAX_EVALUATED_NODES = 20_000
_RANDOM_ORDER_COUNT = 8


class InterventionCurves(NamedTuple):
    """The validation score by the number of concepts corrected in each node.

    Attributes:
        true_concepts: The ground-truth concepts of all nodes.
        uncertainty_scores: With the least certain concepts first, shape (concepts + 1,).
        random_scores: The mean over random orders, shape (concepts + 1,).
    """

    true_concepts: Concepts
    uncertainty_scores: np.ndarray
    random_scores: np.ndarray


def compute_class_probabilities(run: Run, concepts: np.ndarray) -> np.ndarray:
    """Apply the classifier head of a concept bottleneck to `concepts`.

    Args:
        run: A run of a concept bottleneck model, with its weights.
        concepts: Concept values, shape (..., concepts).

    Returns:
        The class probabilities, shape (..., classes).
    """
    assert run.weights
    logits = concepts @ run.weights["head"] + run.weights["head bias"]
    return scipy.special.softmax(logits, axis=-1)


def evaluate_interventions(graph: Graph, run: Run) -> Job[InterventionCurves]:
    """Score `run` on the validation nodes while correcting an increasing number of concepts.

    A concept whose true value is missing keeps its predicted value.
    """
    progress = Progress("Intervening on concepts")
    yield progress
    task = create_task(graph)
    true_concepts = build_concepts(graph, run.config.settings[BottleneckSettings].concepts)
    rng = np.random.default_rng(0)
    nodes = rng.permutation(graph.get_split_nodes(VALIDATION))[:_MAX_EVALUATED_NODES]
    predicted_values = run.readouts[CONCEPTS_READOUT][nodes]
    true_values = true_concepts.values[nodes]
    true_values = np.where(np.isnan(true_values), predicted_values, true_values)

    def compute_curve(sort_keys: np.ndarray) -> list[float]:
        """Correct each node's concepts in ascending order of `sort_keys`."""
        ranks = sort_keys.argsort(axis=1).argsort(axis=1)
        scores = []
        for corrected_count in range(predicted_values.shape[1] + 1):
            values = np.where(ranks < corrected_count, true_values, predicted_values)
            predictions = task.predict_targets(compute_class_probabilities(run, values))
            scores.append(task.compute_score(predictions, nodes))
        return scores

    yield progress
    certainties = abs(predicted_values - 0.5)
    uncertainty_curve = compute_curve(certainties)
    random_curves = []
    for random_keys in rng.random((_RANDOM_ORDER_COUNT, *predicted_values.shape)):
        yield progress
        random_curves.append(compute_curve(random_keys))
    return InterventionCurves(
        true_concepts=true_concepts,
        uncertainty_scores=np.array(uncertainty_curve),
        random_scores=np.mean(random_curves, axis=0),
    )
