import weakref
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from support.backends import build_network, compute_reference_loss, copy_float64_parameters
from support.graphs import compute_dense_filter, create_random_network

import explorer
from explorer.core.jobs import run_to_completion
from explorer.models import run_layers
from explorer.training.network import Network
from explorer.training.runner import record_activations


def compute_gradient_norms(loss, tensors):
    return [gradient.norm().item() for gradient in torch.autograd.grad(loss, tensors)]


def test_recorded_gcn_layers_and_gradient_norms_match_dense_formula():
    nx_graph = create_random_network(1)
    graph = explorer.load(nx_graph)
    network = build_network(graph, "gcn", depth=2)
    parameters = copy_float64_parameters(network)
    matrix = torch.tensor(compute_dense_filter(nx_graph, "symmetric")[0])
    projected = torch.tensor(graph.features).double() @ parameters["first"]
    hidden = (matrix @ projected + parameters["first bias"]).relu()
    logits = matrix @ hidden @ parameters["last"] + parameters["bias"]
    expected_layers = [projected, hidden, logits]
    expected_norms = compute_gradient_norms(compute_reference_loss(graph, logits), expected_layers)

    activations = run_to_completion(network.record_activations())
    assert np.allclose(activations.gradient_norms, expected_norms, rtol=1e-4)
    for layer, expected_layer in zip(activations.layers, expected_layers, strict=True):
        assert np.allclose(layer, expected_layer.detach(), atol=1e-5)


@pytest.mark.parametrize("model_name", ["gcn", "gcnii", "gat"])
def test_recorded_gradient_norms_are_those_of_the_cross_entropy(blocks, model_name):
    network = build_network(blocks, model_name, depth=3)
    output = network.forward(record_activations=True)
    loss = compute_reference_loss(blocks, output.logits)
    expected_norms = compute_gradient_norms(loss, output.activations)

    activations = run_to_completion(record_activations(blocks, network.config, None))
    assert len(activations.layers) == 4
    assert np.allclose(activations.gradient_norms, expected_norms, rtol=1e-4)


@pytest.mark.parametrize("model_name", ["gcn", "gcnii", "sage", "jknet"])
def test_layers_are_released_as_a_pass_without_gradients_advances(karate, model_name):
    network = build_network(karate, model_name, depth=12)
    references = []
    live_counts = []

    def count_live_layers(activation):
        references.append(weakref.ref(activation))
        live_counts.append(sum(reference() is not None for reference in references))

    with torch.no_grad():
        context = network.create_context(record_activations=True)
        run_layers(network.model(context), count_live_layers)
    assert len(live_counts) == 13
    assert max(live_counts) <= 2


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (
            torch.OutOfMemoryError("CUDA out of memory. Tried to"),
            "^GCN-2 ran out of GPU memory; lower depth or hidden, or set device to cpu$",
        ),
        (MemoryError(), "^GCN-2 ran out of memory; lower depth or hidden$"),
    ],
)
def test_allocation_failure_raises_input_error(karate, monkeypatch, error, message):
    monkeypatch.setattr(Network, "forward", Mock(side_effect=error))
    with pytest.raises(explorer.InputError, match=message):
        explorer.train(karate, "gcn")
