from dataclasses import replace

import numpy as np
import pytest
import torch
from support.backends import build_perturbed_network, copy_float64_parameters
from support.graphs import compute_dense_filter, create_random_network

import explorer
from explorer.core.columns import Categories


def test_dgi_infomax_loss_matches_dense_formula_in_the_first_stage_only():
    nx_graph = create_random_network(1)
    graph = explorer.load(nx_graph)
    network = build_perturbed_network(graph, "dgi", depth=1, hidden=8, seed=5)
    parameters = copy_float64_parameters(network)
    matrix = torch.tensor(compute_dense_filter(nx_graph, "symmetric")[0])

    def encode_features(x):
        h = matrix @ x @ parameters["first"] + parameters["biases"][0]
        return torch.where(h > 0, h, (0.25 + parameters["slopes"][0]) * h)

    x = torch.tensor(graph.features).double()
    permutation = torch.rand(len(x), generator=torch.Generator().manual_seed(5)).argsort()
    summary = parameters["judge"] @ encode_features(x).mean(0).sigmoid()
    positive_probabilities = (encode_features(x) @ summary).sigmoid()
    negative_probabilities = (encode_features(x[permutation]) @ summary).sigmoid()
    expected = -torch.cat([positive_probabilities, 1 - negative_probabilities]).log().mean()

    stage_loss = network.forward(stage_index=0).stage_loss
    assert stage_loss.item() == pytest.approx(expected.item(), rel=1e-4)
    assert network.forward(stage_index=1).stage_loss is None


def test_dgi_encoder_does_not_depend_on_labels(blocks):
    unlabeled_graph = replace(
        blocks,
        labels=Categories(np.full(blocks.node_count, -1, np.int32), ()),
        split=np.zeros_like(blocks.split),
    )
    settings = {"hidden": 16, "patience": 3, "device": "cpu"}
    labeled_result = explorer.train(blocks, "dgi", **settings)
    unlabeled_result = explorer.train(unlabeled_graph, "dgi", **settings)
    validation_losses = unlabeled_result.history[:, 1]
    assert unlabeled_result.validation_accuracy is None
    assert validation_losses[-1] < validation_losses[0]
    assert np.array_equal(unlabeled_result.weights["first"], labeled_result.weights["first"])
