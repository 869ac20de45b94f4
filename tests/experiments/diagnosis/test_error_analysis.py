"""The error analysis agrees with networkx and scikit-learn."""

import math

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score
from support.graphs import create_random_network

import explorer
from explorer.core.graph import TRAIN
from explorer.core.jobs import run_to_completion
from explorer.experiments.diagnosis.error_analysis import analyze_errors
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.runner import train_model

DESCRIPTION_TEMPLATES = {
    "degree": "of degree {}",
    "homophily": "with local homophily {}%",
    "distance": "at distance {} from a training node",
}
# The name and description of the group for which a criterion is undefined.
UNDEFINED_GROUPS = {
    "homophily": ("none", "with no labeled neighbor"),
    "distance": ("no path", "with no path to a training node"),
}


@pytest.fixture(scope="module", params=range(3))
def network(request):
    return create_random_network(request.param, 200)


@pytest.fixture(scope="module")
def graph(network):
    return explorer.load(network)


@pytest.fixture(scope="module")
def run(graph):
    config = create_run_config(graph, "gcn", RUN_SETTINGS.with_values(depth=2, epochs=3))
    return run_to_completion(train_model(graph, config))


@pytest.fixture(scope="module")
def analysis(graph, run):
    return run_to_completion(analyze_errors(graph, run, "test"))


def parse_range(group_name):
    """Return the inclusive bounds of a name such as "3", "3–5" or "5+"."""
    if group_name.endswith("+"):
        return int(group_name.removesuffix("+")), math.inf
    bounds = group_name.split("–")
    return int(bounds[0]), int(bounds[-1])


def test_class_metrics_match_scikit_learn(graph, run, analysis):
    labels = graph.labels.codes[analysis.nodes]
    predictions = run.predictions[analysis.nodes]
    np.testing.assert_array_equal(analysis.confusion, confusion_matrix(labels, predictions))
    assert analysis.macro_f1 == pytest.approx(f1_score(labels, predictions, average="macro"))


def test_groups_partition_nodes_and_report_their_accuracy(graph, run, analysis):
    is_correct = run.predictions == graph.labels.codes
    assert list(analysis.groups) == ["degree", "homophily", "distance"]
    for groups in analysis.groups.values():
        assert sorted(np.concatenate([group.nodes for group in groups])) == analysis.nodes.tolist()
        for group in groups:
            assert group.score == is_correct[group.nodes].mean()


@pytest.mark.parametrize("criterion", DESCRIPTION_TEMPLATES)
def test_group_ranges_match_networkx(network, graph, analysis, criterion):
    labels = graph.labels.codes
    train_nodes = set(graph.get_split_nodes(TRAIN).tolist())
    expected_values = {
        "degree": dict(network.degree),
        "homophily": {
            node: int(np.mean([100 * (labels[neighbor] == labels[node]) for neighbor in neighbors]))
            for node, neighbors in network.adjacency()
            if neighbors
        },
        "distance": nx.multi_source_dijkstra_path_length(network, train_nodes),
    }[criterion]
    for group in analysis.groups[criterion]:
        for node in group.nodes.tolist():
            if node in expected_values:
                minimum, maximum = parse_range(group.name)
                assert minimum <= expected_values[node] <= maximum
                assert group.description == DESCRIPTION_TEMPLATES[criterion].format(group.name)
            else:
                assert (group.name, group.description) == UNDEFINED_GROUPS[criterion]
