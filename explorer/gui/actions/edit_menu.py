"""The Edit menu."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence

from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.registry import ActionSpec, MenuSpec


def build_edit_menu(context: ActionContext) -> MenuSpec:
    """Declare the actions that undo, copy, select and edit the graph."""
    store = context.store
    history_group = [
        ActionSpec(
            id="edit.undo",
            label="Undo",
            shortcut=QKeySequence.StandardKey.Undo,
            callback=context.graphs.undo,
            is_enabled=lambda: bool(store.history.undo_stack),
        ),
        ActionSpec(
            id="edit.redo",
            label="Redo",
            shortcut=QKeySequence.StandardKey.Redo,
            callback=context.graphs.redo,
            is_enabled=lambda: bool(store.history.redo_stack),
        ),
    ]
    copy_action = ActionSpec(
        id="edit.copy_figure",
        label="Copy figure",
        shortcut=QKeySequence.StandardKey.Copy,
        callback=context.exports.copy_figure,
        is_enabled=lambda: context.get_canvas().figure is not None,
    )
    selection_group = [
        ActionSpec(
            id="edit.find_node",
            label="Find node",
            shortcut=QKeySequence.StandardKey.Find,
            callback=lambda: context.search_box.setFocus(Qt.FocusReason.ShortcutFocusReason),
        ),
        ActionSpec(
            id="edit.select_next_node",
            label="Select next node",
            shortcut="]",
            callback=partial(context.selection.move_selection, 1),
        ),
        ActionSpec(
            id="edit.select_previous_node",
            label="Select previous node",
            shortcut="[",
            callback=partial(context.selection.move_selection, -1),
        ),
        ActionSpec(
            id="edit.clear_selection",
            label="Clear selection",
            shortcut="Esc",
            callback=partial(store.select_nodes, ()),
        ),
    ]
    editor_group = [
        ActionSpec(
            id="edit.toggle_drawing",
            label="Draw nodes and edges",
            shortcut="Ctrl+D",
            callback=context.editor.toggle_drawing,
            is_checked=lambda: context.editor.is_drawing,
        ),
        ActionSpec(
            id="edit.delete_selection",
            label="Delete selected nodes",
            shortcut="Del",
            callback=context.editor.delete_selection,
        ),
    ]
    return MenuSpec(
        label="&Edit", groups=[history_group, [copy_action], selection_group, editor_group]
    )
