"""The Spectrum view: eigenvalue density, label energy, and the responses of GCN and GCNII."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.errors import InputError
from explorer.core.figure import (
    Bars,
    Colorbar,
    Curve,
    Figure,
    HitRegion,
    LegendEntry,
    Mark,
    Panel,
    VerticalLine,
)
from explorer.core.settings import Option, option
from explorer.core.styles import MARKER_SHAPES
from explorer.propagation.filter_specs import FilterSpec, PropagationSettings
from explorer.propagation.spectrum import (
    BIN_EDGES,
    COLLAPSE_THRESHOLD,
    Eigenmode,
    SpectralExtremes,
    compute_depth_response,
    compute_spectral_extremes,
    compute_spectrum,
    find_nearest_mode,
)
from explorer.views.common import palette
from explorer.views.common.drawing import LayoutSettings, build_graph_panel, get_node_layout
from explorer.views.common.run_selection import adjust_filter_options
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_BIN_CENTERS = (BIN_EDGES[1:] + BIN_EDGES[:-1]) / 2
# Sampled more densely near 0 and 2, where the response of a deep model is steep.
_RESPONSE_FREQUENCIES = 1 - np.cos(np.linspace(0, np.pi, 240))
_FREQUENCY_AXIS = Axis(-0.02, 2.02, "Frequency 1 - λ")
_RESPONSE_AXIS = Axis(0, 1.05, "Response")
_DENSITY_COLOR = palette.GRAY
_LABEL_ENERGY_COLOR = "#6fc2a6"
_SQUARE_MARKER = MARKER_SHAPES.index("square")
_MAX_SAMPLED_NODES = 20_000


@dataclass(frozen=True)
class FrequencySettings:
    """The frequency of the eigenvector that colors the graph."""

    frequency: float = option(
        0.0,
        "Frequency",
        "Color the nodes by the eigenvector nearest to this value of 1 - λ. 0 selects the lowest "
        "nonzero frequency.",
        bounds=(0, 2),
        slider_values=(0, *_BIN_CENTERS[1:].round(3).tolist()),
        zero_label="lowest",
    )


def _build_bin_region(bin_index: int, fraction: float) -> HitRegion:
    low, high = BIN_EDGES[bin_index], BIN_EDGES[bin_index + 1]
    frequency = round(float(_BIN_CENTERS[bin_index]), 3) if bin_index else 0.0
    return HitRegion(
        x=(low, high),
        y=(0, _RESPONSE_AXIS.high),
        text=f"{fraction:.1%} from {low:.2f} to {high:.2f}. Click to show an eigenvector.",
        settings={"frequency": frequency},
    )


def _build_histogram_panel(
    *, title: str, row: int, fractions: np.ndarray, color: str, overlay: tuple[Mark, ...]
) -> Panel:
    """Return a histogram of `fractions` by frequency, scaled to a maximum of 1, under `overlay`."""
    bars = Bars(
        x=_BIN_CENTERS, heights=fractions / fractions.max(), colors=color, width=0.88 * BIN_EDGES[1]
    )
    return Panel(
        title=f"{title}; the tallest bar is {fractions.max():.0%}",
        cell=(row, 0, 1, 1),
        marks=(bars, *overlay),
        x=_FREQUENCY_AXIS,
        y=_RESPONSE_AXIS,
        regions=tuple(
            _build_bin_region(index, fraction) for index, fraction in enumerate(fractions)
        ),
    )


def _build_response_curves(propagation: PropagationSettings) -> list[Curve]:
    """Return the magnitude of the frequency responses of GCN and GCNII."""
    curves = []
    for model_index, alpha in enumerate((0, propagation.alpha)):
        response = compute_depth_response(
            propagation.filter_spec, alpha, propagation.depth, _RESPONSE_FREQUENCIES
        )
        curves.append(
            Curve(
                x=_RESPONSE_FREQUENCIES,
                y=abs(response),
                color=palette.MODEL_COLORS[model_index],
                dashed=model_index == 0,
            )
        )
    return curves


def _build_eigenvector_panel(scene: Scene, mode: Eigenmode) -> tuple[Panel, Colorbar]:
    # An eigenvector's sign is arbitrary: make its largest entry positive.
    values = mode.vector * np.sign(mode.vector[abs(mode.vector).argmax()])
    magnitudes = abs(values[:: 1 + len(values) // _MAX_SAMPLED_NODES])
    radius = max(float(np.percentile(magnitudes, 90)), 0.02 * float(magnitudes.max())) or 1.0
    colorbar = Colorbar(
        title="eigenvector", low=-radius, high=radius, stops=palette.DIVERGING
    ).with_extremes(values)
    title = f"The eigenvector at {format_number(mode.frequency)}"
    if not mode.is_exact:
        title += " (estimated)"
    colors = palette.map_colors(values, colorbar)
    layout = get_node_layout(scene)
    panel = build_graph_panel(
        scene, layout, title=title, cell=(0, 1, 2, 1), colors=colors, values=values
    )
    return panel, colorbar


def _describe_spectral_gap(
    extremes: SpectralExtremes, filter_spec: FilterSpec, component_count: int
) -> str:
    mode = extremes.slowest_mode
    collapse_depth = extremes.compute_collapse_depth(filter_spec)
    subject = "The largest component's" if component_count > 1 else "The"
    gap = format_number(mode.frequency)
    if not mode.is_exact:
        gap = f"at most {gap}"
    statement = f"{subject} spectral gap is {gap}"
    if math.isinf(collapse_depth):
        return f"{statement}, but under the {filter_spec.title} filter GCN does not converge."
    depth = f"{collapse_depth:,}" if mode.is_exact else f"{collapse_depth:,} or later"
    return (
        f"{statement}, so under the {filter_spec.title} filter GCN collapses "
        f"(to {COLLAPSE_THRESHOLD:.0%} of any mode) at depth {depth}."
    )


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    if graph.collection or not graph.edge_count:
        raise InputError("A spectrum needs a graph with edges, and not a collection.")
    propagation = scene.settings[PropagationSettings]
    self_loop = propagation.filter_spec.self_loop
    frequency = scene.settings[FrequencySettings].frequency
    spectrum = scene.require_result(compute_spectrum, graph, self_loop)
    extremes = scene.require_result(compute_spectral_extremes, graph, self_loop)
    mode = extremes.slowest_mode
    if frequency:
        mode = scene.require_result(find_nearest_mode, graph, self_loop, spectrum, frequency)

    overlay: tuple[Mark, ...] = (VerticalLine(mode.frequency), *_build_response_curves(propagation))
    title_suffix = "" if spectrum.eigenpairs else " (estimated)"
    caption = _describe_spectral_gap(extremes, propagation.filter_spec, graph.component_count)
    density_panel = _build_histogram_panel(
        title=f"Eigenvalues{title_suffix}",
        row=0,
        fractions=spectrum.density,
        color=_DENSITY_COLOR,
        overlay=overlay,
    )
    if spectrum.label_energy is None:
        label_panel = Panel("Label energy", (1, 0, 1, 1), message="Needs two classes.")
    else:
        label_panel = _build_histogram_panel(
            title=f"Label energy{title_suffix}",
            row=1,
            fractions=spectrum.label_energy,
            color=_LABEL_ENERGY_COLOR,
            overlay=overlay,
        )
        caption += (
            f" The known labels' mean frequency is {spectrum.label_energy @ _BIN_CENTERS:.2f}; "
            f"random ones would have {spectrum.density @ _BIN_CENTERS:.2f}."
        )
    eigenvector_panel, colorbar = _build_eigenvector_panel(scene, mode)
    legend = palette.build_model_legend(
        [f"GCN at depth {propagation.depth}", f"GCNII, α = {propagation.alpha:g}"],
        LegendEntry("eigenvalues", _DENSITY_COLOR, _SQUARE_MARKER),
        LegendEntry("label energy", _LABEL_ENERGY_COLOR, _SQUARE_MARKER),
    )
    return Figure(
        caption=caption,
        panels=(density_panel, label_panel, eigenvector_panel),
        legends=(legend, colorbar),
        height_ratios=(1, 1),
        width_ratios=(1, 1),
    )


def _adjust_options(scene: Scene, _options: Mapping[str, Option]) -> dict[str, Option | None]:
    return adjust_filter_options(scene)


VIEW = View(
    name="spectrum",
    title="Spectrum",
    order=51,
    description=(
        "F = {filter}\n\n"
        "Low frequencies vary slowly along edges; high ones alternate. A curve is the magnitude "
        "of a model's frequency response, without weights.\n\n"
        "Test labels are excluded. Each node without a known label moves the label energy toward "
        "the eigenvalue density."
    ),
    settings=(PropagationSettings(), FrequencySettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    timeline="depth",
    parent="filters",
)
