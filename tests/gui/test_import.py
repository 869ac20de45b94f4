"""Opening files in the window, with and without the import dialog."""

import re

import networkx as nx
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from explorer.gui.dialogs.import_dialog import ImportDialog
from explorer.samples.downloads import get_datasets
from explorer.views import get_views

CONTROL = Qt.KeyboardModifier.ControlModifier
NODES_CSV = "id,class,side,age\n" + "".join(
    f"n{index},{'y' if index % 2 else 'x'},{'r' if index < 4 else 'l'},{index**2}\n"
    for index in range(12)
)
EDGES_CSV = "a,b,calls\n" + "".join(f"n{index},n{index + 1},{index + 2}\n" for index in range(11))


def get_column_roles(dialog, table_kind):
    selectors = dialog.tables[table_kind].role_selectors
    return {column: selector.currentText() for column, selector in selectors.items()}


def select_role(user, table_kind, column, role):
    selector = user.get_dialog(ImportDialog).tables[table_kind].role_selectors[column]
    user.click(selector)
    user.qtbot.keyClicks(selector.view(), role)
    user.qtbot.keyClick(selector.view(), Qt.Key.Key_Return)
    user.wait_until()


def open_submenu(user, action_id):
    menu = user.get_action(action_id).menu()
    menu.popup(QPoint())
    return menu


def click_menu_entry(user, menu, text):
    action = next(action for action in menu.actions() if action.text() == text)
    user.click(menu, menu.actionGeometry(action).center())
    user.wait_until()


def has_increasing_x_positions(user):
    node_positions = user.figure.panels[0].marks[1].xy
    return bool((np.diff(node_positions[:, 0]) > 0).all())


def test_file_dialog_opens_graph(user, write):
    path = write("ring.dot", "graph { a -- b -- c -- a }")
    user.press_key(Qt.Key.Key_O, CONTROL)
    name_edit = user.get_dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name_edit.setText(str(path))
    user.qtbot.keyClick(name_edit, Qt.Key.Key_Return)
    user.wait_until()
    assert user.window.windowTitle() == "ring[*] – Hopscope"
    assert user.project.graph.edge_count == 3


def test_invalid_file_shows_error_and_keeps_project(user, write):
    original_project = user.project
    user.drop_files(write("bad.graphml", "<graphml><graph>"))
    assert user.window.banner.isVisible()
    assert "bad.graphml" in user.window.banner.label.text()
    assert user.project is original_project
    assert user.figure


def test_import_dialog_infers_roles_and_applies_changes(user, write):
    write("nodes.csv", NODES_CSV)
    user.drop_files(write("edges.csv", EDGES_CSV))
    dialog = user.get_dialog(ImportDialog)
    assert get_column_roles(dialog, "edges") == {"a": "source", "b": "target", "calls": "ignore"}
    assert get_column_roles(dialog, "nodes") == {
        "id": "id",
        "class": "label",
        "side": "feature",
        "age": "feature",
    }
    assert dialog.report.toPlainText().startswith("12 nodes, 11 edges, 3 features, 2 classes.")
    assert user.project.graph.name == "Karate club"

    select_role(user, "edges", "calls", "weight")
    select_role(user, "edges", "a", "target")
    select_role(user, "nodes", "side", "label")
    assert get_column_roles(dialog, "edges") == {"a": "target", "b": "source", "calls": "weight"}
    assert get_column_roles(dialog, "nodes") == {
        "id": "id",
        "class": "ignore",
        "side": "label",
        "age": "feature",
    }
    user.click(dialog.open_button)
    user.wait_until()
    graph = user.project.graph
    assert graph.labels.names == ("l", "r")
    assert graph.feature_names == ("age",)
    assert graph.adjacency.max() == 12


def test_import_dialog_reports_invalid_column_until_it_is_ignored(user, write):
    invalid_nodes = NODES_CSV.replace(",49", ",4o")
    user.drop_files(write("edges.csv", EDGES_CSV), write("people.csv", invalid_nodes))
    dialog = user.get_dialog(ImportDialog)
    assert "line 9: '4o'" in dialog.report.toPlainText()
    assert not dialog.open_button.isEnabled()
    select_role(user, "nodes", "age", "ignore")
    assert dialog.open_button.isEnabled()


def test_import_dialog_escape_keeps_project(user, write):
    original_project = user.project
    user.drop_files(write("edges.csv", EDGES_CSV))
    user.qtbot.keyClick(user.get_dialog(ImportDialog), Qt.Key.Key_Escape)
    user.wait_until()
    assert user.project is original_project


def test_label_menu_changes_label_without_reading_file(user, write):
    nodes_path = write("dataset/nodes.csv", NODES_CSV)
    user.open_source(write("dataset/edges.csv", EDGES_CSV).parent)
    nodes_path.unlink()
    click_menu_entry(user, open_submenu(user, "file.label_column"), "side")
    assert user.project.graph.labels.names == ("l", "r")


def test_graphml_opens_without_dialog_and_options_disable_weights(user, tmp_path):
    network = nx.karate_club_graph()
    for node, attributes in network.nodes(data=True):
        attributes.update(x=float(node), y=float(node % 5))
    nx.write_graphml(network, tmp_path / "karate.graphml")
    user.drop_files(tmp_path / "karate.graphml")
    assert "use the edge weights" in user.window.inspector.toPlainText()
    assert has_increasing_x_positions(user)
    user.type_into_control("layout", "forces")
    user.wait_until()
    assert not has_increasing_x_positions(user)

    user.press_key(Qt.Key.Key_I, CONTROL)
    user.wait_until()
    dialog = user.get_dialog(ImportDialog)
    user.qtbot.keyClicks(dialog.form.controls["edge_weights"].editor, "off")
    user.wait_until()
    user.click(dialog.open_button)
    user.wait_until()
    assert user.project.graph.adjacency.max() == 1


@pytest.mark.parametrize("view_name", get_views())
def test_collection_opens_in_every_view(user, write, view_name):
    content = b"".join(nx.to_graph6_bytes(nx.cycle_graph(size)) for size in (3, 4, 5))
    user.drop_files(write("cycles.g6", content))
    user.open_view(view_name)
    assert user.figure or re.search("collection|needs .*labels", user.window.canvas.message.text())
    assert "graphs" in user.window.inspector.toPlainText()


def test_dataset_menu_opens_cached_dataset(user, write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOPSCOPE_CACHE", str(tmp_path))
    write("texas/e.csv", "a,b\n")
    menu = open_submenu(user, "file.datasets")
    entry_texts = [action.text() for action in menu.actions() if not action.isSeparator()]
    assert entry_texts == [dataset.title for dataset in get_datasets().values()]
    click_menu_entry(user, menu, "Texas")
    assert user.project.graph.name == "Texas"
