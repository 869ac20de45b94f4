"""Synthetic graphs and runs whose causes of failure are known by construction."""

from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import explorer
from explorer.core.graph import Graph

OVER_SMOOTHING = "over_smoothing"
VANISHING_GRADIENTS = "vanishing_gradients"
OVERFITTING = "overfitting"
GRAPH_DOES_NOT_HELP = "graph_does_not_help"
WL_LIMIT = "wl_limit"

_CLASS_COUNT = 3
_CLASS_SIZE = 200
_INFORMATIVE_FEATURE_COUNT = 16


def create_planted_partition(
    seed,
    *,
    intra_class_probability=0.06,
    inter_class_probability=0.005,
    signal_strength=0.35,
    feature_count=_INFORMATIVE_FEATURE_COUNT,
    train_fraction=0.5,
    network=None,
):
    """Create a graph with three classes of 200 nodes and Gaussian features.

    Args:
        seed: The random seed.
        intra_class_probability: The probability of an edge within a class.
        inter_class_probability: The probability of an edge between two classes.
        signal_strength: The root mean square of a class mean over the 16 informative features.
        feature_count: The number of features. Those after the first 16 are noise.
        train_fraction: The probability that a node is a training node, not a validation node.
        network: A networkx graph of 600 nodes whose edges replace the planted partition's.
    """
    rng = np.random.default_rng(seed)
    if network is None:
        network = nx.planted_partition_graph(
            _CLASS_COUNT, _CLASS_SIZE, intra_class_probability, inter_class_probability, seed=seed
        )
    directions, _ = np.linalg.qr(rng.standard_normal((_INFORMATIVE_FEATURE_COUNT, _CLASS_COUNT)))
    class_means = signal_strength * directions.T * _INFORMATIVE_FEATURE_COUNT**0.5
    for node, attributes in network.nodes(data=True):
        class_index = node // _CLASS_SIZE
        features = rng.standard_normal(feature_count)
        features[:_INFORMATIVE_FEATURE_COUNT] += class_means[class_index]
        split_name = "train" if rng.random() < train_fraction else "validation"
        attributes.clear()
        attributes.update(x=features, label=f"class {class_index}", split=split_name)
    return explorer.load(network)


def create_clique_graph(seed):
    """Create disjoint single-class cliques, on which smoothing can only help."""
    return create_planted_partition(seed, network=nx.caveman_graph(60, 10))


def create_uninformative_graph(seed):
    """Create a graph with informative features, and edges that are independent of the classes."""
    return create_planted_partition(
        seed, intra_class_probability=0.01, inter_class_probability=0.01, signal_strength=0.5
    )


def create_noisy_feature_graph(seed):
    """Create a graph with few training labels and many noise features."""
    return create_planted_partition(
        seed,
        intra_class_probability=0.015,
        inter_class_probability=0.002,
        signal_strength=0.3,
        feature_count=600,
        train_fraction=0.06,
    )


def create_cycle_graph(seed):
    """Create 5-cycles and 6-cycles labeled by length, which message passing cannot distinguish."""
    cycles = []
    for length in (5, 6):
        cycle = nx.cycle_graph(length)
        nx.set_node_attributes(cycle, np.ones(2), "x")
        nx.set_node_attributes(cycle, f"of {length}", "label")
        cycles.append(cycle)
    return explorer.load(nx.disjoint_union_all(cycles * 30), scale="none")


class DiagnosisCase(NamedTuple):
    """A run to diagnose, with the causes that the diagnosis must report."""

    create_graph: Callable[[int], Graph]
    model: str
    settings: dict[str, Any]
    expected_causes: set[str]


CASES = {
    "healthy GCN-2": DiagnosisCase(create_planted_partition, "gcn", {}, set()),
    "healthy GCNII-16": DiagnosisCase(create_planted_partition, "gcnii", {"depth": 16}, set()),
    "healthy SGC-32 on cliques": DiagnosisCase(create_clique_graph, "sgc", {"depth": 32}, set()),
    "SGC-64 on one component": DiagnosisCase(
        create_planted_partition, "sgc", {"depth": 64}, {OVER_SMOOTHING}
    ),
    "MLP-48": DiagnosisCase(create_planted_partition, "mlp", {"depth": 48}, {VANISHING_GRADIENTS}),
    "GCN-48 on cliques": DiagnosisCase(
        create_clique_graph, "gcn", {"depth": 48}, {VANISHING_GRADIENTS}
    ),
    "GCN-48 on one component": DiagnosisCase(
        create_planted_partition, "gcn", {"depth": 48}, {OVER_SMOOTHING, VANISHING_GRADIENTS}
    ),
    "GCN-2 on noise, unregularized": DiagnosisCase(
        create_noisy_feature_graph, "gcn", {"dropout": 0, "weight_decay": 0}, {OVERFITTING}
    ),
    "GCN-2 on unrelated edges": DiagnosisCase(
        create_uninformative_graph, "gcn", {}, {GRAPH_DOES_NOT_HELP}
    ),
    "GraphSAGE-2 on unrelated edges": DiagnosisCase(
        create_uninformative_graph, "sage", {}, {GRAPH_DOES_NOT_HELP}
    ),
    "GCN-2 on cycles": DiagnosisCase(
        create_cycle_graph, "gcn", {}, {GRAPH_DOES_NOT_HELP, WL_LIMIT}
    ),
}


def diagnose_case(case_name, seed, **extra_settings):
    """Return the causes that the diagnosis reports for `CASES[case_name]`."""
    case = CASES[case_name]
    graph = case.create_graph(seed)
    result = explorer.diagnose(
        graph, case.model, seed=seed, device="cpu", **case.settings, **extra_settings
    )
    return {finding.cause for finding in result.findings}
