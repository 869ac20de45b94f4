"""The Smoothing view's series for networks with weights: untrained, trained or recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Option, option
from explorer.propagation.filter_specs import DEPTH_STOPS, FilterSpec, PropagationSettings
from explorer.propagation.layer_metrics import LayerMetrics, measure_layers
from explorer.training.config import ModelPairSettings, RunConfig, create_pair_configs
from explorer.training.run import Run
from explorer.training.runner import get_training_error, record_activations
from explorer.views.common.depth_series import MAX_SAMPLED_NODES, DepthSeries, ModelSeries
from explorer.views.common.palette import truncate_text
from explorer.views.common.run_selection import get_available_runs, get_run
from explorer.views.common.scene import Scene

_SELECTION_SETTINGS = ("left", "right")
_UNTRAINED_SETTINGS = ("fresh_depth", "first", "second")
_MAX_TITLE_LENGTH = 40


@dataclass(frozen=True)
class NetworkComparisonSettings:
    """The two networks to compare. `left` and `right` are labels from `list_network_labels`."""

    left: str = option(
        "", "Left", "The run on the left, with its trained or initial weights.", full_width=True
    )
    right: str = option(
        "", "Right", "The run on the right, with its trained or initial weights.", full_width=True
    )
    fresh_depth: int = option(
        32,
        "Depth",
        "The number of layers of the untrained networks.",
        bounds=(1, DEPTH_STOPS[-1]),
        slider_values=DEPTH_STOPS[1:],
    )


@dataclass(frozen=True, kw_only=True)
class _Network:
    """A source of layer activations.

    Attributes:
        label: The name in the controls. Projects store it as `left` or `right`.
        config: The model's configuration, or None for the activations recorded with the graph.
        is_trained: Whether it has the weights of the run `label`, not the initial weights.
    """

    label: str
    config: RunConfig | None = None
    is_trained: bool = False


class _LayerAnalysis(NamedTuple):
    metrics: LayerMetrics
    discriminant_series: DepthSeries
    principal_series: DepthSeries


def _analyze_layers(
    graph: Graph, config: RunConfig | None, run: Run | None, filter_spec: FilterSpec
) -> Job[_LayerAnalysis]:
    """Measure and project the activations of `config`, or if it is None those of `graph`."""
    activations = graph.activations
    if config:
        activations = yield from record_activations(graph, config, run)
    assert activations
    metrics = yield from measure_layers(graph, activations, filter_spec)
    return _LayerAnalysis(
        metrics=metrics,
        discriminant_series=_build_layer_series(metrics.depths, metrics.discriminant_projections),
        principal_series=_build_layer_series(metrics.depths, metrics.pca_projections),
    )


def _build_layer_series(depths: tuple[int, ...], projections: np.ndarray) -> DepthSeries:
    """Return `projections` (depth_count, node_count, 2), scaled to the layer of largest spread."""
    stride = 1 + projections.shape[1] // MAX_SAMPLED_NODES
    std_by_layer = projections[:, ::stride].std(axis=1).sum(axis=1)
    series = DepthSeries(
        depths=depths,
        xy=projections,
        values=projections[:, :, 0],
        title="the layer's first axis",
        reference_index=int(std_by_layer.argmax()),
    )
    series.precompute_scales()
    return series


def _get_networks_by_label(scene: Scene) -> dict[str, _Network]:
    configs = {
        label: source.config if isinstance(source, Run) else source
        for label, source in get_available_runs(scene).items()
    }
    networks = []
    if scene.graph.activations:
        networks.append(
            _Network(label=f"{truncate_text(scene.graph.activations.title)} (recorded)")
        )
    for label, config in configs.items():
        networks.append(_Network(label=label, config=config, is_trained=True))
    for label, config in configs.items():
        networks.append(_Network(label=f"{label} (fresh)", config=config))
    return {network.label: network for network in networks}


def list_network_labels(scene: Scene) -> list[str]:
    """Return the valid values of `left` and `right`: recorded, then trained, then untrained."""
    return list(_get_networks_by_label(scene))


def _get_selected_networks(scene: Scene) -> list[_Network]:
    networks = _get_networks_by_label(scene)
    if not networks:
        raise InputError(
            get_training_error(scene.graph, scene.settings[ModelPairSettings].models)
            or "There are no trained layers yet. Train a model, or select other layers."
        )
    settings = scene.settings[NetworkComparisonSettings]
    return [
        networks.get(label, default)
        for label, default in zip((settings.left, settings.right), networks.values(), strict=False)
    ]


def get_selected_run_labels(scene: Scene) -> list[str]:
    """Return the labels of the selected networks, which default to the first two available.

    Raises:
        InputError: There are neither finished runs nor recorded activations.
    """
    return [network.label for network in _get_selected_networks(scene)]


def _create_untrained_networks(scene: Scene) -> list[_Network]:
    depth = scene.settings[NetworkComparisonSettings].fresh_depth
    configs = create_pair_configs(scene.graph, scene.settings.with_values(depth=depth))
    return [_Network(label=config.label, config=config) for config in configs]


def get_trained_runs(scene: Scene) -> list[Run]:
    """Return the trained runs that the settings `left` and `right` name."""
    if not list_network_labels(scene):
        return []
    networks = _get_selected_networks(scene)
    return [get_run(scene, network.label) for network in networks if network.is_trained]


def get_network_series(scene: Scene, layers: str, projection: str) -> list[ModelSeries]:
    """Return the series of the one or two networks to compare.

    Args:
        scene: The graph, settings and runs.
        layers: "fresh" for the untrained model pair, or "trained" for the selected networks.
        projection: "discriminant" or "principal".
    """
    if layers == "fresh":
        networks = _create_untrained_networks(scene)
    else:
        networks = _get_selected_networks(scene)
    runs = [get_run(scene, network.label) if network.is_trained else None for network in networks]
    models = []
    for network, run in zip(networks, runs, strict=True):
        config = run.config if run else network.config
        propagation = config.propagation if config else scene.settings[PropagationSettings]
        analysis = scene.require_result(
            _analyze_layers, scene.graph, config, run, propagation.filter_spec
        )
        if projection == "discriminant":
            series = analysis.discriminant_series
        else:
            series = analysis.principal_series
        models.append(
            ModelSeries(
                title=truncate_text(network.label, _MAX_TITLE_LENGTH),
                depth_series=series,
                curves=analysis.metrics.curves,
                layer_names=tuple(map(truncate_text, analysis.metrics.names)),
            )
        )
    return models


def _get_network_depth(graph: Graph, network: _Network) -> int:
    if network.config:
        return network.config.propagation.depth
    assert graph.activations
    return len(graph.activations.layers) - 1


def adjust_network_options(
    scene: Scene, layers: str, options: Mapping[str, Option]
) -> dict[str, Option | None]:
    """Return the options that select the networks and the layer, fitted to the setting `layers`.

    An option that maps to None is hidden.
    """
    labels = list_network_labels(scene)
    availability = {
        "propagated": True,
        "fresh": not get_training_error(scene.graph, scene.settings[ModelPairSettings].models),
        "trained": bool(labels),
    }
    choices = tuple(
        choice for choice, is_available in availability.items() if is_available or choice == layers
    )
    adjusted: dict[str, Option | None] = dict.fromkeys(_SELECTION_SETTINGS + _UNTRAINED_SETTINGS)
    adjusted["layers"] = replace(options["layers"], choices=choices) if len(choices) > 1 else None
    if layers == "propagated":
        return adjusted

    max_depth = scene.settings[NetworkComparisonSettings].fresh_depth
    if layers == "fresh":
        adjusted |= {name: options[name] for name in _UNTRAINED_SETTINGS}
    elif labels:
        # A control without a value shows its first choice, so its default must come first.
        for name, default_label in zip(_SELECTION_SETTINGS, labels, strict=False):
            ordered_labels = tuple(dict.fromkeys((default_label, *labels)))
            adjusted[name] = replace(options[name], choices=ordered_labels)
        max_depth = max(
            _get_network_depth(scene.graph, network) for network in _get_selected_networks(scene)
        )
    lower_depths = [depth for depth in DEPTH_STOPS if depth < max_depth]
    slider_values = (*lower_depths, min(max_depth, DEPTH_STOPS[-1]))
    adjusted["depth"] = replace(options["depth"], slider_values=slider_values, label="Layer")
    return adjusted
