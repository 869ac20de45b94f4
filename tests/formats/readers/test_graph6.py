"""Tests of the graph6 and sparse6 reader."""

import networkx as nx
import numpy as np
import pytest

import explorer


@pytest.fixture
def unlabeled_collection(write):
    networks = [nx.path_graph(3), nx.star_graph(6), nx.cycle_graph(5)]
    return explorer.load(write("g.g6", b"".join(map(nx.to_graph6_bytes, networks))))


@pytest.mark.parametrize("encode", [nx.to_graph6_bytes, nx.to_sparse6_bytes])
def test_read_graph6_returns_one_graph_per_line(write, encode):
    node_counts = [5, 70, 9]
    networks = [nx.gnm_random_graph(count, count, seed=1) for count in node_counts]

    graph = explorer.load(write("g.g6", b"".join(map(encode, networks))))

    expected = nx.to_numpy_array(nx.disjoint_union_all(networks))
    np.testing.assert_array_equal(graph.adjacency.toarray(), expected)
    assert np.bincount(graph.membership).tolist() == node_counts


def test_receptive_fields_contain_only_nodes_of_the_same_graph(unlabeled_collection):
    field_nodes = explorer.fields(unlabeled_collection, size=4).members

    assert field_nodes.shape == (3, 5, 4)
    assert (field_nodes[0, 3:] == -1).all()
    for graph_index, nodes in enumerate(field_nodes):
        assert set(unlabeled_collection.membership[nodes[nodes >= 0]]) == {graph_index}


def test_train_rejects_collection_without_graph_labels(unlabeled_collection):
    with pytest.raises(explorer.InputError, match="graph labels"):
        explorer.train(unlabeled_collection)
