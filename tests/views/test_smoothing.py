"""Tests of the embeddings in the smoothing view."""

import numpy as np
import pytest
from support.figures import build_view_figure, get_points
from support.graphs import FILTERS, compute_dense_filter, create_random_network

import explorer
from explorer.core.figure import interpolate_figures

GCN_PANEL_INDEX = 1
GCNII_PANEL_INDEX = 3


def get_embedding(figure, panel_index=GCN_PANEL_INDEX):
    return get_points(figure.panels[panel_index]).xy


@pytest.fixture
def figures_by_depth(blocks):
    return {depth: build_view_figure(blocks, "smoothing", depth=depth) for depth in (2, 32)}


def test_axes_and_legends_are_independent_of_depth_and_model(figures_by_depth):
    panels = [
        figure.panels[index]
        for figure in figures_by_depth.values()
        for index in (GCN_PANEL_INDEX, GCNII_PANEL_INDEX)
    ]
    assert len({(panel.x, panel.y) for panel in panels}) == 1
    assert figures_by_depth[2].legends == figures_by_depth[32].legends


def test_deep_gcn_oversmooths_and_deep_gcnii_does_not(figures_by_depth):
    shallow_std = get_embedding(figures_by_depth[2]).std(axis=0).sum()
    gcn_std = get_embedding(figures_by_depth[32]).std(axis=0).sum()
    gcnii_std = get_embedding(figures_by_depth[32], GCNII_PANEL_INDEX).std(axis=0).sum()
    assert gcn_std < 0.03 * shallow_std
    assert gcnii_std > 0.4 * shallow_std


def test_transition_interpolates_the_embedding_linearly(figures_by_depth):
    shallow, deep = figures_by_depth.values()
    expected = (get_embedding(shallow) + get_embedding(deep)) / 2
    assert np.allclose(get_embedding(interpolate_figures(shallow, deep, 0.5)), expected, atol=1e-6)


@pytest.mark.parametrize("filter_name", FILTERS)
def test_embedding_matches_the_dense_filter_power(filter_name):
    network = create_random_network(0)
    graph = explorer.load(network)
    initial, filtered = (
        get_embedding(build_view_figure(graph, "smoothing", depth=depth, filter=filter_name))
        for depth in (0, 9)
    )
    filter_matrix = compute_dense_filter(network, filter_name)[0]
    assert np.allclose(filtered, np.linalg.matrix_power(filter_matrix, 9) @ initial, atol=1e-5)


@pytest.mark.parametrize("filter_name", FILTERS)
def test_degree_corrected_embedding_converges_to_one_point(karate, filter_name):
    figure = build_view_figure(karate, "smoothing", depth=256, filter=filter_name, corrected=True)
    assert np.ptp(get_embedding(figure), axis=0).max() < 1e-5
