"""Mouse and keyboard interaction with the canvas, the playback bar and the sidebar."""

import networkx as nx
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from explorer.core.figure import Image
from explorer.propagation.filter_specs import DEPTH_STOPS
from explorer.views import get_views

# The panel indices of the Smoothing tab.
GCN_GRAPH_PANEL = 0
GCN_EMBEDDING_PANEL = 1
GCNII_GRAPH_PANEL = 2
GCNII_EMBEDDING_PANEL = 3

KARATE_NODE_COUNT = 34
VIEWS_REQUIRING_LABELS = {
    "ceiling",
    "concepts",
    "diagnosis",
    "errors",
    "filters",
    "recommend",
    "schedule",
    "sweep",
    "train",
}
VIEWS_REQUIRING_EDGES = {"spectrum"}


def grab_panel_image(user, panel_index):
    return user.get_panel(panel_index).plot.grab().toImage()


def get_embedding(user, panel_index):
    """Return the point positions that a panel currently displays, even during a transition."""
    return user.get_panel(panel_index).panel.marks[0].xy


def get_node_pixel(user, panel_index, node):
    _, position = user.locate_node(panel_index, node)
    return position


def send_wheel_event(widget, position, angle_delta):
    event = QWheelEvent(
        QPointF(position),
        QPointF(widget.mapToGlobal(position)),
        QPoint(),  # pixel delta
        QPoint(0, angle_delta),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,  # inverted
    )
    QApplication.sendEvent(widget, event)


def test_depth_slider_collapses_the_gcn_embedding_but_not_gcnii(user):
    slider = user.window.playback_bar.slider
    user.drag_slider(slider, DEPTH_STOPS.index(32), 0)
    user.wait_until()
    assert user.get_setting("depth") == 0
    initial_image = grab_panel_image(user, GCN_EMBEDDING_PANEL)

    user.drag_slider(slider, 0, DEPTH_STOPS.index(64))
    user.wait_until()
    assert user.figure.caption.startswith("Depth 64")
    gcn_range = np.ptp(get_embedding(user, GCN_EMBEDDING_PANEL))
    gcnii_range = np.ptp(get_embedding(user, GCNII_EMBEDDING_PANEL))
    assert gcn_range < gcnii_range / 3
    assert grab_panel_image(user, GCN_EMBEDDING_PANEL) != initial_image


def test_filter_and_alpha_controls_update_the_figure(user):
    user.type_into_control("filter", "row")
    alpha_slider = user.get_control("alpha")
    user.drag_slider(alpha_slider, 5, alpha_slider.maximum())
    user.wait_until()
    assert "row filter" in user.figure.caption
    assert user.figure.panels[GCNII_GRAPH_PANEL].title.startswith("GCNII, α = 1:")


def test_keyboard_steps_the_depth_and_plays_interpolated_frames(user):
    for key, expected_depth in (Qt.Key.Key_Right, 40), (Qt.Key.Key_Left, 32), (Qt.Key.Key_Home, 0):
        user.press_key(key)
        user.wait_until()
        assert user.get_setting("depth") == expected_depth

    x_positions = set()

    def record_position_and_check_depth():
        x_positions.add(get_embedding(user, GCN_EMBEDDING_PANEL)[0, 0])
        return user.get_setting("depth") == 2

    user.press_key(Qt.Key.Key_Space)
    user.wait_until(record_position_and_check_depth)
    user.press_key(Qt.Key.Key_Space)
    user.wait_until()
    assert len(x_positions) > 4
    assert not user.window.playback_bar.is_playing
    assert user.get_setting("depth") == 2


def test_click_on_a_node_marker_selects_it_in_every_tab(user):
    user.open_view("overview")
    viewport, position = user.locate_node(0, 33)
    assert viewport.grab().toImage().pixelColor(position).name() == "#e69f00"
    user.click(viewport, position)
    user.wait_until()
    assert user.project.selection == (33,)
    assert "Officer" in user.window.inspector.toPlainText()
    user.open_view("wl")
    assert user.figure.panels[1].title.startswith("Why node 33")
    user.open_view("fields")
    assert user.figure.caption.startswith("The 1-hop neighborhood of node 33")
    user.press_key(Qt.Key.Key_Escape)
    assert user.project.selection == ()


def test_impulse_signal_starts_at_the_clicked_node(user):
    user.type_into_control("signal", "impulse")
    user.press_key(Qt.Key.Key_Home)
    user.wait_until()
    user.click(*user.locate_node(GCN_GRAPH_PANEL, 16))
    user.wait_until()
    colors = user.figure.panels[GCN_GRAPH_PANEL].marks[1].colors
    assert np.flatnonzero(colors != colors[0]).tolist() == [16]


def test_lasso_selects_the_enclosed_nodes(user):
    viewport, node_position = user.locate_node(GCN_GRAPH_PANEL, 0)
    left = top = 2
    right = node_position.x() + 1
    bottom = viewport.height() - 2
    vertices = [
        QPoint(left, top),
        QPoint(right // 2, top),
        QPoint(right, top),
        QPoint(right, bottom),
        QPoint(left, bottom),
    ]
    user.drag(viewport, vertices, Qt.KeyboardModifier.ShiftModifier)
    user.wait_until()
    node_x = np.array(
        [get_node_pixel(user, GCN_GRAPH_PANEL, node).x() for node in range(KARATE_NODE_COUNT)]
    )
    selection = set(user.project.selection)
    # Nodes within one pixel of the boundary may be on either side.
    assert set(np.flatnonzero(node_x < right - 1)) <= selection
    assert selection <= set(np.flatnonzero(node_x <= right + 1))
    assert f"{len(selection)} nodes" in user.window.inspector.toPlainText()


def test_graph_panels_share_pan_zoom_and_reset(user):
    viewport, start = user.locate_node(GCN_GRAPH_PANEL, 0)
    user.drag(viewport, [start + QPoint(offset, 0) for offset in (0, 15, 30, 45)])
    assert get_node_pixel(user, GCN_GRAPH_PANEL, 0).x() > start.x() + 25

    send_wheel_event(viewport, start, angle_delta=240)
    user.press_key(Qt.Key.Key_Right)
    user.wait_until()
    assert user.get_panel(GCNII_GRAPH_PANEL).view_box.get_zoom_factor() > 1.3
    offset = get_node_pixel(user, GCNII_GRAPH_PANEL, 5) - get_node_pixel(user, GCN_GRAPH_PANEL, 5)
    assert offset.manhattanLength() <= 3

    user.press_key(Qt.Key.Key_0, Qt.KeyboardModifier.ControlModifier)
    user.wait_until()
    assert (get_node_pixel(user, GCN_GRAPH_PANEL, 0) - start).manhattanLength() <= 1


def test_inspector_and_tooltip_escape_html_in_node_names(user):
    user.open_source(nx.relabel_nodes(nx.path_graph(4), {2: "<i>Ada</i> & co"}))
    user.qtbot.keyClicks(user.window.search_box, "ada\r")
    user.wait_until()
    assert user.project.selection == (2,)
    assert "Node <i>Ada</i> & co" in user.window.inspector.toPlainText()
    user.send_mouse_move(*user.locate_node(GCN_GRAPH_PANEL, 2))
    assert "&lt;i&gt;Ada" in QToolTip.text()


def test_playback_slider_selects_the_wl_round(user):
    user.open_view("wl")
    user.drag_slider(user.window.playback_bar.slider, 2, 1)
    user.wait_until()
    assert user.figure.caption.startswith("Round 1 has 11 colors")


def test_arrow_key_steps_through_the_receptive_field_stages(user):
    user.open_view("fields")
    user.drag_slider(user.get_control("size"), 9, 4)
    user.press_key(Qt.Key.Key_Home)
    for stage_number in range(1, 5):
        user.wait_until()
        assert user.figure.panels[1].title.startswith(f"{stage_number}.")
        user.press_key(Qt.Key.Key_Right)
    (matrix,) = user.figure.panels[2].marks
    assert isinstance(matrix, Image)
    assert matrix.colors.shape == (5, 5)


@pytest.mark.parametrize("nx_graph", [nx.empty_graph(1), nx.empty_graph(4), nx.path_graph(30)])
def test_every_tab_shows_a_figure_or_its_requirement_on_an_unlabeled_graph(user, nx_graph):
    unavailable_views = set(VIEWS_REQUIRING_LABELS)
    if not nx_graph.edges:
        unavailable_views |= VIEWS_REQUIRING_EDGES
    user.open_source(nx_graph)
    for view_name in get_views():
        user.open_view(view_name)
        user.window.grab()
        assert (user.figure is None) == (view_name in unavailable_views), view_name
    assert "needs labels" in user.window.canvas.message.text()
    assert not user.window.sidebar.start_button.isEnabled()


def test_dark_theme_applies_to_the_panels(user):
    _, _, dark_theme_action = user.get_action("view.theme").menu().actions()
    dark_theme_action.trigger()
    user.wait_until()
    assert grab_panel_image(user, GCN_GRAPH_PANEL).pixelColor(3, 3).lightness() < 60
