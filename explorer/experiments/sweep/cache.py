"""The metrics of a sweep's runs, and the on-disk cache that stores them."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from explorer.core.columns import Categories
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.paths import get_cache_directory, write_atomically
from explorer.training.config import RUN_SETTINGS, RunConfig

_REVISION = 1  # Increment when the same run configuration starts to produce a different result.
_DIGEST_LENGTH = 20  # Hexadecimal digits in a directory or file name.

# Maps the name under which a setting is hashed and stored to the name of the setting. Changing a
# key of this table invalidates cached results, so renaming a setting changes only a value.
CACHED_SETTING_NAMES = {
    "alpha": "alpha",
    "balance": "balance",
    "batch": "batch_size",
    "bottleneck": "bottleneck",
    "concepts": "concepts",
    "consistency": "consistency",
    "decay": "weight_decay",
    "depth": "depth",
    "device": "device",
    "dropedge": "dropedge",
    "dropnode": "dropnode",
    "dropout": "dropout",
    "epochs": "epochs",
    "fanout": "fanout",
    "filter": "filter",
    "heads": "heads",
    "hidden": "hidden",
    "identity_mapping": "identity_mapping",
    "initial_residual": "initial_residual",
    "input_dropout": "input_dropout",
    "lam": "lam",
    "layer_decay": "conv_weight_decay",
    "order": "order",
    "pairnorm": "pairnorm",
    "patience": "patience",
    "period": "period",
    "preset": "preset",
    "rate": "lr",
    "sampler": "sampler",
    "samples": "samples",
    "schedule": "schedule",
    "seed": "seed",
    "self_loop": "self_loop",
    "shared_weights": "shared_weights",
    "teleport": "teleport",
    "temperature": "temperature",
    "time": "time",
    "unitary_propagation": "unitary_propagation",
    "unitary_weights": "unitary_weights",
    "walk_length": "walk_length",
    "wave_time": "wave_time",
}
_STORED_NAMES = {name: stored_name for stored_name, name in CACHED_SETTING_NAMES.items()}

# The stored names of settings that are hashed even at their default. Any other setting is hashed
# only where it differs from its default, so adding a setting invalidates no cached result.
_ALWAYS_HASHED_SETTINGS = frozenset(
    {
        "alpha",
        "depth",
        "device",
        "dropedge",
        "filter",
        "heads",
        "identity_mapping",
        "initial_residual",
        "pairnorm",
        "preset",
        "seed",
    }
)


@dataclass(frozen=True)
class RunMetrics:
    """The metrics of one run of a sweep.

    Attributes:
        train_score: The score on the training nodes at the best epoch.
        validation_score: The score on the validation nodes at the best epoch.
        test_score: The score on the test nodes, or None if there are none.
        epoch_count: The number of epochs trained.
        duration_seconds: The wall-clock duration of the run.
        device: The device that the run used.
        error: The error message of a failed run, whose scores are all None; otherwise empty.
        parameter_count: The number of trainable parameters, or None if it was not recorded.
    """

    train_score: float | None = None
    validation_score: float | None = None
    test_score: float | None = None
    epoch_count: int = 0
    duration_seconds: float = 0
    device: str = ""
    error: str = ""
    parameter_count: int | None = None


class RunCache:
    """A cache with one directory per graph and one JSON file per finished run.

    Args:
        graph: The graph on which the runs are trained.
        root_directory: The root of the cache. If empty, it is in the user's cache directory.

    Raises:
        InputError: If the directory cannot be created.
    """

    def __init__(self, graph: Graph, root_directory: str) -> None:
        root = (
            Path(root_directory).expanduser()
            if root_directory
            else get_cache_directory() / "sweeps"
        )
        self._graph = graph
        self._directory = root / _compute_graph_digest(graph)
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot store runs in {root}: {error.strerror}") from error

    def load_metrics(self, config: RunConfig) -> RunMetrics | None:
        """Return the cached metrics of `config`, or None if its file is missing or damaged."""
        path = self._get_path(config)
        try:
            return _decode_metrics(json.loads(path.read_bytes())["outcome"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save_metrics(self, config: RunConfig, metrics: RunMetrics) -> None:
        """Write the metrics of `config` atomically."""
        entry = {
            "model": config.model.name,
            "settings": _encode_setting_values(config.get_relevant_settings()),
            "outcome": _encode_metrics(metrics),
        }
        with write_atomically(self._get_path(config)) as temporary_path:
            temporary_path.write_text(json.dumps(entry))

    def _get_path(self, config: RunConfig) -> Path:
        # A resolved configuration never has sampler="auto", so "full" counts as the default.
        default_values = _encode_setting_values(RUN_SETTINGS.to_dict()) | {"sampler": "full"}
        hashed_values = {
            stored_name: value
            for stored_name, value in _encode_setting_values(config.get_relevant_settings()).items()
            if stored_name in _ALWAYS_HASHED_SETTINGS or value != default_values[stored_name]
        }
        if config.model.reads_attributes:
            hashed_values["columns"] = self._column_digest
        cache_key = json.dumps([_REVISION, hashed_values], sort_keys=True)
        digest = hashlib.sha256(cache_key.encode()).hexdigest()[:_DIGEST_LENGTH]
        return self._directory / f"{config.model.name}-{digest}.json"

    @cached_property
    def _column_digest(self) -> str:
        """The SHA-256 digest of the feature names and the node attributes."""
        digest = hashlib.sha256(repr(self._graph.feature_names).encode())
        for column_name, column in self._graph.attributes.items():
            if isinstance(column, Categories):
                digest.update(repr((column_name, column.names)).encode())
                digest.update(np.ascontiguousarray(column.codes).data)
            else:
                digest.update(repr((column_name, ())).encode())
                digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()


def _compute_graph_digest(graph: Graph) -> str:
    """Hash the inputs of training: the labels, the split, the adjacency and the features."""
    arrays = [graph.labels.codes, graph.split]
    for matrix in (graph.adjacency, graph.features):
        if isinstance(matrix, np.ndarray):
            arrays.append(matrix)
        else:
            arrays.extend([matrix.indptr, matrix.indices, matrix.data])
    digest = hashlib.sha256(repr((graph.features.shape, graph.class_count)).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _encode_setting_values(values: dict[str, Any]) -> dict[str, Any]:
    return {_STORED_NAMES[name]: value for name, value in values.items()}


def _encode_metrics(metrics: RunMetrics) -> dict[str, Any]:
    return {
        "train_accuracy": metrics.train_score,
        "validation_accuracy": metrics.validation_score,
        "test_accuracy": metrics.test_score,
        "epochs": metrics.epoch_count,
        "seconds": metrics.duration_seconds,
        "device": metrics.device,
        "error": metrics.error,
        "parameters": metrics.parameter_count,
    }


def _decode_metrics(stored: dict[str, Any]) -> RunMetrics:
    return RunMetrics(
        train_score=stored["train_accuracy"],
        validation_score=stored["validation_accuracy"],
        test_score=stored["test_accuracy"],
        epoch_count=stored["epochs"],
        duration_seconds=stored["seconds"],
        device=stored["device"],
        error=stored["error"],
        parameter_count=stored.get("parameters"),  # The oldest entries lack this key.
    )
