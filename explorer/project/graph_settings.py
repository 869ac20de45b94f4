"""Derives the settings for a newly opened graph from those for the previous one."""

from dataclasses import asdict
from typing import Any

from explorer.core.graph import Graph
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import DEFAULT_COLLECTION_DEPTH
from explorer.experiments.search.successive_halving import SearchSettings
from explorer.experiments.sweep.grid import SweepSettings
from explorer.models import get_node_models
from explorer.samples.generator import BlockModelSettings
from explorer.training.config import RUN_SETTINGS, ModelPairSettings
from explorer.views import get_default_settings

# The unsupervised model has wide layers and nothing that counters over-smoothing.
_UNSUPERVISED_DEPTH = 2
_TRANSFERRED_GROUP_TYPES = (
    *map(type, RUN_SETTINGS.groups),
    ModelPairSettings,
    SweepSettings,
    SearchSettings,
    BlockModelSettings,
)


def get_collection_defaults(graph: Graph) -> dict[str, Any]:
    """Return the defaults that all views take if `graph` is a collection.

    With `width=0`, the number of receptive fields is the one that the classifier reads.
    """
    return {"width": 0} if graph.collection else {}


def transfer_settings(settings: Settings, previous_graph: Graph | None, graph: Graph) -> Settings:
    """Return the settings with which `graph` opens in place of `previous_graph`.

    The settings of training, sweep, search and generator keep their values from `settings`, and
    all others are reset. The models and the depth change if only one of the graphs has labels,
    and the depth changes if only `graph` is a collection.
    """
    groups: tuple[Any, ...] = tuple(settings[group_type] for group_type in _TRANSFERRED_GROUP_TYPES)
    values = Settings(groups).to_dict()
    values["concepts"] = ""  # column names of the previous graph
    if graph.collection and not (previous_graph and previous_graph.collection):
        values["depth"] = DEFAULT_COLLECTION_DEPTH
    if _is_unlabeled(graph) and not graph.activations:
        values["first"] = _get_unsupervised_model_name()
        values["second"] = "none"
        values["depth"] = min(values["depth"], _UNSUPERVISED_DEPTH)
    elif previous_graph and _is_unlabeled(previous_graph):
        values |= asdict(ModelPairSettings())
        if values["depth"] == _UNSUPERVISED_DEPTH and not graph.collection:
            del values["depth"]
    return get_default_settings().with_values(**values, **get_collection_defaults(graph))


def _is_unlabeled(graph: Graph) -> bool:
    return graph.class_count < 2 and not graph.collection


def _get_unsupervised_model_name() -> str:
    """Return the first model in menu order that trains without labels."""
    return next(name for name, model in get_node_models().items() if not model.requires_labels)
