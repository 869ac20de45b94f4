import pytest
import torch
from support.backends import (
    BACKEND_NAMES,
    assert_loss_and_gradients_close,
    build_perturbed_network,
    compute_reference_loss,
    copy_float64_parameters,
)
from support.graphs import (
    FILTER_SPEC_CASES,
    compute_dense_filter_from_spec,
    create_random_network,
    load_planetoid,
)

import explorer


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
@pytest.mark.parametrize("filter_settings", FILTER_SPEC_CASES, ids=str)
def test_gcn_matches_dense_formula_for_each_filter(backend_name, filter_settings):
    nx_graph = create_random_network(2, weighted=True)
    graph = explorer.load(nx_graph)
    network = build_perturbed_network(
        graph, "gcn", backend_name, depth=3, hidden=8, dropout=0, **filter_settings
    )
    parameters = copy_float64_parameters(network)
    matrix = torch.tensor(compute_dense_filter_from_spec(nx_graph, **filter_settings))
    h = torch.tensor(graph.features).double()
    h = (matrix @ h @ parameters["first"] + parameters["first bias"]).relu()
    h = (matrix @ h @ parameters["middle"][0] + parameters["middle biases"][0]).relu()
    logits = matrix @ h @ parameters["last"] + parameters["bias"]
    assert_loss_and_gradients_close(network, parameters, compute_reference_loss(graph, logits))


def test_two_layer_gcn_approaches_published_accuracy_on_cora():
    assert explorer.train(load_planetoid("cora"), "gcn", epochs=200).test_accuracy > 0.795


def test_gcn_degrades_at_depth_32_but_gcnii_does_not(blocks):
    settings = {"depth": 32, "epochs": 60, "hidden": 32}
    assert explorer.train(blocks, "gcn", **settings).test_accuracy < 0.6
    assert explorer.train(blocks, "gcnii", **settings).test_accuracy > 0.9
