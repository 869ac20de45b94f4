"""The command line: one command for each API function. Without one, it opens the window."""

import io
import json
import os
import sys
from collections.abc import Sequence

from explorer.core.errors import InputError

_INPUT_ERROR_STATUS = 2
# The statuses that a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPT_STATUS = 130
_BROKEN_PIPE_STATUS = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status.

    Args:
        arguments: The arguments without the program name. Default: `sys.argv[1:]`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Node ids can be any text, which a Windows pipe or the C locale may be unable to encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            return _run_command_line(sys.argv[1:] if arguments is None else arguments)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has exited. Python's own flush at exit must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE_STATUS
    except InputError as error:
        print("hopscope:", *str(error).splitlines(), file=sys.stderr)
        return _INPUT_ERROR_STATUS
    except KeyboardInterrupt:
        return _INTERRUPT_STATUS


def _run_command_line(arguments: Sequence[str]) -> int:
    from explorer.cli.parser import parse_arguments

    invocation = parse_arguments(arguments)
    if invocation.command is None:
        from explorer.gui import open_window

        return open_window(invocation.source, invocation.import_options)

    from explorer.api.load import load
    from explorer.cli.progress import open_progress_bar

    function = invocation.command.import_function()
    with open_progress_bar() as progress:
        # Without import options the function gets the path, so a project keeps its stored results.
        source: object = invocation.source
        if invocation.import_options:
            source = load(source, progress=progress, **invocation.import_options)
        result = function(source, progress=progress, **invocation.keywords)
    print(json.dumps(result.to_dict()) if invocation.as_json else result)
    return 0
