"""Train every combination of models, depths, filters and seeds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from explorer.api.display_state import DisplayState
from explorer.api.keywords import (
    FilePath,
    GraphLike,
    RunKeywords,
    collect_settings,
    reject_unknown_keywords,
)
from explorer.api.result import Result, load_for_output
from explorer.api.text_tables import format_table
from explorer.core.errors import InputError
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.experiments.applicability import reject_unused_grid_settings
from explorer.experiments.sweep.cache import RunMetrics
from explorer.experiments.sweep.grid import SPLIT_CODES, GridPoint, Sweep, SweepSettings, plan_sweep
from explorer.experiments.sweep.runner import run_sweep
from explorer.models import get_node_model
from explorer.tasks.metrics import Metric
from explorer.training.config import RUN_SETTINGS, RunConfig

SETTINGS = Settings((SweepSettings(), *RUN_SETTINGS.groups))


@dataclass(frozen=True, repr=False, kw_only=True)
class SweepResult(Result):
    """The result of `sweep`. Each list holds the rows of a data frame.

    Attributes:
        runs: The settings and the scores of each finished run.
        means: The mean and the standard deviation over the seeds of each grid point.
        best: The row of `means` with the best validation score.
        baselines: Rows as in `means`, by the name of the baseline.
        failures: The settings and the `error` of each failed run.
        score_metric: The metric of the scores.
    """

    runs: list[dict[str, Any]]
    means: list[dict[str, Any]]
    best: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    failures: list[dict[str, Any]]
    score_metric: Metric

    def _get_table_data(self) -> Any:
        return self.runs

    def to_dict(self) -> dict[str, Any]:
        return {
            "runs": self.runs,
            "means": self.means,
            "best": self.best,
            "baselines": self.baselines,
            "failures": self.failures,
        }

    def _format_score(self, row: dict[str, Any], split_name: str) -> str | None:
        mean = row[f"{split_name}_accuracy"]
        if mean is None:
            return None
        text = self.score_metric.format_score(mean)
        if row.get("seeds", 1) > 1:
            text += f" ± {self.score_metric.format_score(row[f'{split_name}_deviation'] or 0)}"
        return text

    def _format_row(self, name: str, row: dict[str, Any]) -> list[object]:
        scores = [self._format_score(row, split_name) for split_name in SPLIT_CODES]
        return [name, row.get("depth"), row.get("filter"), row.get("seeds"), *scores]

    def __repr__(self) -> str:
        score_titles = [f"{split_name} {self.score_metric.label}" for split_name in SPLIT_CODES]
        rows: list[list[object]] = [["model", "depth", "filter", "seeds", *score_titles]]
        rows += [self._format_row(row["model"], row) for row in self.means]
        rows += [
            self._format_row(f"{name} (baseline)", row) for name, row in self.baselines.items()
        ]
        lines = [
            format_table(rows),
            f"Best in validation: {self.best['model']} at depth {self.best['depth']}.",
        ]
        lines += [
            f"{failure['model']}-{failure['depth']}, seed {failure['seed']}: {failure['error']}"
            for failure in self.failures
        ]
        return "\n".join(lines)


def _get_grid_columns(config: RunConfig) -> dict[str, Any]:
    return {
        "model": config.model.name,
        "depth": config.propagation.depth,
        "filter": config.get_relevant_settings().get("filter"),
    }


def _get_run_columns(metrics: RunMetrics) -> dict[str, Any]:
    return {
        "train_accuracy": metrics.train_score,
        "validation_accuracy": metrics.validation_score,
        "test_accuracy": metrics.test_score,
        "epochs": metrics.epoch_count,
        "seconds": metrics.duration_seconds,
        "device": metrics.device,
        "parameters": metrics.parameter_count,
    }


def _replace_nan(value: float) -> float | None:
    """Return None for NaN, which JSON cannot hold, and any other `value` as it is."""
    return None if math.isnan(value) else value


def _build_mean_row(point: GridPoint) -> dict[str, Any]:
    row = _get_grid_columns(point.config) | {"seeds": len(point.metrics)}
    for split_name in SPLIT_CODES:
        mean, std = point.compute_score_stats(split_name)
        row[f"{split_name}_accuracy"] = _replace_nan(mean)
        row[f"{split_name}_deviation"] = _replace_nan(std)
    return row


def _build_result(finished_sweep: Sweep, display_state: DisplayState) -> SweepResult:
    """Convert `finished_sweep` to rows, or raise `InputError` if all of its runs failed."""
    runs = []
    failures = []
    for config in finished_sweep.configs:
        row = _get_grid_columns(config) | {"seed": config.training.seed}
        metrics = finished_sweep.metrics[config]
        if metrics.error:
            failures.append(row | {"error": metrics.error})
        else:
            runs.append(row | _get_run_columns(metrics))
    if not runs:
        raise InputError(failures[0]["error"])

    points = finished_sweep.group_by_point(finished_sweep.configs)
    means = [_build_mean_row(point) for point in points]
    baselines = {
        point.config.model.name: _build_mean_row(point)
        for point in finished_sweep.group_by_point(finished_sweep.baseline_configs)
    }
    baselines["majority"] = {
        f"{split_name}_accuracy": _replace_nan(score)
        for split_name, score in finished_sweep.trivial_scores.items()
    }
    metric = finished_sweep.metric
    return SweepResult(
        runs=runs,
        means=means,
        best=max(means, key=lambda row: metric.get_sort_key(row["validation_accuracy"])),
        baselines=baselines,
        failures=failures,
        score_metric=metric,
        display_state=display_state,
    )


@reject_unknown_keywords(SETTINGS)
def sweep(
    graph: GraphLike,
    models: str | Iterable[str] = SweepSettings.models,
    *,
    depths: int | Iterable[int] = SweepSettings.depths,
    filters: str | Iterable[str] = SweepSettings.filters,
    seeds: int | Iterable[int] = SweepSettings.seeds,
    preset: str | None = None,
    hidden: int | None = None,
    lr: float | None = None,
    dropout: float | None = None,
    weight_decay: float | None = None,
    conv_weight_decay: float | None = None,
    epochs: int | None = None,
    patience: int | None = None,
    sampler: str | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    store: FilePath = SweepSettings.store,
    out: FilePath | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[RunKeywords],
) -> SweepResult:
    """Train every combination of `models`, `depths`, `filters` and `seeds`.

    Runs that an earlier sweep finished are read from the result cache. The settings of a run have
    the same defaults as in `train`.

    Args:
        graph: A graph, or any source of `load`.
        models: The names of the models.
        depths: The numbers of layers.
        filters: The graph filters, for the models that take one.
        seeds: The number of consecutive seeds from `seed`, or the seeds themselves.
        preset: The data set whose published settings to use.
        hidden: The hidden size.
        lr: The learning rate.
        dropout: The dropout probability.
        weight_decay: The L2 penalty.
        conv_weight_decay: The L2 penalty on the convolution weights of GCN and GCNII.
        epochs: The maximum number of epochs.
        patience: Stop after this many epochs without a lower validation loss.
        sampler: The mini-batch sampler.
        batch_size: The number of nodes that the sampler draws in a step.
        seed: The first random seed.
        device: "cpu", "cuda" or "mps".
        workers: The number of local processes. Default: one for each core, or one for a GPU.
        cluster: The address of a Dask scheduler to run on.
        store: The directory of the result cache. Default: the user's cache directory.
        out: A file to write, as for `export`, such as a project or a LaTeX table.
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The model-specific and less common settings; see `RunKeywords`.

    Returns:
        The scores of each run, their means over the seeds, and the baselines.

    Raises:
        InputError: If a setting is unknown, is invalid or applies to no run, or if all runs fail.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as store:
    ...     result = sweep("karate", "gcn", depths=[1, 2], seeds=1, workers=1, store=store)
    >>> [(run["model"], run["depth"]) for run in result.runs]
    [('gcn', 1), ('gcn', 2)]
    """
    given_settings = collect_settings(locals(), SETTINGS)
    model_names = [models] if isinstance(models, str) else models
    given_settings["models"] = [get_node_model(name).name for name in model_names]
    given_settings["store"] = str(store)
    explicit_seeds: list[int] = []
    if isinstance(seeds, Iterable):
        explicit_seeds = list(dict.fromkeys(seeds))
        given_settings["seeds"] = len(explicit_seeds)
    all_settings = SETTINGS.with_values(**given_settings)
    reject_unused_grid_settings(given_settings, all_settings)

    graph = load_for_output(graph, out, "sweep", progress)
    planned_sweep = plan_sweep(graph, all_settings, explicit_seeds)
    job = run_sweep(graph, planned_sweep, all_settings[SweepSettings])
    finished_sweep = run_to_completion(job, progress)
    display_state = DisplayState(
        graph=graph,
        view="sweep",
        settings=all_settings.to_dict(),
        project_fields={"sweep": finished_sweep},
    )
    return _build_result(finished_sweep, display_state).export_if_requested(out, progress)
