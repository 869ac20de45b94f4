import pytest
import torch
from support.backends import build_network, compute_reference_loss, copy_float64_parameters
from support.graphs import compute_dense_filter, create_random_network

import explorer


def test_grand_evaluation_logits_match_dense_formula():
    nx_graph = create_random_network(1)
    graph = explorer.load(nx_graph)
    network = build_network(graph, "grand", depth=3, dropnode=0.5)
    parameters = copy_float64_parameters(network)
    matrix = torch.tensor(compute_dense_filter(nx_graph, "symmetric")[0])
    mean_power = torch.stack([matrix.matrix_power(hop) for hop in range(4)]).mean(0)
    x = 0.5 * torch.tensor(graph.features).double()
    hidden = (mean_power @ x @ parameters["first"] + parameters["first bias"]).relu()
    expected = hidden @ parameters["last"] + parameters["last bias"]
    assert torch.allclose(network.forward().logits.double(), expected, atol=1e-4)


def test_grand_loss_is_mean_cross_entropy_plus_consistency(blocks):
    network = build_network(blocks, "grand", depth=2, consistency=0.7, temperature=0.3)
    output = network.forward(training=True)
    sample_logits = torch.stack([output.logits, *output.auxiliary_logits]).detach().double()
    probabilities = sample_logits.softmax(-1)
    sharpened_mean = probabilities.mean(0) ** (1 / 0.3)
    target = sharpened_mean / sharpened_mean.sum(1, keepdim=True)
    expected_consistency = 0.7 * (probabilities - target).square().sum(-1).mean().item()
    task_losses = [compute_reference_loss(blocks, logits).item() for logits in sample_logits]

    (consistency_loss,) = output.auxiliary_losses
    assert len(sample_logits) == 4
    assert consistency_loss.item() == pytest.approx(expected_consistency, rel=1e-3)
    expected_loss = sum(task_losses) / 4 + expected_consistency
    assert network.compute_loss(output).item() == pytest.approx(expected_loss, rel=1e-4)
