"""Draws a panel's title, subtitle, ticks, axis labels and spines on matplotlib axes."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis

from explorer.core.axis import Axis
from explorer.core.figure import Panel
from explorer.core.styles import MUTED
from explorer.exporters.marks import resolve_color

_BORDER_COLOR = "#d5d8dd"
_NO_BREAK_SPACE = "\xa0"
_MIN_TITLE_COLUMNS = 10
_MIN_SUBTITLE_COLUMNS = 20

# In typographic points. Text is wrapped before the layout is known, so these are estimates.
_TITLE_MARGIN = 26
_TITLE_CHARACTER_WIDTH = 4.5
_TITLE_PADDING = 4
_SUBTITLE_MARGIN = 36
_SUBTITLE_CHARACTER_WIDTH = 3.66
_SUBTITLE_LINE_HEIGHT = 8.4
_AXIS_MARGIN = 30
_MIN_AXIS_LENGTH = 16
_TICK_CHARACTER_WIDTH = 3.9
_TICK_LABEL_GAP = 2
_TICK_LABEL_HEIGHT = 7.5


def draw_decorations(axes: Axes, panel: Panel, width: float, height: float) -> None:
    """Draw everything in `panel` but its marks. Call this before computing the page layout.

    Args:
        axes: The axes to draw on.
        panel: The panel to draw.
        width: The width of the panel's grid cell, in typographic points.
        height: The height of the panel's grid cell, in typographic points.
    """
    _draw_titles(axes, panel, width)
    axes.set(xlim=panel.x.get_limits(), ylim=panel.y.get_limits())
    _draw_axis(axes.xaxis, panel.x, width, is_horizontal=True)
    _draw_axis(axes.yaxis, panel.y, height, is_horizontal=False)
    if not panel.x.label:
        axes.spines["bottom"].set_color(_BORDER_COLOR)
    if not panel.y.label:
        axes.spines["left"].set_color(_BORDER_COLOR)
    for side in ("top", "right"):
        axes.spines[side].set(color=_BORDER_COLOR, visible=not panel.x.label)
    if panel.message:
        message = axes.text(0.5, 0.5, panel.message, ha="center", va="center", wrap=True)
        message.set(color=resolve_color(MUTED), transform=axes.transAxes, in_layout=False)


def _draw_titles(axes: Axes, panel: Panel, width: float) -> None:
    subtitle_columns = int((width - _SUBTITLE_MARGIN) / _SUBTITLE_CHARACTER_WIDTH)
    subtitle_lines = textwrap.wrap(panel.subtitle, max(subtitle_columns, _MIN_SUBTITLE_COLUMNS))
    title_columns = int((width - _TITLE_MARGIN) / _TITLE_CHARACTER_WIDTH)
    axes.set_title(
        _wrap_title(panel.title, max(title_columns, _MIN_TITLE_COLUMNS)),
        loc="left",
        fontweight="bold",
        pad=_TITLE_PADDING + _SUBTITLE_LINE_HEIGHT * len(subtitle_lines),
    )
    if subtitle_lines:
        subtitle = axes.annotate(
            "\n".join(subtitle_lines),
            xy=(0, 1),
            xytext=(0, 3),
            xycoords="axes fraction",
            textcoords="offset points",
        )
        subtitle.set(va="bottom", fontsize=6.5, linespacing=1.25, in_layout=False)


def _wrap_title(title: str, column_count: int) -> str:
    """Wrap each line of `title` to `column_count` characters, without breaking at " = "."""
    lines = title.replace(" = ", f"{_NO_BREAK_SPACE}={_NO_BREAK_SPACE}").splitlines()
    wrapped = "\n".join(textwrap.fill(line, column_count) for line in lines)
    return wrapped.replace(_NO_BREAK_SPACE, " ")


def _draw_axis(target: MatplotlibAxis, axis: Axis, length: float, is_horizontal: bool) -> None:
    """Set the label and ticks of `target`, skipping ticks whose labels would not fit `length`."""
    ticks = axis.compute_ticks() if axis.label else []
    if is_horizontal:
        max_label_length = max((len(label) for _, label in ticks), default=0)
        tick_extent = _TICK_CHARACTER_WIDTH * max_label_length + _TICK_LABEL_GAP
    else:
        tick_extent = _TICK_LABEL_HEIGHT
    stride = 1 + int(len(ticks) * tick_extent / max(length - _AXIS_MARGIN, _MIN_AXIS_LENGTH))
    ticks = ticks[::stride]
    target.set_ticks([position for position, _ in ticks], [label for _, label in ticks])
    target.set_label_text("" if axis.hide_label else axis.label)
