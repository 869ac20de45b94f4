import numpy as np
import pytest
import torch
from support.backends import BACKEND_NAMES, build_network
from support.graphs import compute_dense_filter, create_random_network

import explorer

NODE_COUNT = 300


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
def test_dropedge_renormalizes_a_random_subgraph_in_training_only(backend_name):
    nx_graph = create_random_network(0, NODE_COUNT, weighted=True)
    network = build_network(explorer.load(nx_graph), "gcn", backend_name, dropedge=0.4)
    full_matrix, degrees = compute_dense_filter(nx_graph, "symmetric")
    full_adjacency = full_matrix * np.sqrt(np.outer(degrees, degrees))
    identity = torch.eye(NODE_COUNT, device=network.device)
    matrices = []
    for training in (True, True, False):
        network.drop_edges()
        matrix = network.create_context(training=training).propagate(identity).cpu().numpy()
        matrices.append(matrix)
        adjacency = np.where(matrix > 0, full_adjacency, 0)
        degrees = adjacency.sum(1)
        assert np.allclose(adjacency, adjacency.T)
        assert adjacency.diagonal().all()
        assert np.allclose(matrix, adjacency / np.sqrt(np.outer(degrees, degrees)))
        kept_fraction = np.count_nonzero(np.triu(adjacency, 1)) / nx_graph.number_of_edges()
        assert kept_fraction == pytest.approx(0.6 if training else 1, abs=0.07)
    assert (matrices[0] != matrices[1]).any()
