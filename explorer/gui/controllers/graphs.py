"""Open graphs and projects, and switch between versions of the open graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from explorer.api.load import is_project_path
from explorer.core.graph import Graph
from explorer.core.import_options import NO_COLUMN, ImportOptions, format_name_list, parse_name_list
from explorer.core.jobs import Job
from explorer.core.paths import FileVersion, get_file_version
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.gui.controllers.documents import DocumentController
from explorer.gui.controllers.graph_jobs import (
    GraphEdit,
    build_edited_graph,
    load_graph,
    load_project,
)
from explorer.gui.controllers.selection import FIND_JOB_ID
from explorer.gui.dialogs.import_review import ImportReview, review_import
from explorer.gui.job_runner import JobRunner, call_on_success
from explorer.gui.questions import confirm_destructive
from explorer.gui.result_cache import ResultCache
from explorer.gui.store import Store
from explorer.project import Project
from explorer.project.history import History
from explorer.project.merging import are_results_valid

OPEN_JOB_ID = "open"


class GraphController(QObject):
    """Replaces the graph of the project, asking before results or edits are discarded.

    Attributes:
        graph_opened: Emitted when a graph has been opened or imported again.
        graph_edited: Emitted when an edit, an undo or a redo has replaced the graph.
    """

    graph_opened = Signal()
    graph_edited = Signal()

    def __init__(
        self,
        window: QWidget,
        *,
        store: Store,
        runner: JobRunner,
        result_cache: ResultCache,
        documents: DocumentController,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._store = store
        self._runner = runner
        self._result_cache = result_cache
        self._documents = documents

    @property
    def graph_source(self) -> GraphSource | None:
        """The source of the open graph, if there is one."""
        graph = self._store.project.graph
        return graph.source if graph else None

    @property
    def is_loading(self) -> bool:
        """Whether a graph is being opened or edited."""
        return self._runner.is_running(OPEN_JOB_ID)

    def cancel_loading(self) -> None:
        """Cancel the job that opens or edits a graph, if one is running."""
        self._runner.cancel_job(OPEN_JOB_ID)

    def open_source(self, source: Any, options: ImportOptions | None = None) -> None:
        """Open `source` as a new project.

        Args:
            source: A path, a sample name or any other source that `open_graph` accepts.
            options: The import options. With non-default options, only the graph of a project
                file is imported.
        """
        options = options or ImportOptions()
        if is_project_path(source) and options == ImportOptions():
            self._open_project_file(source)
        else:
            self._start_loading(load_graph(source, options), self._create_project)

    def review_source(
        self, source: Any, options: ImportOptions, on_reviewed: Callable[[ImportReview], object]
    ) -> None:
        """Load `source` without showing it, and pass the review to `on_reviewed`.

        A `source` of None stands for the open graph. `apply_imported_graph` shows the result.
        """
        raw_graph = None
        if source is None and self.graph_source:
            raw_graph = self.graph_source.raw_graph
        job = review_import(load_graph(source, options, raw_graph), source, options)
        self._start_loading(job, on_reviewed)

    def apply_imported_graph(self, graph: Graph) -> None:
        """Show `graph`: as an undo step if it has the open graph's source, or as a new project."""
        if self._has_same_source(graph):
            self._apply_reimported_graph(graph)
        else:
            self._create_project(graph)

    def set_label_column(self, column: str) -> None:
        """Rebuild the open graph with `column` as its label, and not as a feature."""
        graph_source = self.graph_source
        if not graph_source:
            return
        features = graph_source.options.features
        if features:
            feature_names = [name for name in parse_name_list(features) if name != column]
            features = format_name_list(feature_names) or NO_COLUMN
        self._reimport_graph(graph_source.raw_graph, label=column, features=features)

    def compare_with(self, path: str) -> None:
        """Make a pair of the open graph and the graph at `path`."""
        graph_source = self.graph_source
        if not graph_source:
            return
        if not graph_source.raw_graph.graph_table:
            # Reusing the raw graph keeps the user's edits.
            self._reimport_graph(graph_source.raw_graph, beside=path, record="")
        elif graph_source.source is not None:
            self._reimport_graph(None, beside=path, record="")
        else:
            self._runner.failed.emit(
                "A comparison needs two single graphs, but the open graph is a collection."
            )

    def add_activations(self, path: str) -> None:
        """Attach the layer activations in the file at `path` to the open graph."""
        if self.graph_source:
            self._reimport_graph(self.graph_source.raw_graph, record=path)

    def edit_graph(self, edit: GraphEdit, positions: np.ndarray) -> None:
        """Apply `edit` as an undo step, with the layout `positions` of shape `[node_count, 2]`."""

        def submit_project(project: Project) -> None:
            self._store.commit_change(project)
            self.graph_edited.emit()

        def apply_edited_graph(graph: Graph) -> None:
            self._switch_graph(graph, lambda project: project.with_edits(graph), submit_project)

        if self.graph_source:
            job = build_edited_graph(self.graph_source, edit, positions)
            self._start_loading(job, apply_edited_graph)

    def undo(self) -> None:
        """Revert the last change of a setting or of the graph."""
        self._restore_history_state(is_undo=True)

    def redo(self) -> None:
        """Reapply the last change that was undone."""
        self._restore_history_state(is_undo=False)

    def _start_loading[T](self, job: Job[T], on_loaded: Callable[[T], object]) -> None:
        self._runner.start_job(OPEN_JOB_ID, job, call_on_success(on_loaded))

    def _open_project_file(self, source: Any) -> None:
        path = Path(source).expanduser()
        file_version = get_file_version(path)

        def confirm_replacement(project: Project) -> None:
            self._documents.confirm_unsaved_changes(
                partial(self._replace_project, project, source, file_version)
            )

        self._start_loading(load_project(path), confirm_replacement)

    def _create_project(self, graph: Graph) -> None:
        source = graph.source.source if graph.source else None
        self._documents.confirm_unsaved_changes(
            lambda: self._replace_project(self._store.project.with_graph(graph), source)
        )

    def _replace_project(
        self, project: Project, source: Any, file_version: FileVersion | None = None
    ) -> None:
        self._cancel_graph_jobs()
        self._store.history = History()
        self._store.set_project(project)
        self.graph_opened.emit()
        self._documents.begin_document(source, file_version)

    def _cancel_graph_jobs(self) -> None:
        """Cancel the jobs on the open graph, and clear its cached results."""
        self._runner.cancel_training_jobs()
        self._runner.cancel_job(FIND_JOB_ID)
        self._result_cache.clear()

    def _has_same_source(self, graph: Graph) -> bool:
        if not self.graph_source:
            return False
        old_source = self.graph_source.source
        new_source = graph.source.source if graph.source else None
        if isinstance(old_source, Path):
            return old_source == new_source
        return old_source is new_source

    def _reimport_graph(self, raw_graph: RawGraph | None, **option_changes: Any) -> None:
        """Rebuild the open graph with `option_changes`, from `raw_graph` or else from its file."""
        if graph_source := self.graph_source:
            options = replace(graph_source.options, **option_changes)
            job = load_graph(graph_source.source, options, raw_graph)
            self._start_loading(job, self._apply_reimported_graph)

    def _apply_reimported_graph(self, graph: Graph) -> None:
        def submit_project(project: Project) -> None:
            self._store.commit_change(project)
            self.graph_opened.emit()

        assert self.graph_source and graph.source
        was_edited = self.graph_source.raw_graph.is_edited
        self._switch_graph(
            graph,
            lambda project: project.with_graph(graph),
            submit_project,
            discards_edits=was_edited and not graph.source.raw_graph.is_edited,
        )

    def _restore_history_state(self, is_undo: bool) -> None:
        history = self._store.history

        def restore_state(project: Project) -> Project:
            return history.restore_state(project, is_undo)

        def submit_project(project: Project) -> None:
            self._store.set_project(project)
            self.graph_edited.emit()

        stack = history.undo_stack if is_undo else history.redo_stack
        if not stack:
            return
        self.cancel_loading()
        graph = stack[-1].graph
        if graph is None or graph is self._store.project.graph:
            self._store.set_project(restore_state(self._store.project))
        else:
            self._switch_graph(graph, restore_state, submit_project)

    def _switch_graph(
        self,
        graph: Graph,
        build_project: Callable[[Project], Project],
        submit_project: Callable[[Project], None],
        discards_edits: bool = False,
    ) -> None:
        """Move the project to another version of its graph.

        Results that are valid on `graph` are kept. Any loss needs the user's confirmation.

        Args:
            graph: The new graph.
            build_project: Builds the project on `graph` from the current project.
            submit_project: Stores the new project.
            discards_edits: Whether `graph` lacks the user's edits to nodes and edges.
        """
        result_descriptions = self._store.project.describe_results()
        if not result_descriptions and self._runner.is_training:
            result_descriptions = ["the training in progress"]
        keeps_results = bool(result_descriptions) and are_results_valid(self._store.project, graph)
        discarded_items = [] if keeps_results else result_descriptions
        if discards_edits:
            discarded_items.append("the edits to the graph")

        def apply_switch() -> None:
            if keeps_results:
                self._result_cache.clear()
                old_project = self._store.project
                submit_project(build_project(old_project).with_results_of(old_project))
            else:
                self._cancel_graph_jobs()
                submit_project(build_project(self._store.project))

        if discarded_items:
            question = f"Changing the graph's data discards {' and '.join(discarded_items)}."
            confirm_destructive(self._window, question, "Discard", apply_switch)
        else:
            apply_switch()
