import itertools

import networkx as nx
import numpy as np
import pytest
from support.graphs import canonicalize_partition, create_random_network
from support.structure_reference import (
    build_reference_field,
    compute_wl_scores,
    find_candidate_distances,
)

import explorer
from explorer.structure import centrality

SCORE_TOLERANCE = 1e-6


def compute_eigenvector_scores(network):
    """Return the principal eigenvector of each component times its eigenvalue, by node."""
    scores = {}
    for nodes in nx.connected_components(network):
        adjacency = nx.to_numpy_array(network, list(nodes), weight=None)
        eigenvalues, eigenvectors = np.linalg.eigh(adjacency)
        scores.update(zip(nodes, eigenvalues[-1] * abs(eigenvectors[:, -1]), strict=True))
    return scores


REFERENCE_CENTRALITIES = {
    "degree": lambda network: dict(network.degree),
    "betweenness": nx.betweenness_centrality,
    "closeness": nx.closeness_centrality,
    "eigenvector": compute_eigenvector_scores,
    "pagerank": lambda network: nx.pagerank(network, tol=1e-12, max_iter=999),
}


def assert_sorted_by_distance_then_score(nodes, distances, scores):
    for first, second in itertools.pairwise(nodes):
        assert distances[first] <= distances[second]
        if distances[first] == distances[second]:
            assert scores[first] > scores[second] - SCORE_TOLERANCE


@pytest.mark.parametrize("labeling", ["wl", *REFERENCE_CENTRALITIES])
@pytest.mark.parametrize("size", [1, 4, 10])
@pytest.mark.parametrize("seed", range(3))
def test_fields_match_the_patchy_san_definition(seed, size, labeling):
    network = create_random_network(seed)
    graph = explorer.load(network)
    adjacency = nx.to_numpy_array(network)
    result = explorer.fields(graph, size=size, labeling=labeling)
    compute_scores = REFERENCE_CENTRALITIES["degree" if labeling == "wl" else labeling]
    scores = explorer.wl(graph).node_colors() if labeling == "wl" else compute_scores(network)

    roots = result.members[0, :, 0].tolist()
    assert sorted(roots) == list(network)
    assert_sorted_by_distance_then_score(roots, dict.fromkeys(roots, 0), scores)
    for field_index, root in enumerate(roots):
        distances = find_candidate_distances(network, root, size)
        candidates = sorted(distances, key=lambda node: (distances[node], roots.index(node)))
        expected_nodes = candidates[:size]
        node_count = len(expected_nodes)
        nodes = result.members[0, field_index, :node_count].tolist()
        assert sorted(nodes) == sorted(expected_nodes)
        assert (result.members[0, field_index, node_count:] == -1).all()

        subgraph = network.subgraph(expected_nodes)
        assert_sorted_by_distance_then_score(nodes, distances, compute_scores(subgraph))
        if labeling == "wl":
            colors = compute_wl_scores(subgraph, size, {node: distances[node] for node in nodes})
            color_classes = canonicalize_partition(colors[node] for node in nodes)
            assert color_classes == sorted(color_classes)  # Each color class is contiguous.

        padding = (0, size - node_count)
        np.testing.assert_array_equal(
            result.edges[0, field_index, ..., 0], np.pad(adjacency[np.ix_(nodes, nodes)], padding)
        )
        np.testing.assert_array_equal(
            result.nodes[0, field_index], np.pad(graph.features[nodes], (padding, (0, 0)))
        )


@pytest.mark.parametrize("seed", range(3))
def test_fields_are_equal_iff_igraph_canonical_fields_are(seed):
    network = nx.watts_strogatz_graph(150, 4, 0.1, seed)
    adjacency = nx.to_numpy_array(network)
    degrees = dict(network.degree)
    result = explorer.fields(network, size=6)
    roots = result.members[0, :, 0].tolist()
    scores = {root: -rank for rank, root in enumerate(roots)}

    reference_fields = [build_reference_field(network, scores, degrees, root, 6) for root in roots]
    expected = canonicalize_partition(
        (adjacency[np.ix_(nodes, nodes)].tobytes(), *map(degrees.get, nodes))
        for nodes in reference_fields
    )
    actual = canonicalize_partition(
        (nodes.tobytes(), edges.tobytes())
        for nodes, edges in zip(result.nodes[0], result.edges[0], strict=True)
    )
    assert actual == expected
    assert max(expected) < 140  # Some fields are equal, so the comparison is not vacuous.


def test_hamming_estimate_equals_the_mean_pairwise_distance(karate):
    estimates = explorer.fields(karate, size=6, compare=True).estimates
    assert set(estimates) == {"wl", *REFERENCE_CENTRALITIES}
    for labeling, estimate in estimates.items():
        edge_tensors = explorer.fields(karate, size=6, labeling=labeling).edges[0]
        distances = [
            (first != second).sum() for first, second in itertools.combinations(edge_tensors, 2)
        ]
        assert estimate == pytest.approx(np.mean(distances))


def test_labeling_over_its_cost_limit_is_rejected_or_skipped(karate, monkeypatch):
    monkeypatch.setattr(centrality, "_MAX_SHORTEST_PATH_COST", 100)
    with pytest.raises(explorer.InputError, match=r"labeling='closeness' .* limit of 100$"):
        explorer.fields(karate, labeling="closeness")
    estimates = explorer.fields(karate, compare=True).estimates
    assert list(estimates) == ["wl", "degree", "eigenvector", "pagerank"]


def test_edge_attributes_become_channels():
    network = nx.Graph([(0, 1, {"bond": "a", "weight": 2}), (1, 2, {"bond": "b", "weight": 3})])
    result = explorer.fields(network, size=3, width=1)
    assert result.edge_channels == ("adjacency", "bond = a", "bond = b", "weight")
    assert sorted(result.edges[0, 0, 0].tolist()) == [[0, 0, 0, 0], [1, 0, 1, 3], [1, 1, 0, 2]]


def test_stride_skips_roots_and_zero_fields_pad_the_sequence(karate):
    all_fields = explorer.fields(karate, size=5)
    result = explorer.fields(karate, size=5, stride=10, width=6)
    assert result.nodes.shape == (1, 6, 5, 1)
    assert result.edges.shape == (1, 6, 5, 5, 1)
    np.testing.assert_array_equal(result.members[0, :4], all_fields.members[0, ::10])
    assert not result.nodes[0, 4:].any()
    assert not result.edges[0, 4:].any()


def test_fields_over_the_memory_limit_are_rejected_before_allocation(karate):
    with pytest.raises(explorer.InputError, match=r"need 763 GiB, over the limit of \d+ GiB"):
        explorer.fields(karate, size=64, width=50_000_000)
