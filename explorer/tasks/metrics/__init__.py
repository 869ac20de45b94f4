"""Metrics, one file each. A file declares `METRIC`, and a task lists those that suit it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.core.discovery import collect_declarations

if TYPE_CHECKING:
    from torch import Tensor

_PERCENT = 100


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """How predictions are scored, and how a score is displayed.

    Attributes:
        name: The identifier in files and results.
        label: The name within a sentence.
        compute_score: Maps (targets, predictions) to the score.
        compute_item_scores: If the score is a mean over items, maps (targets, predictions) to
            the score of each item.
        sum_on_device: If the score is a mean over items, maps the tensors (logits, targets) to
            their sum, without synchronizing with the device.
        higher_is_better: Whether a model should maximize the score.
        is_percentage: Whether the score is a fraction that is displayed in percent.
    """

    name: str
    label: str
    compute_score: Callable[[np.ndarray, np.ndarray], float]
    compute_item_scores: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    sum_on_device: "Callable[[Tensor, Tensor], Tensor] | None" = None
    higher_is_better: bool = True
    is_percentage: bool = False

    @property
    def title(self) -> str:
        """The label with a capital first letter."""
        return self.label[0].upper() + self.label[1:]

    @property
    def display_scale(self) -> int:
        """The factor from a score to the number on an axis."""
        return _PERCENT if self.is_percentage else 1

    @property
    def axis_label(self) -> str:
        """The title with the unit of the scaled scores, such as "Accuracy (%)"."""
        return f"{self.title} (%)" if self.is_percentage else self.title

    def format_score(self, score: float, precision: int = 3) -> str:
        """Format `score` to `precision` decimal places, two fewer when it is in percent.

        >>> accuracy, macro_f1 = get_metric("accuracy"), get_metric("macro_f1")
        >>> accuracy.format_score(0.8314), accuracy.format_score(0.8314, precision=2)
        ('83.1%', '83%')
        >>> macro_f1.format_score(0.8314)
        '0.831'
        """
        if self.is_percentage:
            return f"{score:.{precision - 2}%}"
        return f"{score:.{precision}f}"

    def get_sort_key(self, score: float) -> float:
        """Return a number that is larger for a better `score`."""
        return score if self.higher_is_better else -score

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle by name, so that each process has one instance of a metric."""
        return get_metric, (self.name,)


@cache
def get_metrics() -> dict[str, Metric]:
    """Return all metrics by name."""
    return {metric.name: metric for metric in collect_declarations(__name__, "METRIC")}


def get_metric(name: str) -> Metric:
    """Return the metric `name`, or raise `KeyError`."""
    return get_metrics()[name]
