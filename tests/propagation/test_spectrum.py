"""The spectrum and its estimates, compared with a dense eigendecomposition."""

import math
from itertools import islice

import networkx as nx
import numpy as np
import pytest
from support.graphs import compute_dense_filter_from_spec, create_random_network, load_planetoid

import explorer
from explorer.core.graph import TRAIN, VALIDATION
from explorer.core.jobs import run_to_completion
from explorer.propagation import spectrum
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter, iter_propagation


@pytest.fixture(scope="module")
def blocks_matrix(blocks):
    """Return the symmetric filter of the blocks sample as a dense matrix."""
    return compute_dense_filter_from_spec(nx.from_scipy_sparse_array(blocks.adjacency), "symmetric")


def test_exact_spectrum_matches_the_dense_eigendecomposition(blocks, blocks_matrix):
    result = run_to_completion(spectrum.compute_spectrum(blocks, self_loop=1))
    frequencies = np.maximum(1 - np.linalg.eigh(blocks_matrix).eigenvalues, 0)
    expected_counts, _ = np.histogram(frequencies, spectrum.BIN_EDGES)
    assert np.allclose(result.density, expected_counts / blocks.node_count)

    # The mean frequency of the label energy is the Rayleigh quotient of the class indicators.
    nodes = blocks.get_split_nodes(TRAIN, VALIDATION)
    indicators = np.zeros((blocks.node_count, blocks.class_count))
    one_hot = np.eye(blocks.class_count)[blocks.labels.codes[nodes]]
    indicators[nodes] = one_hot - 1 / blocks.class_count
    expected = 1 - np.trace(indicators.T @ blocks_matrix @ indicators) / (indicators**2).sum()
    bin_centers = (spectrum.BIN_EDGES[:-1] + spectrum.BIN_EDGES[1:]) / 2
    assert result.label_energy @ bin_centers == pytest.approx(expected, abs=0.02)

    mode = run_to_completion(
        spectrum.find_nearest_mode(blocks, self_loop=1, spectrum=result, frequency=0.7)
    )
    assert np.allclose(blocks_matrix @ mode.vector, (1 - mode.frequency) * mode.vector, atol=1e-6)


def test_estimated_spectrum_is_close_to_the_exact_spectrum(blocks, blocks_matrix, monkeypatch):
    exact = run_to_completion(spectrum.compute_spectrum(blocks, self_loop=1))
    monkeypatch.setattr(spectrum, "MAX_EXACT_NODES", 0)
    estimate = run_to_completion(spectrum.compute_spectrum(blocks, self_loop=1))
    assert estimate.eigenpairs is None
    assert abs(estimate.density - exact.density).max() < 0.01
    assert abs(np.cumsum(estimate.label_energy - exact.label_energy)).max() < 0.1

    mode = run_to_completion(
        spectrum.find_nearest_mode(blocks, self_loop=1, spectrum=estimate, frequency=0.7)
    )
    eigenvalues, eigenvectors = np.linalg.eigh(blocks_matrix)
    passband_vectors = eigenvectors[:, abs(1 - eigenvalues - 0.7) < 0.05]
    assert not mode.is_exact
    assert np.linalg.norm(passband_vectors.T @ mode.vector) > 0.99


@pytest.mark.parametrize("seed", range(4))
def test_spectral_gap_predicts_the_collapse_depth(seed):
    network = create_random_network(seed, weighted=seed % 2 == 1) if seed else nx.path_graph(2)
    graph = explorer.load(network)
    _, nodes = graph.largest_component
    matrix = compute_dense_filter_from_spec(network, "symmetric")[np.ix_(nodes, nodes)]
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)

    extremes = run_to_completion(spectrum.compute_spectral_extremes(graph, self_loop=1))
    mode = extremes.slowest_mode
    assert mode.is_exact
    assert mode.frequency == pytest.approx(1 - eigenvalues[-2])
    assert abs(mode.vector[nodes] @ eigenvectors[:, -2]) == pytest.approx(1, abs=1e-4)

    def compute_distance_to_limit(depth):
        limit = np.outer(eigenvectors[:, -1], eigenvectors[:, -1])
        return np.linalg.norm(np.linalg.matrix_power(matrix, depth) - limit, 2)

    depth = extremes.compute_collapse_depth(FilterSpec())
    assert compute_distance_to_limit(depth - 1) > 0.01 >= compute_distance_to_limit(depth)


def test_collapse_depth_is_infinite_on_a_bipartite_graph_without_self_loops():
    extremes = run_to_completion(
        spectrum.compute_spectral_extremes(explorer.load("bipartite"), self_loop=0)
    )
    assert extremes.compute_collapse_depth(FilterSpec(self_loop=0)) == math.inf
    assert extremes.compute_collapse_depth(FilterSpec("lazy", self_loop=0)) < 100


def test_spectral_gap_of_cora_matches_the_reference_value():
    extremes = run_to_completion(
        spectrum.compute_spectral_extremes(load_planetoid("cora"), self_loop=1)
    )
    assert round(1 - extremes.slowest_mode.frequency, 5) == 0.99638


def test_depth_response_equals_the_gain_of_propagated_eigenvectors(karate):
    frequencies, vectors = run_to_completion(
        spectrum.compute_spectrum(karate, self_loop=1)
    ).eigenpairs
    spec = FilterSpec("heat", order=2)
    propagated = next(
        islice(iter_propagation(build_filter(karate, spec), vectors, alpha=0.2), 5, None)
    )
    gains = spectrum.compute_depth_response(spec, alpha=0.2, depth=5, frequencies=frequencies)
    assert np.allclose(propagated, vectors * gains, atol=1e-5)
