"""Panels for readouts: the internal values that some models report during training."""

from collections.abc import Sequence

import numpy as np

from explorer.core.figure import Colorbar, GridCell, Panel
from explorer.training.run import Run
from explorer.views.common import palette
from explorer.views.common.drawing import build_graph_panel, get_node_layout
from explorer.views.common.heatmap import build_heatmap
from explorer.views.common.scene import Scene

_FRACTION_COLORBAR = Colorbar(title="fraction", low=0, high=1, stops=palette.BLUES)


def _build_filter_weight_panel(
    title: str, cell: GridCell, weights: np.ndarray, filter_names: Sequence[str]
) -> Panel:
    """Return a heatmap of the fractions `weights`, of shape (layer_count, filter_count)."""
    cell_labels = [[f"{weight:.0%}" for weight in layer_weights] for layer_weights in weights]
    return build_heatmap(
        title=title,
        cell=cell,
        values=weights,
        colorbar=_FRACTION_COLORBAR,
        texts=cell_labels,
        rows=("Layer", [str(index + 1) for index in range(len(weights))]),
        columns=("Filter", filter_names),
    )


def build_readout_panels(
    scene: Scene, runs: Sequence[Run], row: int
) -> tuple[list[Panel], list[Colorbar]]:
    """Return a panel for each run that has a readout, and the panels' distinct color bars.

    Each panel is in the grid row `row` and in its run's column. A single panel spans both columns.
    """
    readouts_by_column = {}
    for column, run in enumerate(runs):
        readout = run.config.model.readout
        if readout and readout.title in run.readouts:
            readouts_by_column[column] = readout
    panels = []
    colorbars = []
    for column, readout in readouts_by_column.items():
        run = runs[column]
        values = run.readouts[readout.title]
        title = f"{run.title}: {readout.title}"
        cell = (row, column, 1, 1) if len(readouts_by_column) > 1 else (row, 0, 1, 2)
        if readout.names:
            colorbar = _FRACTION_COLORBAR
            panel = _build_filter_weight_panel(title, cell, values, readout.names)
        else:
            colorbar = palette.fit_colorbar(readout.title, values)
            colors = palette.map_colors(values, colorbar)
            layout = get_node_layout(scene)
            panel = build_graph_panel(
                scene, layout, title=title, cell=cell, colors=colors, values=values
            )
        panels.append(panel)
        colorbars.append(colorbar)
    return panels, list(dict.fromkeys(colorbars))
