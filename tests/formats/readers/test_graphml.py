"""The GraphML reader."""

import networkx as nx
import numpy as np

import explorer


def test_graphml_round_trip_preserves_weights_and_labels(tmp_path):
    nx_graph = nx.karate_club_graph()
    path = tmp_path / "k.graphml"
    nx.write_graphml(nx_graph, path)
    graph = explorer.load(path)
    expected_labels = [nx_graph.nodes[node]["club"] for node in nx_graph]
    np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(nx_graph))
    assert [graph.labels.get_name(node) for node in nx_graph] == expected_labels
