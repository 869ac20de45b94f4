import itertools

import pytest
import torch
from support.backends import (
    BACKEND_NAMES,
    assert_loss_and_gradients_close,
    build_perturbed_network,
    compute_reference_loss,
    copy_float64_parameters,
)
from support.graphs import compute_dense_filter_from_spec, create_random_network

import explorer
from explorer.core.graph import TRAIN
from explorer.models.afgnn import FILTER_BANK


def compute_reference_gfd(graph, h):
    """Compute the GFD score of the training rows of `h`, one pair of classes at a time."""
    nodes = graph.get_split_nodes(TRAIN)
    labels = torch.tensor(graph.labels.codes[nodes])
    rows = h[nodes]
    rows = (rows - rows.mean(0)) / (rows.var(0).add(1e-30).sqrt() + 1e-6)
    rows_by_class = [rows[labels == label] for label in range(graph.class_count)]
    weighted_sum = 0
    total_weight = 0
    for first, second in itertools.combinations(rows_by_class, 2):
        variances = first.var(0, correction=0) + second.var(0, correction=0) + 1e-6
        fisher_score = ((first.mean(0) - second.mean(0)) ** 2 / variances).sum()
        weighted_sum += (len(first) + len(second)) * fisher_score
        total_weight += len(first) + len(second)
    return weighted_sum / total_weight


@pytest.mark.parametrize("backend_name", BACKEND_NAMES)
@pytest.mark.parametrize("model_name", ["afgnn-0", "afgnn-1", "afgnn"])
def test_afgnn_matches_dense_formula(backend_name, model_name):
    nx_graph = create_random_network(2, weighted=True)
    graph = explorer.load(nx_graph)
    network = build_perturbed_network(graph, model_name, backend_name, depth=2, hidden=8, dropout=0)
    filter_matrices = torch.stack(
        [
            torch.tensor(compute_dense_filter_from_spec(nx_graph, spec.filter, spec.order))
            for spec in FILTER_BANK
        ]
    )
    parameters = copy_float64_parameters(network)
    h = torch.tensor(graph.features).double()
    gfd_score = 0
    for number, mixture in enumerate(parameters["psi"].softmax(1), 1):
        matrix = torch.einsum("f,fij->ij", mixture, filter_matrices)
        gfd_score += compute_reference_gfd(graph, matrix @ h.detach())
        if model_name == "afgnn":
            matrix = matrix.detach()
        logits = matrix @ h @ parameters[f"weight {number}"] + parameters[f"bias {number}"]
        h = logits.relu()
    expected_loss = compute_reference_loss(graph, logits)
    if model_name != "afgnn-0":
        expected_loss = expected_loss - gfd_score
    assert_loss_and_gradients_close(network, parameters, expected_loss)


@pytest.mark.parametrize(
    ("case", "expected_filter"), [("heavy-tailed", "row"), ("unbalanced", "column")]
)
def test_afgnn_selects_the_best_filter_of_a_block_model(case, expected_filter):
    graph = explorer.generate(case, node_count=400, mean_degree=100)
    result = explorer.train(graph, "afgnn", depth=1, epochs=200, lr=0.05, patience=200)
    (mixture,) = result.readouts["the learned mix of filters"]
    assert FILTER_BANK[mixture.argmax()].filter == expected_filter
