"""The `--help` sections and defaults that the training commands share."""

from collections.abc import Collection, Mapping, Sequence

from explorer.api.run_config import DEFAULT_NODE_MODEL
from explorer.cli.command import CommandFlags, Flag
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import ClassifierSettings, CrossValidationSettings
from explorer.experiments.sweep.grid import SweepSettings
from explorer.models import get_models, get_node_model, get_node_models
from explorer.propagation.filter_specs import PropagationSettings
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.training.config import ModelPairSettings, TrainingSettings
from explorer.training.config.defaults import COMMON_DEFAULTS
from explorer.training.samplers import SamplingSettings

_MODEL_SECTION = "model"
_SECTION_BY_GROUP: dict[type, str] = {
    ModelPairSettings: _MODEL_SECTION,
    PropagationSettings: "filter",
    TrainingSettings: "training",
    SamplingSettings: "sampling",
    SweepSettings: "sweep",
    CrossValidationSettings: "cross-validation",
    ClassifierSettings: "cross-validation",
    ReceptiveFieldSettings: "receptive fields",
}
# These describe the architecture, although they are in the filter and training groups.
_MODEL_SETTINGS = (
    "depth",
    "hidden",
    "alpha",
    "lam",
    "heads",
    "pairnorm",
    "initial_residual",
    "identity_mapping",
    "shared_weights",
)
_DEPENDENCY_NOTE = "depends on the model and the preset"


def _describe_automatic_defaults() -> dict[str, str]:
    """Return the usual value of each setting whose default is None, and what it depends on."""
    descriptions = {name: f"{value}; {_DEPENDENCY_NOTE}" for name, value in COMMON_DEFAULTS.items()}
    for model in get_node_models().values():
        if model.model_settings:
            descriptions |= {
                name: f"{model.defaults[name]}; depends on the preset"
                for name in vars(model.model_settings).keys() & model.defaults.keys()
            }
    default_model = get_node_model(DEFAULT_NODE_MODEL)
    return descriptions | {
        "weight_decay": (
            f"{COMMON_DEFAULTS['weight_decay']}, and less with many training nodes; "
            f"{_DEPENDENCY_NOTE}"
        ),
        "conv_weight_decay": (
            f"{default_model.defaults['conv_weight_decay']} for {default_model.name}, and less "
            f"with many training nodes, else the weight decay; {_DEPENDENCY_NOTE}"
        ),
        "input_dropout": f"the dropout for sparse features, else 0; {_DEPENDENCY_NOTE}",
        "batch_size": (
            "a quarter of the nodes, at most 20,000, and for neighbor a quarter of the training "
            "nodes, at most 512; depends on the sampler"
        ),
        "workers": "one for each core, or one for a GPU",
    }


def declare_training_flags(
    settings: Settings,
    extra_flags: Sequence[Flag],
    excluded_settings: Collection[str] = (),
    section_by_group: Mapping[type, str] | None = None,
    default_descriptions: Mapping[str, str] | None = None,
) -> CommandFlags:
    """Return the flags of a command that trains models.

    Args:
        settings: The settings that each get a flag.
        extra_flags: The flags that are declared by hand.
        excluded_settings: The names of the settings that get no flag.
        section_by_group: The sections of the groups that do not concern training.
        default_descriptions: Further descriptions of defaults.
    """
    model_sections = {
        type(model.model_settings): f"model {model.name}"
        for model in get_node_models().values()
        if model.model_settings
    }
    return CommandFlags(
        settings=settings,
        excluded_settings=excluded_settings,
        extra_flags=extra_flags,
        section_by_group={**(section_by_group or {}), **_SECTION_BY_GROUP, **model_sections},
        section_by_setting=dict.fromkeys(_MODEL_SETTINGS, _MODEL_SECTION),
        default_descriptions={**_describe_automatic_defaults(), **(default_descriptions or {})},
    )


def declare_single_model_flags(
    settings: Settings, default_graph_model: str, extra_flags: Sequence[Flag] = ()
) -> CommandFlags:
    """Return the flags of a command that trains the one model that `--model` names."""
    model_flag = Flag(
        name="model",
        metavar="NAME",
        section=_MODEL_SECTION,
        help=(
            f"One of {', '.join(get_models())}. "
            f"Default: {DEFAULT_NODE_MODEL}, or {default_graph_model} on a collection."
        ),
    )
    default_depth = get_node_model(DEFAULT_NODE_MODEL).defaults["depth"]
    depth_description = f"{default_depth} for {DEFAULT_NODE_MODEL}; {_DEPENDENCY_NOTE}"
    return declare_training_flags(
        settings, [model_flag, *extra_flags], default_descriptions={"depth": depth_description}
    )
