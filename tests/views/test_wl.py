"""Tests of the star diagram in the WL view."""

import networkx as nx
import numpy as np
import pytest
from support.figures import build_view_figure, get_points, get_texts

import explorer

STAR_PANEL_INDEX = 1


def test_star_lists_the_multiset_of_neighbor_colors():
    graph = explorer.load(nx.lollipop_graph(4, 3))
    star_panel = build_view_figure(graph, "wl", (3,), rounds=2).panels[STAR_PANEL_INDEX]
    # In round 1, the colors 0 to 3 correspond to the degrees 1 to 4.
    assert get_texts(star_panel) == ["3 × #2", "1 × #1", "Round 1: #3, with these neighbors"]


@pytest.mark.parametrize("round_index", [1, 2])
def test_star_legend_matches_the_colors_of_the_previous_round(karate, round_index):
    figure = build_view_figure(karate, "wl", (0,), rounds=round_index)
    legend_titles = [legend.title for legend in figure.legends]
    assert legend_titles == [f"WL color, round {round_index}", f"Round {round_index - 1} (star)"]

    star_panel = figure.panels[STAR_PANEL_INDEX]
    entry_by_label = {entry.label: entry for entry in figure.legends[1].entries}
    points = get_points(star_panel)
    leaf_labels = [text for text in get_texts(star_panel) if "×" in text]
    neighbor_colors = explorer.wl(karate).node_colors(round_index - 1)[karate.get_neighbors(0)]
    for label, color, shape in zip(leaf_labels, points.colors[1:], points.shapes[1:], strict=True):
        count, color_name = label.split(" × ")
        assert int(count) == np.count_nonzero(neighbor_colors == int(color_name.removeprefix("#")))
        assert entry_by_label[color_name].color == f"#{color & 0xFFFFFF:06x}"
        assert entry_by_label[color_name].marker == shape
