"""Canonical node orders, and the permutation invariance that they give to receptive fields."""

import itertools

import igraph
import networkx as nx
import numpy as np
import pytest
from support.graphs import require_data_path

import explorer
from explorer.core.graph import to_dense
from explorer.core.jobs import run_to_completion
from explorer.structure import canonical_order
from explorer.structure.attribute_codes import encode_rows
from explorer.structure.edge_channels import build_edge_channels
from explorer.structure.ranking import LABELINGS, get_node_channels
from explorer.structure.receptive_fields import (
    ReceptiveFieldSettings,
    count_graphs_changed_by_shuffle,
    shuffle_nodes,
)

SYMMETRIC_NETWORKS = {
    "clique": nx.complete_graph(200),
    "star": nx.star_graph(900),
    "triangles": nx.disjoint_union_all([nx.cycle_graph(3)] * 30 + [nx.cycle_graph(6)] * 2),
    "hypercube": nx.hypercube_graph(6),
    "tree": nx.balanced_tree(3, 4),
    "rook": nx.cartesian_product(nx.complete_graph(5), nx.complete_graph(5)),
    "regular": nx.random_regular_graph(3, 100, seed=0),
    "ring of cliques": nx.ring_of_cliques(8, 6),
}


def compute_canonical_forms(graph):
    """Return the node and edge channels of each graph in canonical order, as bytes."""
    node_values = get_node_channels(graph).values
    edge_channels = build_edge_channels(graph)
    canonical = run_to_completion(
        canonical_order.compute_canonical_order(
            graph, encode_rows(node_values), edge_channels.labels
        )
    )
    assert canonical.is_exact.all()
    edge_labels = graph.adjacency.copy()
    edge_labels.data = edge_channels.labels
    forms = []
    for graph_index in range(graph.graph_count):
        nodes = graph.get_graph_nodes(graph_index)
        nodes = nodes[np.argsort(canonical.positions[nodes])]
        edge_values = edge_channels.table[edge_labels[nodes][:, nodes].toarray()]
        forms.append((to_dense(node_values[nodes]).tobytes(), edge_values.tobytes()))
    return forms


def build_attributed_network(seed):
    """Return a regular graph with few attribute values, on which color refinement leaves ties."""
    rng = np.random.default_rng(seed)
    network = nx.random_regular_graph(2 + seed % 2, 8, seed=seed)
    nx.set_node_attributes(network, 0.0, "x0")
    nx.set_edge_attributes(network, "single", "bond")
    network.nodes[int(rng.integers(8))]["x0"] = 1.0
    double_bond_count = 2 if seed % 3 == 2 else 1
    for edge in rng.permutation(list(network.edges))[:double_bond_count].tolist():
        network.edges[edge]["bond"] = "double"
    return network


def is_isomorphic_with_attributes(first, second):
    """Test two igraph graphs from `build_attributed_network` with VF2."""
    return first.isomorphic_vf2(
        second,
        color1=[int(value) for value in first.vs["x0"]],
        color2=[int(value) for value in second.vs["x0"]],
        edge_color1=[int(bond == "double") for bond in first.es["bond"]],
        edge_color2=[int(bond == "double") for bond in second.es["bond"]],
    )


def test_canonical_forms_are_equal_iff_igraph_finds_an_isomorphism():
    networks = [build_attributed_network(seed) for seed in range(70)]
    forms = [compute_canonical_forms(explorer.load(network, scale="none")) for network in networks]
    references = [igraph.Graph.from_networkx(network) for network in networks]
    isomorphic_count = 0
    for first, second in itertools.combinations(range(len(networks)), 2):
        expected = is_isomorphic_with_attributes(references[first], references[second])
        assert (forms[first] == forms[second]) == expected
        if expected:
            isomorphic_count += 1
    assert isomorphic_count > 20


@pytest.mark.parametrize("name", SYMMETRIC_NETWORKS)
def test_canonical_order_is_exact_on_highly_symmetric_graphs(name):
    graph = explorer.load(nx.convert_node_labels_to_integers(SYMMETRIC_NETWORKS[name]))
    expected = compute_canonical_forms(graph)
    for seed in (1, 2):
        assert compute_canonical_forms(shuffle_nodes(graph, seed).graph) == expected


@pytest.mark.parametrize("name", ["graph8c", "sr251256"])
def test_canonical_forms_distinguish_wl_equivalent_graphs(name):
    graph = explorer.load(require_data_path(f"wl/{name}.g6"))
    forms = compute_canonical_forms(graph)
    assert len(set(forms)) == graph.graph_count
    assert compute_canonical_forms(shuffle_nodes(graph, 0).graph) == forms


@pytest.mark.parametrize("labeling", LABELINGS)
@pytest.mark.parametrize("name", ["MUTAG", "PTC_MR"])
def test_field_tensors_are_invariant_under_node_permutation(name, labeling):
    graph = explorer.load(require_data_path(f"tu/{name}"))
    settings = ReceptiveFieldSettings(labeling=labeling, stride=2 if labeling == "degree" else 1)
    assert run_to_completion(count_graphs_changed_by_shuffle(graph, settings, seed=1)) == 0


@pytest.mark.parametrize("name", ["MUTAG", "PTC_MR"])
def test_field_tensors_are_invariant_under_file_line_order(name, write):
    directory = require_data_path(f"tu/{name}")
    rng = np.random.default_rng(0)

    def read_lines(suffix):
        return np.array((directory / f"{name}_{suffix}.txt").read_text().splitlines())

    node_order = rng.permutation(len(read_lines("node_labels")))
    edge_order = rng.permutation(len(read_lines("A")))
    edges = np.loadtxt(read_lines("A")[edge_order], int, delimiter=",")
    edges = np.argsort(node_order)[edges - 1] + 1  # The TU format numbers nodes from 1.
    lines_by_suffix = {
        "A": [f"{source}, {target}" for source, target in edges],
        "edge_labels": read_lines("edge_labels")[edge_order],
        "node_labels": read_lines("node_labels")[node_order],
        "graph_indicator": read_lines("graph_indicator")[node_order],
    }
    for suffix, lines in lines_by_suffix.items():
        path = write(f"copy_{suffix}.txt", "\n".join(lines))

    original = explorer.fields(directory)
    permuted = explorer.fields(path)
    np.testing.assert_array_equal(permuted.nodes, original.nodes)
    np.testing.assert_array_equal(permuted.edges, original.edges)
    assert original.edges.shape[-1] == 5
    assert not original.cut.any()


def test_order_dependent_fields_are_flagged_beyond_the_search_limit(monkeypatch):
    graph = explorer.load(nx.disjoint_union(nx.random_regular_graph(3, 40, 0), nx.path_graph(3)))
    monkeypatch.setattr(canonical_order, "MAX_GRAPH_SEARCH_STEPS", 10)
    assert (
        run_to_completion(
            count_graphs_changed_by_shuffle(graph, ReceptiveFieldSettings(size=7), seed=0)
        )
        == 1
    )

    permuted_graph, original_indices = shuffle_nodes(graph, seed=0)
    original = explorer.fields(graph, size=7)
    permuted = explorer.fields(permuted_graph, size=7)
    original_order = np.argsort(original.members[0, :, 0])
    permuted_order = np.argsort(original_indices[permuted.members[0, :, 0]])
    differences = original.edges[0, original_order] != permuted.edges[0, permuted_order]
    is_changed = differences.any(axis=(1, 2, 3))
    is_flagged = original.cut[0, original_order]
    assert is_changed.any()
    assert is_flagged[is_changed].all()
    assert not is_flagged[40:].any()


def test_hub_field_is_cropped_and_flagged_beyond_the_node_limit():
    result = explorer.fields(nx.star_graph(20_000), width=3)
    assert result.members[0, 0, 0] == 0
    assert result.cut.all()
