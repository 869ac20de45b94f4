"""The Help menu."""

from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.registry import ActionSpec, MenuSpec
from explorer.gui.dialogs.help_dialog import show_help


def build_help_menu(context: ActionContext) -> MenuSpec:
    """Declare the action that shows the help page of the current tab."""
    help_action = ActionSpec(
        id="help.about_tab",
        label="About this tab",
        shortcut="F1",
        callback=lambda: show_help(context.window, context.store.project.view),
    )
    return MenuSpec(label="&Help", groups=[[help_action]])
