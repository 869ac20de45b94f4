import numpy as np
import pytest
import torch
from scipy.linalg import expm
from support.backends import build_network
from support.diagnosis_cases import create_clique_graph
from support.graphs import compute_dense_filter, create_random_network

import explorer
from explorer.backends.parameters import ParameterStore
from explorer.core.jobs import run_to_completion
from explorer.models.unitary import UnitaryMatrices, propagate_unitary


@pytest.mark.parametrize("size", [1, 2, 7, 32])
def test_structured_matrices_are_unitary(size):
    weights = ParameterStore(seed=size, device=torch.device("cpu"))
    real_forms = UnitaryMatrices(weights, count=3, size=size).compute_matrices().detach().numpy()
    for matrix in real_forms[:, :size, :size] + 1j * real_forms[:, :size, size:]:
        assert np.allclose(matrix.conj().T @ matrix, np.eye(size), atol=1e-5)
    assert np.allclose(real_forms[:, size:, size:], real_forms[:, :size, :size])


@pytest.mark.parametrize("time", [0.25, 1, 6])
def test_unitary_propagation_preserves_norm_and_rayleigh_quotient(time):
    nx_graph = create_random_network(3, weighted=True)
    matrix, _ = compute_dense_filter(nx_graph, "symmetric")
    context = build_network(explorer.load(nx_graph), "gcn").create_context()
    h = torch.randn(40, 6, generator=torch.Generator().manual_seed(0))
    signs = torch.tensor([-1.0, -1, -1, 1, 1, 1])
    states = []
    for _ in range(257):
        states.append(h[:, :3].numpy() + 1j * h[:, 3:].numpy())
        h = propagate_unitary(context, h, time, signs)

    assert np.allclose(states[1], expm(1j * time * matrix) @ states[0], atol=1e-5)
    squared_norms = np.array([np.vdot(z, z).real for z in states])
    quotients = np.array([np.vdot(z, z - matrix @ z).real for z in states]) / squared_norms
    assert np.allclose(squared_norms, squared_norms[0], rtol=2e-3)
    assert np.allclose(quotients, quotients[0], rtol=2e-3)


def record_deep_network(graph, **settings):
    network = build_network(graph, "unitary", depth=48, **settings)
    return run_to_completion(network.record_activations())


def compute_gradient_ratio(activations):
    """Return the gradient norm at the first layer, relative to that at the last."""
    return activations.gradient_norms[0] / activations.gradient_norms[-1]


def compute_relative_deviation(graph, activations):
    """Return the last layer's relative distance from the over-smoothed limit."""
    rows = activations.layers[-1] / np.sqrt(graph.degrees + 1)[:, None]
    return np.linalg.norm(rows - rows.mean(0)) / np.linalg.norm(rows)


def test_unitary_weights_preserve_gradients_and_unitary_propagation_prevents_smoothing(blocks):
    neither = record_deep_network(blocks, unitary_weights=False, unitary_propagation=False)
    weights_only = record_deep_network(blocks, unitary_weights=True, unitary_propagation=False)
    both = record_deep_network(blocks, unitary_weights=True, unitary_propagation=True)
    assert compute_gradient_ratio(neither) < 1e-4
    assert compute_gradient_ratio(weights_only) > 0.02
    assert compute_gradient_ratio(both) > 0.5
    assert compute_relative_deviation(blocks, weights_only) < 0.01
    assert compute_relative_deviation(blocks, both) > 0.5


def test_unitary_weights_make_a_deep_network_trainable_on_cliques():
    graph = create_clique_graph(0)
    settings = {"depth": 32, "epochs": 60, "unitary_propagation": False, "device": "cpu"}
    unitary_result = explorer.train(graph, "unitary", unitary_weights=True, **settings)
    unconstrained_result = explorer.train(graph, "unitary", unitary_weights=False, **settings)
    assert unitary_result.validation_accuracy > 0.9
    assert unconstrained_result.validation_accuracy < 0.7
