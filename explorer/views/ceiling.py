"""The WL ceiling in each round, and the label conflicts that limit it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Curve,
    Figure,
    HitRegion,
    Legend,
    Mark,
    Panel,
    Text,
    VerticalLine,
)
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.core.settings import Option
from explorer.core.styles import MUTED
from explorer.structure.ceiling import AccuracyCeiling, compute_wl_ceiling
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    build_graph_panel,
    format_count,
    get_node_layout,
)
from explorer.views.common.scene import Scene
from explorer.views.common.view import View
from explorer.views.common.wl_settings import WLDisplaySettings

_MAX_LISTED_CONFLICTS = 9
_NAMED_ITEM_COUNT = 2
_MAX_ID_LENGTH = 14
_MAX_CLASS_NAME_LENGTH = 12
_MAX_GRAPH_NAME_LENGTH = 50
# The bound is uninformative if at least this fraction of the items has a unique color.
_UNINFORMATIVE_SINGLETON_FRACTION = 0.9
_CEILING_TITLES = ("structure only", "with features")


class _RoundSummary(NamedTuple):
    """One ceiling in one round.

    Attributes:
        conflicts_panel: The list of equivalence classes with more than one label.
        bound: The upper bound on the accuracy.
        singleton_fraction: The fraction of the items that have a unique color.
    """

    conflicts_panel: Panel
    bound: float
    singleton_fraction: float


def _summarize_round(ceiling: AccuracyCeiling, round_index: int, column: int) -> Job[_RoundSummary]:
    """Summarize `ceiling` in one round. `column` is its index in `_CEILING_TITLES` and the grid."""
    yield Progress("Listing label conflicts")
    conflicts = ceiling.find_conflicts(round_index)
    return _RoundSummary(
        conflicts_panel=_build_conflicts_panel(ceiling.graph, conflicts, column),
        bound=ceiling.compute_bound(round_index),
        singleton_fraction=ceiling.compute_singleton_fraction(round_index),
    )


def _build_conflicts_panel(graph: Graph, conflicts: list[np.ndarray], column: int) -> Panel:
    """Return a clickable list of the first `conflicts`, each an array of item indices."""
    title = f"Label conflicts: {_CEILING_TITLES[column]}"
    cell = (1, column, 1, 1)
    if not conflicts:
        return Panel(title, cell, message="None in this round.")
    marks: list[Mark] = []
    regions = []
    for row, item_indices in enumerate(conflicts[:_MAX_LISTED_CONFLICTS]):
        examples = _select_examples(graph, item_indices)
        text = _format_conflict(graph, examples, len(item_indices))
        marks.append(Text(x=0, y=row, text=text, anchor=(0, 0.5), size=12))
        regions.append(_build_conflict_region(graph, item_indices, examples, row))
    if len(conflicts) > _MAX_LISTED_CONFLICTS:
        text = f"and {len(conflicts) - _MAX_LISTED_CONFLICTS:,} more groups"
        marks.append(
            Text(x=0, y=_MAX_LISTED_CONFLICTS, text=text, color=MUTED, anchor=(0, 0.5), size=12)
        )
    return Panel(
        title=title,
        cell=cell,
        marks=tuple(marks),
        x=Axis(-0.02, 1),
        y=Axis(_MAX_LISTED_CONFLICTS + 0.6, -0.6),
        regions=tuple(regions),
    )


def _select_examples(graph: Graph, item_indices: np.ndarray) -> np.ndarray:
    """Return the first two of `item_indices` that have different labels."""
    labels = (graph.collection or graph).labels
    if labels.names:
        _, first_occurrences = np.unique(labels.codes[item_indices], return_index=True)
        item_indices = item_indices[np.sort(first_occurrences)]
    return item_indices[:_NAMED_ITEM_COUNT]


def _format_conflict(graph: Graph, examples: np.ndarray, item_count: int) -> str:
    """Format a conflict among `item_count` items as the ids and labels of its `examples`."""
    items = graph.collection or graph
    names = []
    for index in examples:
        if items.labels.names:
            item_id = palette.truncate_text(str(items.ids[index]), _MAX_ID_LENGTH)
            class_name = palette.truncate_text(items.labels.get_name(index), _MAX_CLASS_NAME_LENGTH)
            names.append(f"{item_id} ({class_name})")
        else:
            names.append(palette.truncate_text(str(items.ids[index])))
    text = ", ".join(names)
    if item_count > _NAMED_ITEM_COUNT:
        text += f" and {item_count - _NAMED_ITEM_COUNT:,} more"
    return text


def _build_conflict_region(
    graph: Graph, item_indices: np.ndarray, examples: np.ndarray, row: int
) -> HitRegion:
    """Return a region that selects the conflicting nodes, or displays the two example graphs."""
    y_interval = (row - 0.5, row + 0.5)
    if not graph.collection:
        return HitRegion(
            x=(0, 1), y=y_interval, text="Click to select these nodes.", nodes=item_indices
        )
    first_id, second_id = graph.collection.ids[examples].tolist()
    return HitRegion(
        x=(0, 1),
        y=y_interval,
        text="Click to show these two graphs.",
        nodes=item_indices[:0],  # Clears the selection.
        settings={"member": first_id, "versus": second_id},
    )


def _require_ceilings(scene: Scene) -> list[AccuracyCeiling]:
    """Return the ceilings without and with features."""
    return [
        scene.require_result(compute_wl_ceiling, scene.graph, use_features)
        for use_features in (False, True)
    ]


def _get_last_round(ceilings: list[AccuracyCeiling]) -> int:
    """Return the last round in which any of `ceilings` has a bound, but at least 1."""
    return max(1, *(len(ceiling.bounds) - 1 for ceiling in ceilings))


def _build_bounds_panel(ceilings: list[AccuracyCeiling], round_index: int) -> Panel:
    last_round = _get_last_round(ceilings)
    marks: list[Mark] = [VerticalLine(round_index)]
    for index, ceiling in enumerate(ceilings):
        bounds = np.pad(ceiling.bounds, (0, last_round + 1 - len(ceiling.bounds)), "edge")
        marks.append(
            Curve(
                x=np.arange(last_round + 1),
                y=100 * bounds,
                color=palette.MODEL_COLORS[index],
                dashed=index == 0,
            )
        )
    return Panel(
        title="WL ceiling",
        cell=(0, 1, 1, 1),
        marks=tuple(marks),
        x=Axis(low=0, high=last_round, label="Round", integer_ticks=True),
        y=Axis(0, 104, "Maximum accuracy (%)"),
    )


def _build_caption(
    graph: Graph, item_count: int, round_index: int, summaries: list[_RoundSummary]
) -> str:
    structure_only, with_features = summaries
    items = format_count(item_count, "graph" if graph.collection else "training or validation node")
    caption = (
        f"In round {round_index}, the accuracy of message passing on {items} is at most "
        f"{structure_only.bound:.1%} from structure only, and {with_features.bound:.1%} with "
        "features."
    )
    if graph.collection and not graph.collection.labels.names:
        return f"{caption} Without labels, each graph is a separate class."
    if with_features.singleton_fraction < _UNINFORMATIVE_SINGLETON_FRACTION:
        return caption
    if structure_only.singleton_fraction >= _UNINFORMATIVE_SINGLETON_FRACTION:
        subject = "Both are"
    else:
        subject = "The latter is"
    return (
        f"{caption} {subject} uninformative: {with_features.singleton_fraction:.0%} have a "
        "unique color."
    )


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    layout = get_node_layout(scene)
    ceilings = _require_ceilings(scene)
    round_index = min(scene.settings[WLDisplaySettings].rounds, _get_last_round(ceilings))
    summaries = [
        scene.require_result(_summarize_round, ceiling, round_index, column)
        for column, ceiling in enumerate(ceilings)
    ]
    colors, shapes = palette.compute_marker_styles(layout.graph.labels.codes)
    graph_panel = build_graph_panel(
        scene=scene,
        layout=layout,
        title=palette.truncate_text(layout.graph.name, _MAX_GRAPH_NAME_LENGTH),
        cell=(0, 0, 1, 1),
        colors=colors,
        shapes=shapes,
    )
    legends: list[Legend] = []
    if graph.class_count:
        legends.append(palette.build_legend(graph.label_column, graph.labels, "unlabeled"))
    legends.append(palette.build_model_legend(_CEILING_TITLES))
    return Figure(
        caption=_build_caption(graph, len(ceilings[0].item_indices), round_index, summaries),
        panels=(
            graph_panel,
            _build_bounds_panel(ceilings, round_index),
            *(summary.conflicts_panel for summary in summaries),
        ),
        legends=tuple(legends),
        height_ratios=(5, 4),
        width_ratios=(1, 1),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    last_round = _get_last_round(_require_ceilings(scene))
    return {"rounds": replace(options["rounds"], slider_values=range(last_round + 1))}


VIEW = View(
    name="ceiling",
    title="Ceiling",
    order=21,
    description=(
        "Any message-passing network gives the same prediction to items that WL does not "
        "distinguish. The ceiling assigns each such group its majority label. It is in-sample: an "
        "upper bound, not an estimate of test accuracy.\n\n"
        "A network of L layers is bounded by round L or, if it normalizes by the neighbors' "
        "degrees as GCN does, by round L + 1. Edge weights act as edge labels."
    ),
    settings=(WLDisplaySettings(), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    timeline="rounds",
    parent="wl",
)
