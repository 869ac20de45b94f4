"""The tabs that train models or display their results."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QToolTip

from explorer.core.figure import Band

CHECK_BOX_INDICATOR = QPoint(8, 8)


def run_current_job(user):
    """Click the sidebar's start button, and wait until the job has ended."""
    user.click(user.window.sidebar.start_button)
    user.wait_until()


def test_optional_number_box_sets_typed_values_and_none_when_cleared(user):
    user.open_view("train")
    number_box = user.get_control("dropout")
    assert number_box.text() == "auto: 0.6"
    assert user.get_setting("dropout") is None
    for text, expected in ("0", 0.0), ("0.25", 0.25), ("", None):
        number_box.selectAll()
        user.qtbot.keyClick(number_box, Qt.Key.Key_Delete)
        user.qtbot.keyClicks(number_box, text)
        user.qtbot.keyClick(number_box, Qt.Key.Key_Return)
        user.wait_until()
        assert user.get_setting("dropout") == expected


def test_smoothing_tab_compares_trained_and_untrained_runs(user):
    user.open_view("train")
    user.set_settings(depth=4, epochs=5)
    run_current_job(user)
    user.select_with_arrows("first", "GAT")
    user.select_with_arrows("second", "none")
    assert not user.get_control("lam").isVisible()
    assert user.window.sidebar.start_button.text() == "Train GAT"
    user.set_settings(depth=2)
    run_current_job(user)

    user.open_view("smoothing")
    user.select_with_arrows("right", "GCNII-4, epochs 5 (fresh)")
    user.drag_slider(user.window.playback_bar.slider, 2, 4)
    user.wait_until()
    panels = user.figure.panels
    assert panels[0].title == "GAT-2, epochs 5: the graph at layer 2"
    assert panels[2].title == "GCNII-4, epochs 5 (fresh): the graph at layer 4"
    assert [len(panel.marks) for panel in panels[4:]] == [3] * 6
    user.select_with_arrows("layers", "fresh")
    assert user.figure.caption.startswith("Layer 4, with initial weights: GAT-32")


def test_error_analysis_click_selects_the_nodes_of_a_bar_or_cell(user):
    user.set_settings(depth=2, epochs=5)
    user.open_view("errors")
    run_current_job(user)
    for panel_index in 2, 1:
        region = user.figure.panels[panel_index].regions[-1]
        viewport, position = user.locate_region(panel_index, region)
        user.send_mouse_move(viewport, position)
        assert region.text in QToolTip.text()
        user.click(viewport, position)
        user.wait_until()
        assert list(user.project.selection) == region.nodes.tolist()
    user.open_view("overview")
    selection_markers = user.figure.panels[0].marks[-1]
    assert len(selection_markers.xy) == len(region.nodes)


def test_diagnosis_continues_while_another_tab_is_open(user):
    window = user.window
    user.open_source("blocks")
    user.set_settings(depth=64, epochs=30, first="sgc", second="none")
    run_current_job(user)
    user.click_tab("diagnosis")
    user.wait_until(lambda: window.jobs.active_threads)
    user.open_view("overview")
    user.click_tab("diagnosis")
    user.wait_until(lambda: window.canvas is window.canvases["diagnosis"] and user.figure)
    assert not window.jobs.active_threads
    assert user.figure.caption.endswith("Found: over-smoothing.")
    assert "Use fewer layers" in user.figure.panels[0].subtitle


def test_sweep_shows_an_estimate_streams_results_and_resumes_after_cancellation(user):
    user.open_view("sweep")
    user.set_settings(depths=(2, 4), seeds=2, epochs=200, patience=200, workers=1)
    user.click(user.get_control("models").boxes["sgc"], CHECK_BOX_INDICATOR)
    user.wait_until()
    assert "14 runs, about" in user.window.canvas.message.text()

    user.click(user.window.sidebar.start_button)
    user.wait_until(lambda: user.project.sweep and len(user.project.sweep.metrics) > 1)
    assert "left" in user.window.status_bar.message_label.text()
    user.click(user.window.status_bar.cancel_button)
    user.wait_until()
    partial_metrics = user.project.sweep.metrics
    assert f"{len(partial_metrics)} of 14 runs are done" in user.figure.caption

    run_current_job(user)
    sweep = user.project.sweep
    assert partial_metrics.items() < sweep.metrics.items()
    assert sum(isinstance(mark, Band) for mark in user.figure.panels[0].marks) == 3
    legend_labels = [entry.label for entry in user.figure.legends[0].entries]
    assert legend_labels[:5] == ["GCN", "SGC", "GCNII", "MLP-2", "majority class"]

    user.open_view("errors")
    run_label = "SGC-4, epochs 200, patience 200"
    user.select_with_arrows("run", run_label)
    validation_score = sweep.metrics[sweep.finished_configs[run_label]].validation_score
    assert user.figure.caption.startswith(f"{run_label} has {validation_score:.1%} accuracy")


def test_activations_file_attaches_to_the_open_graph_or_opens_without_edges(user, tmp_path):
    activations = np.random.default_rng(0).standard_normal((3, 34, 5))
    layer_names = "<b>in", "mid", "out"
    path = tmp_path / "capture.npz"
    np.savez(path, **dict(zip(layer_names, activations, strict=True)))

    user.window.graphs.add_activations(str(path))
    user.wait_until()
    assert user.figure.panels[0].title == "capture (recorded): the graph at layer 2, out"
    assert [bool(panel.marks) for panel in user.figure.panels[4:]] == [True] * 5 + [False]

    user.drop_files(path)
    user.click_dialog_button("Discard")
    assert user.project.graph.edge_count == 0
    assert user.window.playback_bar.slider.maximum() == 2
    assert user.figure.panels[4].message == "Needs the graph's edges."
