"""The stored names of settings, and the conversion of their values."""

from collections.abc import Mapping
from typing import Any

from explorer.core.settings import Settings

# Maps each stored name to the name of its setting. Renaming a setting changes only a value of this
# table; changing a key requires a migration.
SETTING_NAMES = {
    "alpha": "alpha",
    "at": "at",
    "balance": "balance",
    "batch_size": "batch_size",
    "bottleneck": "bottleneck",
    "case": "case",
    "center": "center",
    "class_count": "class_count",
    "classifiers": "classifiers",
    "cluster": "cluster",
    "color": "color",
    "column": "column",
    "compare_schedules": "compare_schedules",
    "compared_order": "compared_order",
    "concepts": "concepts",
    "consistency": "consistency",
    "conv_weight_decay": "conv_weight_decay",
    "corrected": "corrected",
    "corrections": "corrections",
    "density_gap": "density_gap",
    "depth": "depth",
    "depths": "depths",
    "device": "device",
    "direction": "direction",
    "dropedge": "dropedge",
    "dropnode": "dropnode",
    "dropout": "dropout",
    "edge_labels": "edge_labels",
    "epochs": "epochs",
    "evaluation_split": "evaluation_split",
    "fanout": "fanout",
    "feature_count": "feature_count",
    "feature_noise": "feature_noise",
    "filmstrip": "filmstrip",
    "filter": "filter",
    "filters": "filters",
    "first": "first",
    "folds": "folds",
    "frequency": "frequency",
    "fresh_depth": "fresh_depth",
    "graph_seed": "graph_seed",
    "heads": "heads",
    "hidden": "hidden",
    "hops": "hops",
    "identity_mapping": "identity_mapping",
    "initial_residual": "initial_residual",
    "input_dropout": "input_dropout",
    "label_ratio": "label_ratio",
    "labeling": "labeling",
    "lam": "lam",
    "largest": "largest",
    "layers": "layers",
    "layout": "layout",
    "left": "left",
    "limit": "limit",
    "lr": "lr",
    "max_neighbors": "max_neighbors",
    "mean_degree": "mean_degree",
    "member": "member",
    "method": "method",
    "minutes": "minutes",
    "models": "models",
    "node_count": "node_count",
    "order": "order",
    "orders": "orders",
    "pace": "pace",
    "painted_class": "painted_class",
    "pairnorm": "pairnorm",
    "panel": "panel",
    "paper": "paper",
    "patience": "patience",
    "period": "period",
    "playback_epoch": "playback_epoch",
    "power_law": "power_law",
    "preset": "preset",
    "probe_model": "probe_model",
    "projection": "projection",
    "right": "right",
    "rounds": "rounds",
    "run": "run",
    "run_filter_evaluation": "run_filter_evaluation",
    "sampler": "sampler",
    "samples": "samples",
    "schedule": "schedule",
    "second": "second",
    "seed": "seed",
    "seeds": "seeds",
    "self_loop": "self_loop",
    "sentence": "sentence",
    "separation": "separation",
    "shared_weights": "shared_weights",
    "shuffles": "shuffles",
    "signal": "signal",
    "size": "size",
    "stage": "stage",
    "start": "start",
    "store": "store",
    "stride": "stride",
    "subgraph": "subgraph",
    "teleport": "teleport",
    "temperature": "temperature",
    "time": "time",
    "unitary_propagation": "unitary_propagation",
    "unitary_weights": "unitary_weights",
    "vary": "vary",
    "versus": "versus",
    "walk_length": "walk_length",
    "wave_time": "wave_time",
    "weight_decay": "weight_decay",
    "width": "width",
    "workers": "workers",
}
_STORED_NAMES = {name: stored_name for stored_name, name in SETTING_NAMES.items()}

# The stored names of settings that are neither written nor read. They are specific to one machine,
# and a file must not choose which host the application connects to.
_LOCAL_SETTINGS = frozenset({"device", "workers", "cluster", "store"})


def encode_settings(settings: Settings) -> dict[str, Any]:
    """Return the values of all but the machine-specific settings, by stored name."""
    stored_values = {}
    for name, value in settings.to_dict().items():
        stored_name = _STORED_NAMES[name]
        if stored_name not in _LOCAL_SETTINGS:
            stored_values[stored_name] = value
    return stored_values


def decode_settings(stored_values: Mapping[str, Any], defaults: Settings) -> Settings:
    """Return `defaults`, updated with all but the machine-specific settings of `stored_values`.

    Raises:
        KeyError: If a stored name is not a setting of `defaults`.
        ValueError: If a value is a string and its default is not, or the reverse.
        InputError: If a value is outside the bounds or choices of its setting.
    """
    default_values = defaults.to_dict()
    changes = {}
    for stored_name, value in stored_values.items():
        name = SETTING_NAMES[stored_name]
        if isinstance(value, str) != isinstance(default_values[name], str):
            raise ValueError(f"{stored_name}={value!r} has the wrong type")
        if stored_name not in _LOCAL_SETTINGS:
            changes[name] = value
    return defaults.with_values(**changes)
