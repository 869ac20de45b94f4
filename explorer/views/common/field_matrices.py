"""Panels with the adjacency matrix and the attribute matrix of a receptive field."""

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import Colorbar, Image, Panel
from explorer.core.graph import Graph
from explorer.core.styles import pack_color
from explorer.structure.ranking import PADDING_NODE, get_node_channels
from explorer.structure.receptive_fields import gather_node_tensor
from explorer.views.common import palette
from explorer.views.common.root_field import RootField

_MAX_CHANNELS = 32
_MAX_NODE_TICKS = 16
_MAX_CHANNEL_TICKS = 6
_MAX_NODE_NAME_LENGTH = 10
_MAX_CHANNEL_NAME_LENGTH = 9
_ZERO_CELL_COLOR = 0x229AA0A8  # A translucent gray.


def build_adjacency_panel(graph: Graph, field: RootField) -> Panel:
    """Return the adjacency matrix of `field`, with rows and columns in rank order."""
    size = len(field.node_indices)
    colors = np.where(field.edge_labels, pack_color(palette.BLUE), _ZERO_CELL_COLOR)
    ticks = _subsample_ticks([str(rank) for rank in range(1, size + 1)], _MAX_NODE_TICKS)
    return Panel(
        title="Adjacency (arbitrary tie-break)" if field.has_unresolved_tie else "Adjacency",
        cell=(1, 0, 1, 2),
        marks=(Image(colors.astype(np.uint32), field.edge_labels > 0),),
        x=Axis(low=-0.5, high=size - 0.5, label="Rank", tick_labels=ticks),
        y=_build_node_axis(graph, field),
    )


def build_attribute_panel(graph: Graph, field: RootField) -> tuple[Panel, Colorbar]:
    """Return the attribute matrix of `field` and its color bar.

    If there are many channels, only those with the largest L1 norm in the field are shown.
    """
    channels, channel_names = get_node_channels(graph)
    values = gather_node_tensor(channels, field.node_indices)
    channel_norms = abs(values).sum(axis=0)
    columns = np.sort(np.argsort(-channel_norms, kind="stable")[:_MAX_CHANNELS])
    values = values[:, columns]
    title = "Attributes"
    if len(columns) < len(channel_names):
        title += f" (top {len(columns)} of {len(channel_names):,})"

    max_magnitude = float(abs(values).max()) or 1.0
    is_signed = values.min() < 0
    colorbar = Colorbar(
        title="Attribute value",
        low=-max_magnitude if is_signed else 0,
        high=max_magnitude,
        stops=palette.DIVERGING if is_signed else palette.SEQUENTIAL,
    )
    colors = np.where(
        values == 0, np.uint32(_ZERO_CELL_COLOR), palette.map_colors(values, colorbar)
    )
    # A one-hot channel is named "column = category". Its tick shows only the category.
    tick_names = [
        palette.truncate_text(channel_names[column].rpartition(" = ")[2], _MAX_CHANNEL_NAME_LENGTH)
        for column in columns
    ]
    ticks = _subsample_ticks(tick_names, _MAX_CHANNEL_TICKS)
    panel = Panel(
        title=title,
        cell=(1, 2, 1, 2),
        marks=(Image(colors, values),),
        x=Axis(low=-0.5, high=len(columns) - 0.5, label="Channel", tick_labels=ticks),
        y=_build_node_axis(graph, field),
    )
    return panel, colorbar


def _build_node_axis(graph: Graph, field: RootField) -> Axis:
    """Return a downward axis with the names of the field's nodes, and a dash for padding."""
    names = [
        "–"
        if node == PADDING_NODE
        else palette.truncate_text(graph.get_display_name(node), _MAX_NODE_NAME_LENGTH)
        for node in field.node_indices
    ]
    ticks = _subsample_ticks(names, _MAX_NODE_TICKS)
    return Axis(low=len(names) - 0.5, high=-0.5, label="Node, by rank", tick_labels=ticks)


def _subsample_ticks(names: list[str], max_count: int) -> tuple[tuple[int, str], ...]:
    """Return at most `max_count` evenly spaced (index, name) pairs."""
    return tuple(enumerate(names))[:: 1 + (len(names) - 1) // max_count]
