"""The Filters, Spectrum and Generator tabs, and the filter settings that other tabs share."""

import numpy as np

from explorer.core.figure import Curve, Image, Points

ZERO_SIGNAL_COLOR = 0xFFB4B9C2


def find_mark(user, panel_index, mark_type):
    """Return the first mark of `mark_type` in a panel of the current figure."""
    marks = user.figure.panels[panel_index].marks
    return next(mark for mark in marks if isinstance(mark, mark_type))


def test_filter_cell_click_sets_the_filter_and_evaluation_trains_each_filter(user):
    user.open_view("filters")
    regions = user.figure.panels[0].regions
    region = next(region for region in regions if region.text.startswith("column³"))
    user.click(*user.locate_region(0, region))
    user.wait_until()
    assert user.figure.panels[1].title == "The features under column³"
    assert user.figure.panels[3].title == "Class pairs under column³"

    user.drag_slider(user.get_control("orders"), 5, 0)
    user.click(user.get_control("run_filter_evaluation"))
    user.wait_until()
    evaluation_panel = user.figure.panels[2]
    assert len(evaluation_panel.regions) == 9
    assert "top score" in evaluation_panel.subtitle

    user.open_view("smoothing")
    assert "under the column³ filter" in user.figure.caption
    user.drag_slider(user.get_control("balance"), 100, 25)
    user.wait_until()
    assert user.get_control("filter").currentText() == "blend"
    assert "blend 0.2" in user.figure.caption


def test_signal_oscillates_on_a_bipartite_graph_without_self_loops(user):
    user.open_source("bipartite")
    user.select_with_arrows("signal", "class")
    user.drag_slider(user.get_control("self_loop"), 5, 0)
    zero_signal_classes = []
    for depth in range(4):
        user.set_settings(depth=depth)
        is_zero = find_mark(user, 0, Points).colors == ZERO_SIGNAL_COLOR
        zero_signal_classes.append(set(user.project.graph.labels.codes[is_zero]))
    assert zero_signal_classes == [{1}, {0}, {1}, {0}]
    assert "alternates" in user.figure.caption


def test_spectrum_response_follows_the_depth_and_a_click_selects_an_eigenvector(user):
    user.open_view("spectrum")
    depth_32_response = find_mark(user, 0, Curve).y
    initial_title = user.figure.panels[2].title
    user.drag_slider(user.window.playback_bar.slider, 16, 1)
    user.wait_until()
    depth_1_response = find_mark(user, 0, Curve).y
    assert np.allclose(depth_1_response**32, depth_32_response)

    user.click(*user.locate_region(1, user.figure.panels[1].regions[20]))
    user.wait_until()
    assert user.figure.panels[2].title == "The eigenvector at 1.01"
    assert user.figure.panels[2].title != initial_title


def test_generator_updates_its_preview_and_opens_the_same_graph(user):
    user.open_view("generator")
    user.drag_slider(user.get_control("node_count"), 3, 0)
    user.drag_slider(user.get_control("class_count"), 0, 2)
    user.wait_until()
    assert user.figure.caption.startswith("100 nodes")
    assert user.figure.panels[4].marks

    user.click(user.window.sidebar.start_button)
    user.wait_until()
    graph = user.project.graph
    assert graph.class_count == 4
    assert f"{graph.edge_count:,} edges" in user.figure.caption


def test_afgnn_filter_weights_update_during_training(user):
    user.open_view("train")
    user.set_settings(first="afgnn", second="none", depth=2, epochs=10**5, patience=10**5)
    user.click(user.window.sidebar.start_button)
    user.wait_until(lambda: user.figure)
    initial_colors = find_mark(user, 4, Image).colors
    user.wait_until(lambda: (find_mark(user, 4, Image).colors != initial_colors).any())
    assert user.project.runs[0].status == "running"
