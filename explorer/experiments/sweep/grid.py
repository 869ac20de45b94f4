"""The grid of a sweep, its results so far, and estimates of its duration."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import TEST, TRAIN, VALIDATION, Graph
from explorer.core.limits import MAX_BYTES
from explorer.core.settings import Settings, option, optional_number
from explorer.experiments.sweep.cache import RunMetrics
from explorer.kernels.parallel import get_core_count
from explorer.models import NodeModelSpec, get_node_model_titles, get_node_models
from explorer.propagation.filter_specs import DEPTH_STOPS, FILTER_TYPES, PropagationSettings
from explorer.tasks import create_task
from explorer.tasks.metrics import Metric
from explorer.training.config import RUN_SETTINGS, RunConfig, TrainingSettings, create_run_config
from explorer.training.runner import check_trainable

SPLIT_CODES = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
_MAX_RUNS = 10_000
_BASELINE_DEPTH = 2
_WORKER_OVERHEAD_BYTES = 2**29

# The cost model of one epoch, on one core of a recent processor.
_EPOCH_OVERHEAD_SECONDS = 8e-4
_LAYER_OVERHEAD_SECONDS = 5e-5
_SECONDS_PER_INPUT_PRODUCT = 2e-10  # Per nonzero sparse feature and hidden channel.
_DENSE_INPUT_SPEEDUP = 6
_SECONDS_PER_WEIGHT_PRODUCT = 5e-11  # Per node and weight.
_SECONDS_PER_ACTIVATION = 2e-9  # Per node and channel.
_SECONDS_PER_MESSAGE = 4e-10  # Per edge and channel.
_MIN_EFFECTIVE_HIDDEN_SIZE = 16
_TYPICAL_BEST_EPOCH = 500
# A prior of this many seconds that matched the estimate keeps one short run from dominating it.
_CALIBRATION_PRIOR_SECONDS = 5.0


@dataclass(frozen=True)
class SweepSettings:
    """The axes of a sweep's grid, and where its runs are executed and cached."""

    models: tuple[str, ...] = option(
        ("gcn", "gcnii"),
        "Models",
        "The models to train.",
        choices=tuple(get_node_models()),
        choice_labels=get_node_model_titles(),
    )
    depths: tuple[int, ...] = option(
        (2, 4, 8, 16, 32, 64),
        "Depths",
        "The numbers of layers. Each depth is trained separately.",
        bounds=(0, DEPTH_STOPS[-1]),
        slider_values=(1, 2, 3, 4, 8, 16, 32, 64, 128),
    )
    filters: tuple[str, ...] = option(
        ("symmetric",),
        "Filters",
        "The graph filters, for the models that use one.",
        choices=tuple(FILTER_TYPES),
    )
    seeds: int = option(
        3, "Seeds", "The number of consecutive seeds, starting at the seed.", bounds=(1, 1000)
    )
    workers: int = optional_number(
        "Workers",
        "The number of local processes. auto: one per core, or one for a GPU.",
        (1, 1024),
        advanced=True,
    )
    cluster: str = option(
        "",
        "Cluster",
        "The address of a Dask scheduler that executes the runs.",
        free_text=True,
        advanced=True,
    )
    store: str = option(
        "",
        "Result cache",
        "The directory that caches finished runs, instead of the user's cache directory.",
        free_text=True,
        advanced=True,
    )


class ScoreStats(NamedTuple):
    """The mean and the sample standard deviation of a score over seeds."""

    mean: float
    std: float


@dataclass(frozen=True, eq=False)
class GridPoint:
    """The successful runs of one model at one depth and filter.

    Attributes:
        config: The config of the first successful seed.
        metrics: The metrics of each successful seed.
    """

    config: RunConfig
    metrics: tuple[RunMetrics, ...]

    def compute_score_stats(self, split_name: str) -> ScoreStats:
        """Compute the statistics on a key of `SPLIT_CODES`. They are NaN if it has no nodes."""
        scores = np.array([getattr(run, f"{split_name}_score") for run in self.metrics], float)
        std = scores.std(ddof=1 if len(scores) > 1 else 0)
        return ScoreStats(mean=float(scores.mean()), std=float(std))


@dataclass(frozen=True, eq=False)
class Sweep:
    """The planned runs of a sweep, and the metrics of those that have finished.

    Attributes:
        configs: The runs of the grid.
        baseline_configs: The runs of the MLP baseline, one per seed.
        trivial_scores: The score of the trivial baseline, by split name.
        metric: The metric of all scores.
        metrics: The results of the finished runs, including those that failed.
    """

    configs: tuple[RunConfig, ...]
    baseline_configs: tuple[RunConfig, ...]
    trivial_scores: Mapping[str, float]
    metric: Metric
    metrics: Mapping[RunConfig, RunMetrics] = field(default_factory=dict)

    @property
    def all_configs(self) -> list[RunConfig]:
        """The distinct runs, sorted by seed so that every curve has a value before any has two."""
        distinct_configs = dict.fromkeys((*self.baseline_configs, *self.configs))
        return sorted(distinct_configs, key=lambda config: config.training.seed)

    @property
    def pending_configs(self) -> list[RunConfig]:
        """The runs that have not finished."""
        return [config for config in self.all_configs if config not in self.metrics]

    @cached_property
    def finished_configs(self) -> dict[str, RunConfig]:
        """The first successful run of each grid point, by label."""
        return {point.config.label: point.config for point in self.group_by_point(self.configs)}

    @property
    def successful_metrics(self) -> dict[RunConfig, RunMetrics]:
        """The metrics of the runs that finished without an error."""
        return {config: metrics for config, metrics in self.metrics.items() if not metrics.error}

    def includes_runs_of(self, other: "Sweep") -> bool:
        """Return whether every successful run of `other` is part of this sweep."""
        return other.successful_metrics.keys() <= set(self.all_configs)

    def group_by_point(self, configs: Iterable[RunConfig]) -> list[GridPoint]:
        """Group the successful runs among `configs` by model and propagation settings."""
        groups: dict[tuple[NodeModelSpec, PropagationSettings], list[RunConfig]] = {}
        for config in configs:
            if config in self.metrics and not self.metrics[config].error:
                groups.setdefault((config.model, config.propagation), []).append(config)
        return [
            GridPoint(config=group[0], metrics=tuple(self.metrics[config] for config in group))
            for group in groups.values()
        ]

    def find_best_point(self, points: Iterable[GridPoint]) -> GridPoint | None:
        """Return the point with the best mean validation score, or None if `points` is empty."""

        def get_sort_key(point: GridPoint) -> float:
            return self.metric.get_sort_key(point.compute_score_stats("validation").mean)

        return max(points, key=get_sort_key, default=None)


def plan_sweep(graph: Graph, settings: Settings, seeds: Sequence[int] = ()) -> Sweep:
    """Create a sweep with one run for each distinct model, filter, depth and seed.

    Args:
        graph: The graph to train on.
        settings: `SweepSettings`, and the settings that all runs share.
        seeds: The seeds; by default, `SweepSettings.seeds` consecutive ones from the seed setting.

    Raises:
        InputError: If the graph is not trainable, or the grid has too many runs.
    """
    check_trainable(graph)
    grid = settings[SweepSettings]
    first_seed = settings[TrainingSettings].seed
    seeds = seeds or range(first_seed, first_seed + grid.seeds)
    run_count = len(grid.models) * len(grid.filters) * len(grid.depths) * len(seeds)
    if run_count > _MAX_RUNS:
        raise InputError(f"a sweep of {run_count:,} runs is over the limit of {_MAX_RUNS:,}")

    run_settings = settings.select_groups(RUN_SETTINGS)
    configs = [
        create_run_config(
            graph, model_name, run_settings.with_values(depth=depth, filter=filter_name, seed=seed)
        )
        for model_name, filter_name, depth, seed in itertools.product(
            grid.models, grid.filters, sorted(grid.depths), seeds
        )
    ]
    baseline_configs = tuple(
        create_run_config(graph, "mlp", run_settings.with_values(depth=_BASELINE_DEPTH, seed=seed))
        for seed in seeds
    )
    task = create_task(graph)
    return Sweep(
        configs=tuple(dict.fromkeys(configs)),
        baseline_configs=baseline_configs,
        trivial_scores={
            split_name: task.compute_baseline_score(nodes)
            for split_name, nodes in task.split.parts.items()
        },
        metric=task.metric,
    )


def compute_worker_count(graph: Graph, configs: Sequence[RunConfig]) -> int:
    """Compute the default worker count: one per core, limited by the runs and by memory."""
    max_run_bytes = max(config.estimate_memory_bytes(graph) for config in configs)
    memory_limited_count = MAX_BYTES // (max_run_bytes + _WORKER_OVERHEAD_BYTES)
    return max(min(get_core_count(), len(configs), memory_limited_count), 1)


def estimate_run_seconds(graph: Graph, config: RunConfig) -> float:
    """Estimate the duration of a run on one core, from its operation counts."""
    hidden_size = max(config.get_hidden_size(graph), _MIN_EFFECTIVE_HIDDEN_SIZE)
    features = graph.features
    if isinstance(features, np.ndarray):
        input_count = features.size / _DENSE_INPUT_SPEEDUP
    else:
        input_count = features.nnz
    input_seconds = _SECONDS_PER_INPUT_PRODUCT * hidden_size * input_count

    message_count = graph.edge_count * max(config.hops_per_layer, 1)
    node_seconds = _SECONDS_PER_WEIGHT_PRODUCT * hidden_size + _SECONDS_PER_ACTIVATION
    channel_seconds = graph.node_count * node_seconds + _SECONDS_PER_MESSAGE * message_count
    layer_seconds = _LAYER_OVERHEAD_SECONDS + hidden_size * channel_seconds

    depth = config.propagation.depth
    epoch_seconds = _EPOCH_OVERHEAD_SECONDS + input_seconds + layer_seconds * depth
    epoch_count = min(config.training.epochs, config.training.patience + _TYPICAL_BEST_EPOCH)
    return epoch_seconds * epoch_count


def estimate_remaining_seconds(graph: Graph, sweep: Sweep, worker_count: int) -> float:
    """Estimate the duration of the pending runs, calibrated by the finished runs' durations."""
    measured_seconds = _CALIBRATION_PRIOR_SECONDS
    estimated_seconds = _CALIBRATION_PRIOR_SECONDS
    for config, metrics in sweep.successful_metrics.items():
        measured_seconds += metrics.duration_seconds
        estimated_seconds += estimate_run_seconds(graph, config)
    pending_seconds = [estimate_run_seconds(graph, config) for config in sweep.pending_configs]
    parallel_seconds = max(sum(pending_seconds) / worker_count, max(pending_seconds, default=0))
    return measured_seconds / estimated_seconds * parallel_seconds
