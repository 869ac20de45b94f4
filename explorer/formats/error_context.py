"""Context managers that add a file name or a line number to error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from explorer.core.errors import InputError


@dataclass
class Cursor:
    """A parser's position in its text.

    Attributes:
        line: The one-based line number, or 0 to derive it from `offset`.
        offset: The index of the current character.
    """

    line: int = 0
    offset: int = 0


@contextmanager
def add_path_to_errors(path: Path) -> Iterator[None]:
    """Convert `InputError`, `OSError` and `MemoryError` to an `InputError` that names `path`."""
    try:
        yield
    except InputError as error:
        message = str(error)
        if not message.startswith(path.name):
            message = f"{path.name}: {message}"
        raise InputError(message) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path.name}: not enough memory to load the file") from error


@contextmanager
def add_line_to_errors(text: str = "") -> Iterator[Cursor]:
    """Convert `ValueError` and `OverflowError` to an `InputError` that names the current line.

    `InputError` is a `ValueError`, so it gets the line number too.

    Args:
        text: The parsed text. Required only if the parser sets the cursor's `offset`.

    Yields:
        The cursor that the parser must advance.
    """
    cursor = Cursor()
    try:
        yield cursor
    except (ValueError, OverflowError) as error:
        line_number = cursor.line or text.count("\n", 0, cursor.offset) + 1
        raise InputError(f"line {line_number}: {error}") from error
