"""The speed of GFD scoring against SciPy, the speed of the generator, and AFGNN's accuracy."""

import itertools
import statistics
from functools import partial
from typing import NamedTuple

import numpy as np
from common import compare_speed, get_planetoid_path, measure_seconds
from scipy import sparse

import explorer
from explorer.core.graph import to_dense
from explorer.propagation.gfd import SCORED_SPLITS

EPSILON = 1e-6


class ClassStatistics(NamedTuple):
    """The node count of one class, and the mean and variance of each feature in it."""

    node_count: int
    mean: np.ndarray
    variance: np.ndarray


def compute_reference_score(features, labels):
    """Return the Fisher score of standardized `features`, averaged over class pairs by size."""
    standardized = (features - features.mean(0)) / (features.std(0, ddof=1) + EPSILON)
    class_features = [standardized[labels == label] for label in np.unique(labels)]
    classes = [
        ClassStatistics(node_count=len(rows), mean=rows.mean(0), variance=rows.var(0))
        for rows in class_features
    ]
    pair_scores, pair_weights = [], []
    for first, second in itertools.combinations(classes, 2):
        variance = first.variance + second.variance + EPSILON
        pair_scores.append(((first.mean - second.mean) ** 2 / variance).sum())
        pair_weights.append(first.node_count + second.node_count)
    return np.average(pair_scores, weights=pair_weights)


def compute_reference_scores(graph, split_name):
    """Score the identity and orders 1 and 2 of the row, column and symmetric filters in SciPy."""
    nodes = graph.get_split_nodes(*SCORED_SPLITS[split_name])
    features = to_dense(graph.features).astype(float)
    labels = graph.labels.codes[nodes]
    adjacency = graph.adjacency + sparse.eye_array(graph.node_count)
    degrees = adjacency.sum(axis=1)
    inverse_degree = sparse.diags_array(degrees**-1.0)
    inverse_sqrt_degree = sparse.diags_array(degrees**-0.5)
    filter_matrices = (
        inverse_degree @ adjacency,
        adjacency @ inverse_degree,
        inverse_sqrt_degree @ adjacency @ inverse_sqrt_degree,
    )
    scores = [compute_reference_score(features[nodes], labels)]
    for matrix in filter_matrices:
        filtered = features
        for _ in range(2):
            filtered = matrix @ filtered
            scores.append(compute_reference_score(filtered[nodes], labels))
    return scores


def compute_scores(graph, split_name):
    """Score the same seven filters as `compute_reference_scores` through the API."""
    result = explorer.filters(graph, on=split_name, filters=["row", "column", "symmetric"])
    return [row["score"] for row in result.scores]


def benchmark_scoring():
    """Check the scores against the reference, and compare the speed of the two."""
    for dataset, split_name in itertools.product(("cora", "pubmed"), ("train", "test")):
        graph = explorer.load(get_planetoid_path(dataset))
        run_api = partial(compute_scores, graph, split_name)
        run_reference = partial(compute_reference_scores, graph, split_name)
        assert np.allclose(run_api(), run_reference())
        title = f"Seven filters on {dataset}, {split_name} nodes"
        compare_speed(title, run_api, "scipy", run_reference, repeats=3)


def benchmark_generator():
    """Print the time to generate power-law graphs of increasing size."""
    for node_count in 1000, 100_000, 1_000_000:
        duration = measure_seconds(
            explorer.generate, node_count=node_count, mean_degree=20, power_law=0.5
        )
        print(f"Generating {node_count:,} nodes of degree 20: {duration:.2f} s", flush=True)


def benchmark_afgnn():
    """Print the test accuracy of each AFGNN variant on Cora, over five seeds."""
    cora = explorer.load(get_planetoid_path("cora"))
    for model in "afgnn", "afgnn-1", "afgnn-0":
        accuracies = [
            100 * explorer.train(cora, model, seed=seed).test_accuracy for seed in range(5)
        ]
        mean, std = statistics.mean(accuracies), statistics.stdev(accuracies)
        print(f"{model} on Cora: {mean:.1f} ± {std:.1f}", flush=True)


if __name__ == "__main__":
    benchmark_scoring()
    benchmark_generator()
    benchmark_afgnn()
