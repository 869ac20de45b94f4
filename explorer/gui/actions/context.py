"""The objects on which actions operate."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QLineEdit, QMainWindow

from explorer.gui.canvas.figure_canvas import FigureCanvas
from explorer.gui.controllers.documents import DocumentController
from explorer.gui.controllers.editor import GraphEditor
from explorer.gui.controllers.exports import ExportController
from explorer.gui.controllers.graphs import GraphController
from explorer.gui.controllers.imports import ImportController
from explorer.gui.controllers.selection import SelectionController
from explorer.gui.controllers.view_jobs import ViewJobController
from explorer.gui.job_runner import JobRunner
from explorer.gui.preferences import Preferences
from explorer.gui.store import Store
from explorer.gui.widgets.playback_bar import PlaybackBar


@dataclass(frozen=True, kw_only=True)
class ActionContext:
    """The state, controllers and widgets that the main window provides to its actions.

    Attributes:
        get_canvas: Returns the canvas of the current view.
        apply_preferences: Restyles the window after `preferences` has changed.
    """

    window: QMainWindow
    store: Store
    preferences: Preferences
    runner: JobRunner
    documents: DocumentController
    graphs: GraphController
    imports: ImportController
    exports: ExportController
    view_jobs: ViewJobController
    selection: SelectionController
    editor: GraphEditor
    playback_bar: PlaybackBar
    search_box: QLineEdit
    get_canvas: Callable[[], FigureCanvas]
    apply_preferences: Callable[[], None]
