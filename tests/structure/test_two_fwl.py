import itertools

import networkx as nx
import pytest
from support.graphs import canonicalize_partition, require_data_path

import explorer


@pytest.mark.parametrize("seed", range(4))
def test_two_fwl_matches_its_definition(seed):
    network = nx.random_regular_graph(3, 12, seed)
    result = explorer.wl(network, method="2-fwl")
    pairs = list(itertools.product(network, repeat=2))
    colors = {(u, v): 2 if u == v else int(network.has_edge(u, v)) for u, v in pairs}
    for round_index in (1, 2, 3):
        signatures = [
            (colors[u, v], *sorted((colors[u, w], colors[w, v]) for w in network)) for u, v in pairs
        ]
        colors = dict(zip(pairs, canonicalize_partition(signatures), strict=True))
        node_signatures = [tuple(sorted(colors[u, v] for v in network)) for u in network]
        assert canonicalize_partition(result.node_colors(round_index)) == canonicalize_partition(
            node_signatures
        )


@pytest.mark.parametrize(
    ("name", "expected_round"), [("hexagon", 1), ("decalin", 2), ("shrikhande", None)]
)
def test_two_fwl_distinguishes_sample_pairs_unless_strongly_regular(name, expected_round):
    assert explorer.wl(name, method="2-fwl").parting_round() == expected_round


@pytest.mark.parametrize(("name", "expected_count"), [("graph8c", 0), ("sr251256", 105)])
def test_two_fwl_indistinguishable_pairs_match_reference_values(name, expected_count):
    graph = explorer.load(require_data_path(f"wl/{name}.g6"))
    assert explorer.wl(graph, method="2-fwl").indistinguishable_pairs == expected_count


def test_two_fwl_rejects_a_graph_over_the_size_limit():
    with pytest.raises(explorer.InputError, match="16,974,593 triples; the limit is 16,777,216"):
        explorer.wl(nx.path_graph(257), method="2-fwl")
