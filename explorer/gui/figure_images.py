"""Render the current figure to encoded images, for the export preview and the clipboard."""

from collections.abc import Sequence
from typing import Any

from explorer.core.jobs import Job, Progress
from explorer.project import Project
from explorer.views.common.page_layout import ExportSettings
from explorer.views.common.scene import Computation


def render_figure_images(
    project: Project,
    cached_results: dict[Computation, Any],
    image_formats: Sequence[str],
    size_pixels: float,
) -> Job[dict[str, bytes]]:
    """Render the export figure of `project`, and return the encoded image by format.

    Args:
        project: The project whose current view is rendered.
        cached_results: The computations that need not run again. New results are added to it.
        image_formats: Matplotlib format names, such as "png".
        size_pixels: The length of the longer side of the image.
    """
    figure = yield from project.build_export_figure(cached_results)
    yield Progress("Rendering the figure")
    from explorer.exporters.page import draw_page

    page = draw_page(figure, project.settings[ExportSettings])
    dpi = size_pixels / max(page.get_size_inches())
    return {image_format: page.to_bytes(image_format, dpi) for image_format in image_formats}
