"""The declaration of a command: the API function that it calls, and its flags."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from explorer.core.settings import Settings

GENERAL_SECTION = "options"


@dataclass(frozen=True, kw_only=True)
class Flag:
    """A flag that is declared by hand, for a parameter that is not a plain setting.

    Attributes:
        name: The keyword of the API function.
        help: The `--help` text.
        metavar: The placeholder for the value in `--help`.
        section: The title under which `--help` lists the flag.
        required: Whether the command fails without the flag.
        value_type: Converts the argument, or each element of a list.
        convert_list: If set, the flag takes a list, which this converts to the keyword's value.
        choices: The valid values, if the parser checks them.
    """

    name: str
    help: str
    metavar: str | None = None
    section: str = GENERAL_SECTION
    required: bool = False
    value_type: type = str
    convert_list: Callable[[list[Any]], Any] | None = None
    choices: Sequence[str] | None = None


@dataclass(frozen=True, kw_only=True)
class CommandFlags:
    """The flags of a command, and their presentation in `--help`.

    Attributes:
        settings: The settings that each get a flag.
        excluded_settings: The names of those that get none.
        extra_flags: The flags that are declared by hand.
        section_by_group: The `--help` section of each type of settings group.
        section_by_setting: The sections of single settings, which override that of their group.
        default_descriptions: The text for each default that the setting's value does not describe.
    """

    settings: Settings = field(default_factory=lambda: Settings(()))
    excluded_settings: Collection[str] = ()
    extra_flags: Sequence[Flag] = ()
    section_by_group: Mapping[type, str] = field(default_factory=dict)
    section_by_setting: Mapping[str, str] = field(default_factory=dict)
    default_descriptions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command of the command line.

    Attributes:
        name: The name of the command, of its API function and of that function's module.
        summary: The one-line description in `--help`.
        declare_flags: Returns the flags. It is called only for the command that runs, so it may
            import that command's modules.
    """

    name: str
    summary: str
    declare_flags: Callable[[], CommandFlags] = CommandFlags

    def import_function(self) -> Callable[..., Any]:
        """Import and return the API function."""
        return getattr(import_module(f"explorer.api.{self.name}"), self.name)
