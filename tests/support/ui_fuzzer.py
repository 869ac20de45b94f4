"""A seeded fuzzer that operates the window at random and checks its invariants."""

import random
import time
import weakref
from contextlib import suppress

import networkx as nx
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QDialog, QMessageBox, QSlider

from explorer.core.errors import InputError
from explorer.core.jobs import run_to_completion
from explorer.views import get_view, get_views
from explorer.views.common.jobs import TRAINING_JOB
from explorer.views.common.scene import ComputationPending

# A repeated entry in these tuples is sampled more often.
GRAPH_SOURCES = (
    "karate",
    "hexagon",
    "decalin",
    "grid",
    "karate",
    "blocks",
    "birds",
    nx.empty_graph(1),
    nx.empty_graph(6),
    nx.path_graph(40),
    nx.star_graph(200),
)
ACTION_IDS = (
    "edit.undo",
    "edit.undo",
    "edit.redo",
    "run.toggle_playback",
    "run.step_forward",
    "run.step_back",
    "run.rewind",
    "view.zoom_in",
    "view.zoom_out",
    "view.pan_left",
    "view.reset_zoom",
    "edit.select_next_node",
    "edit.clear_selection",
    "edit.toggle_drawing",
    "edit.delete_selection",
    "view.next_page",
    "run.cancel_training",
    "view.toggle_inspector",
    "run.train",
)
ANSWER_LABELS = ("Discard", "Discard", "Discard", "Discard", "Cancel")
DELAYS_SECONDS = (0, 0, 0.01, 0.04)
DRAG_MODIFIERS = (Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier)
OUTPUT_SUFFIXES = (".png", ".svg", ".csv", ".graphml", ".hopscope", ".weights", ".tex")
CLICK_PROBABILITY = 0.7
EXPORT_DIALOG_PROBABILITY = 0.2
# These settings keep each job short, so that the fuzzer runs many of them.
FAST_SETTINGS = {"epochs": 8, "minutes": 0.01, "depths": (2,), "seeds": 1, "workers": 1}
EXCLUDED_SETTINGS = {"device", "node_count", "depths", "models", "filters"}


def get_result_keys(project):
    """Return a hashable key for each finished result in `project`."""
    runs = (*project.runs, *project.previous_runs)
    keys = {("run", run.config) for run in runs if run.status == "done"}
    if project.sweep:
        keys |= {("sweep", config) for config in project.sweep.successful_metrics}
    if project.recommendation and project.recommendation.is_finished:
        keys.add(("recommendation", project.recommendation.duration_seconds))
    for validation in project.cross_validations:
        keys |= {
            ("fold", validation.model_name, fold.test_score) for fold in validation.finished_folds
        }
    return keys


class UiFuzzer:
    """Performs weighted random actions in the window of `user`.

    Attributes:
        seen_objects: Weak references to every graph and run that the window has held.
        discard_count: The number of confirmation dialogs that were answered with Discard.
    """

    def __init__(self, user, seed, output_directory):
        self.user = user
        self.window = user.window
        self.output_directory = output_directory
        self.random = random.Random(seed)
        self.seen_objects = weakref.WeakSet()
        self.discard_count = 0
        self._is_closing = False
        self._is_discarding = False
        self._result_keys = set()
        self._saved_result_keys = set()
        self._unconfirmed_losses = []
        self._history_reference = weakref.ref(self.window.store.history)
        self.window.store.changed.connect(self.track_results)
        self._action_weights = {
            self.switch_view: 16,
            self.adjust_control: 24,
            self.drag_timeline: 8,
            self.click_panel: 14,
            self.trigger_action: 18,
            self.start_job: 4,
            self.train_models: 4,
            self.change_graph: 6,
            self.cancel_job: 3,
            self.open_graph: 2.5,
            self.export_file: 1.5,
            self.reopen_project: 0.5,
            self.toggle_large_font: 0.5,
            self.close_window: 0.5,
            self.assert_consistent: 2,
        }

    def track_results(self):
        """Record each result that leaves the project without a confirmation or a saved copy."""
        project = self.user.project
        history = self.window.store.history
        self.seen_objects.update([project.graph, *project.runs])
        result_keys = get_result_keys(project)
        lost_keys = self._result_keys - result_keys
        if history is not self._history_reference():  # Another project was opened.
            lost_keys -= self._saved_result_keys
            self._saved_result_keys = result_keys
        if lost_keys and not self._is_discarding:
            self._unconfirmed_losses.append(lost_keys)
        self._result_keys = result_keys
        self._history_reference = weakref.ref(history)

    def run_random_action(self):
        """Perform one action, close its dialogs, and assert that no result was lost unconfirmed."""
        (action,) = self.random.choices(list(self._action_weights), self._action_weights.values())
        if any(self.user.get_setting(name) != value for name, value in FAST_SETTINGS.items()):
            self.window.store.set_project(self.user.project.with_settings(**FAST_SETTINGS))
        action()
        deadline = time.monotonic() + self.random.choice(DELAYS_SECONDS)
        self.user.wait_until(lambda: time.monotonic() > deadline)
        self._close_dialogs()
        assert not self._unconfirmed_losses, action.__name__

    def switch_view(self):
        self.window.store.show_view(self.random.choice(list(get_views())))

    def adjust_control(self):
        form = self.window.sidebar.forms.get(self.user.project.view)
        controls = form.controls if form else {}
        editors = [
            control.editor
            for name, control in controls.items()
            if control.isVisible() and name not in EXCLUDED_SETTINGS
        ]
        editor = self.random.choice(editors or [None])
        if isinstance(editor, QSlider):
            self._drag_slider(editor)
        elif isinstance(editor, QComboBox) and editor.count():
            editor.setCurrentIndex(self.random.randrange(editor.count()))
        elif isinstance(editor, QAbstractButton):
            editor.click()

    def drag_timeline(self):
        self._drag_slider(self.window.playback_bar.slider)

    def click_panel(self):
        panels = list(self.window.canvas.panels.values())
        if not panels:
            return
        panel = self.random.choice(panels)
        viewport = panel.plot.viewport()
        if panel.button.isVisible():
            self.user.click(panel.button)
        elif viewport.isVisible():
            points = [self._sample_point(viewport) for _ in range(3)]
            if self.random.random() < CLICK_PROBABILITY:
                self.user.click(viewport, points[0])
            else:
                self.user.drag(viewport, points, self.random.choice(DRAG_MODIFIERS))

    def trigger_action(self):
        self.user.get_action(self.random.choice(ACTION_IDS)).trigger()

    def start_job(self):
        if self.window.sidebar.start_button.isVisible():
            self.user.click(self.window.sidebar.start_button)

    def train_models(self):
        self.user.get_action("run.train").trigger()
        self.user.wait_until(lambda: not self.window.runner.is_running(TRAINING_JOB.id))

    def change_graph(self):
        """Delete a node, select another label column, or reimport the graph unchanged."""
        graphs = self.window.graphs
        graph = self.user.project.graph
        match self.random.choice(("delete", "relabel", "reimport")):
            case "delete":
                self.window.store.select_nodes([0])
                self.user.get_action("edit.delete_selection").trigger()
            case "relabel":
                graphs.set_label_column(self.random.choice((*graph.attributes, "none")))
            case "reimport":
                graphs.set_label_column(graph.label_column or "none")
        self.user.wait_until(lambda: not graphs.is_loading)

    def cancel_job(self):
        if self.window.status_bar.cancel_button.isVisible():
            self.user.click(self.window.status_bar.cancel_button)

    def open_graph(self):
        self.window.graphs.open_source(self.random.choice(GRAPH_SOURCES))

    def export_file(self):
        if self.random.random() < EXPORT_DIALOG_PROBABILITY:
            self.user.get_action("file.export").trigger()
            return
        path = self.output_directory / f"output{self.random.choice(OUTPUT_SUFFIXES)}"
        data = self.random.choice(("figure", "nodes"))
        self.window.exports.write_output(self.window.store.get_project_snapshot(), path, data)

    def reopen_project(self):
        self.window.graphs.open_source(self.output_directory / "output.hopscope")

    def toggle_large_font(self):
        self.user.get_action("view.toggle_large_font").trigger()

    def close_window(self):
        if self.window.documents.has_unsaved_changes:
            self._is_closing = True
            self.window.close()

    def assert_consistent(self):
        """Assert that the idle window shows the figure that an uncached computation produces."""
        self.window.playback_bar.pause()
        self.window.result_cache.resume()
        self.user.wait_until()
        self._close_dialogs()
        self.user.wait_until()
        project = self.user.project
        results = {}

        def compute_result(computation):
            if computation not in results:
                results[computation] = run_to_completion(computation.create_job())
            return results[computation]

        expected_caption = None
        with suppress(InputError, ComputationPending):
            scene = project.build_scene(compute_result)
            expected_caption = get_view(project.view).build_figure(scene).caption
        actual_caption = self.user.figure.caption if self.user.figure else None
        assert actual_caption == expected_caption
        assert all(len(run.predictions) == project.graph.node_count for run in project.runs)
        assert not self.window.jobs.running_threads
        assert not self.window.runner.threads

    def _close_dialogs(self):
        for dialog in self.window.findChildren(QDialog):
            if not dialog.isVisible():
                continue
            if isinstance(dialog, QMessageBox):
                self._answer_question(dialog)
            else:
                dialog.reject()
        self._is_closing = False

    def _answer_question(self, message_box):
        label = "Cancel" if self._is_closing else self.random.choice(ANSWER_LABELS)
        buttons = {button.text(): button for button in message_box.buttons()}
        if label not in buttons:  # A question about a file has no Discard button.
            label = "Cancel"
        if label == "Discard":
            self._is_discarding = True
            self.discard_count += 1
        self.user.click(buttons[label])
        self._is_discarding = False

    def _drag_slider(self, slider):
        if slider.isVisible() and slider.maximum():
            start = self.random.randint(0, slider.maximum())
            end = self.random.randint(0, slider.maximum())
            self.user.drag_slider(slider, start, end)

    def _sample_point(self, widget):
        x = self.random.randint(1, max(widget.width(), 1))
        y = self.random.randint(1, max(widget.height(), 1))
        return QPoint(x, y)
