"""`RunConfig`, which determines a run completely, and the functions that create one."""

from dataclasses import dataclass, field, replace
from typing import Any

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.settings import Settings
from explorer.models import NodeModelSpec, get_node_model
from explorer.propagation.filter_specs import PropagationSettings
from explorer.training.config.defaults import get_explicit_values, resolve_settings
from explorer.training.config.memory import (
    estimate_memory_bytes,
    format_byte_count,
    get_hidden_size,
    get_memory_budget,
)
from explorer.training.config.settings import (
    RUN_SETTINGS,
    ModelPairSettings,
    TrainingSettings,
    describe_setting_differences,
    get_inactive_settings,
    get_unused_settings,
)
from explorer.training.samplers import SamplingSettings

# The truncation tolerance of a filter's Chebyshev series. Networks compute in float32.
SERIES_TOLERANCE = 1e-6


@dataclass(frozen=True)
class RunConfig:
    """A model and its resolved settings. Equality ignores `overrides` and `sampler_note`.

    Attributes:
        model: The model to train.
        settings: The groups of `RUN_SETTINGS`, with no relevant value left on auto.
        overrides: A phrase for each setting that the user changed, such as "hidden size 16".
        sampler_note: The reason why a sampler was selected automatically; otherwise empty.
    """

    model: NodeModelSpec
    settings: Settings
    overrides: tuple[str, ...] = field(default=(), compare=False)
    sampler_note: str = field(default="", compare=False)

    @property
    def propagation(self) -> PropagationSettings:
        """The depth, the filter and α."""
        return self.settings[PropagationSettings]

    @property
    def training(self) -> TrainingSettings:
        """The hyperparameters of the network and the optimizer."""
        return self.settings[TrainingSettings]

    @property
    def sampling(self) -> SamplingSettings:
        """The sampler and its schedule."""
        return self.settings[SamplingSettings]

    @property
    def title(self) -> str:
        """The model's title and the depth, such as "GCN-2"."""
        return f"{self.model.title}-{self.propagation.depth}"

    @property
    def label(self) -> str:
        """The title followed by the overrides, such as "GCN-2, hidden size 16"."""
        return ", ".join((self.title, *self.overrides))

    @property
    def hops_per_layer(self) -> int:
        """The radius of one layer's receptive field, in hops."""
        coefficients = self.propagation.filter_spec.compute_chebyshev_coefficients(SERIES_TOLERANCE)
        return self.model.hops_per_layer * (len(coefficients) - 1)

    def with_settings(self, **changes: Any) -> "RunConfig":
        """Return a copy with `changes` applied. Defaults are not resolved again."""
        return replace(self, settings=self.settings.with_values(**changes))

    def get_relevant_settings(self) -> dict[str, Any]:
        """Return the values of the settings that affect this run, by name."""
        ignored_names = get_unused_settings(self.model) | get_inactive_settings(self.settings)
        return {
            name: value
            for name, value in self.settings.to_dict().items()
            if name not in ignored_names
        }

    def get_minimal_settings(self, graph: Graph) -> dict[str, Any]:
        """Return the depth and the fewest other values that recreate this config on `graph`."""
        target_values = self.get_relevant_settings()
        default_values = RUN_SETTINGS.to_dict()
        minimal_values = {
            name: value
            for name, value in target_values.items()
            if name == "depth" or default_values[name] not in (None, value)
        }
        if not self.sampling.is_minibatch or self.sampler_note:
            minimal_values.pop("sampler", None)
        # One setting can determine the default of another, so add one setting per iteration.
        while True:
            settings = RUN_SETTINGS.with_values(**minimal_values)
            config = create_run_config(graph, self.model.name, settings)
            resolved_values = config.get_relevant_settings()
            mismatched_names = [
                name
                for name, value in target_values.items()
                if resolved_values.get(name) != value and name not in minimal_values
            ]
            if not mismatched_names:
                return minimal_values
            minimal_values[mismatched_names[0]] = target_values[mismatched_names[0]]

    def describe_differences(self, other: "RunConfig") -> list[str]:
        """Return a phrase with this config's value for each setting in which `other` differs."""
        return describe_setting_differences(self.settings, other.settings)

    def get_hidden_size(self, graph: Graph) -> int:
        """Return the number of channels that the model propagates on `graph`."""
        return get_hidden_size(graph, self.model, self.settings)

    def estimate_memory_bytes(self, graph: Graph) -> int:
        """Estimate the peak memory of training on `graph`, excluding the graph itself."""
        return estimate_memory_bytes(graph, self.model, self.settings)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model by name, because model specifications compare by identity."""
        return _unpickle_config, (self.model.name, self.settings, self.overrides, self.sampler_note)


def _unpickle_config(
    model_name: str, settings: Settings, overrides: tuple[str, ...], sampler_note: str
) -> RunConfig:
    return RunConfig(
        model=get_node_model(model_name),
        settings=settings,
        overrides=overrides,
        sampler_note=sampler_note,
    )


def create_run_config(graph: Graph, model_name: str, settings: Settings) -> RunConfig:
    """Resolve every setting that is on auto, including the sampler.

    With sampler="auto", training is full-batch if its estimated memory is within the budget or
    the model does not support sampling. Otherwise it uses GraphSAINT's random walk sampler.

    Args:
        graph: The graph to train on.
        model_name: The name of a node-level model.
        settings: The user's settings. Missing groups of `RUN_SETTINGS` take their defaults, and
            other groups are ignored.

    Raises:
        InputError: If the model is unknown, or does not support the selected sampler.
    """
    model = get_node_model(model_name)
    settings = settings.select_groups(RUN_SETTINGS)
    sampling = settings[SamplingSettings]
    if sampling.is_minibatch and not model.supports_sampling:
        raise InputError(
            f"sampler={sampling.sampler!r} does not apply to {model.title}, which supports only "
            "full-batch training; use sampler='auto'"
        )
    config = _build_config(graph, model, settings)
    if sampling.sampler != "auto":
        return config

    full_batch_bytes = config.estimate_memory_bytes(graph)
    if full_batch_bytes <= get_memory_budget() or not model.supports_sampling:
        return config.with_settings(sampler="full")
    return replace(
        _build_config(graph, model, settings.with_values(sampler="walk")),
        sampler_note=(
            f"The whole graph would need about {format_byte_count(full_batch_bytes)}, "
            "so it trains on subgraphs."
        ),
    )


def create_pair_configs(graph: Graph, settings: Settings) -> tuple[RunConfig, ...]:
    """Create a config for each model that the `ModelPairSettings` in `settings` select."""
    return tuple(
        create_run_config(graph, model_name, settings)
        for model_name in settings[ModelPairSettings].model_names
    )


def _build_config(graph: Graph, model: NodeModelSpec, settings: Settings) -> RunConfig:
    """Resolve the numeric settings, and describe those that the user changed."""
    values = get_explicit_values(model, settings)
    # The depth is part of the title, and the device is not part of the label.
    reference = RUN_SETTINGS.with_values(depth=values["depth"], device=values["device"])
    overrides = describe_setting_differences(RUN_SETTINGS.with_values(**values), reference)
    return RunConfig(
        model=model, settings=resolve_settings(graph, model, settings), overrides=tuple(overrides)
    )
