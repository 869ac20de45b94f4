"""The View menu."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.registry import ActionSpec, MenuSpec, SubmenuSpec, add_menu_action
from explorer.gui.store import Store
from explorer.views import get_tab_pages, get_views

_ZOOM_FACTOR = 1.5
_PAN_FRACTION = 0.2  # of the visible range
_THEME_NAMES = ("system", "light", "dark")


def _show_adjacent_view(store: Store, offset: int) -> None:
    view_names = list(get_views())
    index = view_names.index(store.project.view) + offset
    store.show_view(view_names[index % len(view_names)])


def _set_theme(context: ActionContext, theme_name: str) -> None:
    context.preferences.theme = theme_name
    context.apply_preferences()


def _add_themes(context: ActionContext, menu: QMenu) -> None:
    exclusive_group = QActionGroup(menu)
    for theme_name in _THEME_NAMES:
        action = add_menu_action(menu, theme_name.title(), partial(_set_theme, context, theme_name))
        exclusive_group.addAction(action)
        action.setCheckable(True)
        action.setChecked(theme_name == context.preferences.theme)


def _toggle_large_font(context: ActionContext) -> None:
    """Toggle the large font, which leaves no space for the inspector on a projector."""
    uses_large_font = not context.preferences.uses_large_font
    context.preferences.uses_large_font = uses_large_font
    context.preferences.shows_inspector = not uses_large_font
    context.apply_preferences()


def _toggle_inspector(context: ActionContext) -> None:
    context.preferences.shows_inspector = not context.preferences.shows_inspector
    context.apply_preferences()


def _toggle_full_screen(window: QWidget) -> None:
    window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)


def _build_navigation_actions(store: Store) -> list[ActionSpec]:
    tab_actions = [
        ActionSpec(
            id=f"view.show_{view.name}",
            label=view.title,
            shortcut=f"Ctrl+{tab_number}",
            callback=partial(store.show_view, view.name),
        )
        for tab_number, view in enumerate(get_tab_pages("").values(), start=1)
    ]
    return [
        *tab_actions,
        ActionSpec(
            id="view.next_page",
            label="Next page",
            shortcut="Ctrl+PgDown",
            callback=partial(_show_adjacent_view, store, 1),
        ),
        ActionSpec(
            id="view.previous_page",
            label="Previous page",
            shortcut="Ctrl+PgUp",
            callback=partial(_show_adjacent_view, store, -1),
        ),
    ]


def _build_camera_actions(context: ActionContext) -> list[ActionSpec]:
    def build_pan_action(direction: str, x_offset: float = 0, y_offset: float = 0) -> ActionSpec:
        return ActionSpec(
            id=f"view.pan_{direction}",
            label=f"Pan {direction}",
            shortcut=f"Shift+{direction.title()}",
            callback=lambda: context.get_canvas().move_camera(1, x_offset, y_offset),
        )

    return [
        ActionSpec(
            id="view.zoom_in",
            label="Zoom in",
            shortcut=QKeySequence.StandardKey.ZoomIn,
            callback=lambda: context.get_canvas().move_camera(_ZOOM_FACTOR),
        ),
        ActionSpec(
            id="view.zoom_out",
            label="Zoom out",
            shortcut=QKeySequence.StandardKey.ZoomOut,
            callback=lambda: context.get_canvas().move_camera(1 / _ZOOM_FACTOR),
        ),
        build_pan_action("left", x_offset=-_PAN_FRACTION),
        build_pan_action("right", x_offset=_PAN_FRACTION),
        build_pan_action("up", y_offset=_PAN_FRACTION),
        build_pan_action("down", y_offset=-_PAN_FRACTION),
        ActionSpec(
            id="view.reset_zoom",
            label="Reset zoom",
            shortcut="Ctrl+0",
            callback=context.store.reset_cameras,
        ),
    ]


def build_view_menu(context: ActionContext) -> MenuSpec:
    """Declare the actions that switch views, move the camera and change the appearance."""
    appearance_group: list[ActionSpec | SubmenuSpec] = [
        SubmenuSpec(id="view.theme", label="Theme", populate=partial(_add_themes, context)),
        ActionSpec(
            id="view.toggle_large_font",
            label="Large font",
            shortcut="Ctrl+L",
            callback=partial(_toggle_large_font, context),
            is_checked=lambda: context.preferences.uses_large_font,
        ),
        ActionSpec(
            id="view.toggle_inspector",
            label="Inspector",
            shortcut="Ctrl+Shift+I",
            callback=partial(_toggle_inspector, context),
            is_checked=lambda: context.preferences.shows_inspector,
        ),
        ActionSpec(
            id="view.toggle_full_screen",
            label="Full screen",
            shortcut="F11",
            callback=partial(_toggle_full_screen, context.window),
        ),
    ]
    return MenuSpec(
        label="&View",
        groups=[
            _build_navigation_actions(context.store),
            _build_camera_actions(context),
            appearance_group,
        ],
    )
