"""Properties that every built-in sample has."""

import numpy as np
import pytest
from support.graphs import get_edge_id_pairs

import explorer
from explorer.samples.builtin import SAMPLES


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_is_deterministic(name):
    first = explorer.load(name)
    second = explorer.load(name)
    assert get_edge_id_pairs(first) == get_edge_id_pairs(second)
    np.testing.assert_array_equal(first.split, second.split)


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_is_graph_pair_or_has_validation_nodes(name):
    graph = explorer.load(name)
    assert graph.graph_count == 2 or explorer.info(graph).validation > 0
