"""Trains a small probe model with each filter, to validate the filters' GFD scores."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress, map_progress, mark_persistent
from explorer.propagation.filter_specs import FilterSpec
from explorer.tasks import create_task
from explorer.tasks.metrics import Metric
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.run import Run
from explorer.training.runner import train_model

# SGC at depth 1 is a linear classifier of the filtered features, which is what GFD scores.
PROBE_MODELS = {
    "sgc": {"depth": 1, "epochs": 100, "patience": 15},
    "gcn": {"depth": 2, "hidden": 16, "epochs": 200, "patience": 20},
}


@dataclass(frozen=True, eq=False)
class FilterEvaluation:
    """The validation scores of a probe model with each filter.

    Attributes:
        filter_specs: The filters to evaluate.
        scores: The scores of the first `len(scores)` filters; shorter in a partial result.
        metric: The metric of `scores`.
    """

    filter_specs: tuple[FilterSpec, ...]
    scores: tuple[float, ...]
    metric: Metric


@mark_persistent
def evaluate_filters(
    graph: Graph, filter_specs: tuple[FilterSpec, ...], model_name: str
) -> Job[FilterEvaluation]:
    """Train a probe model once with each filter. The partial results are the scores so far.

    Args:
        graph: A graph with labels and a split.
        filter_specs: The filters to evaluate.
        model_name: A key of `PROBE_MODELS`.
    """
    evaluation = FilterEvaluation(filter_specs, scores=(), metric=create_task(graph).metric)
    for index, spec in enumerate(filter_specs):
        message = f"Training with {spec.title}, {index + 1} of {len(filter_specs)}"
        progress = Progress(message, index / len(filter_specs), evaluation)
        run = yield from _train_probe(graph, spec, model_name, progress)
        evaluation = replace(evaluation, scores=(*evaluation.scores, run.validation_score))
    return evaluation


def _train_probe(graph: Graph, spec: FilterSpec, model_name: str, progress: Progress) -> Job[Run]:
    """Train the probe model with one filter, yielding `progress` at each step."""
    filter_values = asdict(spec)
    # Set the balance first: it would conflict with a filter that has a fixed balance.
    settings = RUN_SETTINGS.with_values(balance=filter_values.pop("balance"))
    settings = settings.with_values(**filter_values, **PROBE_MODELS[model_name])
    job = train_model(graph, create_run_config(graph, model_name, settings))
    return map_progress(job, lambda _: progress)


def compute_spearman_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Compute Spearman's rank correlation, with mean ranks for ties; NaN for a constant input."""
    from scipy.stats import spearmanr

    if (x == x[0]).all() or (y == y[0]).all():
        return np.nan
    return float(spearmanr(x, y).statistic)
