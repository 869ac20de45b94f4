import numpy as np
import pytest
from support.backends import build_perturbed_network
from support.graphs import FILTERS, compute_dense_filter, create_random_network

import explorer


@pytest.mark.parametrize("filter_name", FILTERS)
def test_sgc_matches_dense_matrix_power(filter_name):
    nx_graph = create_random_network(3, weighted=True)
    graph = explorer.load(nx_graph)
    network = build_perturbed_network(graph, "sgc", depth=5, filter=filter_name)
    weight = network.weights.parameters["first"].detach().numpy()
    bias = network.weights.parameters["first bias"].detach().numpy()
    matrix, _ = compute_dense_filter(nx_graph, filter_name)
    expected = np.linalg.matrix_power(matrix, 5) @ graph.features @ weight + bias
    assert np.allclose(network.forward().logits.detach(), expected, atol=1e-5)
