from collections import Counter

import networkx as nx
import pytest
from support.graphs import create_random_network
from support.structure_reference import compute_wl_colors

import explorer
from explorer.core.graph import TRAIN, VALIDATION

NODE_COUNT = 90


@pytest.mark.parametrize("seed", range(4))
def test_ceiling_equals_the_majority_label_accuracy(seed):
    network = create_random_network(seed, NODE_COUNT)
    graph = explorer.load(network)
    nodes = graph.get_split_nodes(TRAIN, VALIDATION).tolist()
    ceiling = explorer.wl(graph, ceiling=True).ceilings["structure"]
    for round_index, bound in enumerate(ceiling.bounds):
        colors = compute_wl_colors(network, [0] * NODE_COUNT, round_index)
        nodes_by_color = {}
        for node in nodes:
            nodes_by_color.setdefault(colors[node], []).append(node)

        correct_count = 0
        expected_conflicts = []
        for group in nodes_by_color.values():
            label_counts = Counter(network.nodes[node]["label"] for node in group)
            correct_count += max(label_counts.values())
            if len(label_counts) > 1:
                expected_conflicts.append(group)
        assert bound == correct_count / len(nodes)
        conflicts = [group.tolist() for group in ceiling.find_conflicts(round_index)]
        assert sorted(conflicts) == sorted(expected_conflicts)


@pytest.mark.parametrize("seed", range(4))
def test_ceiling_is_one_with_unique_features(seed):
    ceiling = explorer.wl(create_random_network(seed, NODE_COUNT), ceiling=True).ceilings[
        "features"
    ]
    assert ceiling.bounds == [1]
    assert ceiling.compute_singleton_fraction(0) == 1


@pytest.mark.parametrize(("edge_weights", "expected_bounds"), [("off", [0.5]), ("auto", [0.5, 1])])
def test_ceiling_uses_edge_weights(edge_weights, expected_bounds):
    network = nx.cycle_graph(20)
    labels = {node: "b" if node % 4 < 2 else "a" for node in network}
    weights = {(u, v): 2 if labels[u] == labels[v] == "b" else 1 for u, v in network.edges}
    nx.set_node_attributes(network, labels, "label")
    nx.set_edge_attributes(network, weights, "weight")
    result = explorer.wl(explorer.load(network, edge_weights=edge_weights), ceiling=True)
    assert result.ceilings["structure"].bounds == expected_bounds


def test_ceiling_of_a_collection_counts_graphs():
    ceiling = explorer.wl("decalin", ceiling=True).to_dict()["ceiling"]["structure"]
    assert ceiling["bounds"][-1] == 0.5
    assert ceiling["conflicts"] == [["decalin", "bicyclopentyl"]]
