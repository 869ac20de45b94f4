"""The desktop application.

Importing this package does not load Qt, so that a missing system library can be reported.
"""

import gc

from explorer.core.errors import InputError
from explorer.gui.system_libraries import get_startup_error


def open_window(source: str | None, import_options: dict[str, str]) -> int:
    """Run the application until its window closes, and return the exit status.

    Args:
        source: The path or sample name to open, or None for the default sample.
        import_options: Values of `ImportOptions` fields, by name.

    Raises:
        InputError: If Qt cannot start on this system.
    """
    if startup_error := get_startup_error():
        raise InputError(startup_error)
    gc.disable()  # Imports create no garbage, and the application runs the collector on a timer.
    from explorer.gui.application import run_application

    return run_application(source, import_options)
