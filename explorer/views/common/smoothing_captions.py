"""The captions of the Smoothing view."""

from collections.abc import Sequence

import numpy as np

from explorer.core.axis import format_number
from explorer.core.graph import Graph
from explorer.propagation.filter_specs import FilterSpec
from explorer.views.common.depth_series import ModelSeries

_ENERGY_TOLERANCE = 1e-12  # a smaller Dirichlet energy is rounding error
_LIMIT_FACTOR_BY_BALANCE = {0.5: ", times √degree", 0: "", 1: ", times the degree"}


def _get_value_at_depth(values: np.ndarray, depth: int) -> float:
    """Return `values[depth]`, or the last value if the model has fewer layers."""
    return values[min(depth, len(values) - 1)]


def _format_energy(model: ModelSeries, depth: int) -> str:
    """Return the Dirichlet energy of `model` at `depth`, or "" if it is unknown."""
    if not model.curves:
        return ""
    energy = _get_value_at_depth(model.curves.rayleigh, depth)
    if np.isnan(energy):
        return ""
    return format_number(energy) if energy > _ENERGY_TOLERANCE else "about 0"


def _describe_limit(graph: Graph, filter_spec: FilterSpec, correct_for_degree: bool) -> str:
    if not filter_spec.is_low_pass:
        if filter_spec.filter == "high-pass":
            return "It keeps the differences between neighbors."
        return "The features do not change."
    description = "GCN tends to one value"
    if graph.component_count != 1:
        description += f" in each of the {graph.component_count:,} components"
    if not correct_for_degree:
        balance = filter_spec.normalization[0]
        description += _LIMIT_FACTOR_BY_BALANCE.get(balance, f", times degree^{balance:g}")
    if filter_spec.self_loop == 0 and filter_spec.compute_response(np.array(-1.0)) == -1:
        description += "; a bipartite component alternates"
    return f"{description}."


def describe_propagation(
    graph: Graph,
    models: Sequence[ModelSeries],
    *,
    depth: int,
    filter_spec: FilterSpec,
    correct_for_degree: bool,
) -> str:
    """Describe the Dirichlet energy of weight-free GCN and GCNII at `depth`, and GCN's limit.

    Args:
        graph: The displayed graph.
        models: The series of GCN and GCNII, in this order.
        depth: The displayed depth.
        filter_spec: The filter of both models.
        correct_for_degree: Whether the figure divides out the degree's effect on the limit.
    """
    gcn, gcnii = models
    description = f"Depth {depth} under the {filter_spec.title} filter, without weights"
    gcn_energy = _format_energy(gcn, depth)
    gcnii_energy = _format_energy(gcnii, depth)
    if gcn_energy and gcnii_energy:
        description += (
            f": the Dirichlet energy is {gcn_energy} in GCN and {gcnii_energy} in GCNII, "
            f"from {_format_energy(gcn, 0)}"
        )
    return f"{description}. {_describe_limit(graph, filter_spec, correct_for_degree)}"


def _describe_layer_metrics(model: ModelSeries, depth: int) -> str:
    assert model.curves
    rank = _get_value_at_depth(model.curves.rank, depth)
    if np.isnan(rank):
        return f"{model.title} is not finite"
    if energy := _format_energy(model, depth):
        return f"{model.title} has Dirichlet energy {energy} and rank {format_number(rank)}"
    return f"{model.title} has rank {format_number(rank)}"


def describe_network_layer(
    models: Sequence[ModelSeries], *, depth: int, is_untrained: bool, is_discriminant: bool
) -> str:
    """Describe the Dirichlet energy and the effective rank of each of `models` at layer `depth`.

    Args:
        models: One or two networks, with their metrics.
        depth: The displayed layer.
        is_untrained: Whether all networks have their initial weights.
        is_discriminant: Whether the layers are projected onto discriminant or principal axes.
    """
    weights = "initial weights" if is_untrained else "weights"
    metrics = "; ".join(_describe_layer_metrics(model, depth) for model in models)
    plane = "discriminant" if is_discriminant else "principal"
    return f"Layer {depth}, with {weights}: {metrics}. Each layer is in its {plane} plane."
