"""Open the files that the user selects, with the import dialog where it is needed."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from explorer.api.load import is_project_path
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.formats.detection import select_graph_files
from explorer.gui.controllers.graphs import GraphController
from explorer.gui.dialogs.import_dialog import ImportDialog
from explorer.gui.dialogs.import_review import ImportReview
from explorer.gui.job_runner import JobRunner


class ImportController:
    """Connects selected files and the import dialog to the graph controller."""

    def __init__(self, window: QWidget, runner: JobRunner, graphs: GraphController) -> None:
        self._window = window
        self._runner = runner
        self._graphs = graphs

    def open_files(self, paths: list[str]) -> None:
        """Open `paths` as one graph: a file, a multi-file dataset, or edge and node tables."""
        if is_project_path(paths[0]):
            self._graphs.open_source(paths[0])
            return
        graph_path = Path(paths[0])
        node_table_path = None
        if len(paths) > 1:
            try:
                graph_path, node_table_path = select_graph_files([Path(path) for path in paths])
            except InputError as error:
                self._runner.failed.emit(str(error))
                return
        options = ImportOptions(nodes=str(node_table_path or ""))
        self._graphs.review_source(graph_path, options, self._handle_review)

    def open_dialog(self) -> None:
        """Open the import dialog for the open graph."""
        if graph_source := self._graphs.graph_source:
            self._graphs.review_source(graph_source.source, graph_source.options, self._show_dialog)

    def _handle_review(self, review: ImportReview) -> None:
        # The column roles of a table are ambiguous, so the user confirms the inferred ones.
        if review.tables:
            self._show_dialog(review).suggest_node_table()
        elif review.graph:
            self._graphs.apply_imported_graph(review.graph)
        else:
            self._runner.failed.emit(review.error)

    def _show_dialog(self, review: ImportReview) -> ImportDialog:
        dialog = ImportDialog(self._window, review)

        def update_review(options: ImportOptions) -> None:
            self._graphs.review_source(dialog.review.source, options, dialog.show_review)

        def finish_import(dialog_code: int) -> None:
            self._graphs.cancel_loading()
            if dialog_code == QDialog.DialogCode.Accepted and dialog.review.graph:
                self._graphs.apply_imported_graph(dialog.review.graph)

        dialog.options_changed.connect(update_review)
        dialog.finished.connect(finish_import)
        dialog.open()
        return dialog
