"""The argument parser, which is built from the declarations of commands and settings."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any, NoReturn

from explorer.cli.command import GENERAL_SECTION, Command, CommandFlags, Flag
from explorer.cli.commands import COMMANDS
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.settings import Option, Settings, format_flag, get_value_type, iter_group_options
from explorer.core.suggestions import format_unknown_name

_IMPORT_FLAGS = CommandFlags(
    settings=Settings((ImportOptions(),)), section_by_group={ImportOptions: "opening the file"}
)
_FILE_HELP = "A file, directory or archive, a sample such as karate, or a data set such as cora."
_METAVAR_BY_TYPE: dict[type, str] = {int: "N", float: "X", str: "TEXT"}
_MAX_METAVAR_LENGTH = 40  # longer lists of choices move into the help text


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """The parsed command line.

    Attributes:
        command: The command to run, or None to open the window.
        source: The FILE argument.
        import_options: The given keywords of `load`.
        keywords: The given keywords of the command's API function.
        as_json: Whether to print the result as JSON.
    """

    command: Command | None
    source: str | None
    import_options: dict[str, Any]
    keywords: dict[str, Any]
    as_json: bool


class _ListAction(argparse.Action):
    """Stores values that are separated by spaces or commas."""

    def __init__(
        self, element_type: type, convert_list: Callable[[list[Any]], Any] = list, **kwargs: Any
    ) -> None:
        super().__init__(nargs="+", **kwargs)
        self._element_type = element_type
        self._convert_list = convert_list

    def __call__(
        self, parser: Any, namespace: Any, values: Any, option_string: str | None = None
    ) -> None:
        text = " ".join(values)
        try:
            elements = [self._element_type(token) for token in text.replace(",", " ").split()]
        except ValueError:
            parser.error(f"{option_string} takes integers, not {text!r}")
        else:
            setattr(namespace, self.dest, self._convert_list(elements))


class _Parser(argparse.ArgumentParser):
    """A parser that raises `InputError`, and stores only the arguments that are given."""

    def __init__(self, prog: str, **kwargs: Any) -> None:
        super().__init__(
            prog, argument_default=argparse.SUPPRESS, allow_abbrev=False, add_help=False, **kwargs
        )
        self._sections: dict[str, Any] = {}
        self._flags: list[str] = []
        self.add_flag(GENERAL_SECTION, "-h", "--help", action="help", help="Show this help.")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def add_flag(self, section: str, *flags: str, help: str, **kwargs: Any) -> None:
        """Call `add_argument` on the `--help` section with the title `section`."""
        if section not in self._sections:
            self._sections[section] = self.add_argument_group(section)
        escaped_help = help.replace("%", "%%")
        action = self._sections[section].add_argument(*flags, help=escaped_help, **kwargs)
        self._flags += action.option_strings

    def parse_values(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Return the given values by name. The error for an unknown flag suggests the nearest."""
        namespace, extra_arguments = self.parse_known_args(arguments)
        unknown_flags = [argument for argument in extra_arguments if argument.startswith("--")]
        if unknown_flags:
            flag, _, _ = unknown_flags[0].partition("=")
            self.error(format_unknown_name("flag", flag, self._flags))
        if extra_arguments:
            self.error(f"unrecognized arguments: {' '.join(extra_arguments)}")
        return dict(vars(namespace))


def parse_arguments(arguments: Sequence[str]) -> Invocation:
    """Parse the command line `arguments`, without the program name.

    Raises:
        InputError: If they are invalid.
    """
    command = COMMANDS.get(arguments[0]) if arguments else None
    if command:
        parser = _create_command_parser(command)
        arguments = arguments[1:]
    else:
        parser = _create_window_parser()
    _add_flags(parser, _IMPORT_FLAGS)
    values = parser.parse_values(arguments)
    source = values.pop("file", None)
    as_json = values.pop("json", False)
    import_names = _IMPORT_FLAGS.settings.to_dict()
    return Invocation(
        command=command,
        source=source,
        import_options={name: value for name, value in values.items() if name in import_names},
        keywords={name: value for name, value in values.items() if name not in import_names},
        as_json=as_json,
    )


def _create_window_parser() -> _Parser:
    listing = "\n".join(f"  {command.name:<11}{command.summary}" for command in COMMANDS.values())
    parser = _Parser(
        "hopscope",
        usage="hopscope [FILE] | hopscope COMMAND FILE [options]",
        description=f"Without a command, opens the window.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help=_FILE_HELP)
    parser.add_flag(
        GENERAL_SECTION,
        "--version",
        action="version",
        version=metadata.version("hopscope"),
        help="Show the version.",
    )
    return parser


def _create_command_parser(command: Command) -> _Parser:
    parser = _Parser(
        f"hopscope {command.name}", usage="%(prog)s FILE [options]", description=command.summary
    )
    parser.add_argument("file", metavar="FILE", help=_FILE_HELP)
    parser.add_flag(GENERAL_SECTION, "--json", action="store_true", help="Print one JSON object.")
    _add_flags(parser, command.declare_flags())
    return parser


def _add_flags(parser: _Parser, flags: CommandFlags) -> None:
    for flag in flags.extra_flags:
        _add_extra_flag(parser, flag)
    for group in flags.settings.groups:
        group_section = flags.section_by_group.get(type(group), GENERAL_SECTION)
        for name, declaration, default in iter_group_options(group):
            if name in flags.excluded_settings:
                continue
            parser.add_flag(
                flags.section_by_setting.get(name, group_section),
                format_flag(name, declaration),
                dest=name,
                **_build_argument_spec(declaration, default, flags.default_descriptions.get(name)),
            )


def _add_extra_flag(parser: _Parser, flag: Flag) -> None:
    conversion: dict[str, Any] = {"type": flag.value_type}
    if flag.convert_list:
        conversion = {
            "action": _ListAction,
            "element_type": flag.value_type,
            "convert_list": flag.convert_list,
        }
    parser.add_flag(
        flag.section,
        format_flag(flag.name),
        help=flag.help,
        metavar=flag.metavar,
        required=flag.required,
        choices=flag.choices,
        **conversion,
    )


def _build_argument_spec(
    declaration: Option, default: Any, default_description: str | None
) -> dict[str, Any]:
    """Return the keywords of `add_argument` for a setting with the value `default`."""
    value_type = get_value_type(declaration, default)
    if value_type is bool:
        if default:
            help_text = f"{declaration.help} Default: on."
            return {"action": argparse.BooleanOptionalAction, "help": help_text}
        return {"action": "store_true", "help": declaration.help}

    sentences = [declaration.help.removesuffix(".") + "."]
    metavar = "|".join(declaration.choices) or _METAVAR_BY_TYPE[value_type]
    if len(metavar) > _MAX_METAVAR_LENGTH:
        metavar = "NAME"
        sentences.append(f"Choices: {', '.join(declaration.choices)}.")
    default_description = default_description or _describe_default(declaration, default)
    if default_description:
        sentences.append(f"Default: {default_description}.")
    spec: dict[str, Any] = {"metavar": metavar, "help": " ".join(sentences)}
    if isinstance(default, tuple):
        return spec | {"action": _ListAction, "element_type": value_type}
    return spec | {"type": value_type}


def _describe_default(declaration: Option, default: Any) -> str:
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return declaration.default_label or str(default)
