"""Fits a support vector machine on a graph kernel. The validation score selects kernel and C."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from explorer.core.jobs import Job, Progress
from explorer.models import GraphKernelSpec
from explorer.tasks.base import Split, Task
from explorer.training.run import Fold, FoldFitter

_COSTS = (0.1, 1, 10, 100)


def _fit_fold(task: Task, kernels: Mapping[str, np.ndarray], split: Split) -> Job[Fold]:
    best_fold = Fold(split=split)
    best_sort_key = -np.inf
    for description, kernel in kernels.items():
        train_columns = kernel[:, split.train].astype(np.float64)
        train_kernel = train_columns[split.train]
        for cost in _COSTS:
            yield Progress(f"{description}, C = {cost}", None, best_fold)
            estimator = task.fit_kernel_machine(train_kernel, split.train, cost)
            validation_predictions = estimator.predict(train_columns[split.validation])
            score = task.compute_score(validation_predictions, split.validation)
            sort_key = task.metric.get_sort_key(score)
            if sort_key > best_sort_key:
                best_sort_key = sort_key
                predictions = estimator.predict(train_columns)
                best_fold = Fold(split=split, validation_score=score, predictions=predictions)
    return best_fold


def create_kernel_fitter(task: Task, model: GraphKernelSpec) -> Job[FoldFitter]:
    """Compute the kernel matrices, and return the function that fits one fold."""
    kernels = yield from model.compute_kernels(task.graph)
    return partial(_fit_fold, task, kernels)
