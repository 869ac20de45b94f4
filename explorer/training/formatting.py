"""Text for progress reports."""

import numpy as np

_SECONDS_PER_MINUTE = 60
_SECONDS_PER_HOUR = 3600
_MIN_UNIT_COUNT = 1.5  # a duration is shown in minutes or hours from this many of them
_ROUNDING_SECONDS = 10


def format_duration(seconds: float) -> str:
    """Format an estimated duration, with seconds rounded up to a multiple of 10.

    >>> [format_duration(seconds) for seconds in (3, 200, 9000)]
    ['10 s', '3 min', '2.5 h']
    """
    if seconds < _MIN_UNIT_COUNT * _SECONDS_PER_MINUTE:
        return f"{_ROUNDING_SECONDS * np.ceil(seconds / _ROUNDING_SECONDS):.0f} s"
    if seconds < _MIN_UNIT_COUNT * _SECONDS_PER_HOUR:
        return f"{seconds / _SECONDS_PER_MINUTE:.0f} min"
    return f"{seconds / _SECONDS_PER_HOUR:.1f} h"
