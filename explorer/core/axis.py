"""Plot axes: their scales, tick positions and tick labels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

_DEPTH_TICKS = (0, 1, 4, 16, 64, 256, 1024)
_MAX_INTERVAL_COUNT = 5
_MIN_TICK_STEP = 1e-300  # keeps log10 finite when `low` equals `high`
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Axis:
    """The range, scale and labels of one axis.

    A *value* is in data units. A *position* is a value after the scale's transform, so positions
    are linear on screen.

    Attributes:
        low: The value at the left or bottom end.
        high: The value at the right or top end.
        label: The axis label. An axis with an empty label is not drawn.
        scale: "linear", "log" (base 10) or "depth", which is log2(value + 1) and so includes 0.
        tick_labels: (value, label) pairs that replace the automatic ticks.
        integer_ticks: Whether automatic ticks are restricted to integers.
        hide_label: Whether to draw only the ticks, because the panel's title names the quantity.
    """

    low: float
    high: float
    label: str = ""
    scale: Literal["linear", "log", "depth"] = "linear"
    tick_labels: tuple[tuple[float, str], ...] = ()
    integer_ticks: bool = False
    hide_label: bool = False

    def to_position(self, values: np.ndarray | float) -> np.ndarray:
        """Convert values to positions. A log scale clips values below `low`."""
        if self.scale == "log":
            return np.log10(np.maximum(values, self.low))
        if self.scale == "depth":
            return np.log2(np.add(values, 1.0))
        return np.asarray(values)

    def to_value(self, positions: np.ndarray) -> np.ndarray:
        """Convert positions to values: the inverse of `to_position`."""
        if self.scale == "log":
            return 10.0**positions
        if self.scale == "depth":
            return 2.0**positions - 1
        return positions

    def get_limits(self) -> tuple[float, float]:
        """Return the positions of `low` and `high`."""
        return float(self.to_position(self.low)), float(self.to_position(self.high))

    def compute_ticks(self) -> list[tuple[float, str]]:
        """Return the position and the label of each tick.

        >>> [label for _, label in Axis(0, 1).compute_ticks()]
        ['0', '0.25', '0.5', '0.75', '1']
        """
        ticks = self.tick_labels or [
            (value, format_number(value)) for value in self._compute_tick_values()
        ]
        return [(float(self.to_position(value)), label) for value, label in ticks]

    def _compute_tick_values(self) -> list[float]:
        if self.scale == "depth":
            return [depth for depth in _DEPTH_TICKS if depth <= self.high]
        low, high = sorted(self.get_limits())
        if self.scale == "log":
            return _compute_log_ticks(low, high)
        return _compute_linear_ticks(low, high, integer_ticks=self.integer_ticks)


def _compute_log_ticks(low_exponent: float, high_exponent: float) -> list[float]:
    """Return evenly spaced powers of ten within the range, in descending order."""
    largest = math.floor(high_exponent + _ROUNDING_TOLERANCE)
    smallest = math.ceil(low_exponent - _ROUNDING_TOLERANCE)
    exponents = range(largest, smallest - 1, -1)
    stride = 1 + len(exponents) // (_MAX_INTERVAL_COUNT + 1)
    return [10.0**exponent for exponent in exponents[::stride]]


def _compute_linear_ticks(low: float, high: float, integer_ticks: bool) -> list[float]:
    """Return the multiples of a round step that lie within [low, high]."""
    min_step = max((high - low) / _MAX_INTERVAL_COUNT, 1.0 if integer_ticks else _MIN_TICK_STEP)
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    mantissas = (1, 2, 5, 10) if integer_ticks else (1, 2.5, 5, 10)
    candidate_steps = (magnitude * mantissa for mantissa in mantissas)
    step = next(step for step in candidate_steps if step * (1 + _ROUNDING_TOLERANCE) >= min_step)
    first_index = math.ceil(low / step - _ROUNDING_TOLERANCE)
    last_index = math.floor(high / step + _ROUNDING_TOLERANCE)
    return [index * step for index in range(first_index, last_index + 1)]


def format_number(value: float) -> str:
    """Format `value` with three significant digits, or as an integer from 100 to 1e12.

    >>> [format_number(value) for value in (12000, 0.61672, 1e-6, 0.00056)]
    ['12,000', '0.617', '1e-6', '0.00056']
    """
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    # Adding 0.0 turns -0.0 into 0.0.
    return f"{value + 0.0:.3g}".replace("e-0", "e-").replace("e+", "e")
