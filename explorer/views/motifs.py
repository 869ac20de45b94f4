"""The most frequent receptive fields, and those that activate each PATCHY-SAN filter most."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Figure,
    GridCell,
    HitRegion,
    Legend,
    LegendEntry,
    Panel,
    Points,
    Segments,
    Text,
)
from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Option
from explorer.core.styles import FOREGROUND, HOLLOW_CIRCLE, MUTED
from explorer.structure.motifs import (
    Motif,
    count_motifs,
    find_frequent_motifs,
    find_top_activating_motifs,
)
from explorer.structure.ranking import rank_nodes
from explorer.structure.receptive_fields import ReceptiveFieldSettings
from explorer.training.run import Fold
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    build_graph_panel,
    format_count,
    get_node_layout,
)
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import CROSS_VALIDATION_JOB
from explorer.views.common.scene import Scene
from explorer.views.common.view import View

_FREQUENT_MOTIF_COUNT = 8
_MOTIFS_PER_ROW = 4
_MOTIFS_PER_FILTER = 2
_FILTERS_PER_ROW = 4
_MAX_GRAPH_NAME_LENGTH = 40
_FILTERS_CELL = (1, 0, 1, 2)
# Lengths in a gallery, in which each motif occupies a unit square.
_MOTIF_RADIUS = 0.37
_ROW_SPACING = 1.25
_FILTER_GAP = 0.7


class _FrequentMotifs(NamedTuple):
    """The gallery of the most frequent motifs, and a caption with their counts."""

    panel: Panel
    caption: str


class _TrainedFilters(NamedTuple):
    """A fold with PATCHY-SAN filters, its field settings, and its validation score's sort key."""

    fold: Fold
    settings: ReceptiveFieldSettings
    sort_key: float


def _build_gallery_panel(
    graph: Graph,
    motifs: Sequence[Motif],
    centers: np.ndarray,
    *,
    labels: Sequence[Text],
    color_by_class: bool,
    marker_size: float,
    title: str,
    cell: GridCell,
    camera: str,
) -> Panel:
    """Return a panel that draws each motif around its row of `centers`, with its root circled."""
    xy = np.vstack(
        [
            _MOTIF_RADIUS * motif.positions + center
            for motif, center in zip(motifs, centers, strict=True)
        ]
    )
    root_rows = np.cumsum([0, *(len(motif.positions) for motif in motifs)])[:-1]
    endpoints = np.vstack(
        [
            np.argwhere(np.triu(motif.edge_labels)) + root_row
            for motif, root_row in zip(motifs, root_rows, strict=True)
        ]
    )
    nodes = np.concatenate([motif.node_indices for motif in motifs])
    style_codes = graph.labels.codes[nodes] if color_by_class else np.zeros(len(nodes), int)
    colors, shapes = palette.compute_marker_styles(style_codes)
    min_x, min_y = centers.min(axis=0)
    max_x, max_y = centers.max(axis=0)
    return Panel(
        title=title,
        cell=cell,
        marks=(
            Segments(xy=xy, endpoints=endpoints, color=MUTED, opacity=0.8),
            Points(xy=xy, colors=colors, shapes=shapes, size=marker_size),
            Points(xy=xy[root_rows], colors=FOREGROUND, shapes=HOLLOW_CIRCLE, size=marker_size + 5),
            *labels,
        ),
        x=Axis(min_x - 0.55, max_x + 0.55),
        y=Axis(min_y - 0.55, max_y + 0.75),
        camera=camera,
        regions=tuple(
            _build_motif_region(graph, motif, center)
            for motif, center in zip(motifs, centers, strict=True)
        ),
    )


def _build_motif_region(graph: Graph, motif: Motif, center: np.ndarray) -> HitRegion:
    """Return a region in which a click selects one occurrence of `motif`, root first."""
    text = f"It occurs around {format_count(len(motif.roots), 'root')}"
    settings = {}
    if graph.collection:
        text += f" in {format_count(len(np.unique(graph.membership[motif.roots])), 'graph')}"
        settings["member"] = str(graph.collection.ids[graph.membership[motif.node_indices[0]]])
    x, y = center
    return HitRegion(
        x=(x - 0.5, x + 0.5),
        y=(y - 0.5, y + 0.5),
        text=f"{text}. Click to select an occurrence.",
        nodes=motif.node_indices,
        settings=settings,
    )


def _build_frequent_motifs(graph: Graph, labeling: str, size: int) -> Job[_FrequentMotifs]:
    """Count the motifs among the receptive fields of `size` nodes, and draw the most frequent."""
    ranking = yield from rank_nodes(graph, labeling)
    counts = yield from count_motifs(graph, ranking, size)
    motifs = find_frequent_motifs(counts, _FREQUENT_MOTIF_COUNT)
    rows, columns = np.divmod(np.arange(len(motifs)), _MOTIFS_PER_ROW)
    centers = np.column_stack([columns, -_ROW_SPACING * rows])
    panel = _build_gallery_panel(
        graph,
        motifs,
        centers,
        labels=[
            Text(x=x, y=y + 0.58, text=f"{len(motif.roots):,} ×", color=MUTED)
            for motif, (x, y) in zip(motifs, centers, strict=True)
        ],
        color_by_class=graph.class_count > 0 and not counts.is_structure_only,
        marker_size=7,
        title="Most frequent receptive fields",
        cell=(0, 0, 1, 1),
        camera="frequent",
    )

    is_sample = len(counts.motif_ids) < graph.node_count
    noun = "sampled receptive field" if is_sample else "receptive field"
    caption = (
        f"{format_count(counts.motif_ids.max() + 1, 'distinct motif')} in "
        f"{format_count(len(counts.motif_ids), noun)} of size k = {size}"
    )
    if counts.is_structure_only:
        caption += ", by structure only"
    caption += f". The most frequent occurs {format_count(len(motifs[0].roots), 'time')}."
    return _FrequentMotifs(panel, caption)


def _build_filters_panel(graph: Graph, settings: ReceptiveFieldSettings, fold: Fold) -> Job[Panel]:
    """Build a gallery of the motifs that activate each filter of `fold` most."""
    assert fold.filters is not None
    ranking = yield from rank_nodes(graph, settings.labeling)
    counts = yield from count_motifs(graph, ranking, settings.size, always_use_attributes=True)
    motifs_by_filter = find_top_activating_motifs(graph, counts, fold.filters, _MOTIFS_PER_FILTER)
    rows, columns = np.divmod(np.arange(len(motifs_by_filter)), _FILTERS_PER_ROW)
    origins = np.column_stack([(_MOTIFS_PER_FILTER + _FILTER_GAP) * columns, -_ROW_SPACING * rows])
    centers = np.array(
        [
            (x + index, y)
            for (x, y), motifs in zip(origins, motifs_by_filter, strict=True)
            for index in range(len(motifs))
        ]
    )
    return _build_gallery_panel(
        graph,
        [motif for motifs in motifs_by_filter for motif in motifs],
        centers,
        labels=[
            Text(x=x + 0.5, y=y + 0.56, text=f"filter {number}", color=MUTED, size=10)
            for number, (x, y) in enumerate(origins, 1)
        ],
        color_by_class=graph.class_count > 0,
        marker_size=5,
        title="Top-activating receptive fields of each learned filter",
        cell=_FILTERS_CELL,
        camera="learned",
    )


def _find_best_filters(scene: Scene) -> _TrainedFilters | None:
    """Return the filters of the fold with the best validation score, or None if there are none."""
    candidates = [
        _TrainedFilters(
            fold=fold,
            settings=result.field_settings,
            sort_key=result.metric.get_sort_key(fold.validation_score),
        )
        for result in scene.cross_validations
        for fold in result.finished_folds
        if fold.filters is not None
    ]
    return max(candidates, key=lambda candidate: candidate.sort_key, default=None)


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    settings = scene.settings[ReceptiveFieldSettings]
    layout = get_node_layout(scene)
    frequent_panel, caption = scene.require_result(
        _build_frequent_motifs, graph, settings.labeling, settings.size
    )
    colors, shapes = palette.compute_marker_styles(layout.graph.labels.codes)
    graph_panel = build_graph_panel(
        scene=scene,
        layout=layout,
        title=palette.truncate_text(layout.graph.name, _MAX_GRAPH_NAME_LENGTH),
        cell=(0, 1, 1, 1),
        colors=colors,
        shapes=shapes,
    )
    panels = [frequent_panel, graph_panel]
    height_ratios: tuple[int, ...] = (1,)
    filters = _find_best_filters(scene)
    if filters:
        panels.append(
            scene.require_result(_build_filters_panel, graph, filters.settings, filters.fold)
        )
        caption += (
            " The filters are from the fold with the best validation score, with "
            f"k = {filters.settings.size}."
        )
        height_ratios = (2, 3)
    elif graph.collection:
        message = "Cross-validate PATCHY-SAN to see what activates its filters."
        panels.append(Panel("Learned filters", _FILTERS_CELL, message=message))
        height_ratios = (4, 1)

    legends = []
    if graph.class_count:
        legends.append(palette.build_legend(graph.label_column, graph.labels, "unlabeled"))
    legends.append(Legend("", (LegendEntry("root, or selected", FOREGROUND, HOLLOW_CIRCLE),)))
    return Figure(
        caption=caption,
        panels=tuple(panels),
        legends=tuple(legends),
        height_ratios=height_ratios,
        width_ratios=(3, 2),
    )


def _adjust_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    """Hide the settings of the node sequence, because motifs are counted around all nodes."""
    return {"width": None, "stride": None}


VIEW = View(
    name="motifs",
    title="Motifs",
    order=31,
    description="Click a motif to select the nodes of one of its occurrences in every tab.",
    settings=(ReceptiveFieldSettings(width=12), LayoutSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    parent="fields",
    collection_job=CROSS_VALIDATION_JOB,
    get_job_usage=lambda _: JobUsage.OPTIONAL_RESULT,
    required_job_settings={"classifiers": ("patchy-san",)},
)
