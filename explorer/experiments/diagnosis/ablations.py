"""The ablations of a diagnosis: a run repeated with one change. None reads the test labels."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from explorer.core.columns import Categories
from explorer.core.graph import TEST, TRAIN, UNUSED, Graph
from explorer.core.jobs import Job, Progress, map_progress
from explorer.propagation.filters import build_filter, compute_smoothing_limit, iter_propagation
from explorer.tasks import create_task
from explorer.training.config import RUN_SETTINGS, RunConfig, TrainingSettings, create_run_config
from explorer.training.run import Run
from explorer.training.runner import record_activations, train_model

SHALLOW_DEPTH = 2
_MIN_STANDARD_ERRORS = 2  # For a difference to be significant.
_SKETCH_DIMENSION = 32
# Another model only has to show the score at which it converges, so it trains for fewer epochs.
_SHORT_TRAINING_SETTINGS = {"epochs": 300, "patience": 50}

_DROPOUT_INCREMENT = 0.2
_MIN_STRONG_DROPOUT = 0.6
_MAX_STRONG_DROPOUT = 0.8
_MIN_STRONG_INPUT_DROPOUT = 0.5
_WEIGHT_DECAY_FACTOR = 5
_MIN_STRONG_WEIGHT_DECAY = 5e-4


@dataclass(frozen=True)
class ScoreDifference:
    """The paired difference of two runs' validation scores, with its standard error."""

    mean: float
    standard_error: float

    def exceeds_threshold(self, threshold: float) -> bool:
        """Return whether the mean is at least `threshold` and at least two standard errors."""
        return self.mean >= max(threshold, _MIN_STANDARD_ERRORS * self.standard_error)


def remove_test_split(graph: Graph) -> Graph:
    """Return a copy of `graph` in which the test nodes belong to no part of the split."""
    return replace(graph, split=np.where(graph.split == TEST, UNUSED, graph.split))


def strengthen_regularization(settings: TrainingSettings) -> dict[str, float]:
    """Return dropout and weight decay values that are at least as large as those in `settings`."""
    dropout = max(settings.dropout + _DROPOUT_INCREMENT, _MIN_STRONG_DROPOUT)
    dropout = min(dropout, _MAX_STRONG_DROPOUT)
    return {
        "dropout": round(max(settings.dropout, dropout), ndigits=6),
        "input_dropout": max(settings.input_dropout, _MIN_STRONG_INPUT_DROPOUT),
        "weight_decay": _increase_weight_decay(settings.weight_decay),
        "conv_weight_decay": _increase_weight_decay(settings.conv_weight_decay),
    }


def _increase_weight_decay(weight_decay: float) -> float:
    increased_decay = max(_WEIGHT_DECAY_FACTOR * weight_decay, _MIN_STRONG_WEIGHT_DECAY)
    return round(min(increased_decay, 1), ndigits=9)


class AblationRunner:
    """Trains the ablations of one run on demand, and caches them.

    Attributes:
        graph: The graph, without its test split.
        task: The task on `graph`.
        run: The run to diagnose.
        config: The config of `run`.
        depth: The depth of `run`.
        aggregates_neighbors: Whether the predictions of `run` depend on the edges.
    """

    def __init__(self, graph: Graph, run: Run) -> None:
        self.graph = remove_test_split(graph)
        self.task = create_task(self.graph)
        self.run = run
        self.config = run.config
        self.depth = run.config.propagation.depth
        self.aggregates_neighbors = run.config.hops_per_layer > 0 and self.depth > 0
        self._edgeless_graph = replace(
            self.graph, adjacency=sparse.csr_array(graph.adjacency.shape)
        )
        self._cached_runs = {(self.graph, run.config): run}

    @property
    def alpha(self) -> float:
        """The effective strength of the initial residual connection; 0 if the run has none."""
        if "alpha" in self.config.model.used_settings and self.config.training.initial_residual:
            return self.config.propagation.alpha
        return 0.0

    def train_variant(self, *, use_edges: bool = True, shallow: bool = False) -> Job[Run]:
        """Train the same model, optionally without edges or with at most `SHALLOW_DEPTH` layers."""
        graph, config = self._build_variant(use_edges=use_edges, shallow=shallow)
        return self._train_cached(graph, config, "" if use_edges else " without edges")

    def train_other_model(self, model_name: str, depth: int) -> Job[Run]:
        """Train another model with its defaults, and the same filter, sampler, preset and seed."""
        training = self.config.training
        values = {
            **vars(self.config.propagation),
            **vars(self.config.sampling),
            "depth": depth,
            "alpha": self.alpha,
            "preset": training.preset,
            "seed": training.seed,
            "device": training.device,
        }
        if not self.config.sampling.is_minibatch:
            values |= _SHORT_TRAINING_SETTINGS
        config = create_run_config(self.graph, model_name, RUN_SETTINGS.with_values(**values))
        return self._train_cached(self.graph, config)

    def train_propagation_only(self, depth: int) -> Job[Run]:
        """Train a model with the same propagation, but with no weights between its steps."""
        model_name = self.config.model.weightless_model if self.alpha else "sgc"
        return self.train_other_model(model_name, depth)

    def train_on_shuffled_labels(self) -> Job[Run]:
        """Train the same config on randomly permuted training labels."""
        labels = self.graph.labels
        train_nodes = self.graph.get_split_nodes(TRAIN)
        codes = labels.codes.copy()
        codes[train_nodes] = np.random.default_rng(0).permutation(codes[train_nodes])
        graph = replace(self.graph, labels=Categories(codes, labels.names))
        return self._train_cached(graph, self.config, " on shuffled labels")

    def train_regularized(self) -> Job[Run]:
        """Train the same model with more dropout and weight decay."""
        config = self.config.with_settings(**strengthen_regularization(self.config.training))
        return self._train_cached(self.graph, config, " with stronger regularization")

    def compute_gradient_norms(
        self, *, use_edges: bool = True, use_trained_weights: bool = False
    ) -> Job[np.ndarray]:
        """Compute the gradient norm at each layer, with the initial or the trained weights."""
        graph, config = self._build_variant(use_edges=use_edges, shallow=False)
        run = self.run if use_trained_weights else None
        activations = yield from record_activations(graph, config, run)
        return activations.gradient_norms

    def compute_residual_fraction(self) -> float:
        """Compute the features' distance from the smoothing limit after propagation.

        Returns:
            The distance as a fraction of the initial one, estimated from a random projection.
        """
        features = self.graph.features
        graph_filter = build_filter(self.graph, self.config.propagation.filter_spec)
        projection = np.random.default_rng(0).standard_normal(
            (features.shape[1], _SKETCH_DIMENSION), np.float32
        )
        initial_residual = np.asarray(features @ projection, np.float64)
        initial_residual -= compute_smoothing_limit(self.graph, graph_filter, initial_residual)
        residuals = iter_propagation(graph_filter, initial_residual, self.alpha)
        final_residual = next(itertools.islice(residuals, self.depth, None))
        if not initial_residual.any():
            return 1.0
        return float(np.linalg.norm(final_residual) / np.linalg.norm(initial_residual))

    def compare_scores(self, run: Run, reference: Run) -> ScoreDifference:
        """Compare two runs on the validation nodes. The mean is positive if `run` is better."""
        nodes = self.task.split.validation
        metric = self.task.metric
        assert metric.compute_item_scores, "a paired comparison needs a score for each node"
        targets = self.task.targets[nodes]
        scores = metric.compute_item_scores(targets, run.predictions[nodes])
        reference_scores = metric.compute_item_scores(targets, reference.predictions[nodes])
        gains = scores - reference_scores if metric.higher_is_better else reference_scores - scores
        return ScoreDifference(
            mean=float(gains.mean()), standard_error=float(gains.std() / len(nodes) ** 0.5)
        )

    def _build_variant(self, *, use_edges: bool, shallow: bool) -> tuple[Graph, RunConfig]:
        """Return the graph and the config on which `train_variant` trains."""
        depth = min(self.depth, SHALLOW_DEPTH) if shallow else self.depth
        config = self.config.with_settings(depth=depth)
        if use_edges:
            return self.graph, config
        if not config.propagation.filter_spec.is_low_pass:
            # Without edges, a high-pass filter maps all features to zero.
            config = config.with_settings(filter="identity")
        graph = self._edgeless_graph if self.aggregates_neighbors else self.graph
        return graph, config

    def _train_cached(self, graph: Graph, config: RunConfig, title_suffix: str = "") -> Job[Run]:
        """Train `config` on `graph`, unless that run is cached."""
        if (graph, config) not in self._cached_runs:
            message = f"Training an ablation: {config.title}{title_suffix}"
            self._cached_runs[graph, config] = yield from map_progress(
                train_model(graph, config), lambda progress: Progress(message, progress.fraction)
            )
        return self._cached_runs[graph, config]
