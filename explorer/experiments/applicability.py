"""Rejects settings that would have no effect on the runs for which they are given."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from explorer.core.errors import InputError
from explorer.core.settings import Settings
from explorer.experiments.sweep.grid import SweepSettings
from explorer.models import NodeModelSpec, get_node_model
from explorer.propagation.filter_specs import (
    BALANCE_BY_FILTER,
    PropagationSettings,
    reject_unused_filter_settings,
)
from explorer.training.config import RUN_SETTINGS, TrainingSettings, get_unused_settings
from explorer.training.samplers import SamplingSettings

# Maps a setting of one run to the sweep setting that replaces it.
_GRID_SETTING_NAMES = {"depth": "depths", "filter": "filters"}


def reject_unused_settings(
    given_names: Collection[str],
    settings: Settings,
    models: Sequence[NodeModelSpec],
    filter_names: Sequence[str] = (),
) -> None:
    """Reject a given setting that none of the runs would read.

    Args:
        given_names: The settings that the user passed. Model and filter settings that have their
            default value are accepted.
        settings: All settings, with the given values applied.
        models: The models that will be trained.
        filter_names: The filters that they are trained with; by default, the one in `settings`.

    Raises:
        InputError: If there is such a setting.
    """
    values = settings.to_dict()
    defaults = RUN_SETTINGS.to_dict()
    changed_values = {
        name: values[name]
        for name in given_names
        if name in defaults and values[name] != defaults[name]
    }
    if not filter_names:
        filter_name = settings[PropagationSettings].filter
        filter_names = (filter_name,)
        if filter_name in BALANCE_BY_FILTER:
            # Here the balance only selects the filter: balance=0 means filter="row".
            changed_values.pop("balance", None)
            if "balance" in given_names and filter_name != defaults["filter"]:
                changed_values["filter"] = filter_name

    _reject_settings(changed_values, _get_unused_by_all(models), _join_titles(models))
    reject_unused_filter_settings(changed_values, filter_names)

    training = settings[TrainingSettings]
    if not training.initial_residual:
        _reject_settings(changed_values, {"alpha"}, "a model with initial_residual=False")
    if not training.identity_mapping:
        _reject_settings(changed_values, {"lam"}, "a model with identity_mapping=False")

    sampling = settings[SamplingSettings]
    _reject_settings(
        {name: values[name] for name in given_names if name in values},
        sampling.unused_settings,
        f"sampler={sampling.sampler!r} with schedule={sampling.schedule!r}",
    )


def reject_unused_grid_settings(given_names: Collection[str], settings: Settings) -> None:
    """Reject a given setting that no run of the sweep in `settings` would read.

    Raises:
        InputError: If there is such a setting.
    """
    grid = settings[SweepSettings]
    models = [get_node_model(name) for name in grid.models]
    for name, grid_name in _GRID_SETTING_NAMES.items():
        if name in given_names:
            raise InputError(f"a sweep takes {grid_name}, not {name}")
    if grid.filters != SweepSettings.filters and "filter" in _get_unused_by_all(models):
        raise InputError(f"filters={list(grid.filters)!r} does not apply to {_join_titles(models)}")
    reject_unused_settings(given_names, settings, models, grid.filters)


def _reject_settings(values: Mapping[str, Any], unused_names: Collection[str], target: str) -> None:
    """Raise `InputError` if `values` contains one of `unused_names`, which `target` ignores."""
    rejected_names = values.keys() & unused_names
    if rejected_names:
        name = min(rejected_names)
        raise InputError(f"{name}={values[name]!r} does not apply to {target}")


def _get_unused_by_all(models: Sequence[NodeModelSpec]) -> frozenset[str]:
    """Return the names of the settings that none of `models` reads."""
    return frozenset.intersection(*map(get_unused_settings, models))


def _join_titles(models: Sequence[NodeModelSpec]) -> str:
    return " or ".join(model.title for model in models)
