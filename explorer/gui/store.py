"""The application state: controls submit a new `Project`, and the window redraws from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QRectF, Signal

from explorer.core.figure import HitRegion
from explorer.project import Project
from explorer.project.history import History


class Store(QObject):
    """Holds the current project and its undo history.

    Attributes:
        changed: Emitted when the window must redraw.
        project: The current state.
        history: The undo and redo stacks. Opening another project replaces this object.
        cameras: The visible rectangle of each camera that the user has moved. The canvases
            mutate it, because it changes too often to be part of `project`.
    """

    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self.history = History()
        self.cameras: dict[str, QRectF] = {}

    def set_project(self, project: Project) -> None:
        """Replace the project without adding an undo step."""
        self.project = project
        self.changed.emit()

    def commit_change(self, project: Project, gesture: object = None) -> None:
        """Replace the project, and add an undo step if its settings or its graph differ.

        Consecutive changes with the same `gesture`, such as one slider drag, are one step.
        """
        if (project.settings, project.graph) != (self.project.settings, self.project.graph):
            self.history.push_state(self.project, gesture)
        self.set_project(project)

    def set_setting(self, name: str, value: Any, gesture: object = None) -> None:
        """Set the setting `name` to `value` as an undoable change."""
        self.commit_change(self.project.with_settings(**{name: value}), gesture)

    def select_nodes(self, nodes: Sequence[int] | np.ndarray, add: bool = False) -> None:
        """Select the node indices `nodes`, in addition to the current selection if `add`."""
        if add:
            nodes = np.append(self.project.selection.array, nodes)
        self.set_project(self.project.with_selection(nodes))

    def activate_region(self, region: HitRegion) -> None:
        """Apply the settings and the selection of a clicked `region`."""
        project = self.project.with_settings(**region.settings)
        if region.nodes is not None:
            project = project.with_selection(region.nodes)
        self.commit_change(project)

    def show_view(self, view_name: str) -> None:
        """Switch to the view `view_name`."""
        self.set_project(replace(self.project, view=view_name))

    def reset_cameras(self) -> None:
        """Return every panel to its default range."""
        self.cameras.clear()
        self.changed.emit()

    def load_cameras(self) -> None:
        """Replace `cameras` with those that were saved in the project."""
        self.cameras.clear()
        for name, (x_min, x_max, y_min, y_max) in self.project.cameras.items():
            self.cameras[name] = QRectF(x_min, y_min, x_max - x_min, y_max - y_min)

    def get_project_snapshot(self) -> Project:
        """Return the project with the current `cameras`, for saving or exporting."""
        cameras = {
            name: (rectangle.left(), rectangle.right(), rectangle.top(), rectangle.bottom())
            for name, rectangle in self.cameras.items()
        }
        return replace(self.project, cameras=cameras)
