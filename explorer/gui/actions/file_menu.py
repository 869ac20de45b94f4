"""The File menu."""

from functools import partial
from itertools import groupby, islice

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from explorer.api.load import DatasetSource
from explorer.core.import_options import NO_COLUMN
from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.registry import ActionSpec, MenuSpec, SubmenuSpec, add_menu_action
from explorer.gui.dialogs import file_dialogs
from explorer.samples.builtin import SAMPLES
from explorer.samples.downloads import get_datasets

MAX_LABEL_COLUMNS = 200


def _escape_mnemonics(text: str) -> str:
    return text.replace("&", "&&")


def _add_recent_paths(context: ActionContext, menu: QMenu) -> None:
    for path in context.preferences.recent_paths:
        add_menu_action(menu, _escape_mnemonics(path), partial(context.imports.open_files, [path]))
    if menu.isEmpty():
        menu.addAction("No recent files").setEnabled(False)


def _add_samples(context: ActionContext, menu: QMenu) -> None:
    for name, sample in SAMPLES.items():
        add_menu_action(menu, sample.title, partial(context.graphs.open_source, name))


def _add_datasets(context: ActionContext, menu: QMenu) -> None:
    datasets = get_datasets()
    for group, names in groupby(datasets, key=lambda name: datasets[name].group):
        menu.addSection(group)
        for name in names:
            open_dataset = partial(context.graphs.open_source, DatasetSource(name))
            add_menu_action(menu, datasets[name].title, open_dataset)


def _add_label_columns(context: ActionContext, menu: QMenu) -> None:
    graph = context.store.project.graph
    if not graph:
        return
    labeled_data = graph.collection or graph
    for column in (*islice(labeled_data.attributes, MAX_LABEL_COLUMNS), ""):
        set_label = partial(context.graphs.set_label_column, column or NO_COLUMN)
        action = add_menu_action(menu, _escape_mnemonics(column) or "No label", set_label)
        action.setCheckable(True)
        action.setChecked(column == labeled_data.label_column)


def build_file_menu(context: ActionContext) -> MenuSpec:
    """Declare the actions that open, import, save and export."""
    window = context.window

    def has_graph() -> bool:
        return context.store.project.graph is not None

    def open_export_dialog() -> None:
        context.playback_bar.pause()
        has_timeline = context.playback_bar.isVisible()
        context.exports.open_dialog(context.get_canvas(), has_timeline)

    open_group: list[ActionSpec | SubmenuSpec] = [
        ActionSpec(
            id="file.open",
            label="Open…",
            shortcut=QKeySequence.StandardKey.Open,
            callback=partial(file_dialogs.prompt_graph_files, window, context.imports.open_files),
        ),
        ActionSpec(
            id="file.open_directory",
            label="Open directory…",
            callback=partial(file_dialogs.prompt_directory, window, context.imports.open_files),
        ),
        SubmenuSpec(
            id="file.open_recent",
            label="Open recent",
            populate=partial(_add_recent_paths, context),
            is_dynamic=True,
        ),
        SubmenuSpec(id="file.samples", label="Samples", populate=partial(_add_samples, context)),
        SubmenuSpec(id="file.datasets", label="Datasets", populate=partial(_add_datasets, context)),
    ]
    import_group: list[ActionSpec | SubmenuSpec] = [
        ActionSpec(
            id="file.compare_with",
            label="Compare with…",
            callback=partial(
                file_dialogs.prompt_comparison_graph, window, context.graphs.compare_with
            ),
        ),
        ActionSpec(
            id="file.import_options",
            label="Import options…",
            shortcut="Ctrl+I",
            callback=context.imports.open_dialog,
        ),
        SubmenuSpec(
            id="file.label_column",
            label="Label column",
            populate=partial(_add_label_columns, context),
            is_dynamic=True,
        ),
        ActionSpec(
            id="file.add_activations",
            label="Add layers…",
            callback=partial(
                file_dialogs.prompt_activations_file, window, context.graphs.add_activations
            ),
        ),
    ]
    save_group = [
        ActionSpec(
            id="file.save",
            label="Save",
            shortcut=QKeySequence.StandardKey.Save,
            callback=context.documents.save_project,
            is_enabled=has_graph,
        ),
        ActionSpec(
            id="file.save_as",
            label="Save as…",
            shortcut="Ctrl+Shift+S",
            callback=context.documents.save_project_as,
            is_enabled=has_graph,
        ),
        ActionSpec(
            id="file.export",
            label="Export…",
            shortcut="Ctrl+E",
            callback=open_export_dialog,
            is_enabled=has_graph,
        ),
    ]
    quit_action = ActionSpec(id="file.quit", label="Quit", shortcut="Ctrl+Q", callback=window.close)
    return MenuSpec(label="&File", groups=[open_group, import_group, save_group, [quit_action]])
