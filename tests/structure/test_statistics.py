import networkx as nx
import pytest

from explorer.structure.statistics import compute_homophily


def test_adjusted_homophily_equals_networkx_assortativity(karate):
    result = compute_homophily(karate)
    adjusted_homophily = (result.observed - result.expected) / (1 - result.expected)
    expected = nx.attribute_assortativity_coefficient(nx.karate_club_graph(), "club")
    assert adjusted_homophily == pytest.approx(expected)
