"""The WL round that views display, and the color refinement that they share."""

from dataclasses import dataclass

from explorer.core.settings import option
from explorer.structure.color_refinement import ColorRefinement, WlSettings
from explorer.structure.two_fwl import run_wl_test
from explorer.views.common.scene import Scene


@dataclass(frozen=True)
class WLDisplaySettings:
    """The displayed round, and the second graph of a collection."""

    rounds: int = option(
        2,
        "Round",
        "A new color encodes a node's previous color and the multiset of its neighbors' previous "
        "colors.",
        bounds=(0, 50_000_000),
        slider_values=(0, 1, 2),
    )
    versus: str = option(
        "",
        "Versus",
        "The id of the graph to compare with.",
        is_applicable=lambda _: False,  # The window sets it through the graph table.
    )


def request_refinement(scene: Scene) -> ColorRefinement | None:
    """Return the WL colors of the scene's graph, or None if no round is computed yet."""
    return scene.request_result(run_wl_test, scene.graph, scene.settings[WlSettings])
