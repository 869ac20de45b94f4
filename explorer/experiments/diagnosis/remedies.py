"""The suggested fix for each finding of a diagnosis."""

from dataclasses import dataclass
from typing import Any

from explorer.core.graph import Graph
from explorer.experiments.diagnosis.ablations import SHALLOW_DEPTH, strengthen_regularization
from explorer.experiments.diagnosis.results import CheckResult, Diagnosis
from explorer.training.config import RUN_SETTINGS, RunConfig, create_run_config

_MIN_CEILING_GAIN = 0.05  # The increase of the WL ceiling that justifies more layers.
_CEILING_TOLERANCE = 0.01  # A round this close to the final WL ceiling is deep enough.
_MAX_SUGGESTED_DEPTH = 64
_INHERITED_SETTING_NAMES = frozenset({"seed", "device", "preset"})


@dataclass(frozen=True)
class Remedy:
    """A suggested fix.

    Attributes:
        description: A phrase that completes the sentence "Try ...".
        config: The run to try.
    """

    description: str
    config: RunConfig


def suggest_remedy(graph: Graph, diagnosis: Diagnosis, check: CheckResult) -> Remedy | None:
    """Suggest a run that avoids the cause that `check` detected.

    Args:
        graph: The graph of the diagnosed run.
        diagnosis: The diagnosis.
        check: One of `diagnosis.findings`.

    Returns:
        The remedy, or None if the WL ceiling limits message passing at every depth.
    """
    config = diagnosis.run.config
    depth = config.propagation.depth
    match check.cause:
        case "over_smoothing" | "vanishing_gradients":
            remedy = _switch_model(graph, config, "gcnii", depth)
            if remedy.config != config:
                return remedy
            return _switch_model(graph, config, "gcnii", SHALLOW_DEPTH)
        case "overfitting" if depth > SHALLOW_DEPTH and "shallow_accuracy" in check.numbers:
            return _change_settings(graph, config, {"depth": SHALLOW_DEPTH})
        case "overfitting":
            changes = strengthen_regularization(config.training)
            return _change_settings(graph, config, changes, " with more dropout and weight decay")
        case "graph_does_not_help":
            ignores_edges = config.model.aggregation_scope == "itself"
            return _switch_model(graph, config, "sage" if ignores_edges else "mlp", SHALLOW_DEPTH)
        case _:
            return _suggest_more_layers(graph, diagnosis, check.numbers["ceiling"])


def _suggest_more_layers(
    graph: Graph, diagnosis: Diagnosis, current_ceiling: float
) -> Remedy | None:
    """Suggest GCNII at the depth at which the WL ceiling converges, if that ceiling is higher."""
    final_ceiling = diagnosis.ceiling_by_round[-1]
    if final_ceiling < current_ceiling + _MIN_CEILING_GAIN:
        return None
    required_depth = next(
        wl_round
        for wl_round, ceiling in enumerate(diagnosis.ceiling_by_round)
        if ceiling >= final_ceiling - _CEILING_TOLERANCE
    )
    config = diagnosis.run.config
    depth = min(max(required_depth, config.propagation.depth + 1), _MAX_SUGGESTED_DEPTH)
    return _switch_model(graph, config, "gcnii", depth)


def _switch_model(graph: Graph, config: RunConfig, model_name: str, depth: int) -> Remedy:
    """Suggest another model with its defaults, and the seed, device and preset of `config`."""
    inherited_values = {
        name: value
        for name, value in config.get_minimal_settings(graph).items()
        if name in _INHERITED_SETTING_NAMES
    }
    settings = RUN_SETTINGS.with_values(depth=depth, **inherited_values)
    new_config = create_run_config(graph, model_name, settings)
    return Remedy(description=new_config.title, config=new_config)


def _change_settings(
    graph: Graph, config: RunConfig, changes: dict[str, Any], title_suffix: str = ""
) -> Remedy:
    """Suggest the model of `config` with `changes` applied to its explicit settings."""
    values = config.get_minimal_settings(graph) | changes
    new_config = create_run_config(graph, config.model.name, RUN_SETTINGS.with_values(**values))
    return Remedy(description=new_config.title + title_suffix, config=new_config)
