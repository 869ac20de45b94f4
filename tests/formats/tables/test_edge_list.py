"""Conversion of edge lists to graphs."""

import networkx as nx
import numpy as np
import pytest
from support.graphs import get_edge_id_pairs

import explorer


def test_ids_remain_distinct_strings(write):
    node_ids = ["page#top", "007", "7", "NA", "1e3", "1000", "New York"]
    rows = "".join(f"hub,{node_id}\n" for node_id in node_ids)
    graph = explorer.load(write("e.csv", "source,target\n" + rows))
    assert get_edge_id_pairs(graph) == {frozenset(["hub", node_id]) for node_id in node_ids}


def test_integer_ids_are_not_treated_as_indices(write):
    info = explorer.info(write("e.txt", "100 101\n101 102\n"))
    assert (info.nodes, info.edges, info.components) == (3, 2, 1)


@pytest.mark.parametrize("edge_data", [True, False, ["weight"]])
def test_load_reads_networkx_edge_list(tmp_path, edge_data):
    nx_graph = nx.karate_club_graph()
    path = tmp_path / "k.edgelist"
    nx.write_edgelist(nx_graph, path, data=edge_data)
    expected = nx.to_numpy_array(nx_graph, weight="weight" if edge_data else None)
    np.testing.assert_array_equal(explorer.load(path).adjacency.toarray(), expected)
