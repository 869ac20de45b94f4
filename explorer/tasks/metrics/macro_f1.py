"""Macro-F1: the unweighted mean of the F1 scores of the classes."""

import numpy as np

from explorer.tasks.metrics import Metric


def compute_macro_f1(targets: np.ndarray, predictions: np.ndarray) -> float:
    """Return the mean F1 score over the classes that occur in `targets` or `predictions`.

    >>> round(compute_macro_f1(np.array([0, 0, 2]), np.array([0, 2, 2])), 3)
    0.667
    """
    from sklearn.metrics import f1_score

    return float(f1_score(targets, predictions, average="macro"))


METRIC = Metric(name="macro_f1", label="macro-F1", compute_score=compute_macro_f1)
