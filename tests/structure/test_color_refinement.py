import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from support.graphs import (
    canonicalize_partition,
    create_random_network,
    load_planetoid,
    require_data_path,
)
from support.structure_reference import compute_wl_colors

import explorer
from explorer.structure import color_refinement


@pytest.mark.parametrize(
    ("name", "expected_counts"),
    [
        ("cora", [1, 37, 1589, 2301, 2363, 2365]),
        ("citeseer", [1, 32, 983, 1835, 2044, 2088, 2090]),
        ("pubmed", [1, 82, 8060, 12814, 12990, 12998]),
    ],
)
def test_color_counts_match_reference_values(name, expected_counts):
    assert explorer.wl(load_planetoid(name)).colors == expected_counts


@pytest.mark.parametrize("start", ["uniform", "labels"])
@pytest.mark.parametrize("seed", range(8))
def test_colors_match_the_reference_implementation_in_every_round(seed, start):
    network = create_random_network(seed)
    result = explorer.wl(network, start=start)
    initial_colors = [node % 3 if start == "labels" else 0 for node in network]
    for round_index in range(len(result.colors) + 2):
        expected = compute_wl_colors(network, initial_colors, round_index)
        assert canonicalize_partition(result.node_colors(round_index)) == canonicalize_partition(
            expected
        )


@pytest.mark.filterwarnings("ignore:The hashes produced")
def test_colors_match_networkx_subgraph_hashes():
    network = nx.random_labeled_tree(200, seed=1)
    nx.set_node_attributes(network, "0", "start")
    hashes = nx.weisfeiler_lehman_subgraph_hashes(network, node_attr="start", iterations=3)
    colors = explorer.wl(network, rounds=3).node_colors()
    assert canonicalize_partition(colors) == canonicalize_partition(
        hashes[node][-1] for node in network
    )


@pytest.mark.parametrize("seed", range(5))
def test_colors_are_equivariant_under_node_permutation(seed):
    adjacency = nx.to_numpy_array(create_random_network(seed))
    order = np.random.default_rng(seed).permutation(len(adjacency))
    permuted_colors = explorer.wl(adjacency[np.ix_(order, order)]).node_colors()
    np.testing.assert_array_equal(permuted_colors, explorer.wl(adjacency).node_colors()[order])


def test_hash_collision_does_not_merge_colors(monkeypatch):
    network = create_random_network(3)
    draw_original_hashes = color_refinement.draw_color_hashes
    attempts = []

    def draw_colliding_hashes(color_count, round_index, attempt):
        attempts.append(attempt)
        if attempt < 2:
            return np.ones(color_count, np.uint64)
        return draw_original_hashes(color_count, round_index, attempt)

    monkeypatch.setattr(color_refinement, "draw_color_hashes", draw_colliding_hashes)
    colors = explorer.wl(network).node_colors()
    assert 2 in attempts
    assert canonicalize_partition(colors) == compute_wl_colors(network, [0] * len(network), 10)


def test_refinement_stops_at_the_round_limit():
    result = explorer.wl(nx.path_graph(9), rounds=2)
    assert result.colors == [1, 2, 3]
    assert not result.stable


def test_refinement_stops_when_the_colors_are_stable():
    result = explorer.wl(nx.path_graph(9), rounds=50)
    assert result.colors == [1, 2, 3, 4, 5]
    assert result.stable
    assert explorer.wl(nx.cycle_graph(6)).colors == [1]


def test_refinement_rejects_unavailable_initial_colors():
    with pytest.raises(explorer.InputError, match="start='labels' is not available"):
        explorer.wl(nx.path_graph(3), start="labels")


@pytest.mark.parametrize("direction", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_refinement_uses_node_attributes_edge_labels_and_direction(seed, direction):
    network = nx.gnm_random_graph(60, 70, seed, directed=True)
    edge_labels = {edge: "b" if sum(edge) % 3 == 0 else "a" for edge in network.edges}
    nx.set_node_attributes(network, {node: f"t{node % 2}" for node in network}, "town")
    nx.set_edge_attributes(network, edge_labels, "relation")
    result = explorer.wl(network, start="town", edge_labels="relation", direction=direction)

    def compute_signature(colors, node):
        messages = []
        for neighbor in set(nx.all_neighbors(network, node)):
            labels = (edge_labels.get((node, neighbor), ""), edge_labels.get((neighbor, node), ""))
            messages.append((colors[neighbor], labels if direction else max(labels)))
        return colors[node], *sorted(messages)

    expected = [node % 2 for node in network]
    for round_index in range(5):
        assert canonicalize_partition(result.node_colors(round_index)) == canonicalize_partition(
            expected
        )
        expected = canonicalize_partition([compute_signature(expected, node) for node in network])


@pytest.mark.parametrize("name", ["hexagon", "decalin", "shrikhande"])
def test_sample_pairs_are_wl_equivalent_but_not_isomorphic(name):
    graph = explorer.load(name)
    first, second = (
        nx.Graph(graph.extract_subgraph(graph.get_graph_nodes(index)).adjacency) for index in (0, 1)
    )
    assert not nx.is_isomorphic(first, second)
    assert explorer.wl(graph).parting_round() is None


@pytest.mark.parametrize(("name", "expected_count"), [("graph8c", 312), ("sr251256", 105)])
def test_indistinguishable_pairs_match_reference_values(name, expected_count):
    result = explorer.wl(explorer.load(require_data_path(f"wl/{name}.g6")), ceiling=True)
    assert result.indistinguishable_pairs == expected_count
    conflicts = result.ceilings["structure"].find_conflicts(99)
    assert sum(math.comb(len(group), 2) for group in conflicts) == expected_count


@pytest.mark.parametrize("seed", range(12))
def test_graph_pair_comparison_matches_reference_histograms(seed, tmp_path):
    node_count = 7
    networks = [nx.random_labeled_tree(node_count, seed=seed + offset) for offset in (0, 50)]
    for index, network in enumerate(networks):
        nx.write_gml(network, tmp_path / f"{index}.gml")
    result = explorer.wl(explorer.load(tmp_path / "0.gml", beside=tmp_path / "1.gml"))

    union = nx.disjoint_union(*networks)
    differing_rounds = []
    expected_kernel = 0
    for round_index in range(node_count + 1):
        colors = compute_wl_colors(union, [0] * len(union), round_index)
        first_histogram = Counter(colors[:node_count])
        if first_histogram != Counter(colors[node_count:]):
            differing_rounds.append(round_index)
        if round_index < len(result.colors):
            expected_kernel += sum(first_histogram[color] for color in colors[node_count:])
    assert result.parting_round() == min(differing_rounds, default=None)
    features = result.features().toarray()
    assert features[0] @ features[1] == expected_kernel
