"""The GFD scores of filters, compared with published values and a dense formula."""

import itertools

import networkx as nx
import numpy as np
import pytest
from support.graphs import compute_dense_filter_from_spec, create_random_network, load_planetoid

import explorer
from explorer.core.graph import TEST, TRAIN, UNUSED, VALIDATION

EPSILON = 1e-6


def compute_reference_gfd(rows, labels):
    """Return the mean Fisher score of the standardized `rows`, weighted by class sizes."""
    rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0, ddof=1) + EPSILON)
    class_rows = [rows[labels == label] for label in np.unique(labels)]
    scores = []
    weights = []
    for first, second in itertools.combinations(class_rows, 2):
        squared_differences = (first.mean(axis=0) - second.mean(axis=0)) ** 2
        variance_sums = first.var(axis=0) + second.var(axis=0)
        scores.append((squared_differences / (variance_sums + EPSILON)).sum())
        weights.append(len(first) + len(second))
    return np.average(scores, weights=weights)


@pytest.mark.parametrize(
    ("name", "expected_scores"),
    [
        ("cora", [13.15, 33.68, 58.48, 28.35, 49.64, 31.87, 54.76]),
        ("citeseer", [25.05, 48.25, 67.63, 44.01, 62.32, 47.22, 65.62]),
        ("pubmed", [11.75, 22.05, 37.70, 12.44, 22.74, 20.09, 34.61]),
    ],
)
def test_scores_match_reference_values(name, expected_scores):
    result = explorer.filters(
        load_planetoid(name), on="test", filters=["row", "column", "symmetric"]
    )
    assert [round(row["score"], 2) for row in result.scores] == expected_scores


@pytest.mark.parametrize(
    ("seed", "on", "splits"),
    [(0, "train", [TRAIN]), (1, "test", [TEST]), (2, "all", [UNUSED, TRAIN, VALIDATION, TEST])],
)
def test_scores_match_the_dense_formula(seed, on, splits):
    network = create_random_network(seed, nodes=90, features=40, weighted=seed % 2 == 1)
    graph = explorer.load(network)
    nodes = graph.get_split_nodes(*splits)
    result = explorer.filters(graph, order=3, on=on, self_loop=0.5, balance=0.2)
    assert len(result.scores) == 25
    assert not result.estimated
    identity_score = result.scores[0]["score"]
    for row in result.scores:
        matrix = compute_dense_filter_from_spec(
            network, row["filter"], row["order"], balance=0.2, self_loop=0.5
        )
        expected = compute_reference_gfd(
            (matrix @ graph.features)[nodes], graph.labels.codes[nodes]
        )
        assert row["score"] == pytest.approx(expected, rel=1e-5)
        assert row["gain"] == pytest.approx(row["score"] - identity_score)


def test_scores_are_finite_with_a_singleton_class_and_a_constant_column():
    network = create_random_network(0)
    singleton_node = 5
    network.nodes[singleton_node]["label"] = "singleton"
    for _, attributes in network.nodes(data=True):
        attributes["x"][0] = 3.7
    graph = explorer.load(network, scale="none")
    nodes = graph.get_split_nodes(TRAIN)
    assert singleton_node in nodes

    scores = [row["score"] for row in explorer.filters(graph).scores]
    assert np.isfinite(scores).all()
    varying_columns = graph.features[nodes, 1:].astype(float)
    assert scores[0] == pytest.approx(
        compute_reference_gfd(varying_columns, graph.labels.codes[nodes])
    )
    assert np.isfinite(explorer.train(graph, "afgnn", epochs=5).history).all()


def test_scoring_rejects_an_unlabeled_graph():
    with pytest.raises(explorer.InputError, match="two classes, but the training nodes have 0"):
        explorer.filters(nx.path_graph(5))


def test_scoring_rejects_a_graph_collection():
    with pytest.raises(explorer.InputError, match="this is a collection of 2 graphs"):
        explorer.filters("hexagon")


def test_scores_on_a_large_graph_are_close_and_marked_as_estimated():
    graph = explorer.generate(node_count=50_000, mean_degree=4)
    nodes = graph.get_split_nodes(TRAIN)
    result = explorer.filters(graph, order=1, filters=["row"])
    features = graph.features.astype(float)
    neighborhood_means = (graph.adjacency @ features + features) / (graph.degrees[:, None] + 1)
    expected = compute_reference_gfd(neighborhood_means[nodes], graph.labels.codes[nodes])
    assert result.estimated
    assert result.scores[1]["score"] == pytest.approx(expected, rel=0.05)
