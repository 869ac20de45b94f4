"""File selection by dialog and by drag and drop.

Each `prompt_*` function opens a dialog and returns immediately. It calls `on_selected` only if the
user accepts the dialog.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from explorer.core.paths import PROJECT_SUFFIX
from explorer.formats import archives
from explorer.formats.detection import get_formats
from explorer.gui.questions import confirm_destructive

_ALL_FILES_FILTER = "All files (*)"


def prompt_graph_files(parent: QWidget, on_selected: Callable[[list[str]], None]) -> None:
    """Prompt for one or more graph or project files."""
    dialog = _create_dialog(parent, "Open a graph", _build_graph_name_filters())
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(on_selected)
    dialog.open()


def prompt_directory(parent: QWidget, on_selected: Callable[[list[str]], None]) -> None:
    """Prompt for a dataset directory, which is passed as a list of one path."""
    dialog = _create_dialog(parent, "Open a directory", name_filters=[])
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.filesSelected.connect(on_selected)
    dialog.open()


def prompt_node_table(parent: QWidget, on_selected: Callable[[str], None]) -> None:
    """Prompt for a table of node attributes."""
    _prompt_input_file(parent, "Add a node table", _ALL_FILES_FILTER, on_selected)


def prompt_comparison_graph(parent: QWidget, on_selected: Callable[[str], None]) -> None:
    """Prompt for a graph file to compare with the open graph."""
    _prompt_input_file(parent, "Compare with a graph", _ALL_FILES_FILTER, on_selected)


def prompt_activations_file(parent: QWidget, on_selected: Callable[[str], None]) -> None:
    """Prompt for a NumPy file of layer activations."""
    _prompt_input_file(parent, "Add layer activations", "Activations (*.npz *.npy)", on_selected)


def prompt_output_path(
    parent: QWidget, name: str, suffix: str, on_selected: Callable[[Path], None]
) -> None:
    """Prompt for a path to write, and confirm before an existing file is replaced.

    Args:
        parent: The dialog's parent.
        name: The text from which the suggested file name is derived.
        suffix: The required extension, in lowercase and with its leading dot.
        on_selected: Receives the path, which ends in `suffix`.
    """
    dialog = _create_dialog(parent, "Save as", [f"{suffix[1:].upper()} (*{suffix})"])
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile("".join(char if char.isalnum() else "-" for char in name.lower()))

    def accept_name(selected_name: str) -> None:
        selected_path = Path(selected_name)
        path = _ensure_suffix(selected_path, suffix)
        # The dialog has confirmed replacing `selected_path`, but not a path with an added suffix.
        if path != selected_path and path.exists():
            question = f"{path.name} already exists. Replace it?"
            confirm_destructive(parent, question, "Replace", partial(on_selected, path))
        else:
            on_selected(path)

    dialog.fileSelected.connect(accept_name)
    dialog.open()


def get_dropped_paths(data: QMimeData) -> list[str]:
    """Return the local file paths in the `data` of a drag or drop event."""
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]


def _create_dialog(parent: QWidget, title: str, name_filters: Sequence[str]) -> QFileDialog:
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setNameFilters(name_filters)
    return dialog


def _prompt_input_file(
    parent: QWidget, title: str, name_filter: str, on_selected: Callable[[str], None]
) -> None:
    dialog = _create_dialog(parent, title, [name_filter])
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(on_selected)
    dialog.open()


def _build_graph_name_filters() -> list[str]:
    """Return a name filter for all supported formats, one for each format, and one for any file."""
    format_patterns = {file_format.title: file_format.patterns for file_format in get_formats()}
    format_patterns["Hopscope projects"] = (f"*{PROJECT_SUFFIX}",)
    all_patterns = [pattern for patterns in format_patterns.values() for pattern in patterns]
    all_patterns += [f"*{suffix}" for suffix in archives.ARCHIVE_SUFFIXES]
    filter_patterns = {"Graphs": tuple(dict.fromkeys(all_patterns)), **format_patterns}
    name_filters = [
        f"{title} ({' '.join(patterns)})" for title, patterns in filter_patterns.items()
    ]
    return [*name_filters, _ALL_FILES_FILTER]


def _ensure_suffix(path: Path, suffix: str) -> Path:
    """Append `suffix` if it is missing. `Path.with_suffix` would truncate "depth 0.5"."""
    if path.suffix.lower() == suffix:
        return path
    return path.with_name(path.name + suffix)
