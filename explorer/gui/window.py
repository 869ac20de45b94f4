"""The main window: it composes the controllers and the widgets, and redraws from the store."""

from contextlib import suppress
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLineEdit,
    QMainWindow,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from explorer.core.errors import InputError
from explorer.core.settings import Option
from explorer.gui import theme
from explorer.gui.actions import ActionContext, install_actions
from explorer.gui.canvas.figure_canvas import FigureCanvas
from explorer.gui.controllers.backup import BackupWriter
from explorer.gui.controllers.documents import DocumentController
from explorer.gui.controllers.editor import GraphEditor
from explorer.gui.controllers.exports import ExportController
from explorer.gui.controllers.graphs import GraphController
from explorer.gui.controllers.imports import ImportController
from explorer.gui.controllers.selection import SelectionController
from explorer.gui.controllers.view_jobs import ViewJobController
from explorer.gui.dialogs import file_dialogs
from explorer.gui.job_runner import JobRunner
from explorer.gui.jobs import JobManager
from explorer.gui.preferences import Preferences
from explorer.gui.result_cache import ResultCache
from explorer.gui.store import Store
from explorer.gui.widgets.controls import Slider
from explorer.gui.widgets.graph_table import GraphTable
from explorer.gui.widgets.inspector import Inspector, format_node_tooltip
from explorer.gui.widgets.playback_bar import PlaybackBar
from explorer.gui.widgets.sidebar import Sidebar
from explorer.gui.widgets.status_bar import ErrorBanner, StatusBar
from explorer.gui.widgets.tabs import ViewTabBar
from explorer.gui.widgets.tool_bar import create_tool_bar
from explorer.project import Project
from explorer.views import get_tab_pages, get_view, get_views
from explorer.views.common.drawing import format_count, get_node_layout
from explorer.views.common.inspector import build_sections
from explorer.views.common.scene import ComputationPending, Scene

_INSPECTOR_WIDTH = 232
_GRAPH_TABLE_WIDTH = 290


class MainWindow(QMainWindow):
    """The application window.

    Attributes:
        store: The application state.
        jobs: The manager of all background threads.
        runner: The user-started jobs by id.
        result_cache: The computations that the views request.
        action_registry: The menu actions by id.
        canvases: The canvas of each view, by view name.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowTitle("Hopscope")
        self.setWindowIcon(theme.load_application_icon())
        self.preferences = Preferences()
        self.store = Store(self)
        self.jobs = JobManager(self)
        self.runner = JobRunner(self.jobs)
        self.result_cache = ResultCache(self.jobs)
        # Keeping the drawn project instead would keep its graph in memory after another opens.
        self._drawn_view_name = self.store.project.view
        self._drawn_settings = self.store.project.settings
        self._redraw_timer = QTimer(self, singleShot=True, interval=0)

        self._create_controllers()
        self._create_widgets()
        self._build_layout()
        self._create_actions()
        self._connect_signals()
        self.apply_preferences()
        self.restoreGeometry(self.preferences.geometry)
        self._canvas_stack.setFocus()

    @property
    def canvas(self) -> FigureCanvas:
        """The canvas of the current view."""
        return self.canvases[self.store.project.view]

    @property
    def is_idle(self) -> bool:
        """Whether no job, redraw or animation is pending."""
        is_busy = self.jobs.running_threads or self._redraw_timer.isActive()
        return self.canvas.is_idle and not is_busy

    def apply_preferences(self) -> None:
        """Apply the theme, the font size and the inspector's visibility, and redraw."""
        theme_name = self.preferences.theme
        is_dark = theme.is_system_dark() if theme_name == "system" else theme_name == "dark"
        theme.apply_theme(self, is_dark, self.preferences.uses_large_font)
        self.inspector.setVisible(self.preferences.shows_inspector)
        self.playback_bar.update_icons()
        self.inspector.show_sections(())
        for canvas in self.canvases.values():
            canvas.clear_panels()
        self._redraw_timer.start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(file_dialogs.get_dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.imports.open_files(file_dialogs.get_dropped_paths(event.mimeData()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.documents.has_unsaved_changes:
            event.ignore()
            self.documents.confirm_unsaved_changes(self.close)
            return
        self.preferences.geometry = self.saveGeometry()
        self.hide()  # `shut_down` blocks until each job has finished its current step.
        self.playback_bar.pause()
        self._redraw_timer.blockSignals(True)  # A late redraw would restart computations.
        self.jobs.shut_down()
        self.documents.close_document()
        event.accept()

    def _create_controllers(self) -> None:
        store = self.store
        runner = self.runner
        result_cache = self.result_cache
        self.exports = ExportController(
            self, store=store, jobs=self.jobs, runner=runner, result_cache=result_cache
        )
        self.documents = DocumentController(
            self,
            store=store,
            runner=runner,
            exports=self.exports,
            backup=BackupWriter(self.jobs, runner, result_cache, store.project),
            preferences=self.preferences,
        )
        self.graphs = GraphController(
            self, store=store, runner=runner, result_cache=result_cache, documents=self.documents
        )
        self.imports = ImportController(self, runner, self.graphs)
        self.view_jobs = ViewJobController(self, store=store, runner=runner, graphs=self.graphs)
        self.selection = SelectionController(store, runner)
        self.editor = GraphEditor(store, self.graphs, result_cache)

    def _create_widgets(self) -> None:
        self.tabs = ViewTabBar()
        self.tabs.setAccessibleName("Tabs")
        self.tabs.show_views(get_tab_pages(""), "")
        self.subtabs = ViewTabBar()
        self.subtabs.setAccessibleName("Pages")
        self.graph_table = GraphTable()
        self.graph_table.setAccessibleName("Graphs")
        self.search_box = QLineEdit(placeholderText="Find node")
        self.search_box.setObjectName("search")
        self.search_box.setAccessibleName("Find node")
        self.sidebar = Sidebar()
        self.inspector = Inspector()
        self.inspector.setAccessibleName("Inspector")
        self.banner = ErrorBanner()
        self.playback_bar = PlaybackBar()
        self.status_bar = StatusBar(self.jobs, self.result_cache, self.runner)
        self.canvases = {
            view_name: FigureCanvas(self.store.cameras, self._get_node_tooltip)
            for view_name in get_views()
        }
        self._canvas_stack = QStackedWidget()
        self._canvas_stack.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        for canvas in self.canvases.values():
            self._canvas_stack.addWidget(canvas)

    def _build_layout(self) -> None:
        left_column = QVBoxLayout()
        left_column.addWidget(self.subtabs, alignment=Qt.AlignmentFlag.AlignHCenter)
        left_column.addWidget(self.sidebar)
        center_column = QVBoxLayout()
        center_column.setContentsMargins(6, 6, 10, 8)
        center_column.setSpacing(6)
        center_column.addWidget(self.banner)
        center_column.addWidget(self.editor.hint)
        center_column.addWidget(self._canvas_stack, 1)
        center_column.addWidget(self.playback_bar)
        right_column = QVBoxLayout()
        right_column.addWidget(self.graph_table, 3)
        right_column.addWidget(self.inspector, 2)

        central_widget = QWidget()
        self.setCentralWidget(central_widget)
        columns = QHBoxLayout(central_widget)
        columns.setContentsMargins(0, 0, 0, 0)
        columns.setSpacing(0)
        columns.addLayout(left_column)
        columns.addLayout(center_column, 1)
        columns.addLayout(right_column)
        self.setStatusBar(self.status_bar)
        self.setMinimumSize(1100, 620)
        screen_size = self.screen().availableSize()
        self.resize(min(1440, screen_size.width() - 40), min(920, screen_size.height() - 60))

    def _create_actions(self) -> None:
        context = ActionContext(
            window=self,
            store=self.store,
            preferences=self.preferences,
            runner=self.runner,
            documents=self.documents,
            graphs=self.graphs,
            imports=self.imports,
            exports=self.exports,
            view_jobs=self.view_jobs,
            selection=self.selection,
            editor=self.editor,
            playback_bar=self.playback_bar,
            search_box=self.search_box,
            get_canvas=lambda: self.canvas,
            apply_preferences=self.apply_preferences,
        )
        actions = install_actions(context)
        self.action_registry = actions
        tool_bar = create_tool_bar(
            left=[actions["file.open"], actions["file.samples"], actions["file.datasets"]],
            center=self.tabs,
            right=[self.search_box, actions["file.export"]],
        )
        self.addToolBar(tool_bar)

    def _connect_signals(self) -> None:
        self._redraw_timer.timeout.connect(self._redraw_widgets)
        self.store.changed.connect(self._redraw_timer.start)
        self.result_cache.changed.connect(self._redraw_timer.start)
        self.runner.changed.connect(self._redraw_timer.start)
        self.runner.started.connect(self.banner.hide)
        self.runner.failed.connect(self.banner.show_error)
        self.graphs.graph_opened.connect(self._handle_graph_opened)
        self.graphs.graph_edited.connect(self._handle_graph_changed)
        self.documents.recovery_requested.connect(self.graphs.open_source)
        self.selection.nodes_found.connect(self._canvas_stack.setFocus)
        self.tabs.view_selected.connect(self.store.show_view)
        self.subtabs.view_selected.connect(self.store.show_view)
        self.graph_table.graph_selected.connect(self.store.set_setting)
        self.playback_bar.edited.connect(self.store.set_setting)
        self.sidebar.edited.connect(self._set_sidebar_setting)
        self.sidebar.start_button.clicked.connect(self.view_jobs.start_current_job)
        self.search_box.returnPressed.connect(
            lambda: self.selection.find_nodes(self.search_box.text())
        )
        for canvas in self.canvases.values():
            canvas.nodes_picked.connect(self.store.select_nodes)
            canvas.region_activated.connect(self.store.activate_region)
            canvas.clicked.connect(self.editor.handle_click)
            canvas.action_triggered.connect(self.view_jobs.run_train_action)
        QApplication.styleHints().colorSchemeChanged.connect(self.apply_preferences)

    def _set_sidebar_setting(self, name: str, value: Any) -> None:
        self.store.set_setting(name, value, Slider.current_gesture)

    def _redraw_widgets(self) -> None:
        project = self.store.project
        view = get_view(project.view)
        tab_name = view.parent or view.name
        self.tabs.show_views(get_tab_pages(""), tab_name)
        self.subtabs.show_views(get_tab_pages(tab_name), view.name)
        self.graph_table.show_project(project)
        right_width = _INSPECTOR_WIDTH if self.graph_table.isHidden() else _GRAPH_TABLE_WIDTH
        for widget in self.inspector, self.graph_table:
            widget.setFixedWidth(theme.scale_pixels(right_width))
        self._canvas_stack.setCurrentWidget(self.canvas)

        options: dict[str, Option] = {}
        is_complete = True
        if project.graph:
            scene = project.build_scene(self.result_cache.fetch_result)
            is_complete = self._draw_figure(project, scene)
            with suppress(ComputationPending, InputError):
                options = view.get_options(scene)
                self.inspector.show_sections(build_sections(scene, view))
            with suppress(ComputationPending, InputError):
                get_node_layout(scene)  # All views share the layout, so it is always requested.
        elif self.graphs.is_loading:
            self.canvas.show_message("Opening…")
        else:
            self.canvas.show_message("Open a graph, or drop one here.")

        self.sidebar.show_project(project, options, self.view_jobs.is_current_job_running)
        timeline_value = project.settings.to_dict().get(view.timeline)
        self.playback_bar.show_value(view.timeline, options.get(view.timeline), timeline_value)
        self.action_registry.update_states()
        self.documents.update_title()
        self.result_cache.cancel_unrequested(is_complete)
        self.status_bar.update_progress()

    def _draw_figure(self, project: Project, scene: Scene) -> bool:
        """Draw the current view, and return False if it waits for a computation.

        The previous figure stays on the canvas while the view waits.
        """
        view = get_view(project.view)
        try:
            figure = view.build_figure(scene)
        except ComputationPending as pending:
            if pending.computation in self.result_cache.paused:
                self.canvas.show_message("Canceled. Click Resume in the status bar to continue.")
            elif not self.canvas.figure:
                self.canvas.show_message("Computing…")
            return False
        except InputError as error:
            if self.view_jobs.is_current_job_running and view.requires_job_result(project.settings):
                self.canvas.show_message("Training…")
            else:
                self.canvas.show_message(str(error))
            return True
        previous_value = self._drawn_settings.to_dict().get(view.timeline)
        current_value = project.settings.to_dict().get(view.timeline)
        is_step = self._drawn_view_name == project.view and previous_value != current_value
        self.canvas.show_figure(figure, self.playback_bar.transition_seconds if is_step else 0)
        self._drawn_view_name = project.view
        self._drawn_settings = project.settings
        return True

    def _handle_graph_changed(self) -> None:
        """Remove everything that describes the previous graph, except the displayed figure."""
        if graph := self.store.project.graph:
            node_text = format_count(graph.node_count, "node")
            edge_text = format_count(graph.edge_count, "edge")
            self.status_bar.counts_label.setText(f"{node_text} · {edge_text}")
        self.status_bar.show_message("")
        self.inspector.show_sections(())
        for canvas in self.canvases.values():
            if canvas is not self.canvas:
                canvas.show_message("")

    def _handle_graph_opened(self) -> None:
        self._handle_graph_changed()
        self.editor.stop_drawing()
        self.store.load_cameras()
        self.canvas.show_message("")
        for canvas in self.canvases.values():
            canvas.clear_panels()  # Their marks would keep the previous graph in memory.

    def _get_node_tooltip(self, node: int) -> str:
        graph = self.store.project.graph
        return format_node_tooltip(graph, node) if graph and node < graph.node_count else ""
