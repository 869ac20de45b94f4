"""The project file: saving, confirming the loss of unsaved changes, and crash recovery."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from explorer.api.load import is_project_path
from explorer.core.paths import (
    PROJECT_SUFFIX,
    FileVersion,
    get_file_version,
    get_transfer_directory,
    is_same_file,
)
from explorer.gui.controllers.backup import BackupWriter
from explorer.gui.controllers.exports import ExportController
from explorer.gui.dialogs import file_dialogs
from explorer.gui.job_runner import JobRunner
from explorer.gui.preferences import Preferences
from explorer.gui.questions import CANCEL, Answer, ButtonRole, ask_question
from explorer.gui.store import Store
from explorer.project import Project

_BACKUP_INTERVAL_MS = 15_000

type Callback = Callable[[], object]


def _get_graph_and_results(project: Project) -> tuple[object, ...]:
    """Return the fields of `project` that no control can restore. They compare by identity."""
    return (
        project.graph,
        project.runs,
        project.previous_runs,
        project.sweep,
        project.cross_validations,
        project.recommendation,
    )


class DocumentController(QObject):
    """Tracks the file of the open project, and whether the project has unsaved changes.

    Attributes:
        recovery_requested: Emitted with the path of the backup that the user wants to open.
        path: The project file, or None if the project has not been saved.
        backup: The writer of this window's backup file.
    """

    recovery_requested = Signal(object)

    def __init__(
        self,
        window: QWidget,
        *,
        store: Store,
        runner: JobRunner,
        exports: ExportController,
        backup: BackupWriter,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window = window
        self._store = store
        self._runner = runner
        self._exports = exports
        self._preferences = preferences
        self.backup = backup
        self.path: Path | None = None
        self._file_version: FileVersion | None = None  # of `path`, when last read or written
        self._saved_project = store.project
        self._backup_timer = QTimer(self, interval=_BACKUP_INTERVAL_MS)
        self._backup_timer.timeout.connect(self.write_backup)
        self._backup_timer.start()

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether the project differs from its saved state. Settings count only with a `path`."""
        project = self._store.project
        if _get_graph_and_results(project) != _get_graph_and_results(self._saved_project):
            return True
        return self.path is not None and project.settings != self._saved_project.settings

    def mark_saved(self) -> None:
        """Treat the current project as saved."""
        self._saved_project = self._store.project

    def update_title(self) -> None:
        """Show the file or graph name and the modified marker in the window title."""
        graph = self._store.project.graph
        name = ""
        if self.path:
            name = self.path.name
        elif graph:
            name = graph.name
        escaped_name = name.replace("[*]", "[*][*]")  # Qt's placeholder for the modified marker
        title = f"{escaped_name}[*] – Hopscope" if name else "[*]Hopscope"
        if title != self._window.windowTitle():
            self._window.setWindowTitle(title)
        self._window.setWindowModified(self.has_unsaved_changes)

    def begin_document(self, source: Any, file_version: FileVersion | None) -> None:
        """Start tracking the project that was just opened.

        Args:
            source: The path, sample name or object from which the project was opened.
            file_version: The version of the project file before it was read, if there is one.
        """
        self.path = None
        self._file_version = file_version
        self.mark_saved()
        self.backup.delete_file(self._saved_project)
        if not isinstance(source, str | os.PathLike):
            return
        path = Path(source).expanduser()
        if not path.exists():
            return
        if path.parent == self.backup.path.parent:
            self._saved_project = Project()  # A recovered project is unsaved.
            self.backup.adopt_file(path)
        elif path.parent == get_transfer_directory():
            path.unlink()
        else:
            # A graph's source names a project file only if the graph alone was imported from it.
            graph = self._store.project.graph
            is_graph_import = bool(graph and graph.source and graph.source.source)
            if is_project_path(path) and not is_graph_import:
                self.path = path.resolve()
            self._preferences.add_recent_path(str(path.resolve()))

    def save_project(self, on_saved: Callback | None = None) -> None:
        """Save to `path`, or prompt for a path if there is none. Then call `on_saved`."""
        if self.path:
            self._save_to_path(self.path, on_saved)
        else:
            self.save_project_as(on_saved)

    def save_project_as(self, on_saved: Callback | None = None) -> None:
        """Prompt for a path and save to it. Then call `on_saved`."""
        if graph := self._store.project.graph:
            default_name = self.path.stem if self.path else graph.name
            file_dialogs.prompt_output_path(
                self._window,
                default_name,
                PROJECT_SUFFIX,
                lambda path: self._save_to_path(path, on_saved),
            )

    def confirm_unsaved_changes(self, on_confirmed: Callback) -> None:
        """Call `on_confirmed` once the unsaved changes, if any, are saved or discarded."""

        def save_changes() -> None:
            self._runner.cancel_training_jobs()  # They would modify the project during the save.
            self.save_project(on_confirmed)

        def discard_changes() -> None:
            self.mark_saved()
            on_confirmed()

        if not self.has_unsaved_changes:
            on_confirmed()
            return
        answers = [
            Answer("Save", ButtonRole.AcceptRole, save_changes),
            Answer("Discard", ButtonRole.DestructiveRole, discard_changes),
            CANCEL,
        ]
        ask_question(self._window, "This project has unsaved changes or runs.", answers)

    def write_backup(self) -> None:
        """Back up the project if it has unsaved changes that the last backup lacks."""
        project = self._store.get_project_snapshot()
        is_backup_current = (
            _get_graph_and_results(project) == _get_graph_and_results(self.backup.project)
            and project.settings == self.backup.project.settings
        )
        if self.has_unsaved_changes and not is_backup_current:
            self.backup.write_project(project)

    def offer_recovery(self) -> None:
        """Offer to open the newest backup of a window that did not close normally."""
        path = self.backup.find_orphaned_file()
        if path is None:
            return
        timestamp = time.strftime("%Y-%m-%d at %H:%M", time.localtime(path.stat().st_mtime))
        answers = [
            Answer("Recover", ButtonRole.AcceptRole, partial(self.recovery_requested.emit, path)),
            Answer("Discard", ButtonRole.DestructiveRole, partial(path.unlink, missing_ok=True)),
            Answer("Later", ButtonRole.RejectRole),
        ]
        ask_question(self._window, f"Hopscope exited on {timestamp} with unsaved changes.", answers)

    def close_document(self) -> None:
        """Stop the periodic backups, and delete the backup file."""
        self._backup_timer.stop()
        self.backup.delete_file(self._saved_project)
        self.backup.release_lock()

    def _save_to_path(self, path: Path, on_saved: Callback | None) -> None:
        """Save to `path`, but ask first if another process has modified the open file."""
        is_open_file = self.path is not None and is_same_file(path, self.path)
        if not is_open_file or get_file_version(path) == self._file_version:
            self._write_project(path, on_saved)
            return
        answers = [
            Answer("Save as…", ButtonRole.AcceptRole, partial(self.save_project_as, on_saved)),
            Answer(
                "Overwrite",
                ButtonRole.DestructiveRole,
                partial(self._write_project, path, on_saved),
            ),
            CANCEL,
        ]
        question = (
            f"Another window or program has changed {path.name} since it was read here. "
            "Overwriting it discards those changes."
        )
        ask_question(self._window, question, answers)

    def _write_project(self, path: Path, on_saved: Callback | None) -> None:
        project = self._store.get_project_snapshot()
        history = self._store.history

        def handle_written() -> None:
            self._preferences.add_recent_path(str(path))
            if history is not self._store.history:  # Another project was opened during the save.
                return
            self.path = path
            self._saved_project = project
            self._file_version = get_file_version(path)
            self.backup.delete_file(project)
            if on_saved:
                on_saved()

        self._exports.write_output(project, path, on_written=handle_written)
