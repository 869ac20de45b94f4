"""Estimates of the memory that training needs."""

import math

import psutil

from explorer.core.graph import Graph
from explorer.core.limits import MAX_BYTES
from explorer.core.settings import Settings
from explorer.models import NodeModelSpec
from explorer.propagation.filter_specs import PropagationSettings
from explorer.training.config.settings import TrainingSettings
from explorer.training.samplers import SamplingSettings

_MEBIBYTE = 2**20
_GIBIBYTE = 2**30
_FLOAT_BYTES = 4
_BYTES_PER_FILTER_ENTRY = 32
_BYTES_PER_FEATURE_VALUE = 8
# The value, its gradient, Adam's two moments, and the value at the best epoch.
_BYTES_PER_WEIGHT = 5 * _FLOAT_BYTES
_TRAINING_ARRAYS_PER_LAYER = 3
_EVALUATION_ARRAY_COUNT = 4  # Under a sampler, evaluation computes one layer at a time.
_MAX_FANOUT_EXPONENT = 32


def get_hidden_size(graph: Graph, model: NodeModelSpec, settings: Settings) -> int:
    """Return the number of propagated channels.

    A model without weights between its propagation steps propagates its logits.
    """
    if model.weightless_model == model.name:
        return graph.class_count
    return settings[TrainingSettings].hidden


def estimate_memory_bytes(graph: Graph, model: NodeModelSpec, settings: Settings) -> int:
    """Estimate the peak memory of training with resolved `settings`, excluding `graph` itself."""
    node_count = graph.node_count
    depth = settings[PropagationSettings].depth
    layer_count = depth + 1
    hidden_size = get_hidden_size(graph, model, settings)

    weight_count = hidden_size * (graph.features.shape[1] + layer_count * hidden_size)
    fixed_bytes = (
        _BYTES_PER_FILTER_ENTRY * (graph.adjacency.nnz + node_count)
        + _BYTES_PER_FEATURE_VALUE * graph.features.size
        + _BYTES_PER_WEIGHT * weight_count
    )
    row_bytes = _FLOAT_BYTES * (hidden_size + graph.class_count) * model.activation_factor
    array_count = _TRAINING_ARRAYS_PER_LAYER * layer_count

    sampling = settings[SamplingSettings]
    if not sampling.is_minibatch:
        return fixed_bytes + row_bytes * node_count * (array_count + 1)

    final_step = sampling.compute_schedule(graph, settings[TrainingSettings].epochs)
    batch_node_count = final_step.batch_size
    if sampling.sampler == "neighbor":
        batch_node_count *= sampling.fanout ** min(depth, _MAX_FANOUT_EXPONENT)
    training_row_count = min(batch_node_count, node_count) * array_count
    return fixed_bytes + row_bytes * max(_EVALUATION_ARRAY_COUNT * node_count, training_row_count)


def get_memory_budget() -> int:
    """Return the bytes available for training: half of the RAM, and at most `MAX_BYTES`."""
    return min(psutil.virtual_memory().total // 2, MAX_BYTES)


def format_byte_count(byte_count: int) -> str:
    """Format `byte_count` in MiB or GiB.

    >>> format_byte_count(5_000_000), format_byte_count(2**33)
    ('5 MiB', '8.0 GiB')
    """
    if byte_count < _GIBIBYTE:
        return f"{math.ceil(byte_count / _MEBIBYTE)} MiB"
    return f"{byte_count / _GIBIBYTE:,.1f} GiB"
