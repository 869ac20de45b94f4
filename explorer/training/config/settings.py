"""The settings of a training run, and which of them apply to a model."""

from dataclasses import dataclass
from functools import cache

from explorer.core.settings import Settings, option, optional_number
from explorer.models import NodeModelSpec, get_node_model, get_node_model_titles, get_node_models
from explorer.propagation.filter_specs import (
    FILTER_SETTING_NAMES,
    PropagationSettings,
    get_unused_filter_settings,
)
from explorer.training.config.presets import NO_PRESET, load_presets
from explorer.training.samplers import SamplingSettings

MAX_SEED = 2**31 - 1
# The settings whose labels are proper names, and therefore keep their case inside a sentence.
_PROPER_NAME_SETTINGS = ("dropedge", "pairnorm")


@dataclass(frozen=True)
class TrainingSettings:
    """The hyperparameters of a network and its optimizer. A value of None means auto."""

    preset: str = option(
        NO_PRESET,
        "Preset",
        "Use each model's published hyperparameters for this dataset for the settings on auto.",
        choices=(NO_PRESET, *load_presets()),
    )
    hidden: int = optional_number(
        "Hidden size", "The number of channels in each hidden layer.", (1, 4096)
    )
    lr: float = optional_number("Learning rate", "The optimizer's learning rate.", (1e-6, 1.0))
    dropout: float = optional_number(
        "Dropout", "The fraction of each layer's inputs set to 0 during training.", (0, 0.95)
    )
    lam: float = optional_number(
        "λ",
        "GCNII's identity mapping: layer l uses (1-β)·I + β·W with β = ln(λ/l + 1).",
        (0, 10.0),
        flag="lambda",
    )
    seed: int = option(
        0, "Seed", "The random seed of the initial weights and of dropout.", bounds=(0, MAX_SEED)
    )
    device: str = option(
        "auto",
        "Device",
        "auto selects a GPU if one is available and supports sparse matrix products.",
        choices=("auto", "cpu", "cuda", "mps"),
    )
    dropedge: float = option(
        0.0,
        "DropEdge",
        "The fraction of edges dropped in each epoch. The filter is then renormalized.",
        bounds=(0, 0.95),
        advanced=True,
    )
    pairnorm: bool = option(
        False,
        "PairNorm",
        "Before each activation, center the channels and scale the mean squared row norm to 1.",
        advanced=True,
    )
    initial_residual: bool = option(
        True,
        "Initial residual",
        "GCNII adds α·H₀ at each layer. If disabled, α is 0.",
        advanced=True,
    )
    identity_mapping: bool = option(
        True, "Identity mapping", "GCNII uses (1-β)·I + β·W. If disabled, β is 1.", advanced=True
    )
    shared_weights: bool = option(
        False, "Shared weights", "All hidden layers use the same weight matrix W.", advanced=True
    )
    heads: int = option(
        8,
        "Heads",
        "The number of GAT's attention heads, among which the hidden size is divided.",
        bounds=(1, 64),
        advanced=True,
    )
    epochs: int = optional_number(
        "Epochs", "The maximum number of epochs.", (1, 1_000_000), advanced=True
    )
    patience: int = optional_number(
        "Patience",
        "Early stopping: stop after this many epochs without a lower validation loss, and "
        "restore the best weights.",
        (1, 1_000_000),
        advanced=True,
    )
    input_dropout: float = optional_number(
        "Input dropout",
        "The fraction of the input features set to 0 during training.",
        (0, 0.95),
        advanced=True,
    )
    weight_decay: float = optional_number(
        "Weight decay", "The L2 penalty on the weights.", (0, 1.0), advanced=True
    )
    conv_weight_decay: float = optional_number(
        "Conv weight decay",
        "Replaces the weight decay on GCNII's W(l) and on GCN's layers after the first.",
        (0, 1.0),
        advanced=True,
        full_width=True,
    )


@dataclass(frozen=True)
class ModelPairSettings:
    """The one or two models that the window trains and compares."""

    first: str = option(
        "gcn",
        "Model",
        "The model to train.",
        choices=tuple(get_node_models()),
        choice_labels=get_node_model_titles(),
    )
    second: str = option(
        "gcnii",
        "Compare with",
        "A second model to train for comparison.",
        choices=(*get_node_models(), "none"),
        choice_labels=(*get_node_model_titles(), "none"),
    )

    @property
    def model_names(self) -> tuple[str, ...]:
        """The names of the distinct selected models."""
        if self.second in ("none", self.first):
            return (self.first,)
        return (self.first, self.second)

    @property
    def models(self) -> tuple[NodeModelSpec, ...]:
        """The specifications of the models in `model_names`."""
        return tuple(map(get_node_model, self.model_names))


_MODEL_SPECIFIC_GROUPS = dict.fromkeys(
    model.model_settings for model in get_node_models().values() if model.model_settings
)
# Every settings group of a node-level run, with its default values.
RUN_SETTINGS = Settings(
    (PropagationSettings(), TrainingSettings(), SamplingSettings(), *_MODEL_SPECIFIC_GROUPS)
)


def _get_declared_settings(model: NodeModelSpec) -> set[str]:
    """Return the names of the settings that `model` reads, beyond those that all models read."""
    names = set(model.used_settings)
    if model.model_settings:
        names.update(vars(model.model_settings))
    if "filter" in model.used_settings:
        names.update(FILTER_SETTING_NAMES)
    return names


@cache
def get_unused_settings(model: NodeModelSpec) -> frozenset[str]:
    """Return the names of the settings that another node-level model reads, but `model` ignores."""
    declared_names = frozenset[str]().union(
        *map(_get_declared_settings, get_node_models().values())
    )
    return declared_names - _get_declared_settings(model)


def get_inactive_settings(settings: Settings) -> frozenset[str]:
    """Return the names of the settings that the selected filter, sampler and schedule ignore."""
    return (
        get_unused_filter_settings(settings[PropagationSettings].filter)
        | settings[SamplingSettings].unused_settings
    )


def describe_setting_differences(settings: Settings, reference: Settings) -> list[str]:
    """Return one phrase for each active setting whose value differs from that in `reference`.

    >>> settings = RUN_SETTINGS.with_values(lr=0.02, pairnorm=True, initial_residual=False)
    >>> describe_setting_differences(settings, RUN_SETTINGS)
    ['learning rate 0.02', 'PairNorm', 'no initial residual']
    """
    reference_values = reference.to_dict()
    inactive_names = get_inactive_settings(settings)
    phrases = []
    for name, setting, value in settings.iter_options():
        if value == reference_values[name] or name in inactive_names:
            continue
        label = setting.label if name in _PROPER_NAME_SETTINGS else setting.label.lower()
        if isinstance(value, bool):
            phrases.append(label if value else f"no {label}")
        else:
            phrases.append(f"{label} {value}")
    return phrases
