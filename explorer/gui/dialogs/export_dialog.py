"""The export dialog: a format selector, the export settings and a live preview."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from explorer.core.paths import WEIGHTS_SUFFIX
from explorer.core.settings import Option, Settings
from explorer.exporters import ANIMATION_SUFFIXES, IMAGE_SUFFIXES
from explorer.gui import theme
from explorer.gui.canvas.figure_canvas import FigureCanvas
from explorer.gui.dialogs import file_dialogs
from explorer.gui.figure_images import render_figure_images
from explorer.gui.jobs import JobManager, JobResult, JobThread
from explorer.gui.store import Store
from explorer.gui.widgets.controls import Slider
from explorer.gui.widgets.form import SettingsForm
from explorer.gui.widgets.labels import create_plain_label
from explorer.project import Project
from explorer.views import get_view
from explorer.views.common.page_layout import ExportSettings
from explorer.views.common.run_selection import RunSelectionSettings, get_available_runs
from explorer.views.common.scene import Computation

_FORM_WIDTH = 230
_PREVIEW_SIZE_PIXELS = 1100
_PREVIEW_FILL_FRACTION = 0.97
_LATEX_SUFFIX = ".tex"
_CSV_SUFFIX = ".csv"


@dataclass(frozen=True)
class _ExportFormat:
    """An entry of the format selector.

    Attributes:
        label: The text of the entry.
        suffix: The suffix of the output file.
        description: The text shown in place of a preview. Empty for an export of the figure.
        data: The content of a CSV file: "figure" or "nodes".
    """

    label: str
    suffix: str
    description: str = ""
    data: str = "figure"

    @property
    def has_preview(self) -> bool:
        return not self.description

    @property
    def is_animation(self) -> bool:
        return self.suffix in ANIMATION_SUFFIXES


def _iter_export_formats() -> Iterator[_ExportFormat]:
    node_results = "each node's WL color and, after training, its prediction and embedding"
    for suffix in IMAGE_SUFFIXES:
        yield _ExportFormat(label=f"Figure: {suffix[1:].upper()}", suffix=suffix)
    for suffix in ANIMATION_SUFFIXES:
        yield _ExportFormat(label=f"Animation: {suffix[1:].upper()}", suffix=suffix)
    yield _ExportFormat(label="Figure data: CSV", suffix=_CSV_SUFFIX)
    yield _ExportFormat(
        label="Results by node: CSV",
        suffix=_CSV_SUFFIX,
        description=f"One row for each node id: {node_results}.",
        data="nodes",
    )
    yield _ExportFormat(
        label="Graph: GraphML",
        suffix=".graphml",
        description=f"The graph with its attributes, {node_results}.",
    )
    yield _ExportFormat(
        label="Sweep table: LaTeX",
        suffix=_LATEX_SUFFIX,
        description="The scores of the sweep as a booktabs table.",
    )
    yield _ExportFormat(
        label="Trained weights",
        suffix=WEIGHTS_SUFFIX,
        description="A checkpoint for hopscope predict, on a graph with the same columns.",
    )


class ExportDialog(QDialog):
    """Lets the user select an export format, its settings and the output path.

    Args:
        parent: The main window.
        store: The store, which holds the export settings.
        jobs: Runs the preview job.
        cached_results: The computations that the preview need not run again.
        canvas: The canvas of the current view.
        has_timeline: Whether the current view can be exported as an animation.

    Attributes:
        export_requested: Emitted with the project, the output path and the CSV content.
        copy_requested: Emitted when the user clicks Copy.
    """

    export_requested = Signal(object, object, str)
    copy_requested = Signal()

    def __init__(
        self,
        parent: QWidget,
        *,
        store: Store,
        jobs: JobManager,
        cached_results: dict[Computation, Any],
        canvas: FigureCanvas,
        has_timeline: bool,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._store = store
        self._jobs = jobs
        self._cached_results = cached_results
        self._canvas = canvas
        self._has_timeline = has_timeline
        self._preview_thread: JobThread | None = None
        self._preview_key: object = None
        self._preview_pixmap = QPixmap()
        self._is_closed = False
        self._formats = list(filter(self._is_available, _iter_export_formats()))
        self._default_settings = Settings((ExportSettings(), RunSelectionSettings()))

        self.format_selector = QComboBox(maxVisibleItems=20)
        self.format_selector.addItems([export_format.label for export_format in self._formats])
        self.format_selector.setAccessibleName("File format")
        self.form = SettingsForm(self._default_settings)
        self.preview = create_plain_label(name="preview", wrap=True)
        self.preview.setAccessibleName("Preview")
        button_box = QDialogButtonBox()
        self.export_button = button_box.addButton("Export…", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button = button_box.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        close_button = button_box.addButton("Close", QDialogButtonBox.ButtonRole.RejectRole)
        self.export_button.setObjectName("primary")
        self.export_button.setDefault(True)
        self._build_layout(button_box)
        self.resize(min(1100, parent.width() - 80), min(760, parent.height() - 60))

        self.format_selector.currentIndexChanged.connect(self._update_contents)
        self.form.edited.connect(self._set_setting)
        store.changed.connect(self._update_contents)
        self.export_button.clicked.connect(self._prompt_output_path)
        self.copy_button.clicked.connect(self.copy_requested)
        close_button.clicked.connect(self.reject)
        if store.project.settings[ExportSettings].panel >= len(self._get_panel_labels()):
            store.set_setting("panel", 0)
        self._update_contents()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._scale_preview()

    def done(self, result: int) -> None:
        self._is_closed = True  # The dialog receives `Store.changed` until it is deleted.
        self._jobs.cancel_job(self._preview_thread)
        super().done(result)

    @property
    def _selected_format(self) -> _ExportFormat:
        return self._formats[self.format_selector.currentIndex()]

    def _build_layout(self, button_box: QDialogButtonBox) -> None:
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        form_column = QVBoxLayout()
        form_column.setSpacing(12)
        for widget in self.format_selector, self.form:
            widget.setFixedWidth(theme.scale_pixels(_FORM_WIDTH))
            form_column.addWidget(widget)
        form_column.addStretch()
        grid = QGridLayout(self)
        grid.addLayout(form_column, 0, 0)
        grid.addWidget(self.preview, 0, 1)
        grid.addWidget(button_box, 1, 0, 1, 2)
        grid.setColumnStretch(1, 1)

    def _set_setting(self, name: str, value: Any) -> None:
        self._store.set_setting(name, value, Slider.current_gesture)

    def _is_available(self, export_format: _ExportFormat) -> bool:
        project = self._store.project
        if export_format.is_animation:
            return self._has_timeline
        if export_format.suffix == WEIGHTS_SUFFIX:
            return bool(self._get_run_labels(project))
        if export_format.suffix == _LATEX_SUFFIX:
            return bool(project.sweep)
        return not export_format.has_preview or bool(self._canvas.figure)

    def _get_run_labels(self, project: Project) -> tuple[str, ...]:
        return tuple(get_available_runs(project.build_scene(self._cached_results.get)))

    def _get_panel_labels(self) -> tuple[str, ...]:
        return ("All", *self._canvas.panel_titles)

    def _get_export_project(self) -> Project:
        project = self._store.get_project_snapshot()
        if self._selected_format.is_animation:
            return project.with_settings(filmstrip="none")
        return project

    def _get_visible_options(self, project: Project) -> dict[str, Option]:
        """Return the options that apply to the selected format, by setting name."""
        export_format = self._selected_format
        options = {name: option for name, option, _ in self._default_settings.iter_options()}
        if not export_format.has_preview:
            run_labels = self._get_run_labels(project)
            if not run_labels or export_format.suffix == _LATEX_SUFFIX:
                return {}
            run_option = replace(
                options["run"],
                choices=("", *run_labels),
                choice_labels=("Best validation score", *run_labels),
            )
            return {"run": run_option}

        panel_labels = self._get_panel_labels()
        options["panel"] = replace(
            options["panel"],
            choices=range(len(panel_labels)),  # type: ignore[arg-type]
            choice_labels=panel_labels,
        )
        view = get_view(project.view)
        supports_filmstrip = bool(view.filmstrip_panels) and not export_format.is_animation
        is_filmstrip = supports_filmstrip and project.settings[ExportSettings].filmstrip != "none"
        has_page = export_format.suffix != _CSV_SUFFIX
        visibility = {
            "paper": has_page,
            "sentence": has_page,
            "panel": not is_filmstrip,
            "filmstrip": supports_filmstrip,
            "at": is_filmstrip,
            "pace": export_format.is_animation,
        }
        return {name: options[name] for name, is_visible in visibility.items() if is_visible}

    def _update_contents(self) -> None:
        project = self._get_export_project()
        self.form.show_values(self._get_visible_options(project), project.settings.to_dict())
        self.copy_button.setEnabled(self._selected_format.has_preview)
        preview_key = (self._selected_format.description, project.settings)
        if preview_key != self._preview_key and not self._is_closed:
            self._preview_key = preview_key
            self._restart_preview(project)

    def _restart_preview(self, project: Project) -> None:
        self._jobs.cancel_job(self._preview_thread)
        if not self._selected_format.has_preview:
            self._show_preview_text(self._selected_format.description)
            return
        if self._preview_pixmap.isNull():
            self._show_preview_text("Rendering…")
        job = render_figure_images(
            project,
            self._cached_results,
            image_formats=("png",),
            size_pixels=_PREVIEW_SIZE_PIXELS * self.devicePixelRatioF(),
        )
        self._preview_thread = self._jobs.start_job(job, self._show_preview_result)

    def _show_preview_text(self, text: str) -> None:
        self._preview_pixmap = QPixmap()
        self.preview.setText(text)

    def _show_preview_result(self, result: JobResult) -> None:
        if result.status == "done":
            self._preview_pixmap.loadFromData(result.value["png"])
            self._scale_preview()
        elif result.error:
            self._show_preview_text(result.error)

    def _scale_preview(self) -> None:
        if self._preview_pixmap.isNull():
            return
        pixel_ratio = self.devicePixelRatioF()
        scaled_pixmap = self._preview_pixmap.scaled(
            self.preview.size() * _PREVIEW_FILL_FRACTION * pixel_ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        scaled_pixmap.setDevicePixelRatio(pixel_ratio)
        self.preview.setPixmap(scaled_pixmap)

    def _prompt_output_path(self) -> None:
        project = self._get_export_project()
        export_format = self._selected_format
        assert project.graph

        def request_export(path: Path) -> None:
            self.export_requested.emit(project, path, export_format.data)
            self.accept()

        content_name = project.view if export_format.has_preview else "results"
        default_name = f"{project.graph.name} {content_name}"
        file_dialogs.prompt_output_path(self, default_name, export_format.suffix, request_export)
