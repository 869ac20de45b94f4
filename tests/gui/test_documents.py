"""Saving, exporting, undoing and recovering a project with the keyboard and the mouse."""

import shutil

import numpy as np
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import explorer
from explorer.cli import main
from explorer.gui.dialogs.export_dialog import ExportDialog

Key = Qt.Key
CONTROL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


def activate_window(user):
    user.window.activateWindow()
    user.wait_until(user.window.isActiveWindow)


def open_export_dialog(user):
    user.press_key(Key.Key_E, CONTROL)
    user.wait_until()
    return user.get_dialog(ExportDialog)


def train_models(user):
    user.set_settings(epochs=3, depth=2)
    user.press_key(Key.Key_T, CONTROL)
    user.wait_until(lambda: user.project.runs and user.window.is_idle)


def test_saved_sweep_reopens_after_move_and_exports_like_cli(user, tmp_path):
    user.open_view("sweep")
    user.set_settings(depths=[1, 2], seeds=2, epochs=3, workers=1, paper="column")
    user.click(user.window.sidebar.start_button)
    user.wait_until(lambda: user.project.sweep and user.window.is_idle)
    saved_project = user.project
    assert user.window.isWindowModified()
    user.press_key(Key.Key_S, CONTROL)
    user.accept_file_dialog(tmp_path / "study")
    assert not user.window.isWindowModified()
    assert user.window.windowTitle() == "study.hopscope[*] – Hopscope"

    directory = tmp_path / "destination"
    directory.mkdir()
    moved_path = shutil.move(tmp_path / "study.hopscope", directory)
    user.open_source("blocks")
    user.drop_files(moved_path)
    assert user.project.view == "sweep"
    assert user.project.sweep.metrics == saved_project.sweep.metrics
    assert user.project.settings.with_values(workers=1) == saved_project.settings
    assert user.project.graph.layout_positions is not None

    activate_window(user)
    dialog = open_export_dialog(user)
    for _ in range(2):
        user.qtbot.keyClick(dialog.format_selector, Key.Key_Down)
    user.click(dialog.export_button)
    user.accept_file_dialog(directory / "window")
    assert main(["export", str(moved_path), "--out", str(directory / "command.png")]) == 0
    assert (directory / "window.png").read_bytes() == (directory / "command.png").read_bytes()


def test_export_dialog_previews_and_writes_selected_panel(user, tmp_path):
    user.press_key(Key.Key_Right)
    user.wait_until()
    dialog = open_export_dialog(user)
    full_preview = dialog.preview.pixmap().toImage()
    assert not full_preview.isNull()
    user.qtbot.keyClick(dialog.form.controls["panel"].editor, Key.Key_Down)
    user.wait_until()
    assert dialog.preview.pixmap().toImage() != full_preview

    user.click(dialog.copy_button)
    user.wait_until()
    assert QApplication.clipboard().image().width() == 2160
    QApplication.clipboard().clear()

    user.click(dialog.export_button)
    user.accept_file_dialog(tmp_path / "depth 0.5")
    text = PdfReader(tmp_path / "depth 0.5.pdf").pages[0].extract_text()
    assert "graph at depth 40" in text
    exported_titles = [title for title in user.window.canvas.panel_titles if title in text]
    assert exported_titles == user.window.canvas.panel_titles[:1]


def test_slider_drag_is_one_undo_step(user):
    slider = user.window.playback_bar.slider
    user.drag_slider(slider, 16, 2)
    user.drag_slider(slider, 2, 8)
    user.select_with_arrows("filter", "row")
    restored_values = []
    for _ in range(3):
        user.trigger_action("edit.undo")
        restored_values.append((user.get_setting("filter"), user.get_setting("depth")))
    assert restored_values == [("symmetric", 8), ("symmetric", 2), ("symmetric", 32)]
    assert not user.get_action("edit.undo").isEnabled()
    user.press_key(Key.Key_Z, CONTROL | SHIFT)
    assert user.get_setting("depth") == 2


def test_undo_of_edit_restores_graph_and_runs(user):
    train_models(user)
    original_project = user.project
    user.press_key(Key.Key_BracketRight)
    user.press_key(Key.Key_Delete)
    user.wait_until()
    user.click_dialog_button("Discard")
    activate_window(user)
    assert (user.project.graph.node_count, user.project.runs) == (33, ())
    user.press_key(Key.Key_Z, CONTROL)
    user.wait_until()
    assert user.project.graph is original_project.graph
    assert user.project.runs == original_project.runs
    assert user.figure


def test_close_and_open_prompt_to_save_unsaved_runs(user, tmp_path):
    user.drag_slider(user.window.playback_bar.slider, 16, 2)
    assert not user.window.documents.has_unsaved_changes
    train_models(user)
    assert not user.window.close()
    user.click_dialog_button("Cancel")
    user.window.graphs.open_source("blocks")
    user.wait_until()
    assert user.project.runs
    assert user.window.isVisible()

    user.click_dialog_button("Save")
    user.accept_file_dialog(tmp_path / "saved")
    project_path = tmp_path / "saved.hopscope"
    assert (user.project.graph.node_count, user.project.runs) == (1000, ())
    assert user.window.preferences.recent_paths[0] == str(project_path)
    assert explorer.export(project_path, tmp_path / "model.weights").path.exists()


def test_recovery_offers_only_unlocked_backups(user):
    train_models(user)
    expected_history = user.project.runs[0].history.to_array()
    documents = user.window.documents
    backup_path = documents.backup.path
    documents.write_backup()
    user.wait_until()
    documents.offer_recovery()
    assert QApplication.activeModalWidget() is None

    orphaned_path = shutil.copy(backup_path, backup_path.with_stem("crashed"))
    user.open_source("blocks")
    assert not backup_path.exists()
    documents.offer_recovery()
    user.click_dialog_button("Recover")
    assert np.array_equal(user.project.runs[0].history.to_array(), expected_history)
    assert documents.has_unsaved_changes
    assert documents.path is None
    assert backup_path.exists()
    assert not orphaned_path.exists()
