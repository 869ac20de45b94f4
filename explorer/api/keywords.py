"""The keywords of the public functions: their static types, and their handling at run time.

A function spells out its common keywords and types the others with one of the `TypedDict`s here.
The settings dataclasses remain the source of defaults and checks; a test compares the two.
"""

import functools
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypedDict, cast

from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions
from explorer.core.settings import Settings
from explorer.core.suggestions import format_unknown_name

type FilePath = str | os.PathLike[str]
# A `Graph`, or any source of `load`, whose libraries need not be installed.
type GraphLike = Any

_NO_SETTINGS = Settings(())
IMPORT_SETTINGS = Settings((ImportOptions(),))


class ImportKeywords(TypedDict, total=False):
    """The less common options of `load`."""

    record: FilePath | None
    beside: FilePath | None
    id: str | None
    split_column: str | None
    edge_weights: str | None
    table: str | None
    header: str | None
    decimal: str | None


class FilterKeywords(TypedDict, total=False):
    """The parameters of the graph filters."""

    balance: float | None
    teleport: float | None
    time: float | None
    self_loop: float | None


class RunKeywords(FilterKeywords, total=False):
    """The model-specific and less common settings of a training run."""

    order: int | None
    alpha: float | None
    lam: float | None
    dropedge: float | None
    pairnorm: bool | None
    initial_residual: bool | None
    identity_mapping: bool | None
    shared_weights: bool | None
    heads: int | None
    input_dropout: float | None
    # Sampling
    walk_length: int | None
    fanout: int | None
    schedule: str | None
    period: int | None
    # The unitary model
    unitary_weights: bool | None
    unitary_propagation: bool | None
    wave_time: float | None
    # GRAND
    consistency: float | None
    temperature: float | None
    samples: int | None
    dropnode: float | None
    # The concept bottleneck model
    concepts: str | None
    bottleneck: str | None


class TrainKeywords(RunKeywords, total=False):
    """`RunKeywords`, and the settings of PATCHY-SAN's receptive fields."""

    size: int | None
    width: int | None
    stride: int | None
    labeling: str | None


class ExportKeywords(TrainKeywords, total=False):
    """The settings of all views, and of the exported page."""

    # Training
    first: str | None
    second: str | None
    depth: int | None
    filter: str | None
    preset: str | None
    hidden: int | None
    lr: float | None
    dropout: float | None
    weight_decay: float | None
    conv_weight_decay: float | None
    epochs: int | None
    patience: int | None
    sampler: str | None
    batch_size: int | None
    seed: int | None
    device: str | None
    classifiers: str | Iterable[str] | None
    folds: int | None
    # Sweep and recommendation
    models: str | Iterable[str] | None
    depths: int | Iterable[int] | None
    filters: str | Iterable[str] | None
    seeds: int | None
    workers: int | None
    cluster: str | None
    store: str | None
    minutes: float | None
    # Graph drawing
    layout: str | None
    member: str | None
    color: str | None
    hops: int | None
    max_neighbors: int | None
    # WL and receptive fields
    rounds: int | None
    versus: str | None
    start: str | None
    edge_labels: str | None
    direction: bool | None
    method: str | None
    stage: str | None
    shuffles: int | None
    # Smoothing and spectrum
    layers: str | None
    signal: str | None
    column: str | None
    painted_class: str | None
    projection: str | None
    corrected: bool | None
    largest: bool | None
    limit: bool | None
    left: str | None
    right: str | None
    fresh_depth: int | None
    frequency: float | None
    # Filters
    orders: int | None
    probe_model: str | None
    run_filter_evaluation: bool | None
    # Generator
    case: str | None
    node_count: int | None
    class_count: int | None
    mean_degree: float | None
    density_gap: float | None
    label_ratio: float | None
    power_law: float | None
    feature_noise: float | None
    feature_count: int | None
    separation: float | None
    center: float | None
    graph_seed: int | None
    vary: str | None
    compared_order: int | None
    # Finished runs
    run: str | None
    playback_epoch: int | None
    evaluation_split: str | None
    corrections: str | None
    subgraph: int | None
    compare_schedules: bool | None
    # The exported page
    paper: str | None
    panel: int | None
    filmstrip: str | None
    at: int | Iterable[int] | None
    sentence: bool | None
    pace: float | None


def reject_unknown_keywords[F: Callable[..., Any]](
    settings: Settings = _NO_SETTINGS, excluded_names: Collection[str] = ()
) -> Callable[[F], F]:
    """Return a decorator that raises `InputError`, with a suggestion, for an unknown keyword.

    Args:
        settings: The settings that the function takes, beside its named parameters.
        excluded_names: Those of `settings` that it does not take.
    """

    def decorate_function(function: F) -> F:
        setting_names = [name for name in settings.to_dict() if name not in excluded_names]
        known_names = [*_list_keyword_parameters(function), *setting_names]

        @functools.wraps(function)
        def call_function(*args: Any, **kwargs: Any) -> Any:
            unknown_names = [name for name in kwargs if name not in known_names]
            if unknown_names:
                raise InputError(_format_unknown_keyword(unknown_names[0], known_names))
            return function(*args, **kwargs)

        return cast(F, call_function)

    return decorate_function


def _list_keyword_parameters(function: Callable[..., Any]) -> list[str]:
    return [
        parameter.name
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]


def _format_unknown_keyword(name: str, known_names: Iterable[str]) -> str:
    message = format_unknown_name("keyword", name, known_names)
    if name in IMPORT_SETTINGS.to_dict():
        return f"{message} The import option {name!r} is a keyword of load"
    return message


def collect_settings(arguments: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """Return the settings that a public function was called with, except those that are None.

    Args:
        arguments: The function's `locals()` on entry. Its `**settings` are included.
        settings: The settings that the function takes. Other arguments are ignored.

    >>> arguments = {"graph": "karate", "label": "club", "nodes": None, "settings": {"id": "name"}}
    >>> collect_settings(arguments, IMPORT_SETTINGS)
    {'label': 'club', 'id': 'name'}
    """
    setting_names = settings.to_dict().keys()
    values = {**arguments, **arguments.get("settings", {})}
    return {
        name: value for name, value in values.items() if name in setting_names and value is not None
    }
