"""The Concepts view: a concept bottleneck's predictions at one node, and interventions on them."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Colorbar,
    Curve,
    Figure,
    HitRegion,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Text,
)
from explorer.core.graph import VALIDATION, Graph
from explorer.core.settings import option
from explorer.core.styles import FOREGROUND, MARKER_SHAPES, MUTED
from explorer.experiments.concept_interventions import (
    compute_class_probabilities,
    evaluate_interventions,
)
from explorer.models.concept_bottleneck import CONCEPTS_READOUT, MODEL, BottleneckSettings
from explorer.structure.concepts import Concepts
from explorer.tasks.classification import predict_classes
from explorer.tasks.metrics import Metric
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.run import Run
from explorer.training.runner import check_trainable, train_model
from explorer.views.common import palette
from explorer.views.common.drawing import (
    LayoutSettings,
    NodeLayout,
    build_graph_panel,
    build_selection_markers,
    format_count,
    get_focus_node,
    get_node_layout,
)
from explorer.views.common.heatmap import build_cell_region, build_heatmap
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import (
    format_score_axis_label,
    format_score_title,
    to_axis_units,
)
from explorer.views.common.view import View

_MAX_CLASSES = 12
_MAX_NAME_LENGTH = 22
_DEFAULT_DEPTH = 2
_PERCENT = 100
_DECISION_THRESHOLD = 0.5
_INTERVENTION_PATTERN = re.compile(r"(\d{1,9}):(\d{1,3})=([01])")
_INTERVENTION_COLOR = palette.CATEGORY_COLORS[2]
_INTERVENTION_MARKER = MARKER_SHAPES.index("diamond")
_PROBABILITY_LABEL = "Probability (%)"
# The axis extends beyond 100 to hold the true values.
_CONCEPT_AXIS = Axis(
    low=-4, high=140, label=_PROBABILITY_LABEL, tick_labels=((0, "0"), (50, "50"), (100, "100"))
)
_TRUE_VALUE_POSITION = 108


@dataclass(frozen=True)
class InterventionSettings:
    """The concept values that replace the model's predictions."""

    corrections: str = option(
        "",
        "Interventions",
        "Entries of the form node:concept=value, with zero-based node and concept indices.",
        is_applicable=lambda _: False,  # set by clicks in the figure
    )

    @property
    def values_by_node_concept(self) -> dict[tuple[int, int], int]:
        """The value, 0 or 1, of each (node index, concept index) in `corrections`."""
        return {
            (int(node), int(concept)): int(value)
            for node, concept, value in _INTERVENTION_PATTERN.findall(self.corrections)
        }

    def cycle_intervention(self, node: int, concept: int, true_value: int) -> str:
        """Return `corrections` with one concept advanced to its next state.

        The states are the prediction, `true_value`, and the opposite of `true_value`.

        >>> states = "", "3:0=1", "3:0=0"
        >>> [InterventionSettings(state).cycle_intervention(3, 0, 1) for state in states]
        ['3:0=1', '3:0=0', '']
        """
        values = self.values_by_node_concept
        current_value = values.pop((node, concept), None)
        if current_value is None:
            values[node, concept] = true_value
        elif current_value == true_value:
            values[node, concept] = 1 - true_value
        return " ".join(f"{key[0]}:{key[1]}={value}" for key, value in values.items())


@dataclass(frozen=True, eq=False, kw_only=True)
class _NodeIntervention:
    """One node's probabilities before and after the user's interventions.

    Attributes:
        node: The node index.
        concepts_before: The predicted concepts, of shape (concept_count,).
        concepts_after: The same, with the interventions applied.
        classes_before: The class probabilities from `concepts_before`, of shape (class_count,).
        classes_after: The class probabilities from `concepts_after`.
    """

    node: int
    concepts_before: np.ndarray
    concepts_after: np.ndarray
    classes_before: np.ndarray
    classes_after: np.ndarray


def _get_bottleneck_run(scene: Scene) -> Run:
    """Return a finished concept bottleneck run with the current settings, or train one."""
    check_trainable(scene.graph)
    bottleneck = scene.settings[BottleneckSettings]
    for run in (*scene.runs, *scene.previous_runs):
        if (
            run.status == "done"
            and run.config.model is MODEL
            and run.config.settings[BottleneckSettings] == bottleneck
        ):
            return run
    settings = RUN_SETTINGS.with_values(depth=_DEFAULT_DEPTH, **asdict(bottleneck))
    config = create_run_config(scene.graph, MODEL.name, settings)
    return scene.require_result(train_model, scene.graph, config)


def _find_default_node(graph: Graph, run: Run) -> int:
    """Return the first misclassified validation node, or else the first validation node."""
    nodes = graph.get_split_nodes(VALIDATION)
    is_misclassified = run.predictions[nodes] != graph.labels.codes[nodes]
    return int(nodes[is_misclassified.argmax()])


def _apply_interventions(scene: Scene, run: Run, node: int) -> _NodeIntervention:
    overrides = scene.settings[InterventionSettings].values_by_node_concept
    concepts_before = run.readouts[CONCEPTS_READOUT][node].astype(float)
    concepts_after = np.array(
        [overrides.get((node, concept), value) for concept, value in enumerate(concepts_before)]
    )
    probabilities = compute_class_probabilities(run, np.stack([concepts_before, concepts_after]))
    return _NodeIntervention(
        node=node,
        concepts_before=concepts_before,
        concepts_after=concepts_after,
        classes_before=probabilities[0],
        classes_after=probabilities[1],
    )


def _build_category_axis(names: Sequence[str], label: str) -> Axis:
    """Return a y axis with one row for each of `names`, from the top."""
    labels = (palette.truncate_text(name, _MAX_NAME_LENGTH) for name in names)
    return Axis(
        low=len(names) - 0.5,
        high=-0.5,
        label=label,
        tick_labels=tuple(enumerate(labels)),
        hide_label=True,
    )


def _build_probability_marks(row: int, before: float, after: float) -> list[Mark]:
    """Return a stem to the probability `before`, and a marker at `after` if that differs."""
    x_before, x_after = _PERCENT * before, _PERCENT * after
    marks: list[Mark] = [
        Curve(x=np.array([0, x_before]), y=np.full(2, row), color=palette.BLUE, width=3),
        Points(xy=np.array([[x_before, row]]), colors=palette.BLUE, size=9),
    ]
    if x_after != x_before:
        xy = np.array([[x_after, row]])
        marks.append(
            Points(xy=xy, colors=_INTERVENTION_COLOR, shapes=_INTERVENTION_MARKER, size=12)
        )
    return marks


def _format_concept_value(value: float) -> str:
    if np.isnan(value):
        return "unknown"
    return "yes" if value else "no"


def _build_concept_panel(
    scene: Scene, concepts: Concepts, intervention: _NodeIntervention
) -> Panel:
    settings = scene.settings[InterventionSettings]
    marks: list[Mark] = []
    regions = []
    for index, name in enumerate(concepts.names):
        true_value = concepts.values[intervention.node, index]
        true_label = _format_concept_value(true_value)
        prediction = intervention.concepts_before[index]
        is_incorrect = abs(true_value - prediction) > _DECISION_THRESHOLD
        marks += _build_probability_marks(index, prediction, intervention.concepts_after[index])
        marks.append(
            Text(
                x=_TRUE_VALUE_POSITION,
                y=index,
                text=true_label,
                color=palette.ORANGE if is_incorrect else MUTED,
                anchor=(0, 0.5),
            )
        )
        corrections = settings.cycle_intervention(intervention.node, index, int(true_value != 0))
        regions.append(
            HitRegion(
                x=(_CONCEPT_AXIS.low, _CONCEPT_AXIS.high),
                y=(index - 0.5, index + 0.5),
                text=(
                    f"{name}: predicted {prediction:.0%}, true value {true_label}. "
                    "Click to change it."
                ),
                settings={"corrections": corrections},
            )
        )
    return Panel(
        title="Predicted and true concepts",
        cell=(0, 2, 1, 2),
        marks=tuple(marks),
        x=_CONCEPT_AXIS,
        y=_build_category_axis(concepts.names, "Concept"),
        regions=tuple(regions),
    )


def _build_class_panel(graph: Graph, intervention: _NodeIntervention) -> Panel:
    before, after = intervention.classes_before, intervention.classes_after
    top_classes = np.sort(np.argsort(-np.maximum(before, after))[:_MAX_CLASSES])
    marks: list[Mark] = []
    for row, code in enumerate(top_classes):
        marks += _build_probability_marks(row, before[code], after[code])
    return Panel(
        title="Class probabilities",
        cell=(0, 4, 1, 2),
        marks=tuple(marks),
        x=Axis(-4, 104, _PROBABILITY_LABEL),
        y=_build_category_axis([graph.labels.names[code] for code in top_classes], "Class"),
    )


def _build_weight_panel(
    graph: Graph, run: Run, concept_names: tuple[str, ...]
) -> tuple[Panel, Colorbar]:
    assert run.weights
    # Softmax depends only on the differences between classes, so center each concept's weights.
    head_weights = run.weights["head"]
    weights = (head_weights - head_weights.mean(1, keepdims=True))[:, :_MAX_CLASSES]
    class_names = graph.labels.names[:_MAX_CLASSES]
    radius = float(abs(weights).max()) or 1.0
    colorbar = Colorbar(title="weight", low=-radius, high=radius, stops=palette.DIVERGING)
    cell_labels = [[f"{weight:+.1f}" for weight in row] for row in weights]
    regions = []
    for row, column in np.ndindex(weights.shape):
        tooltip = f"{concept_names[row]} adds {cell_labels[row][column]} to {class_names[column]}"
        regions.append(build_cell_region(row, column, tooltip))
    panel = build_heatmap(
        title="Weights from concepts to classes",
        cell=(1, 0, 1, 4),
        values=weights,
        colorbar=colorbar,
        texts=cell_labels,
        rows=("Concept", concept_names),
        columns=("Class", class_names),
        regions=regions,
    )
    return panel, colorbar


def _build_score_panel(
    metric: Metric, uncertainty_order_scores: np.ndarray, random_order_scores: np.ndarray
) -> Panel:
    """Return the validation score by the number of concepts set to their true values."""
    counts = np.arange(len(uncertainty_order_scores))
    scale = metric.display_scale
    all_scores = scale * np.concatenate([uncertainty_order_scores, random_order_scores])
    return Panel(
        title=format_score_title(metric, "validation"),
        cell=(1, 4, 1, 2),
        marks=(
            Curve(x=counts, y=scale * random_order_scores, color=MUTED, dashed=True),
            Curve(x=counts, y=scale * uncertainty_order_scores, color=FOREGROUND),
        ),
        x=Axis(low=0, high=counts[-1], label="Interventions per node", integer_ticks=True),
        y=Axis(
            low=max(all_scores.min() - to_axis_units(metric, 4), 0),
            high=all_scores.max() + to_axis_units(metric, 2),
            label=format_score_axis_label(metric, "validation"),
            integer_ticks=metric.is_percentage,
        ),
    )


def _build_node_panel(scene: Scene, layout: NodeLayout, node: int) -> Panel:
    labels = scene.graph.labels
    colors, shapes = palette.get_column_styles(labels)
    overlay = (build_selection_markers(layout.xy, layout.find_rows([node])),)
    return build_graph_panel(
        scene,
        layout,
        title="Click a node",
        cell=(0, 0, 1, 2),
        colors=colors,
        shapes=shapes,
        overlays=overlay,
        values=labels,
    )


def _describe_prediction(graph: Graph, intervention: _NodeIntervention) -> str:
    class_names = graph.labels.names
    before, after = intervention.classes_before, intervention.classes_after
    class_before, class_after = predict_classes(np.stack([before, after]))
    true_class = graph.labels.codes[intervention.node]
    label_text = f"has class {class_names[true_class]}" if true_class >= 0 else "is unlabeled"
    description = (
        f"Node {graph.get_display_name(intervention.node)} {label_text} and is predicted as "
        f"class {class_names[class_before]} (p = {before.max():.2f})"
    )
    changed_count = int((intervention.concepts_after != intervention.concepts_before).sum())
    if changed_count:
        description += (
            f", and after {format_count(changed_count, 'intervention')} as "
            f"class {class_names[class_after]} (p = {after.max():.2f})"
        )
    return f"{description}."


def _build_figure(scene: Scene) -> Figure:
    graph = scene.graph
    run = _get_bottleneck_run(scene)
    layout = get_node_layout(scene)
    concepts, scores, random_order_scores = scene.require_result(evaluate_interventions, graph, run)
    node = get_focus_node(scene, layout, _find_default_node(graph, run))
    intervention = _apply_interventions(scene, run, node)
    metric = run.metric
    caption = (
        f"{_describe_prediction(graph, intervention)} "
        f"With all {format_count(len(concepts.names), 'concept')} corrected, the validation "
        f"{metric.label} goes from {metric.format_score(scores[0])} to "
        f"{metric.format_score(scores[-1])}."
    )
    weight_panel, colorbar = _build_weight_panel(graph, run, concepts.names)
    legend_entries = (
        LegendEntry("predicted", palette.BLUE),
        LegendEntry("after intervention", _INTERVENTION_COLOR, _INTERVENTION_MARKER),
        LegendEntry("least certain first", FOREGROUND, "line"),
        LegendEntry("in random order", MUTED, "dashes"),
    )
    return Figure(
        caption=caption,
        panels=(
            _build_node_panel(scene, layout, node),
            _build_concept_panel(scene, concepts, intervention),
            _build_class_panel(graph, intervention),
            weight_panel,
            _build_score_panel(metric, scores, random_order_scores),
        ),
        legends=(
            palette.build_legend(graph.label_column, graph.labels, "unlabeled"),
            Legend("", legend_entries),
            colorbar,
        ),
        height_ratios=(1, 1),
        width_ratios=(1,) * 6,
    )


VIEW = View(
    name="concepts",
    title="Concepts",
    order=61,
    description=(
        "A GCN predicts named concepts, and the class is predicted from them alone. Click a "
        "concept to set it to its true value, again for the opposite, and again for the "
        "prediction.\n\n"
        "In the sample birds, the concepts determine the classes."
    ),
    settings=(BottleneckSettings(), InterventionSettings(), LayoutSettings()),
    build_figure=_build_figure,
    parent="train",
    get_runs=lambda scene: (_get_bottleneck_run(scene),),
)
