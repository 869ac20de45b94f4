"""The graph filters, compared with dense formulas."""

from itertools import islice

import networkx as nx
import numpy as np
import pytest
from support.graphs import (
    FILTER_SPEC_CASES,
    FILTERS,
    compute_dense_filter,
    compute_dense_filter_from_spec,
    create_random_network,
)

import explorer
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter, compute_smoothing_limit, iter_propagation


@pytest.mark.parametrize("settings", FILTER_SPEC_CASES, ids=str)
def test_filter_equals_the_dense_matrix(settings):
    network = create_random_network(2, weighted=True)
    graph = explorer.load(network)
    graph_filter = build_filter(graph, FilterSpec(**settings))
    expected = compute_dense_filter_from_spec(network, **settings)
    identity = np.eye(len(network))
    assert np.allclose(graph_filter(identity), expected, atol=1e-7)
    assert np.allclose(graph_filter.apply_transpose(identity), expected.T, atol=1e-7)
    assert graph_filter.matrix.nnz <= 2 * graph.edge_count + graph.node_count


def test_symmetric_filter_matches_reference_values_on_a_path_with_an_isolated_node():
    network = nx.path_graph(3)
    network.add_node(3)
    matrix = build_filter(explorer.load(network), FilterSpec("symmetric")).matrix.toarray()
    assert np.allclose(matrix.diagonal(), [1 / 2, 1 / 3, 1 / 2, 1])
    assert np.allclose(matrix[1, [0, 2]], 0.4082, atol=5e-5)


def test_filter_without_self_loops_oscillates_and_preserves_an_isolated_node():
    network = nx.complete_bipartite_graph(3, 3)
    network.add_node(6)
    graph_filter = build_filter(explorer.load(network), FilterSpec(self_loop=0))
    features = np.array([[1.0, 1, 1, 0, 0, 0, 7]]).T
    _, first_layer, second_layer = islice(iter_propagation(graph_filter, features, alpha=0), 3)
    assert np.allclose(first_layer.T, [0, 0, 0, 1, 1, 1, 7])
    assert np.allclose(second_layer, features)


@pytest.mark.parametrize("filter_name", FILTERS)
def test_smoothing_limit_equals_a_high_matrix_power(filter_name):
    network = create_random_network(2, weighted=True)
    graph = explorer.load(network)
    matrix, _ = compute_dense_filter(network, filter_name)
    expected = np.linalg.matrix_power(matrix, 2**16) @ graph.features
    actual = compute_smoothing_limit(
        graph, build_filter(graph, FilterSpec(filter_name)), graph.features
    )
    assert np.allclose(actual, expected, atol=1e-6)
