"""Resolves the settings that are on auto, from the preset, the model and the graph."""

from typing import Any

import numpy as np

from explorer.core.graph import Graph
from explorer.core.settings import Settings
from explorer.models import NodeModelSpec
from explorer.training.config.presets import NO_PRESET, get_preset_values
from explorer.training.config.settings import (
    RUN_SETTINGS,
    TrainingSettings,
    get_inactive_settings,
    get_unused_settings,
)
from explorer.training.samplers import SamplingSettings

# The values of the settings on auto, unless the model or the preset defines others.
COMMON_DEFAULTS = {
    "hidden": 64,
    "lr": 0.01,
    "dropout": 0.6,
    "lam": 0.5,
    "weight_decay": 5e-4,
    "epochs": 1500,
    "patience": 100,
}
_MIN_MINIBATCH_EPOCHS = {"epochs": 50, "patience": 5}
# The largest number of training nodes for which the papers tuned their weight decay.
_REFERENCE_TRAIN_NODE_COUNT = 140
_MIN_NONZERO_FEATURES_PER_NODE = 10  # For input dropout to be enabled by default.


def get_default_depth(model: NodeModelSpec, preset: str) -> int:
    """Return the depth that `preset` defines for `model`, or else the model's default depth."""
    return {**model.defaults, **get_preset_values(model, preset)}["depth"]


def get_explicit_values(model: NodeModelSpec, settings: Settings) -> dict[str, Any]:
    """Return the values in `settings` that are not on auto and that affect a run of `model`."""
    ignored_names = get_unused_settings(model) | get_inactive_settings(settings)
    return {
        name: value
        for name, value in settings.to_dict().items()
        if value is not None and name not in ignored_names
    }


def resolve_settings(graph: Graph, model: NodeModelSpec, settings: Settings) -> Settings:
    """Replace each number that is on auto with its default for `model` on `graph`.

    An explicit value takes precedence over the preset, the preset over the model's defaults, and
    those over the defaults common to all models. Settings without effect are reset.

    Returns:
        The groups of `RUN_SETTINGS` with the resolved values.
    """
    values = _compute_default_values(graph, model, settings) | get_explicit_values(model, settings)
    values.setdefault("conv_weight_decay", values["weight_decay"])
    values.setdefault("input_dropout", values["dropout"] if _has_bag_of_words(graph) else 0.0)
    return RUN_SETTINGS.with_values(**values)


def _compute_default_values(
    graph: Graph, model: NodeModelSpec, settings: Settings
) -> dict[str, Any]:
    """Compute the defaults, adjusted for the number of training nodes and for the sampler."""
    preset = settings[TrainingSettings].preset
    values = {**COMMON_DEFAULTS, **model.defaults, **get_preset_values(model, preset)}

    if preset == NO_PRESET:
        # Weight decay is a prior, so its weight decreases as the number of labels increases.
        decay_factor = min(_REFERENCE_TRAIN_NODE_COUNT / max(graph.train_node_count, 1), 1)
        for name in values.keys() & {"weight_decay", "conv_weight_decay"}:
            values[name] = float(f"{values[name] * decay_factor:.2g}")

    sampling = settings[SamplingSettings]
    if sampling.is_minibatch:
        values["batch_size"] = sampling.get_batch_size(graph)
        # Two mini-batch steps count as one full-batch epoch, so fewer epochs are needed.
        steps_per_epoch = sampling.get_epoch_size(graph) / values["batch_size"]
        epoch_divisor = max(steps_per_epoch / 2, 1)
        for name, minimum in _MIN_MINIBATCH_EPOCHS.items():
            values[name] = max(round(values[name] / epoch_divisor), minimum)
    return values


def _has_bag_of_words(graph: Graph) -> bool:
    """Return whether the features are sparse, with enough nonzeros per node to tolerate dropout."""
    return (
        not isinstance(graph.features, np.ndarray)
        and graph.features.nnz >= _MIN_NONZERO_FEATURES_PER_NODE * graph.node_count
    )
