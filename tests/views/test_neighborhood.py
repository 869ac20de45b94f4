"""Tests of the sampled k-hop neighborhood."""

import networkx as nx
import pytest

import explorer
from explorer.core.jobs import run_to_completion
from explorer.views.neighborhood import NeighborhoodSettings, compute_neighborhood

HOP_COUNT = 3
NO_SAMPLING = 256  # A value of `max_neighbors` that exceeds every degree.


@pytest.mark.parametrize("max_neighbors", [5, 12, NO_SAMPLING])
@pytest.mark.parametrize(
    "network", [nx.karate_club_graph(), nx.barabasi_albert_graph(300, 4, seed=0)]
)
def test_hop_distances_match_shortest_path_lengths(network, max_neighbors):
    graph = explorer.load(network)
    root = int(graph.degrees.argmax())
    settings = NeighborhoodSettings(hops=HOP_COUNT, max_neighbors=max_neighbors)
    neighborhood = run_to_completion(compute_neighborhood(graph, root, settings))
    distances = nx.single_source_shortest_path_length(network, int(graph.ids[root]))
    expected = [distances[int(node_id)] for node_id in graph.ids[neighborhood.nodes]]
    assert neighborhood.hop_distances.tolist() == expected
    assert neighborhood.hop_distances.max() >= 2
    if max_neighbors == NO_SAMPLING:
        expected_count = sum(distance <= HOP_COUNT for distance in distances.values())
        assert len(neighborhood.nodes) == expected_count
