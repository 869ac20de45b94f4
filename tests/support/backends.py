"""Networks on each backend, and their comparison with dense float64 formulas."""

from unittest import mock

import pytest
import torch

from explorer.backends.numba_backend import NumbaBackend
from explorer.backends.torch_backend import TorchBackend
from explorer.core.graph import TRAIN
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.network import Network

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
BACKEND_NAMES = ["numba", "torch-cpu", pytest.param("torch-cuda", marks=requires_cuda)]


def get_backend_type(backend_name):
    return NumbaBackend if backend_name == "numba" else TorchBackend


def get_device(backend_name):
    return torch.device("cuda" if backend_name == "torch-cuda" else "cpu")


def build_network(graph, model_name, backend_name="numba", **settings):
    """Build a network with its initial weights on the backend `backend_name`."""
    run_settings = RUN_SETTINGS.with_values(device=get_device(backend_name).type, **settings)
    config = create_run_config(graph, model_name, run_settings)
    with mock.patch("explorer.training.network.create_backend", get_backend_type(backend_name)):
        return Network(graph, config)


def build_perturbed_network(graph, model_name, backend_name="numba", **settings):
    """Build a network and add seeded noise to its weights, so that no bias is zero."""
    network = build_network(graph, model_name, backend_name, **settings)
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in network.weights.parameters.values():
            parameter += 0.1 * torch.randn(parameter.shape, generator=generator).to(parameter)
    return network


def copy_float64_parameters(network):
    """Return float64 copies of the parameters by name, as leaves of a new autograd graph."""
    return {
        name: parameter.detach().cpu().double().requires_grad_()
        for name, parameter in network.weights.parameters.items()
    }


def compute_reference_loss(graph, logits):
    """Compute the mean cross-entropy of the training nodes from its definition."""
    nodes = graph.get_split_nodes(TRAIN)
    labels = torch.tensor(graph.labels.codes[nodes]).long()
    rows = logits[nodes]
    return (rows.logsumexp(1) - rows[torch.arange(len(nodes)), labels]).mean()


def assert_loss_and_gradients_close(network, reference_parameters, expected_loss):
    """Compare one training pass with `expected_loss`, a function of `reference_parameters`."""
    expected_loss.backward()
    loss = network.compute_loss(network.forward(training=True))
    loss.backward()
    assert loss.item() == pytest.approx(expected_loss.item(), rel=1e-4, abs=1e-4)
    for name, parameter in network.weights.parameters.items():
        expected_gradient = reference_parameters[name].grad
        tolerance = 1e-3 * expected_gradient.abs().max().item() + 1e-7
        gradient = parameter.grad.cpu().double()
        assert torch.allclose(gradient, expected_gradient, atol=tolerance), name


def assert_outputs_and_gradients_close(actual, expected, inputs):
    """Compare two tensors, and the gradients of one random projection of each at `inputs`."""
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4 * expected.abs().max().item())
    projection = torch.randn(actual.shape, generator=torch.Generator().manual_seed(1)).to(actual)
    actual_gradients = torch.autograd.grad((actual * projection).sum(), inputs)
    expected_gradients = torch.autograd.grad((expected * projection).sum(), inputs)
    absolute_tolerance = 1e-6 * max(gradient.norm() for gradient in expected_gradients)
    for gradient, expected_gradient in zip(actual_gradients, expected_gradients, strict=True):
        tolerance = 2e-3 * expected_gradient.norm() + absolute_tolerance
        assert (gradient - expected_gradient).norm() <= tolerance
