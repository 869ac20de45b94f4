"""Settings groups: frozen dataclasses whose fields define the form, the flags and the checks."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, runtime_checkable

from explorer.core.errors import InputError
from explorer.core.suggestions import format_unknown_name


def _is_always_applicable(graph: Any) -> bool:
    return True


@dataclass(frozen=True)
class Option:
    """The declaration of one setting. A setting whose value is a tuple holds several values.

    Attributes:
        label: The text beside the control.
        help: The tooltip and the `--help` text.
        bounds: The inclusive range of a number. On their own they make the control a spin box.
        slider_values: The positions of a slider. They make the control a slider.
        choices: The valid values of a string. They make the control a menu.
        choice_labels: The display text of each choice, where it differs from the value.
        flag: The name of the command line flag, if it is not the name of the setting.
        zero_label: The meaning of the value 0, where it is not a count.
        default_label: The meaning of the default value, where the number is uninformative.
        advanced: Whether the form hides the control until it is expanded.
        optional: Whether the value may be None, which selects it automatically.
        button: Whether the value counts the presses of a button.
        full_width: Whether the values are so long that the control needs a row of its own.
        free_text: Whether a string is typed instead of selected.
        is_applicable: Returns a true value if the setting has an effect on the given graph.
    """

    label: str
    help: str
    bounds: tuple[float, float] | None = None
    slider_values: Sequence[float] = ()
    choices: Sequence[str] = ()
    choice_labels: Sequence[str] = ()
    flag: str = ""
    zero_label: str = ""
    default_label: str = ""
    advanced: bool = False
    optional: bool = False
    button: bool = False
    full_width: bool = False
    free_text: bool = False
    is_applicable: Callable[[Any], object] = _is_always_applicable


@runtime_checkable
class HasDependentSettings(Protocol):
    """A settings group in which changing one setting implies changes to others."""

    def complete_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return `changes` together with the changes that they imply."""


def option[T](default: T, label: str, help: str, **attributes: Any) -> T:
    """Declare a setting as a dataclass field, as `dataclasses.field` would.

    Args:
        default: The default value, which also determines the type.
        label: The text beside the control.
        help: The tooltip and the `--help` text.
        **attributes: The other attributes of `Option`.
    """
    declaration = Option(label=label, help=help, **attributes)
    return dataclasses.field(default=default, metadata={"option": declaration})


def optional_number(label: str, help: str, bounds: tuple[float, float], **attributes: Any) -> Any:
    """Declare a number that is None until it is set. It has the type of the upper bound."""
    return option(
        None, label, help, bounds=bounds, optional=True, default_label="auto", **attributes
    )


def get_value_type(declaration: Option, value: Any) -> type:
    """Return the type of a setting's `value` or, if that is a tuple, of its elements."""
    if declaration.optional and declaration.bounds:
        return type(declaration.bounds[1])
    if isinstance(value, tuple):
        return int if declaration.bounds else str
    return type(value)


def format_flag(name: str, declaration: Option | None = None) -> str:
    """Return the command line flag of the setting or keyword `name`.

    >>> format_flag("weight_decay"), format_flag("lam", Option("λ", "", flag="lambda"))
    ('--weight-decay', '--lambda')
    """
    if declaration and declaration.flag:
        name = declaration.flag
    return "--" + name.replace("_", "-")


def iter_group_options(group: Any) -> Iterator[tuple[str, Option, Any]]:
    """Yield the name, the declaration and the value of each setting in `group`."""
    for name, declaration in _get_declarations(group.__class__).items():
        yield name, declaration, getattr(group, name)


@cache
def _get_declarations(group_type: Any) -> dict[str, Option]:
    return {field.name: field.metadata["option"] for field in dataclasses.fields(group_type)}


def _validate_value(name: str, declaration: Option, current_value: Any, value: Any) -> Any:
    """Return `value` converted to the setting's type, or raise `InputError` if it is invalid."""
    value_type = get_value_type(declaration, current_value)
    if not isinstance(current_value, tuple):
        return _validate_scalar(name, declaration, value_type, value)
    is_sequence = isinstance(value, Iterable) and not isinstance(value, str)
    elements = list(value) if is_sequence else [value]
    if not elements:
        raise InputError(f"{name} must hold at least one value")
    validated = [_validate_scalar(name, declaration, value_type, element) for element in elements]
    return tuple(dict.fromkeys(validated))


def _validate_scalar(name: str, declaration: Option, value_type: type, value: Any) -> Any:
    if declaration.choices and value not in declaration.choices:
        raise InputError(f"{name} must be one of {', '.join(declaration.choices)}, not {value!r}")
    if declaration.bounds is None or (value is None and declaration.optional):
        return value
    minimum, maximum = declaration.bounds
    is_integer = value_type is int
    has_valid_type = isinstance(value, numbers.Integral if is_integer else numbers.Real)
    if not (has_valid_type and math.isfinite(value) and minimum <= value <= maximum):
        expected = "an integer" if is_integer else "a number"
        raise InputError(
            f"{name} must be {expected} from {minimum:,} to {maximum:,}, not {value!r}"
        )
    return int(value) if is_integer else float(value)


@dataclass(frozen=True)
class Settings:
    """Several settings groups. Names are unique across the groups, so a name identifies its group.

    >>> @dataclass(frozen=True)
    ... class WalkSettings:
    ...     hops: int = option(2, "Hops", "The length of the walk.", bounds=(0, 9))
    >>> Settings((WalkSettings(),)).with_values(hops=3)[WalkSettings]
    WalkSettings(hops=3)
    """

    groups: tuple[Any, ...]

    def __getitem__[T](self, group_type: type[T]) -> T:
        return next(group for group in self.groups if type(group) is group_type)

    def select_groups(self, other: "Settings") -> "Settings":
        """Return the groups of `other`, each replaced by this object's group of the same type."""
        groups_by_type = {type(group): group for group in self.groups}
        return Settings(tuple(groups_by_type.get(type(group), group) for group in other.groups))

    def iter_options(self) -> Iterator[tuple[str, Option, Any]]:
        """Yield the name, the declaration and the value of each setting."""
        for group in self.groups:
            yield from iter_group_options(group)

    def to_dict(self) -> dict[str, Any]:
        """Return the values of all settings by name."""
        return {name: value for group in self.groups for name, value in vars(group).items()}

    def with_values(self, **changes: Any) -> "Settings":
        """Return a copy with `changes` applied, and the changes that they imply.

        Raises:
            InputError: If a name is unknown, or a value is invalid.
        """
        current_values = self.to_dict()
        unknown_names = changes.keys() - current_values.keys()
        if unknown_names:
            raise InputError(format_unknown_name("setting", min(unknown_names), current_values))
        return Settings(tuple(_apply_changes(group, changes) for group in self.groups))


def _apply_changes(group: Any, changes: dict[str, Any]) -> Any:
    """Return `group` with those of `changes` applied that name one of its settings."""
    declarations = _get_declarations(group.__class__)
    group_changes = {
        name: _validate_value(name, declarations[name], getattr(group, name), value)
        for name, value in changes.items()
        if name in declarations
    }
    if not group_changes:
        return group
    if isinstance(group, HasDependentSettings):
        group_changes = group.complete_changes(group_changes)
    return dataclasses.replace(group, **group_changes)
