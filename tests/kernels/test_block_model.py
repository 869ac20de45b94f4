"""Edge sampling for the block model, compared with the exact edge probabilities."""

import numpy as np

from explorer.kernels.block_model import sample_edges


def test_sample_edges_matches_the_probability_of_each_pair():
    weights = np.array([3, 1, 0.5, 0.2, 2, 1, 1, 0.1])
    class_bounds = np.array([0, 4, 8])
    classes = np.repeat([0, 1], 4)
    p_within = 0.5
    p_between = 0.1
    trial_count = 4000
    edge_counts = np.zeros((8, 8))
    for seed in range(trial_count):
        edges = sample_edges(0, 8, weights, class_bounds, p_within, p_between, seed)
        np.add.at(edge_counts, tuple(edges.T), 1)

    block_probabilities = np.where(classes[:, None] == classes, p_within, p_between)
    expected = np.triu(np.minimum(np.outer(weights, weights) * block_probabilities, 1), 1)
    standard_errors = np.sqrt(expected * (1 - expected) / trial_count)
    assert (abs(edge_counts / trial_count - expected) <= 4 * standard_errors).all()
