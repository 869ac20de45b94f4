"""The model registry. Each model's file declares `MODEL`, or several as `MODELS`."""

import re
from functools import cache

from explorer.core.discovery import collect_declarations
from explorer.core.errors import InputError
from explorer.models.specs import GraphModelSpec, ModelSpec, NodeModelSpec

_MODEL_PACKAGES = ("explorer.models", "explorer.models.graphs")


@cache
def get_models() -> dict[str, ModelSpec]:
    """Return the models of all levels by name, in menu order."""
    specs: list[ModelSpec] = []
    for package in _MODEL_PACKAGES:
        specs += collect_declarations(package, "MODEL")
        for module_specs in collect_declarations(package, "MODELS"):
            specs += module_specs
    return {spec.name: spec for spec in sorted(specs, key=lambda spec: spec.order)}


@cache
def get_node_models() -> dict[str, NodeModelSpec]:
    """Return the node-level models by name, in menu order."""
    return {name: spec for name, spec in get_models().items() if isinstance(spec, NodeModelSpec)}


@cache
def get_graph_models() -> dict[str, GraphModelSpec]:
    """Return the graph-level models by name, in menu order."""
    return {name: spec for name, spec in get_models().items() if isinstance(spec, GraphModelSpec)}


def get_node_model_titles() -> tuple[str, ...]:
    """Return the titles of the node-level models, in menu order."""
    return tuple(spec.title for spec in get_node_models().values())


def find_model(name: str) -> ModelSpec | None:
    """Return the model with this name, title or alias, ignoring case and separators.

    >>> [find_model(name).name for name in ("GCNII*", "gcnii_star", "GraphSAGE", "WL_kernel")]
    ['gcnii-star', 'gcnii-star', 'sage', 'wl-kernel']
    """
    normalized_name = _normalize_name(name)
    for spec in get_models().values():
        if normalized_name in map(_normalize_name, (spec.name, spec.title, *spec.aliases)):
            return spec
    return None


def get_node_model(name: str) -> NodeModelSpec:
    """Return the node-level model that `find_model` finds for `name`.

    Raises:
        InputError: If there is none.
    """
    spec = find_model(name)
    if not isinstance(spec, NodeModelSpec):
        raise InputError(f"model must be one of {', '.join(get_node_models())}, not {name!r}")
    return spec


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_ ]", "", str(name).lower())
