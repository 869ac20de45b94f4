"""The smoothness metrics of weight-free propagation, compared with dense formulas."""

from itertools import islice

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from support.graphs import (
    FILTER_SPEC_CASES,
    FILTERS,
    compute_dense_filter,
    compute_dense_filter_from_spec,
    create_random_network,
    load_planetoid,
)

import explorer
from explorer.core.activations import LayerActivations
from explorer.core.graph import TRAIN, VALIDATION
from explorer.core.jobs import run_to_completion
from explorer.propagation import depth_metrics
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter, iter_propagation
from explorer.propagation.layer_metrics import measure_layers

BALANCES = {"row": 0, "lazy": 0, "column": 1}  # The other filters are symmetric, or take a balance.


def propagate_dense(matrix, features, alpha, depth):
    """Return H at depths 0 to `depth`, where H ← (1-α)·F·H + α·H₀."""
    layers = [features.astype(float)]
    for _ in range(depth):
        layers.append((1 - alpha) * matrix @ layers[-1] + alpha * layers[0])
    return layers


def compute_reference_rayleigh(network, h, settings):
    """Return tr(Zᵀ·(I - P)·Z) / ‖Z‖² with Z = D̃^(½-b)·H, for the filter `settings`."""
    self_loop = settings.get("self_loop", 1)
    balance = settings.get("balance", BALANCES.get(settings["filter"], 0.5))
    degrees = np.array([degree for _, degree in network.degree(weight="weight")], float)
    degrees += np.where(degrees > 0, self_loop, self_loop or 1)
    symmetric = compute_dense_filter_from_spec(network, "symmetric", self_loop=self_loop)
    z = h * degrees[:, None] ** (0.5 - balance)
    return np.trace(z.T @ (z - symmetric @ z)) / (z**2).sum()


def compute_reference_rank(h):
    singular_values = np.linalg.svd(h, compute_uv=False)
    is_significant = singular_values > 1e-7 * singular_values[0]
    probabilities = singular_values[is_significant] / singular_values.sum()
    return np.exp(-(probabilities * np.log(probabilities)).sum())


def compute_reference_separation(graph, h):
    nodes = graph.get_split_nodes(TRAIN, VALIDATION)
    rows = h[nodes]
    labels = graph.labels.codes[nodes]
    class_means = np.array([rows[labels == label].mean(axis=0) for label in labels])
    return ((class_means - rows.mean(axis=0)) ** 2).sum() / (rows**2).sum()


def compute_reference_gradient_norm(graph, matrix, alpha, depth):
    """Return the norm of the cross-entropy's gradient at H₀ = 0, by autograd."""
    matrix = torch.tensor(matrix)
    nodes = graph.get_split_nodes(TRAIN)
    inputs = torch.zeros(graph.node_count, graph.class_count, dtype=torch.float64)
    h = inputs.requires_grad_()
    for _ in range(depth):
        h = (1 - alpha) * matrix @ h + alpha * inputs
    targets = torch.tensor(graph.labels.codes[nodes]).long()
    torch.nn.functional.cross_entropy(h[nodes], targets).backward()
    return inputs.grad.norm().item()


@pytest.mark.parametrize(
    ("name", "expected_gcn", "expected_gcnii"),
    [
        (
            "cora",
            [0.6167, 0.2148, 0.1038, 0.0188, 0.0005641],
            [0.6167, 0.2110, 0.1486, 0.08695, 0.08544],
        ),
        (
            "citeseer",
            [0.5173, 0.1330, 0.05742, 0.009141, 0.0003824],
            [0.5173, 0.1302, 0.08478, 0.04206, 0.03945],
        ),
    ],
)
def test_rayleigh_quotients_match_reference_values(name, expected_gcn, expected_gcnii):
    result = explorer.smooth(load_planetoid(name), depth=64)
    depths = (0, 1, 2, 8, 64)
    assert [float(f"{result.gcn.rayleigh[depth]:.4g}") for depth in depths] == expected_gcn
    assert [float(f"{result.gcnii.rayleigh[depth]:.4g}") for depth in depths] == expected_gcnii


@pytest.mark.parametrize("settings", FILTER_SPEC_CASES, ids=str)
def test_rayleigh_quotients_match_the_dense_formula_for_every_filter(settings):
    network = create_random_network(2, weighted=True)
    graph = explorer.load(network)
    matrix = compute_dense_filter_from_spec(network, **settings)
    result = explorer.smooth(graph, depth=6, alpha=0.2, **settings)
    gcn_curves, gcnii_curves = run_to_completion(
        depth_metrics.compute_depth_curves(graph, FilterSpec(**settings), 0.2)
    )
    for model_result, curves, alpha in [
        (result.gcn, gcn_curves, 0),
        (result.gcnii, gcnii_curves, 0.2),
    ]:
        layers = propagate_dense(matrix, graph.features, alpha, depth=6)
        expected = [compute_reference_rayleigh(network, h, settings) for h in layers]
        assert model_result.rayleigh == pytest.approx(expected, abs=1e-7)
        assert curves.rayleigh[:7] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("filter_name", FILTERS)
@pytest.mark.parametrize(("seed", "gcnii_alpha"), [(0, 0.1), (1, 0.0), (2, 1.0), (3, 0.35)])
def test_all_metrics_match_dense_formulas(seed, gcnii_alpha, filter_name):
    max_depth = 16
    network = create_random_network(seed, features=37, weighted=seed % 2 == 1)
    graph = explorer.load(network)
    spec = FilterSpec(filter_name)
    matrix, _ = compute_dense_filter(network, filter_name)
    result = explorer.smooth(graph, filter=filter_name, alpha=gcnii_alpha, depth=max_depth)
    gcn_curves, gcnii_curves = run_to_completion(
        depth_metrics.compute_depth_curves(graph, spec, gcnii_alpha)
    )

    for model_result, curves, alpha in [
        (result.gcn, gcn_curves, 0),
        (result.gcnii, gcnii_curves, gcnii_alpha),
    ]:
        layers = propagate_dense(matrix, graph.features, alpha, max_depth)
        propagation = iter_propagation(build_filter(graph, spec), graph.features, alpha)
        assert np.allclose(list(islice(propagation, len(layers))), layers)

        rayleigh = [compute_reference_rayleigh(network, h, {"filter": filter_name}) for h in layers]
        assert np.allclose(model_result.rayleigh, rayleigh)
        assert np.allclose(curves.rayleigh[: len(layers)], rayleigh)
        assert not curves.estimated_metrics

        activations = LayerActivations(
            title="", names=(), layers=layers, gradient_norms=np.zeros(len(layers))
        )
        layer_curves = run_to_completion(measure_layers(graph, activations, spec)).curves
        for depth in (0, 2, max_depth):
            h = layers[depth]
            expected = {
                "rayleigh": rayleigh[depth],
                "separation": compute_reference_separation(graph, h),
                "rank": compute_reference_rank(h),
                "norm": np.linalg.norm(h) / len(h) ** 0.5,
                "mad": pdist(h, "cosine").mean(),
            }
            for actual_curves in (curves, layer_curves):
                actual = {metric: getattr(actual_curves, metric)[depth] for metric in expected}
                assert actual == pytest.approx(expected, rel=1e-4)
            expected_gradient = compute_reference_gradient_norm(graph, matrix, alpha, depth)
            assert curves.gradient[depth] == pytest.approx(expected_gradient)


def test_randomly_projected_curves_are_close_and_marked_as_estimated(monkeypatch):
    graph = explorer.load(create_random_network(0, features=400))
    _, exact = run_to_completion(depth_metrics.compute_depth_curves(graph, FilterSpec("row"), 0.1))
    monkeypatch.setattr(depth_metrics, "_MAX_ELEMENTS", graph.node_count * 200)
    _, estimate = run_to_completion(
        depth_metrics.compute_depth_curves(graph, FilterSpec("row"), 0.1)
    )
    assert estimate.estimated_metrics == {"rayleigh", "separation", "rank", "norm", "mad"}
    assert np.allclose(estimate.rayleigh, exact.rayleigh, rtol=0.15)
    assert np.allclose(estimate.norm[:9], exact.norm[:9], rtol=0.15)
