"""The Filters view: GFD scores, the selected filter's embedding, and an evaluation by training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis, format_number
from explorer.core.figure import Colorbar, Figure, HitRegion, Legend, Mark, Panel, Points
from explorer.core.graph import Graph
from explorer.core.jobs import Job
from explorer.core.settings import Option, option
from explorer.core.styles import FOREGROUND, HOLLOW_CIRCLE
from explorer.experiments.filter_evaluation import (
    PROBE_MODELS,
    FilterEvaluation,
    compute_spearman_correlation,
    evaluate_filters,
)
from explorer.propagation.filter_specs import FilterSpec, PropagationSettings
from explorer.propagation.filters import build_filter
from explorer.propagation.gfd import (
    SCORABLE_FILTERS,
    FilterScores,
    build_candidate_specs,
    score_filters,
)
from explorer.propagation.projection import project_features
from explorer.tasks import create_task
from explorer.training.runner import get_training_error
from explorer.views.common import palette
from explorer.views.common.drawing import build_selection_markers, fit_embedding_axes, format_count
from explorer.views.common.filter_styles import (
    SCORE_LEGEND_ENTRIES,
    build_score_axis,
    build_score_heatmap,
    get_filter_style,
)
from explorer.views.common.heatmap import build_cell_region, build_heatmap
from explorer.views.common.run_selection import adjust_filter_options
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import format_score_axis_label, to_axis_units
from explorer.views.common.view import View

_MAX_CLASSES = 30
_MAX_CLASS_NAME_LENGTH = 16
_SINGLE_HOP_FILTERS = ("row", "symmetric", "column", "lazy", "high-pass")

_HEATMAP_CELL = (0, 0, 1, 1)
_EMBEDDING_CELL = (0, 1, 1, 1)
_EVALUATION_CELL = (1, 0, 1, 1)
_CLASS_PAIR_CELL = (1, 1, 1, 1)


@dataclass(frozen=True)
class ScoreTableSettings:
    """The size of the table of GFD scores."""

    orders: int = option(
        6,
        "Highest order",
        "The filter order of the table's last column.",
        bounds=(1, 12),
        slider_values=range(1, 13),
    )


@dataclass(frozen=True)
class FilterEvaluationSettings:
    """Whether to train a model with each candidate filter, and which model."""

    probe_model: str = option(
        "sgc",
        "Probe model",
        "linear: a linear classifier of F·X. GCN-2: two layers of hidden size 16, each with F.",
        choices=tuple(PROBE_MODELS),
        choice_labels=("linear", "GCN-2"),
    )
    run_filter_evaluation: bool = option(
        False,
        "Train the candidates",
        "Train with every filter of the table, and plot the validation score against the GFD "
        "score.",
        button=True,
    )


class _Embedding(NamedTuple):
    xy: np.ndarray
    x: Axis
    y: Axis


def _compute_embedding(graph: Graph, filter_spec: FilterSpec) -> Job[_Embedding]:
    """Filter the features' projection onto two discriminant axes."""
    projection = yield from project_features(graph, True, filter_spec)
    xy = build_filter(graph, filter_spec)(projection).astype(np.float32)
    x, y = fit_embedding_axes(xy)
    return _Embedding(xy, x, y)


def _build_embedding_panel(scene: Scene, filter_spec: FilterSpec) -> Panel:
    graph = scene.graph
    title = f"The features under {filter_spec.title}"
    embedding = scene.request_result(_compute_embedding, graph, filter_spec)
    if embedding is None:
        return Panel(title, _EMBEDDING_CELL)
    colors, shapes = palette.get_column_styles(graph.labels)
    points = Points(
        xy=embedding.xy, colors=colors, shapes=shapes, nodes=graph.node_indices, values=graph.labels
    )
    return Panel(
        title=title,
        cell=_EMBEDDING_CELL,
        marks=(points, build_selection_markers(embedding.xy, scene.selection.array)),
        x=embedding.x,
        y=embedding.y,
        camera=f"filtered {filter_spec}",
    )


def _get_class_names(graph: Graph, table: FilterScores) -> list[str]:
    return [graph.labels.names[code] for code in table.scored_nodes.classes]


def _build_class_pair_panel(
    graph: Graph, table: FilterScores, filter_spec: FilterSpec
) -> tuple[Panel, Colorbar]:
    """Return the lower triangle of the class pairs' Fisher scores, and its color bar."""
    scored_nodes = table.scored_nodes
    scores = table.pair_scores[table.specs.index(filter_spec)]
    class_names = _get_class_names(graph, table)
    first_classes, second_classes = np.triu_indices(len(class_names), 1)
    class_count = min(len(class_names), _MAX_CLASSES)
    values = np.full((class_count - 1, class_count - 1), np.nan)
    cell_labels = np.full(values.shape, "", object)
    regions = []
    pairs = zip(first_classes.tolist(), second_classes.tolist(), scores, strict=True)
    for first, second, score in pairs:
        if second >= class_count:
            continue
        row, column = second - 1, first
        values[row, column] = score
        cell_labels[row, column] = format_number(float(f"{score:.2g}"))
        nodes = scored_nodes.nodes[(scored_nodes.codes == first) | (scored_nodes.codes == second)]
        tooltip = (
            f"{class_names[first]} and {class_names[second]}: J = {format_number(score)}. "
            "Click to select them."
        )
        regions.append(build_cell_region(row, column, tooltip, nodes))
    colorbar = Colorbar(
        title="Fisher score J", low=0.8 * scores.min(), high=scores.max() or 1, stops=palette.GREENS
    )
    title = f"Class pairs under {filter_spec.title}"
    if class_count < len(class_names):
        title += f" (the first {class_count})"
    panel = build_heatmap(
        title=title,
        cell=_CLASS_PAIR_CELL,
        values=values,
        colorbar=colorbar,
        texts=cell_labels.tolist(),
        rows=("Class", class_names[1:class_count]),
        columns=("Class", class_names[: class_count - 1]),
        regions=regions,
    )
    return panel, colorbar


def _describe_class_pairs(graph: Graph, table: FilterScores, filter_spec: FilterSpec) -> str:
    """Name the class pairs with the highest and lowest score, if there are several pairs."""
    scores = table.pair_scores[table.specs.index(filter_spec)]
    if len(scores) <= 1:
        return ""
    class_names = _get_class_names(graph, table)
    pairs = np.column_stack(np.triu_indices(len(class_names), 1))

    def format_pair(pair: np.ndarray) -> str:
        return " and ".join(
            palette.truncate_text(class_names[index], _MAX_CLASS_NAME_LENGTH) for index in pair
        )

    best_pair = format_pair(pairs[scores.argmax()])
    worst_pair = format_pair(pairs[scores.argmin()])
    return f"It separates {best_pair} best, and {worst_pair} worst."


def _describe_evaluation(evaluation: FilterEvaluation, gfd_scores: np.ndarray) -> str:
    """Compare the filter of the highest GFD score with that of the best validation score."""
    scores = evaluation.scores
    if len(scores) < len(gfd_scores):
        return f"{len(scores)} of {len(gfd_scores)} are trained."
    metric = evaluation.metric
    sort_keys = np.array([metric.get_sort_key(score) for score in scores])
    top_index = int(gfd_scores.argmax())
    best_index = int(sort_keys.argmax())
    description = (
        f"The top score's {evaluation.filter_specs[top_index].title} gets "
        f"{metric.format_score(scores[top_index])}"
    )
    if sort_keys[best_index] > sort_keys[top_index]:
        best_title = evaluation.filter_specs[best_index].title
        description += f", and {best_title} {metric.format_score(scores[best_index])}"
    description += "."
    correlation = compute_spearman_correlation(gfd_scores, sort_keys)
    if np.isfinite(correlation):
        description += f" Rank correlation: {correlation:.2f}."
    return description


def _build_evaluation_panel(
    scene: Scene, gfd_scores: Mapping[FilterSpec, float], selected_spec: FilterSpec
) -> tuple[Panel, list[Legend]]:
    """Return the plot of each filter's validation score against its GFD score, and its legends."""
    settings = scene.settings[FilterEvaluationSettings]
    title = f"GFD score against {create_task(scene.graph).metric.label}"
    training_error = get_training_error(scene.graph)
    if training_error or not settings.run_filter_evaluation:
        hint = "Train the candidates to see how well the GFD score ranks them on this graph."
        return Panel(title, _EVALUATION_CELL, message=training_error or hint), []
    evaluation = scene.request_result(
        evaluate_filters, scene.graph, tuple(gfd_scores), settings.probe_model
    )
    if not (evaluation and evaluation.scores):
        return Panel(title, _EVALUATION_CELL, message="Training…"), []

    metric = evaluation.metric
    scaled_scores = metric.display_scale * np.array(evaluation.scores)
    gfd_values = np.array(list(gfd_scores.values()))
    trained_specs = evaluation.filter_specs[: len(scaled_scores)]
    margin = 0.08 * np.ptp(scaled_scores) + to_axis_units(metric, 1)
    x = build_score_axis(gfd_values)
    y = Axis(
        low=scaled_scores.min() - margin,
        high=scaled_scores.max() + margin,
        label=format_score_axis_label(metric, "validation"),
    )
    xy = np.column_stack([x.to_position(gfd_values[: len(trained_specs)]), scaled_scores])

    styles = {spec.filter: get_filter_style(spec.filter) for spec in trained_specs}
    marks: list[Mark] = []
    for filter_name, style in styles.items():
        mask = [spec.filter == filter_name for spec in trained_specs]
        marks.append(Points(xy=xy[mask], colors=style.color, shapes=int(style.marker), size=8))
    is_selected = [spec == selected_spec for spec in trained_specs]
    marks.append(Points(xy=xy[is_selected], colors=FOREGROUND, shapes=HOLLOW_CIRCLE, size=17))

    x_radius = 0.015 * np.ptp(x.get_limits())
    y_radius = 0.025 * np.ptp(y.get_limits())
    regions = tuple(
        HitRegion(
            x=(x_position - x_radius, x_position + x_radius),
            y=(y_position - y_radius, y_position + y_radius),
            text=(
                f"{spec.title}: GFD score {gfd_scores[spec]:,.2f}, "
                f"validation {metric.label} {metric.format_score(score)}"
            ),
            settings={"filter": spec.filter, "order": spec.order},
        )
        for spec, score, (x_position, y_position) in zip(
            trained_specs, evaluation.scores, xy.tolist(), strict=True
        )
    )
    panel = Panel(
        title=title,
        cell=_EVALUATION_CELL,
        marks=tuple(marks),
        x=x,
        y=y,
        subtitle=_describe_evaluation(evaluation, gfd_values),
        regions=regions,
    )
    return panel, [Legend("", tuple(styles.values()))]


def _build_candidate_batches(scene: Scene) -> list[tuple[FilterSpec, ...]]:
    """Return the filters of the table, in batches that are scored and cached separately.

    The slow series filters and the blend filter come last, so they do not delay or invalidate
    the other scores.
    """
    propagation = scene.settings[PropagationSettings]
    name_batches = [list(_SINGLE_HOP_FILTERS)]
    name_batches += [[name] for name in SCORABLE_FILTERS if name not in _SINGLE_HOP_FILTERS]
    if propagation.filter_spec.filter == "blend":
        name_batches.append(["blend"])
    max_order = scene.settings[ScoreTableSettings].orders
    return [build_candidate_specs(propagation, names, max_order) for names in name_batches]


def _request_score_tables(
    scene: Scene, batches: list[tuple[FilterSpec, ...]]
) -> list[FilterScores]:
    """Return the scores of `batches` up to the first that is pending.

    Only one batch is computed at a time, because each job holds copies of the graph.
    """
    tables = []
    for specs in batches:
        table = scene.request_result(score_filters, scene.graph, specs)
        if table is None:
            break
        tables.append(table)
    return tables


def _describe_scores(
    scores: Mapping[FilterSpec, float], selected_spec: FilterSpec, table: FilterScores
) -> str:
    nodes = format_count(len(table.scored_nodes.nodes), "training node")
    if table.scored_nodes.is_subsample:
        nodes = f"a sample of {nodes}"
    best_spec = max(scores, key=scores.__getitem__)
    description = (
        f"On {nodes}, {best_spec.title} scores best: {format_number(scores[best_spec])}, "
        f"against {format_number(scores[FilterSpec('identity')])} unfiltered."
    )
    if best_spec != selected_spec:
        selected_score = format_number(scores[selected_spec])
        description += f" The selected {selected_spec.title} scores {selected_score}."
    return description


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    selected_spec = scene.settings[PropagationSettings].filter_spec
    batches = _build_candidate_batches(scene)
    selected_batch = next((specs for specs in batches if selected_spec in specs), (selected_spec,))
    first_table = scene.require_result(score_filters, graph, batches[0])
    selected_table = scene.require_result(score_filters, graph, selected_batch)
    tables = [*_request_score_tables(scene, batches), selected_table]
    scores = {spec: table.get_score(spec) for table in tables for spec in table.specs}

    heatmap, score_colorbar = build_score_heatmap(scores, selected_spec, _HEATMAP_CELL)
    if first_table.scored_nodes.is_subsample:
        heatmap = replace(heatmap, title=f"{heatmap.title} (estimated)")
    pair_panel, pair_colorbar = _build_class_pair_panel(graph, selected_table, selected_spec)
    evaluation_panel, evaluation_legends = _build_evaluation_panel(scene, scores, selected_spec)
    sentences = (
        _describe_scores(scores, selected_spec, first_table),
        _describe_class_pairs(graph, selected_table, selected_spec),
    )
    embedding_panel = _build_embedding_panel(scene, selected_spec)
    return Figure(
        caption=" ".join(sentence for sentence in sentences if sentence),
        panels=(heatmap, embedding_panel, evaluation_panel, pair_panel),
        legends=(
            score_colorbar,
            Legend("", SCORE_LEGEND_ENTRIES),
            pair_colorbar,
            palette.build_legend(graph.label_column, graph.labels, "unlabeled"),
            *evaluation_legends,
        ),
        height_ratios=(1, 1),
        width_ratios=(1, 1),
    )


def _adjust_options(scene: Scene, _options: Mapping[str, Option]) -> dict[str, Option | None]:
    return adjust_filter_options(scene) | {"depth": None, "alpha": None}


VIEW = View(
    name="filters",
    title="Filters",
    order=50,
    description=(
        "F = {filter}\nÃ = A + w·I\n\n"
        "J = Σ (μᵢ - μⱼ)² / (σᵢ² + σⱼ²)\n"
        "over the columns of F·X, for two classes. The GFD score is its mean over all pairs.\n\n"
        "Click a cell to use its filter in every tab."
    ),
    settings=(PropagationSettings(), ScoreTableSettings(), FilterEvaluationSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
)
