"""Axes and labels for scores in any metric."""

from explorer.core.axis import Axis
from explorer.tasks.metrics import Metric

SPLIT_TITLES = {"train": "Training", "validation": "Validation", "test": "Test"}

_PERCENT = 100


def to_axis_units(metric: Metric, percent: float) -> float:
    """Convert `percent` of the score range [0, 1] to the units of an axis of `metric`."""
    return percent * metric.display_scale / _PERCENT


def format_score_title(metric: Metric, split_name: str) -> str:
    """Return the name of `metric` on the split `split_name`, such as "Test accuracy"."""
    return f"{SPLIT_TITLES[split_name]} {metric.label}"


def format_score_axis_label(metric: Metric, split_name: str) -> str:
    """Return the name of `metric` on the split `split_name`, with its unit.

    >>> from explorer.tasks.metrics import get_metric
    >>> format_score_axis_label(get_metric("accuracy"), "test")
    'Test accuracy (%)'
    """
    title = format_score_title(metric, split_name)
    return f"{title} (%)" if metric.is_percentage else title


def format_mean_and_std(metric: Metric, mean: float, std: float) -> str:
    """Format the mean and the standard deviation of scores, with the unit given once.

    >>> from explorer.tasks.metrics import get_metric
    >>> format_mean_and_std(get_metric("accuracy"), 0.831, 0.012)
    '83.1 ± 1.2%'
    """
    mean_text = f"{metric.display_scale * mean:.1f}" if metric.is_percentage else f"{mean:.3f}"
    return f"{mean_text} ± {metric.format_score(std)}"


def build_metric_axis(metric: Metric, split_name: str = "", margin_percent: float = 4) -> Axis:
    """Return an axis over the score range [0, 1], in the display units of `metric`.

    Args:
        metric: The metric of the plotted scores.
        split_name: The split that the label names. If empty, the label names only the metric.
        margin_percent: The margin above the maximum score, in percent of the range.
    """
    label = format_score_axis_label(metric, split_name) if split_name else metric.axis_label
    return Axis(0, to_axis_units(metric, _PERCENT + margin_percent), label)
