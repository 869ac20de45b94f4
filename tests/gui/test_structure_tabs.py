"""The WL, receptive field and motif tabs, graph editing, and the table of a collection."""

import networkx as nx
import numpy as np
from PySide6.QtCore import QPoint, Qt
from support.graphs import get_edge_id_pairs, write_rings_and_trees

from explorer.core.figure import Image, Points, Text
from explorer.views import get_views

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier
NODE_MARK = 1  # the index of the nodes among a graph panel's marks; the edges are first
GRID_WIDTH = 24  # of the "grid" sample

# The column indices of the graph table.
ID_COLUMN = 0
CLASS_COLUMN = 1
NODE_COUNT_COLUMN = 2


def find_panel_index(user, title_prefix):
    titles = [panel.title for panel in user.figure.panels]
    indices = [index for index, title in enumerate(titles) if title.startswith(title_prefix)]
    assert indices, titles
    return indices[0]


def click_region(user, title_prefix, region_index=0):
    """Click a hit region of the panel whose title starts with `title_prefix`, and return it."""
    panel_index = find_panel_index(user, title_prefix)
    region = user.figure.panels[panel_index].regions[region_index]
    user.click(*user.locate_region(panel_index, region))
    user.wait_until()
    return region


def click_nodes(user, *nodes):
    """Click each of `nodes` in the first panel."""
    for node in nodes:
        user.qtbot.wait(5)
        user.click(*user.locate_node(0, node))
        user.wait_until()


def press_key_and_wait(user, key, modifier=Qt.KeyboardModifier.NoModifier):
    user.press_key(key, modifier)
    user.wait_until()


def test_2fwl_distinguishes_a_pair_that_1wl_does_not(user):
    user.open_source("decalin")
    assert user.project.view == "wl"
    assert "1-WL never distinguishes" in user.figure.caption
    left_colors, right_colors = (panel.marks[NODE_MARK].colors for panel in user.figure.panels[:2])
    assert sorted(left_colors) == sorted(right_colors)
    user.select_with_arrows("method", "2-FWL")
    assert "distinguishes these two graphs in round 2" in user.figure.caption


def test_graph_edits_apply_to_every_tab_and_can_be_undone(user):
    user.open_source("hexagon")
    initial_xy = user.figure.panels[0].marks[NODE_MARK].xy
    press_key_and_wait(user, Qt.Key.Key_D, CONTROL_MODIFIER)
    click_nodes(user, 0, 3)  # adds an edge
    assert user.project.graph.edge_count == 13
    assert "distinguishes these two graphs in round 1" in user.figure.caption

    user.click(user.get_panel(0).plot.viewport(), QPoint(12, 12))  # adds a node
    user.wait_until()
    assert user.project.graph.ids[12] == "new 1"
    assert np.allclose(user.figure.panels[0].marks[NODE_MARK].xy[:6], initial_xy)

    click_nodes(user, 12, 1)  # adds an edge
    click_nodes(user, 0, 1)  # removes an edge
    click_nodes(user, 4)
    press_key_and_wait(user, Qt.Key.Key_Delete)
    second_graph_ids = {str(node) for node in range(6, 12)}
    first_graph_edges = {
        edge for edge in get_edge_id_pairs(user.project.graph) if not edge <= second_graph_ids
    }
    expected_edges = [("0", "3"), ("1", "2"), ("2", "3"), ("0", "5"), ("1", "new 1")]
    assert first_graph_edges == {frozenset(edge) for edge in expected_edges}
    user.open_view("overview")
    assert user.figure.caption.startswith("12 nodes and 11 edges")

    for _ in range(5):
        press_key_and_wait(user, Qt.Key.Key_Z, CONTROL_MODIFIER)
    assert user.project.view == "wl"  # undo returns to the tab of the edit
    user.open_view("overview")
    assert user.figure.caption.startswith("12 nodes and 12 edges")


def test_graph_edits_preserve_attributes_and_reject_deleting_all_nodes(user):
    nx_graph = nx.path_graph(6)
    nx.set_edge_attributes(nx_graph, 2.5, "weight")
    nx.set_node_attributes(
        nx_graph, {node: {"label": "ab"[node % 2], "age": node * 1.5} for node in nx_graph}
    )
    user.open_source(nx_graph)
    user.open_view("overview")
    press_key_and_wait(user, Qt.Key.Key_D, CONTROL_MODIFIER)
    click_nodes(user, 0, 5)  # adds an edge
    click_nodes(user, 2)
    press_key_and_wait(user, Qt.Key.Key_Delete)
    graph = user.project.graph
    assert sorted(graph.adjacency.data) == [1] * 2 + [2.5] * 6
    assert graph.labels.codes.tolist() == [0, 1, 1, 0, 1]
    assert graph.attributes["age"][2] == 4.5

    user.window.store.select_nodes(range(5))
    press_key_and_wait(user, Qt.Key.Key_Delete)
    assert user.project.graph is graph
    assert "at least one node" in user.window.banner.label.text()


def test_wl_color_click_selects_its_nodes_and_shows_their_unfolding_tree(user):
    user.open_view("wl")
    region = click_region(user, "Class sizes")
    assert list(user.project.selection) == region.nodes.tolist()
    assert len(region.nodes) == 5
    tree_marks = user.figure.panels[find_panel_index(user, "Unfolding tree")].marks
    points = next(mark for mark in tree_marks if isinstance(mark, Points))
    # Each of the five nodes is adjacent to the same two hubs, of degrees 12 and 17.
    tree_depths = (-points.xy[:, 1]).astype(int)
    assert np.bincount(tree_depths).tolist() == [1, 2, 2]
    assert {"×12", "×17"} <= {mark.text for mark in tree_marks if isinstance(mark, Text)}


def test_ceiling_tab_flags_an_uninformative_bound_and_lists_label_conflicts(user):
    user.open_source("blocks")
    user.open_view("ceiling")
    press_key_and_wait(user, Qt.Key.Key_Left)
    assert "The latter is uninformative" in user.figure.caption
    region = click_region(user, "Label conflicts")
    graph = user.project.graph
    assert len(set(graph.degrees[region.nodes])) == 1
    assert len(set(graph.labels.codes[region.nodes])) > 1
    assert len(user.project.selection) == len(region.nodes)


def test_graph_table_sorts_and_selects_the_graph_for_every_tab(user, tmp_path):
    user.open_source(write_rings_and_trees(tmp_path))
    table = user.window.graph_table
    header = table.horizontalHeader()
    header_position = QPoint(header.sectionViewportPosition(NODE_COUNT_COLUMN) + 20, 8)
    for _ in range(2):  # ascending, then descending
        user.click(header.viewport(), header_position)
    model = table.model()
    row = 1
    assert model.index(row, NODE_COUNT_COLUMN).data() == "11"
    assert not model.index(row, ID_COLUMN).data(Qt.ItemDataRole.DecorationRole).isNull()

    user.click(table.viewport(), table.visualRect(model.index(row, CLASS_COLUMN)).center())
    assert user.get_setting("member") == "8"
    expected_nodes = user.project.graph.get_graph_nodes(7)  # ids start at 1
    for view_name in "overview", "wl", "ceiling", "fields", "motifs", "smoothing":
        user.open_view(view_name)
        graph_panel = next(panel for panel in user.figure.panels if panel.camera == "graph")
        assert np.array_equal(graph_panel.marks[NODE_MARK].nodes, expected_nodes), view_name

    user.qtbot.keyClicks(user.window.search_box, "1\r")
    user.wait_until()
    assert user.get_setting("member") == "1"
    for view_name in get_views():
        user.open_view(view_name)
        if user.figure is None and view_name != "train":
            assert "collection" in user.window.canvas.message.text(), view_name


def test_shuffle_button_permutes_node_ids_and_preserves_the_field_matrices(user, tmp_path):
    user.open_source(write_rings_and_trees(tmp_path))
    user.open_view("fields")
    original_panels = user.figure.panels[2:4]
    user.click(user.get_control("shuffles"))
    user.wait_until()
    assert "changed the tensors of 0 of the 48 graphs" in user.figure.caption
    for original, shuffled in zip(original_panels, user.figure.panels[2:4], strict=True):
        assert np.array_equal(original.marks[0].colors, shuffled.marks[0].colors)
        assert original.y.tick_labels != shuffled.y.tick_labels
    click_region(user, "Labelings", region_index=2)
    assert user.get_setting("labeling") == "betweenness"


def test_receptive_field_on_a_grid_is_shown_as_an_image_patch(user):
    user.open_source("grid")
    user.open_view("fields")
    user.set_settings(size=5)
    click_nodes(user, 10 * GRID_WIDTH + 10)
    patch = user.figure.panels[find_panel_index(user, "Image patch")].marks[0]
    assert isinstance(patch, Image)
    is_opaque = patch.colors >> 24 == 255
    assert np.argwhere(is_opaque).tolist() == [[1, 2], [2, 1], [2, 2], [2, 3], [3, 2]]


def test_cross_validation_streams_folds_and_a_motif_click_selects_its_nodes(user, tmp_path):
    def count_finished_folds():
        cross_validations = user.project.cross_validations
        return len(cross_validations[0].finished_folds) if cross_validations else 0

    user.open_source(write_rings_and_trees(tmp_path))
    user.open_view("train")
    user.set_settings(folds=4, epochs=40, size=4)
    user.click(user.window.sidebar.start_button)
    user.wait_until(lambda: count_finished_folds() > 0)
    assert count_finished_folds() < 4
    user.wait_until()
    assert user.figure.caption.startswith("Test accuracy over 4 folds: PATCHY-SAN")
    first, second = user.project.cross_validations
    for first_fold, second_fold in zip(first.folds, second.folds, strict=True):
        assert np.array_equal(first_fold.split.test, second_fold.split.test)

    user.open_view("motifs")
    region = click_region(user, "Top-activating receptive fields", region_index=7)
    assert list(user.project.selection) == region.nodes.tolist()
    assert set(region.nodes) <= set(user.figure.panels[1].marks[NODE_MARK].nodes)


def test_compare_with_shows_both_graphs_in_the_wl_tab(user):
    user.window.graphs.compare_with("grid")
    user.wait_until()
    titles = [panel.title for panel in user.figure.panels[:2]]
    assert titles == ["Graph: Karate club", "Graph: Grid"]
    assert "distinguishes these two graphs in round 0" in user.figure.caption
