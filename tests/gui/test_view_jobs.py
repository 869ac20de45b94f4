"""Training from the window: streaming, cancellation and failure."""

import numpy as np
from PySide6.QtWidgets import QMessageBox

from explorer.training.trainer import Trainer

UNBOUNDED_TRAINING = {"epochs": 100_000, "patience": 100_000}


def click_train_button(user, **settings):
    user.window.store.set_project(user.project.with_settings(**settings))
    user.click(user.window.sidebar.start_button)


def start_training(user, **settings):
    """Start training with `settings`, and wait until two epochs have been reported."""
    click_train_button(user, **settings)
    user.wait_until(lambda: user.project.runs and user.project.runs[0].epoch_count > 1)


def get_run_statuses(user):
    return [run.status for run in user.project.runs]


def test_training_streams_partial_runs_and_ignores_depth_slider(user):
    start_training(user, depth=6, epochs=400, patience=400)
    partial_run = user.project.runs[1]
    user.drag_slider(user.window.playback_bar.slider, 6, 3)
    user.wait_until()
    final_run = user.project.runs[1]
    assert partial_run.status == "running"
    assert partial_run.epoch_count < final_run.epoch_count == 400
    assert np.array_equal(
        final_run.history.to_array()[: partial_run.epoch_count], partial_run.history.to_array()
    )
    assert [run.config.propagation.depth for run in user.project.runs] == [6, 6]
    assert user.figure.caption.startswith("Layer 3, with weights")
    assert user.figure.panels[2].title.endswith("the graph at layer 3")
    user.open_view("train")
    assert "test accuracy" in user.figure.caption
    assert "these runs have depth 6" in user.figure.caption


def test_training_supports_cancel_restart_and_window_close(user):
    user.open_view("train")
    start_training(user, depth=4, **UNBOUNDED_TRAINING)
    user.click(user.window.status_bar.cancel_button)
    user.wait_until()
    assert get_run_statuses(user) == ["canceled", "canceled"]
    assert user.project.runs[0].test_score is None
    assert "canceled" in user.figure.caption
    start_training(user, depth=2)
    start_training(user, depth=3)
    user.wait_until(lambda: len(user.window.jobs.running_threads) == 1)
    assert [run.title for run in user.project.runs] == ["GCN-3", "GCNII-3"]
    # The fixture closes the window during training, and asserts that no thread remains.


def test_opening_graph_cancels_training(user):
    start_training(user, depth=2, **UNBOUNDED_TRAINING)
    assert user.window.runner.is_training
    user.window.graphs.open_source("grid")
    user.wait_until(lambda: user.find_dialogs(QMessageBox))
    user.click_dialog_button("Discard")
    assert user.project.runs == ()
    assert not user.window.runner.is_training


def test_failed_training_shows_banner_until_next_job(user, monkeypatch):
    run_epoch = Trainer.run_epoch

    def fail_at_fourth_epoch(trainer):
        if trainer.epoch_count == 3:
            raise RuntimeError("first line\nsecond line")
        return run_epoch(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run_epoch", fail_at_fourth_epoch)
        click_train_button(user, depth=2, epochs=5)
        user.wait_until()
    assert user.window.banner.label.text() == "RuntimeError: first line"
    assert get_run_statuses(user) == ["failed", "failed"]
    start_training(user)
    user.wait_until()
    assert get_run_statuses(user) == ["done", "done"]
    assert not user.window.banner.isVisible()
