"""Breadth-first search, compared with networkx."""

import networkx as nx
from support.graphs import create_random_network

import explorer
from explorer.kernels.traversal import compute_hop_distances


def test_compute_hop_distances_matches_networkx():
    nx_graph = create_random_network(2)
    path_lengths = nx.single_source_shortest_path_length(nx_graph, 0)
    distances = compute_hop_distances(explorer.load(nx_graph).adjacency, [0])
    assert distances.tolist() == [path_lengths.get(node, -1) for node in nx_graph]
