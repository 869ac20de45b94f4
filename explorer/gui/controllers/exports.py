"""Export figures and data to files and to the clipboard."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from explorer.exporters.outputs import OutputSummary, write_output
from explorer.gui.canvas.figure_canvas import FigureCanvas
from explorer.gui.dialogs.export_dialog import ExportDialog
from explorer.gui.figure_images import render_figure_images
from explorer.gui.job_runner import JobRunner, call_on_success
from explorer.gui.jobs import JobManager, JobResult
from explorer.gui.result_cache import ResultCache
from explorer.gui.store import Store
from explorer.project import Project

_CLIPBOARD_SIZE_PIXELS = 2160


class ExportController:
    """Runs the jobs that write files and copy figures."""

    def __init__(
        self,
        window: QWidget,
        *,
        store: Store,
        jobs: JobManager,
        runner: JobRunner,
        result_cache: ResultCache,
    ) -> None:
        self._window = window
        self._store = store
        self._jobs = jobs
        self._runner = runner
        self._result_cache = result_cache

    def open_dialog(self, canvas: FigureCanvas, has_timeline: bool) -> None:
        """Open the export dialog for `canvas`. It offers animations if `has_timeline`."""
        dialog = ExportDialog(
            self._window,
            store=self._store,
            jobs=self._jobs,
            cached_results=dict(self._result_cache.completed),
            canvas=canvas,
            has_timeline=has_timeline,
        )
        dialog.export_requested.connect(self.write_output)
        dialog.copy_requested.connect(self.copy_figure)
        dialog.open()

    def write_output(
        self,
        project: Project,
        path: Path,
        data: str = "figure",
        on_written: Callable[[], object] | None = None,
    ) -> None:
        """Write `project` to `path` in the background.

        Args:
            project: The project to export.
            path: The output file, whose suffix selects the format.
            data: The content of a CSV file: "figure" or "nodes".
            on_written: Called if the file was written.
        """

        def report_success(summary: OutputSummary) -> None:
            self._runner.reported.emit(f"Wrote {path}  {summary.warning}".strip())
            if on_written:
                on_written()

        job = write_output(project, path, data, dict(self._result_cache.completed))
        # The job id contains the path, so that writes to different files run concurrently.
        self._runner.start_job(f"write {path}", job, call_on_success(report_success))

    def copy_figure(self) -> None:
        """Copy the current figure to the clipboard as PNG and SVG."""
        job = render_figure_images(
            self._store.get_project_snapshot(),
            dict(self._result_cache.completed),
            image_formats=("png", "svg"),
            size_pixels=_CLIPBOARD_SIZE_PIXELS,
        )
        self._jobs.start_job(job, self._set_clipboard)

    def _set_clipboard(self, result: JobResult) -> None:
        if result.status == "done":
            mime_data = QMimeData()
            mime_data.setImageData(QImage.fromData(result.value["png"]))
            mime_data.setData("image/svg+xml", result.value["svg"])
            QApplication.clipboard().setMimeData(mime_data)
            self._runner.reported.emit("Copied the figure.")
        elif result.error:
            self._runner.failed.emit(result.error)
