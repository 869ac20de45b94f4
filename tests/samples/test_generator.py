"""The block model generator and its presets."""

import numpy as np
import pytest

import explorer
from explorer.core.settings import Settings
from explorer.samples.generator import BlockModelSettings

BASE_SETTINGS = {"node_count": 21_000, "class_count": 3, "mean_degree": 10, "label_ratio": 4}


@pytest.fixture(scope="module")
def heterophilous_graph():
    return explorer.generate(**BASE_SETTINGS, density_gap=-0.5, feature_noise=2)


def test_generate_matches_the_class_sizes_degree_and_noise(heterophilous_graph):
    graph = heterophilous_graph
    assert graph.labels.count_values().tolist() == [12_000, 6000, 3000]
    assert graph.degrees.mean() == pytest.approx(10, rel=0.02)
    assert graph.features[graph.labels.codes == 1].std(axis=0) == pytest.approx([2, 2], rel=0.03)


def test_density_gap_determines_the_edge_homophily(heterophilous_graph):
    graph = heterophilous_graph
    source_classes, target_classes = graph.labels.codes[graph.edges.T]
    within_pair_fraction = (12**2 + 6**2 + 3**2) / 21**2
    # density_gap = -0.5 means q = 3p.
    expected = within_pair_fraction / (within_pair_fraction + 3 * (1 - within_pair_fraction))
    assert np.mean(source_classes == target_classes) == pytest.approx(expected, rel=0.03)


def test_power_law_increases_the_max_degree(heterophilous_graph):
    heavy_tailed_graph = explorer.generate(**BASE_SETTINGS, power_law=0.7)
    assert heavy_tailed_graph.degrees.max() > 30 * heterophilous_graph.degrees.max()


def test_feature_noise_does_not_change_the_edges(heterophilous_graph):
    graph = explorer.generate(**BASE_SETTINGS, density_gap=-0.5)
    assert np.array_equal(graph.edges, heterophilous_graph.edges)


def test_preset_sets_the_edge_probabilities():
    settings = Settings((BlockModelSettings(),)).with_values(case="unbalanced")
    assert settings[BlockModelSettings].edge_probabilities == pytest.approx((0.3, 0.2), rel=1e-3)


def test_preset_resets_to_custom_only_if_one_of_its_values_changes():
    settings = Settings((BlockModelSettings(),)).with_values(case="unbalanced")
    assert settings.with_values(graph_seed=1)[BlockModelSettings].case == "unbalanced"
    assert settings.with_values(power_law=0.2)[BlockModelSettings].case == "custom"


def test_class_sizes_are_at_least_one():
    settings = BlockModelSettings(node_count=20, class_count=20, label_ratio=100)
    assert settings.class_sizes.tolist() == [1] * 20


def test_generate_rejects_an_edge_count_over_the_limit():
    with pytest.raises(explorer.InputError, match=r"25,000,000,000.* limit"):
        explorer.generate(node_count=10_000_000, mean_degree=5000)


@pytest.mark.parametrize(
    ("case", "best_filter", "worse_filters"),
    [
        ("heavy-tailed", ("row", 2), [("column", 2), ("symmetric", 2), ("identity", 0)]),
        ("unbalanced", ("column", 2), [("row", 2), ("symmetric", 2), ("identity", 0)]),
        ("small-gap", ("row", 2), [("row", 6)]),
        ("dense", ("row", 6), [("row", 2)]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_presets_reproduce_the_filter_ranking_of_the_gfd_paper(
    case, best_filter, worse_filters, seed
):
    graph = explorer.generate(case, graph_seed=seed)
    result = explorer.filters(graph, 6, filters=["row", "symmetric", "column"])
    scores = {(row["filter"], row["order"]): row["score"] for row in result.scores}
    for worse_filter in worse_filters:
        assert scores[best_filter] > scores[worse_filter]
