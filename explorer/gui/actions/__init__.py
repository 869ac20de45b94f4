"""The window's actions, declared as records with ids. One module declares one menu."""

from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.edit_menu import build_edit_menu
from explorer.gui.actions.file_menu import build_file_menu
from explorer.gui.actions.help_menu import build_help_menu
from explorer.gui.actions.registry import ActionRegistry
from explorer.gui.actions.run_menu import build_run_menu
from explorer.gui.actions.view_menu import build_view_menu

__all__ = ["ActionContext", "ActionRegistry", "install_actions"]


def install_actions(context: ActionContext) -> ActionRegistry:
    """Fill the menu bar of `context.window`, and return the registry of its actions."""
    menus = [
        build_file_menu(context),
        build_edit_menu(context),
        build_view_menu(context),
        build_run_menu(context),
        build_help_menu(context),
    ]
    return ActionRegistry(context.window.menuBar(), menus)
