"""Page layouts for export: a zoomed figure, a single panel, a narrow column or a filmstrip."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import Colorbar, Figure, Legend, Legends, Panel
from explorer.core.settings import option
from explorer.core.styles import pack_color
from explorer.propagation.filter_specs import DEPTH_STOPS
from explorer.views.common import palette

# The height of a panel divided by its width.
_SINGLE_GRAPH_ASPECT = 0.8
_SINGLE_PLOT_ASPECT = 0.66
_ONE_COLUMN_ASPECT = 0.62
_TWO_COLUMN_ASPECT = 0.92
_FILMSTRIP_ASPECT = 1.12

_MAX_ONE_COLUMN_PANELS = 4


@dataclass(frozen=True)
class ExportSettings:
    """The page size and layout of an exported figure, and the frame duration of an animation."""

    paper: str = option(
        "page",
        "Size",
        "column: 3.4 inches wide. page: 7.2 inches wide. slide: 16:9, with a larger font.",
        choices=("page", "column", "slide"),
    )
    panel: int = option(
        0,
        "Panel",
        "The panel to export, numbered from 1 in row-major order. 0 exports all panels.",
        bounds=(0, 99),
        choice_labels=("All",),
        full_width=True,
    )
    filmstrip: str = option(
        "none",
        "Filmstrip",
        "For the Smoothing tab: one row for each model and one column for each depth.",
        choices=("none", "embeddings", "graphs"),
    )
    at: tuple[int, ...] = option(
        (0, 2, 8, 32),
        "At depths",
        "The depths of the filmstrip's columns.",
        bounds=(0, DEPTH_STOPS[-1]),
        slider_values=(0, 1, 2, 4, 8, 16, 32, 64, 256),
    )
    sentence: bool = option(True, "Caption", "Include the tab's caption above the panels.")
    pace: float = option(
        0.5,
        "Seconds per step",
        "The duration of each step of an animation, in seconds.",
        bounds=(0.02, 10),
        slider_values=(0.1, 0.25, 0.5, 1, 2),
    )


def apply_cameras(figure: Figure, cameras: Mapping[str, Sequence[float]]) -> Figure:
    """Return `figure` with the axis limits (left, right, bottom, top) of each panel's camera."""
    panels = []
    for panel in figure.panels:
        if limits := cameras.get(panel.camera):
            left, right, bottom, top = limits
            panels.append(replace(panel, x=Axis(left, right), y=Axis(bottom, top)))
        else:
            panels.append(panel)
    return replace(figure, panels=tuple(panels))


def sort_panels(figure: Figure) -> list[Panel]:
    """Return the panels that have marks, in row-major order."""
    return sorted((panel for panel in figure.panels if panel.marks), key=lambda panel: panel.cell)


def _collect_colors(panels: Sequence[Panel]) -> set[int | str]:
    """Return the packed colors and the color strings of all marks in `panels`."""
    used_colors: set[int | str] = set()
    for panel in panels:
        for mark in panel.marks:
            colors = getattr(mark, "colors", getattr(mark, "color", ""))
            if isinstance(colors, str):
                used_colors.add(colors)
            else:
                used_colors.update(np.unique(colors).tolist())
    return used_colors


def _collect_legend_colors(legend: Legend | Colorbar) -> set[int | str]:
    """Return the packed colors and the color strings that `legend` explains."""
    if isinstance(legend, Colorbar):
        # The table's last color, for NaN, is the same in every color bar.
        return set(palette.build_color_table(legend.stops)[:-1].tolist())
    colors: set[int | str] = set()
    for entry in legend.entries:
        if entry.marker != "none":
            colors.add(entry.color)
        if isinstance(entry.marker, int) and entry.color.startswith("#"):
            colors.add(pack_color(entry.color))
    return colors


def _select_legends(panels: Sequence[Panel], legends: Legends) -> Legends:
    """Return the legends that explain a color used in `panels`."""
    used_colors = _collect_colors(panels)
    return tuple(legend for legend in legends if used_colors & _collect_legend_colors(legend))


def _arrange_in_grid(
    figure: Figure, panels: Sequence[Panel], *, column_count: int, panel_aspect: float
) -> Figure:
    """Return `panels` in a grid of equal cells, with the caption and legends of `figure`.

    The titles are kept, because they name the quantity of an axis with `hide_label`.
    """
    row_count = math.ceil(len(panels) / column_count)
    arranged_panels = []
    for index, panel in enumerate(panels):
        row, column = divmod(index, column_count)
        arranged_panels.append(replace(panel, cell=(row, column, 1, 1)))
    return Figure(
        caption=figure.caption,
        panels=tuple(arranged_panels),
        legends=_select_legends(panels, figure.legends),
        height_ratios=(1,) * row_count,
        width_ratios=(1,) * column_count,
        aspect=panel_aspect * row_count / column_count,
    )


def arrange_for_export(figure: Figure, settings: ExportSettings) -> Figure:
    """Return `figure` reduced to `settings.panel`, or rearranged for `settings.paper`.

    Raises:
        InputError: `settings.panel` exceeds the number of panels that have marks.
    """
    panels = sort_panels(figure)
    if settings.panel > len(panels):
        raise InputError(f"there is no panel {settings.panel}; the figure has {len(panels)}")
    if settings.panel:
        panel = panels[settings.panel - 1]
        labeled_panel = replace(
            panel, x=replace(panel.x, hide_label=False), y=replace(panel.y, hide_label=False)
        )
        aspect = _SINGLE_GRAPH_ASPECT if panel.camera else _SINGLE_PLOT_ASPECT
        return _arrange_in_grid(figure, [labeled_panel], column_count=1, panel_aspect=aspect)
    if settings.paper == "column" and panels:
        # Subtitles and heatmaps need the full width.
        if len(panels) <= _MAX_ONE_COLUMN_PANELS or any(panel.subtitle for panel in panels):
            return _arrange_in_grid(figure, panels, column_count=1, panel_aspect=_ONE_COLUMN_ASPECT)
        return _arrange_in_grid(figure, panels, column_count=2, panel_aspect=_TWO_COLUMN_ASPECT)
    return figure.to_wide_layout() if settings.paper == "slide" else figure


def build_filmstrip(
    frames: Mapping[int, Figure], panel_indices: Sequence[int], timeline_name: str
) -> Figure:
    """Return a grid with one row per panel and one column per frame.

    Args:
        frames: The figure at each value of the timeline.
        panel_indices: The indices into `Figure.panels` of the rows. Empty panels are omitted.
        timeline_name: The name of the setting that varies, shown under each `Panel.short_title`.
    """
    panels = []
    for panel_index in panel_indices:
        for timeline_value, frame in frames.items():
            panel = frame.panels[panel_index]
            if panel.marks:
                title = f"{panel.short_title}\n{timeline_name} {timeline_value}"
                panels.append(replace(panel, title=title))
    last_frame = frames[max(frames)]
    return _arrange_in_grid(
        last_frame, panels, column_count=len(frames), panel_aspect=_FILMSTRIP_ASPECT
    )
