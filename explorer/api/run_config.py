"""Conversions between the keywords of `train`, its flags and a `RunConfig`."""

import shlex
from collections.abc import Mapping
from typing import Any

from explorer.api.display_state import DisplayState
from explorer.api.keywords import GraphLike
from explorer.api.load import load
from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback
from explorer.core.settings import format_flag
from explorer.experiments.applicability import reject_unused_settings
from explorer.models import get_node_model
from explorer.training.config import RUN_SETTINGS, RunConfig, create_run_config, get_default_depth
from explorer.training.run import Run

DEFAULT_NODE_MODEL = "gcnii"


def resolve_run_config(
    source: GraphLike,
    model_name: str,
    given_settings: Mapping[str, Any],
    progress: ProgressCallback | None,
) -> tuple[Graph, RunConfig]:
    """Load `source`, and return its graph and the configuration of a node-level run on it.

    Args:
        source: A graph, or any source of `load`.
        model_name: The name, title or alias of the model.
        given_settings: The settings that the user passed.
        progress: Receives the progress reports of loading.

    Raises:
        InputError: If a setting is invalid, or does not apply to the model.
    """
    model = get_node_model(model_name)
    graph_level_names = given_settings.keys() - RUN_SETTINGS.to_dict().keys()
    if graph_level_names:
        name = min(graph_level_names)
        raise InputError(f"{name}={given_settings[name]!r} does not apply to {model.title}")
    default_depth = get_default_depth(model, given_settings.get("preset", "none"))
    settings = RUN_SETTINGS.with_values(**{"depth": default_depth, **given_settings})
    reject_unused_settings(given_settings, settings, [model])
    graph = load(source, progress=progress)
    return graph, create_run_config(graph, model_name, settings)


def reject_captured_model(graph: Graph, model_name: str | None) -> None:
    """Raise InputError if a diagnosis would be of a captured model, which it cannot retrain."""
    if graph.activations and model_name is None:
        raise InputError(
            f"{graph.activations.title} is a captured model, which cannot be diagnosed, because "
            "the checks retrain it; to diagnose a built-in model on this graph, name that model"
        )


def to_keywords(graph: Graph, config: RunConfig) -> dict[str, Any]:
    """Return the keyword arguments with which `train` reproduces `config` on `graph`."""
    return {"model": config.model.name, **config.get_minimal_settings(graph)}


def format_flags(keywords: Mapping[str, Any]) -> str:
    """Format keyword arguments of `train` as the flags of the command, quoted for a shell.

    >>> format_flags({"model": "gcnii", "lam": 1.5, "pairnorm": True, "initial_residual": False})
    '--model gcnii --lambda 1.5 --pairnorm --no-initial-residual'
    """
    declarations = {name: declaration for name, declaration, _ in RUN_SETTINGS.iter_options()}
    arguments = []
    for name, value in keywords.items():
        flag = format_flag(name, declarations.get(name))
        if value is True:
            arguments.append(flag)
        elif value is False:
            arguments.append("--no-" + flag.removeprefix("--"))
        else:
            arguments += [flag, str(value)]
    return shlex.join(arguments)


def build_run_display_state(
    graph: Graph, run: Run, view: str, given_settings: Mapping[str, Any]
) -> DisplayState:
    """Return the state in which `view` displays `run` alone."""
    settings = {
        **given_settings,
        "first": run.config.model.name,
        "second": "none",
        "layers": "trained",
        "depth": run.config.propagation.depth,
    }
    return DisplayState(graph=graph, view=view, settings=settings, project_fields={"runs": (run,)})
