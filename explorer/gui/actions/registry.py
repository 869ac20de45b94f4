"""Records that declare actions and menus, and the registry that creates them in Qt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar


@dataclass(frozen=True, kw_only=True)
class ActionSpec:
    """The declaration of a menu action.

    Attributes:
        id: The unique key of the action, such as "file.save".
        label: The menu text.
        callback: Called without arguments when the action is triggered.
        shortcut: A key sequence, or a standard key with all its bindings on this platform.
        is_enabled: Returns whether the action can be triggered. None means always.
        is_checked: Returns the state of a checkable action. None means not checkable.
    """

    id: str
    label: str
    callback: Callable[[], object]
    shortcut: str | QKeySequence.StandardKey = ""
    is_enabled: Callable[[], bool] | None = None
    is_checked: Callable[[], bool] | None = None


@dataclass(frozen=True, kw_only=True)
class SubmenuSpec:
    """The declaration of a submenu whose entries are generated from data.

    Attributes:
        id: The unique key of the action that opens the submenu.
        label: The menu text.
        populate: Adds the entries to the empty submenu.
        is_dynamic: Whether the entries are generated each time the submenu opens.
    """

    id: str
    label: str
    populate: Callable[[QMenu], None]
    is_dynamic: bool = False


@dataclass(frozen=True, kw_only=True)
class MenuSpec:
    """The declaration of a menu of the menu bar.

    Attributes:
        label: The menu title.
        groups: The entries, with a separator between consecutive groups.
    """

    label: str
    groups: Sequence[Sequence[ActionSpec | SubmenuSpec]]


def add_menu_action(menu: QMenu, label: str, callback: Callable[[], object]) -> QAction:
    """Add an action that calls `callback` to `menu`, and return the action."""
    # The lambda keeps Qt from passing the checked state to an optional parameter of `callback`.
    return menu.addAction(label, lambda: callback())


class ActionRegistry:
    """Creates the declared menus in a menu bar, and looks their actions up by id."""

    def __init__(self, menu_bar: QMenuBar, menus: Sequence[MenuSpec]) -> None:
        self._actions: dict[str, QAction] = {}
        self._action_specs: list[ActionSpec] = []
        for menu_spec in menus:
            menu = menu_bar.addMenu(menu_spec.label)
            for group_index, group in enumerate(menu_spec.groups):
                if group_index > 0:
                    menu.addSeparator()
                for spec in group:
                    self._register_entry(menu, spec)

    def __getitem__(self, action_id: str) -> QAction:
        return self._actions[action_id]

    def update_states(self) -> None:
        """Set the enabled and checked state of each action from its declaration."""
        for spec in self._action_specs:
            if spec.is_enabled:
                self._actions[spec.id].setEnabled(spec.is_enabled())
            if spec.is_checked:
                self._actions[spec.id].setChecked(spec.is_checked())

    def _register_entry(self, menu: QMenu, spec: ActionSpec | SubmenuSpec) -> None:
        if spec.id in self._actions:
            raise ValueError(f"duplicate action id {spec.id!r}")
        if isinstance(spec, SubmenuSpec):
            self._actions[spec.id] = _add_submenu(menu, spec)
        else:
            self._actions[spec.id] = _add_action(menu, spec)
            self._action_specs.append(spec)


def _add_action(menu: QMenu, spec: ActionSpec) -> QAction:
    action = add_menu_action(menu, spec.label, spec.callback)
    action.setCheckable(spec.is_checked is not None)
    if isinstance(spec.shortcut, str):
        action.setShortcuts([QKeySequence(spec.shortcut)])
    else:
        action.setShortcuts(QKeySequence.keyBindings(spec.shortcut))
    return action


def _add_submenu(menu: QMenu, spec: SubmenuSpec) -> QAction:
    submenu = QMenu(spec.label, menu.parentWidget())

    def rebuild_entries() -> None:
        submenu.clear()
        spec.populate(submenu)

    if spec.is_dynamic:
        submenu.aboutToShow.connect(rebuild_entries)
    else:
        spec.populate(submenu)
    return menu.addMenu(submenu)
