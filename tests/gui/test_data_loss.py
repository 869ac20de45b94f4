"""The window asks for confirmation before it discards a result, an edit or a file."""

import networkx as nx
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

import explorer
from explorer.core.jobs import run_to_completion
from explorer.gui.dialogs.export_dialog import ExportDialog
from explorer.gui.dialogs.import_dialog import ImportDialog
from explorer.project.archive import read_project

DISCARD_RUN_QUESTION = "Changing the graph's data discards 1 run."


def get_question(user):
    """Return the text of the visible message box, or None."""
    message_boxes = user.find_dialogs(QMessageBox)
    return message_boxes[0].text() if message_boxes else None


def train_model(user, **settings):
    """Train one model, by default GCN-2 for three epochs, and return the project's runs."""
    user.set_settings(**{"epochs": 3, "depth": 2, "second": "none", **settings})
    user.trigger_action("run.train")
    return user.project.runs


def delete_first_node(user):
    user.window.store.select_nodes([0])
    user.trigger_action("edit.delete_selection")


def accept_import_dialog(user):
    user.click(user.get_dialog(ImportDialog).open_button)
    user.wait_until()


def select_parity_label(user):
    user.window.graphs.set_label_column("parity")
    user.wait_until()


def unset_split_column(user):
    user.trigger_action("file.import_options")
    user.get_dialog(ImportDialog).form.edited.emit("split_column", "none")
    user.wait_until()
    accept_import_dialog(user)


def create_two_label_network():
    """Return the karate club with the candidate label columns "label" and "parity"."""
    network = nx.karate_club_graph()
    for node, attributes in network.nodes(data=True):
        attributes["label"] = attributes.pop("club")
        attributes["parity"] = ("even", "odd")[node % 2]
    return network


@pytest.fixture
def graph_path(user, tmp_path):
    """Open a GraphML file, and return its path."""
    path = tmp_path / "club.graphml"
    nx.write_graphml(create_two_label_network(), path)
    user.drop_files(path)
    return path


def test_reimport_of_unchanged_graph_keeps_runs(user, graph_path):
    runs = train_model(user)
    user.drop_files(graph_path)
    assert (get_question(user), user.project.runs) == (None, runs)
    user.trigger_action("file.import_options")
    accept_import_dialog(user)
    assert (get_question(user), user.project.runs) == (None, runs)
    user.trigger_action("edit.undo")
    assert (get_question(user), user.project.runs) == (None, runs)


def test_reimport_asks_before_discarding_edits(user, graph_path):
    delete_first_node(user)
    user.drop_files(graph_path)
    assert get_question(user) == "Changing the graph's data discards the edits to the graph."
    user.click_dialog_button("Cancel")
    assert user.project.graph.node_count == 33


@pytest.mark.parametrize(
    "apply_change", [select_parity_label, delete_first_node, unset_split_column]
)
def test_training_data_change_asks_before_discarding_runs(user, apply_change):
    network = create_two_label_network()
    for node, attributes in network.nodes(data=True):
        attributes["split"] = ("train", "validation", "test")[node % 3]
    user.open_source(network)
    runs = train_model(user)
    graph = user.project.graph
    apply_change(user)
    assert get_question(user) == DISCARD_RUN_QUESTION
    user.click_dialog_button("Cancel")
    assert (user.project.graph, user.project.runs) == (graph, runs)
    apply_change(user)
    user.click_dialog_button("Discard")
    assert user.project.graph is not graph
    assert user.project.runs == ()


def test_undo_of_edit_asks_before_discarding_runs(user):
    delete_first_node(user)
    runs = train_model(user)
    user.trigger_action("edit.undo")
    assert get_question(user) == DISCARD_RUN_QUESTION
    user.click_dialog_button("Cancel")
    assert (user.project.graph.node_count, user.project.runs) == (33, runs)
    user.trigger_action("edit.undo")
    user.click_dialog_button("Discard")
    assert (user.project.graph.node_count, user.project.runs) == (34, ())


def test_previous_runs_have_no_count_limit(user):
    for seed in range(23):
        train_model(user, epochs=1, seed=seed)
    assert len(user.project.previous_runs) == 22


def test_search_restart_asks_and_cancel_restores_recommendation(user):
    user.set_settings(minutes=0.01)
    user.trigger_action("run.recommend")
    recommendation = user.project.recommendation
    assert recommendation.is_finished
    user.trigger_action("run.recommend")
    assert get_question(user) == "A new search discards the previous recommendation."
    user.click(user.get_dialog_button("Discard"))
    user.trigger_action("run.cancel_training")
    assert user.project.recommendation is recommendation


def test_sweep_asks_only_if_grid_omits_previous_runs(user):
    user.set_settings(models=["gcn"], depths=[1], seeds=1, epochs=2, workers=1)
    user.trigger_action("run.sweep")
    user.set_settings(depths=[1, 2])
    user.trigger_action("run.sweep")
    sweep = user.project.sweep
    assert (get_question(user), len(sweep.metrics)) == (None, 3)
    user.set_settings(depths=[2])
    user.trigger_action("run.sweep")
    user.click_dialog_button("Cancel")
    assert user.project.sweep is sweep


def test_opening_graph_exits_drawing_mode(user):
    user.open_source("hexagon")
    user.trigger_action("edit.toggle_drawing")
    assert user.get_action("edit.toggle_drawing").isChecked()
    user.open_source("karate")
    user.open_view("overview")
    user.click(*user.locate_node(0, 0))
    user.click(*user.locate_node(0, 33))
    user.click(user.get_panel(0).plot.viewport(), QPoint(3, 3))
    user.wait_until()
    assert (user.project.graph.node_count, user.project.graph.edge_count) == (34, 78)
    assert not user.get_action("edit.toggle_drawing").isChecked()


@pytest.mark.parametrize("suffix", [".hopscope", ".pdf"])
def test_output_name_with_dot_asks_before_replacing_file(user, write, suffix):
    path = write(f"alpha 0.5{suffix}", "old")

    def enter_name_without_suffix():
        if suffix == ".pdf":
            user.click(user.get_dialog(ExportDialog).export_button)
        else:
            user.trigger_action("file.save_as")
        user.accept_file_dialog(path.with_name("alpha 0.5"))

    user.open_view("overview")
    if suffix == ".pdf":
        user.trigger_action("file.export")
    enter_name_without_suffix()
    assert get_question(user) == f"{path.name} already exists. Replace it?"
    user.click_dialog_button("Cancel")
    assert path.read_bytes() == b"old"
    enter_name_without_suffix()
    user.click_dialog_button("Replace")
    assert path.stat().st_size > 1000


def test_export_refuses_to_replace_input_file(user, graph_path):
    original_content = graph_path.read_bytes()
    user.window.exports.write_output(user.window.store.get_project_snapshot(), graph_path)
    user.wait_until()
    assert "would replace the input file" in user.window.banner.label.text()
    assert graph_path.read_bytes() == original_content


def test_save_asks_if_file_was_modified_externally(user, tmp_path):
    path = explorer.export("karate", tmp_path / "study.hopscope").path
    user.drop_files(path)
    for _ in range(2):
        user.trigger_action("file.save")
        assert get_question(user) is None
    explorer.train(path, "mlp", epochs=2, out=path)
    user.trigger_action("file.save")
    assert "has changed study.hopscope since it was read" in get_question(user)
    user.click_dialog_button("Cancel")
    assert len(run_to_completion(read_project(path)).runs) == 1
    user.trigger_action("file.save")
    user.click_dialog_button("Overwrite")
    assert run_to_completion(read_project(path)).runs == ()


def test_inspector_shows_prediction_of_selected_run(user):
    (first_run,) = train_model(user, epochs=60)
    (second_run,) = train_model(user, first="mlp")
    node = int((first_run.predictions != second_run.predictions).argmax())
    assert first_run.predictions[node] != second_run.predictions[node]
    user.open_view("errors")
    user.window.store.select_nodes([node])
    for run in first_run, second_run:
        user.select_with_arrows("run", run.config.label)
        sections = {section.title: section.rows for section in user.window.inspector.sections}
        predicted_class = user.project.graph.labels.names[run.predictions[node]]
        assert sections["Predicted class"] == (("", f"{predicted_class} (by {run.config.label})"),)
