"""The exception for invalid user input."""


class InputError(ValueError):
    """An invalid file or setting. The message is one line and names the cause."""
