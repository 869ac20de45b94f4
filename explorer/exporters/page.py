"""Lays out a figure's caption, panels and legends on a matplotlib page."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from explorer.core.figure import Figure, GridCell
from explorer.core.jobs import raise_if_canceled
from explorer.core.styles import FOREGROUND, MUTED
from explorer.exporters.decorations import draw_decorations
from explorer.exporters.fonts import collect_characters, find_font_families
from explorer.exporters.legends import LEGEND_ROW_HEIGHT, add_legends
from explorer.exporters.marks import POINTS_PER_INCH, draw_marks, resolve_color
from explorer.views.common.page_layout import ExportSettings

# In inches. A slide is displayed 13.3 inches wide, which scales its 7-point font to 12 points.
PAPER_WIDTHS = {"column": 3.4, "page": 7.2, "slide": 8.0}
_SLIDE_HEIGHT = 4.5
_TOP_MARGIN = 0.04
_CAPTION_LEFT_OFFSET = 0.06
_CAPTION_TOP_OFFSET = 0.05
_CAPTION_LINE_HEIGHT = 0.125
_BASE_GRID_HEIGHT = 2.6
_SUBTITLE_HEIGHT = 0.8  # added once to a grid without a fixed aspect
_NARROW_SUBTITLE_HEIGHT = 0.6  # added for each subtitle on a narrow page with a fixed aspect
_NARROW_PAGE_WIDTH = 4

_CAPTION_CHARACTERS_PER_INCH = 18.2
_NOTEBOOK_DPI = 130

_RC_PARAMS_LOCK = threading.RLock()  # matplotlib's rcParams are shared by all threads
_RC_PARAMS = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.edgecolor": resolve_color(MUTED),
    "xtick.labelsize": 6.5,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.labelsize": 6.5,
    "ytick.major.size": 2.5,
    "ytick.major.width": 0.6,
    "text.color": resolve_color(FOREGROUND),
    "text.parse_math": False,  # a class named "$x$" is literal text
    "pdf.fonttype": 42,  # embedded TrueType
    "svg.fonttype": "none",
    "svg.hashsalt": "hopscope",
}


@contextmanager
def _use_export_style(font_families: Sequence[str]) -> Iterator[None]:
    styles = ["default", _RC_PARAMS, {"font.family": list(font_families)}]
    with _RC_PARAMS_LOCK, matplotlib.style.context(styles), warnings.catch_warnings():  # type: ignore[arg-type]
        # `find_font_families` reports the missing characters instead.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Page(MatplotlibFigure):
    """A matplotlib figure that keeps its fonts and style when saved, and displays in a notebook.

    Attributes:
        font_families: The font families, in fallback order.
        missing_characters: The characters of its text that no installed font contains.
    """

    font_families: Sequence[str] = ()
    missing_characters = ""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _use_export_style(self.font_families):
            super().savefig(*args, **kwargs)

    def to_bytes(self, file_format: str, dpi: float) -> bytes:
        """Return the page as the contents of a file in `file_format`, such as "png"."""
        buffer = io.BytesIO()
        self.savefig(buffer, format=file_format, dpi=dpi)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png", _NOTEBOOK_DPI)


@dataclass
class PageGeometry:
    """The layout of a page. The frames of an animation share one, so that the panels do not move.

    Attributes:
        top_margin: The height above the panels, in inches.
        bottom_margin: The height below the panels, in inches.
        axes_positions: The position of each panel's axes, keyed by the cells of all panels.
            It is empty until the first page is drawn.
    """

    top_margin: float = 0
    bottom_margin: float = 0
    axes_positions: dict[tuple[GridCell, ...], list[Bbox]] = field(default_factory=dict)


def draw_page(
    figure: Figure, settings: ExportSettings, shared_geometry: PageGeometry | None = None
) -> Page:
    """Render `figure` with matplotlib.

    Args:
        figure: The figure to render.
        settings: The paper size, and whether to include the caption.
        shared_geometry: The layout of an animation. The first call that receives it fills it in,
            and later calls reuse it.

    Returns:
        The page, with one `Axes` for each of `figure.panels`, in the same order.
    """
    fonts = find_font_families(collect_characters(figure))
    width = PAPER_WIDTHS[settings.paper]
    caption_lines = []
    if settings.sentence:
        caption_lines = textwrap.wrap(figure.caption, int(_CAPTION_CHARACTERS_PER_INCH * width))

    with _use_export_style(fonts.families):
        page = Page(figsize=(width, 1))  # the height depends on the legends
        page.font_families = fonts.families
        page.missing_characters = fonts.missing_characters
        FigureCanvasAgg(page)
        legend_height = add_legends(page, figure.legends)

        geometry = shared_geometry or PageGeometry()
        if not geometry.axes_positions:
            is_animation = shared_geometry is not None
            _set_margins(geometry, len(caption_lines), legend_height, is_animation)
        margin_height = geometry.top_margin + geometry.bottom_margin
        if settings.paper == "slide":
            grid_height = _SLIDE_HEIGHT - margin_height
        else:
            grid_height = _compute_grid_height(figure, width)
        height = grid_height + margin_height
        page.set_figheight(height)

        page.text(
            _CAPTION_LEFT_OFFSET / width,
            1 - _CAPTION_TOP_OFFSET / height,
            "\n".join(caption_lines),
            va="top",
            linespacing=1.3,
        )
        _add_axes(page, figure, grid_height)

        cells = tuple(panel.cell for panel in figure.panels)
        if cells not in geometry.axes_positions:
            grid_rect = (0, geometry.bottom_margin / height, 1, grid_height / height)
            ConstrainedLayoutEngine(rect=grid_rect).execute(page)
            geometry.axes_positions[cells] = [axes.get_position() for axes in page.axes]
        positions = geometry.axes_positions[cells]
        for axes, panel, position in zip(page.axes, figure.panels, positions, strict=True):
            axes.set_position(position)
            draw_marks(axes, panel)
    return page


def _set_margins(
    geometry: PageGeometry, caption_line_count: int, legend_height: float, is_animation: bool
) -> None:
    if is_animation:
        # Other frames may need one more line of caption and one more row of legends.
        legend_height += LEGEND_ROW_HEIGHT
        if caption_line_count:
            caption_line_count += 1
    geometry.top_margin = _TOP_MARGIN + _CAPTION_LINE_HEIGHT * caption_line_count
    geometry.bottom_margin = legend_height


def _compute_grid_height(figure: Figure, page_width: float) -> float:
    """Return the height of the panel grid in inches."""
    subtitle_count = sum(1 for panel in figure.panels if panel.subtitle)
    if figure.aspect:
        height = page_width * figure.aspect
        if page_width < _NARROW_PAGE_WIDTH:
            height += _NARROW_SUBTITLE_HEIGHT * subtitle_count
    else:
        height = _BASE_GRID_HEIGHT + max(len(figure.height_ratios), 2)  # one inch for each row
        if subtitle_count:
            height += _SUBTITLE_HEIGHT
    return height


def _add_axes(page: Page, figure: Figure, grid_height: float) -> None:
    """Add an `Axes` with its decorations for each panel of `figure`."""
    height_ratios = figure.height_ratios
    width_ratios = figure.width_ratios
    row_count = len(height_ratios)
    column_count = len(width_ratios)
    outer_grid = page.add_gridspec(row_count, 1, height_ratios=height_ratios)
    shared_grid = outer_grid[:].subgridspec(
        row_count, column_count, height_ratios=height_ratios, width_ratios=width_ratios
    )
    # With a grid for each row, the axis labels of one row do not narrow the panels of the others.
    row_grids = [
        outer_grid[row].subgridspec(1, column_count, width_ratios=width_ratios)
        for row in range(row_count)
    ]
    cells = [panel.cell for panel in figure.panels]
    uses_shared_grid = bool(figure.aspect) or any(row_span > 1 for _, _, row_span, _ in cells)

    for panel in figure.panels:
        raise_if_canceled()
        row, column, row_span, column_span = panel.cell
        rows = slice(row, row + row_span)
        columns = slice(column, column + column_span)
        subplot_spec = (
            shared_grid[rows, columns] if uses_shared_grid else row_grids[row][0, columns]
        )
        width_fraction = sum(width_ratios[columns]) / sum(width_ratios)
        height_inches = grid_height * sum(height_ratios[rows]) / sum(height_ratios)
        draw_decorations(
            page.add_subplot(subplot_spec),
            panel,
            width=POINTS_PER_INCH * page.get_figwidth() * width_fraction,
            height=POINTS_PER_INCH * height_inches,
        )
