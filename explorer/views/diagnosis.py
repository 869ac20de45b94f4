"""The Diagnosis view: one panel for each check, with its verdict and a plot of its evidence."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.figure import (
    Bars,
    Curve,
    Figure,
    GridCell,
    Legend,
    LegendEntry,
    Mark,
    Panel,
    Text,
    VerticalLine,
)
from explorer.core.graph import Graph
from explorer.core.styles import FOREGROUND, MUTED
from explorer.experiments.diagnosis.checks import diagnose_run
from explorer.experiments.diagnosis.remedies import suggest_remedy
from explorer.experiments.diagnosis.results import CAUSE_LABELS, CheckResult, Diagnosis
from explorer.views.common import palette
from explorer.views.common.depth_curves import build_log_axis
from explorer.views.common.drawing import build_history_curves
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import TRAINING_JOB
from explorer.views.common.run_selection import (
    RunSelectionSettings,
    adjust_run_option,
    create_train_action,
    get_selected_runs,
    get_supervised_run,
)
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import build_metric_axis
from explorer.views.common.view import View

_RUN_COLOR = palette.BLUE
_TRAINED_GRADIENT_COLOR = palette.ORANGE
_ABLATION_COLOR = palette.CATEGORY_COLORS[2]
_EDGE_ABLATION_STYLE_CODES = np.array([0, 2, -1])  # the run's color, the ablations', and gray


class _LineStyle(NamedTuple):
    color: str
    dashed: bool
    width: float


# In the order of `Diagnosis.gradient_norms`.
_GRADIENT_STYLES = (
    _LineStyle(color=_RUN_COLOR, dashed=False, width=2.0),
    _LineStyle(color=_TRAINED_GRADIENT_COLOR, dashed=False, width=1.2),
    _LineStyle(color=_ABLATION_COLOR, dashed=True, width=2.0),
)


def _plot_oversmoothing(diagnosis: Diagnosis, panel: Panel) -> Panel:
    scores_by_depth = diagnosis.propagation_accuracies
    if not scores_by_depth:
        return replace(panel, message="Nothing to plot.")
    metric = diagnosis.run.metric
    depths = np.array(list(scores_by_depth))
    scores = metric.display_scale * np.array(list(scores_by_depth.values()))
    run_score = metric.display_scale * diagnosis.run.validation_score
    return replace(
        panel,
        marks=(
            Curve(x=depths[[0, -1]], y=np.full(2, run_score), color=_RUN_COLOR),
            Curve(x=depths, y=scores, color=_ABLATION_COLOR, dashed=True),
        ),
        x=Axis(low=0, high=depths[-1], label="Propagation steps", scale="depth"),
        y=build_metric_axis(metric),
    )


def _plot_gradient_norms(diagnosis: Diagnosis, panel: Panel) -> Panel:
    series = [np.nan_to_num(norms, posinf=0) for norms in diagnosis.gradient_norms.values()]
    layers = np.arange(len(series[0]))
    curves = tuple(
        Curve(x=layers, y=norms, color=style.color, dashed=style.dashed, width=style.width)
        for norms, style in zip(series, _GRADIENT_STYLES, strict=False)
    )
    return replace(
        panel,
        marks=curves,
        x=Axis(low=0, high=max(layers[-1], 1), label="Layer", integer_ticks=True),
        y=build_log_axis(np.concatenate(series), "Gradient norm"),
    )


def _plot_overfitting(diagnosis: Diagnosis, panel: Panel) -> Panel:
    run = diagnosis.run
    curves = build_history_curves(
        train=run.history.train_score,
        validation=run.history.validation_score,
        scale=run.metric.display_scale,
        color=_RUN_COLOR,
    )
    return replace(
        panel,
        marks=(VerticalLine(run.best_epoch), *curves),
        x=Axis(low=0, high=run.epoch_count, label="Epoch", integer_ticks=True),
        y=build_metric_axis(run.metric),
    )


def _plot_edge_ablation(diagnosis: Diagnosis, panel: Panel) -> Panel:
    metric = diagnosis.run.metric
    scores_by_model = diagnosis.edge_ablation_accuracies
    scores = list(scores_by_model.values())
    heights = metric.display_scale * np.array(scores)
    colors, _ = palette.compute_marker_styles(_EDGE_ABLATION_STYLE_CODES)
    marks: list[Mark] = [Bars(x=np.arange(len(scores)), heights=heights, colors=colors, width=0.6)]
    for index, score in enumerate(scores):
        label = metric.format_score(score, precision=2)
        marks.append(Text(x=index, y=heights[index], text=label, color=FOREGROUND, anchor=(0.5, 1)))
    tick_labels = tuple(enumerate(scores_by_model))
    return replace(
        panel,
        marks=tuple(marks),
        x=Axis(low=-0.6, high=len(scores) - 0.4, label="Classifier", tick_labels=tick_labels),
        y=build_metric_axis(metric, margin_percent=18),
    )


def _plot_wl_ceiling(diagnosis: Diagnosis, panel: Panel) -> Panel:
    metric = diagnosis.run.metric
    numbers = diagnosis.checks[-1].numbers
    run_score = metric.display_scale * numbers["accuracy"]
    ceilings = metric.display_scale * np.array(diagnosis.ceiling_by_round)
    max_round = max(numbers["round"], len(ceilings))
    # The last ceiling holds for all later rounds.
    rounds = np.append(np.arange(len(ceilings)), max_round)
    return replace(
        panel,
        marks=(
            VerticalLine(numbers["round"]),
            Curve(x=np.array([0, max_round]), y=np.full(2, run_score), color=_RUN_COLOR),
            Curve(
                x=rounds, y=np.append(ceilings, ceilings[-1]), color=_ABLATION_COLOR, dashed=True
            ),
        ),
        x=Axis(low=0, high=max_round, label="WL round", scale="depth"),
        y=build_metric_axis(metric),
    )


class _CheckPlot(NamedTuple):
    """A check's grid cell, and the function that adds its marks and axes to an empty panel."""

    cell: GridCell
    add_marks: Callable[[Diagnosis, Panel], Panel]


# In the order of `Diagnosis.checks`.
_CHECK_PLOTS = (
    _CheckPlot((0, 0, 1, 3), _plot_oversmoothing),
    _CheckPlot((0, 3, 1, 3), _plot_gradient_norms),
    _CheckPlot((1, 0, 1, 2), _plot_overfitting),
    _CheckPlot((1, 2, 1, 2), _plot_edge_ablation),
    _CheckPlot((1, 4, 1, 2), _plot_wl_ceiling),
)


def _build_verdict_panel(
    graph: Graph, diagnosis: Diagnosis, check: CheckResult, cell: GridCell
) -> Panel:
    """Return a panel without marks that holds the verdict, evidence and remedy of `check`."""
    cause = CAUSE_LABELS[check.cause]
    if not check.is_detected:
        return Panel(title=f"Not found: {cause}", cell=cell, subtitle=check.evidence)
    action = None
    if remedy := suggest_remedy(graph, diagnosis, check):
        label = f"Try {remedy.description}"
        action = create_train_action(graph, label, remedy.config, reference_run=diagnosis.run)
    subtitle = f"{check.evidence} {check.advice}"
    return Panel(title=f"● Found: {cause}", cell=cell, subtitle=subtitle, action=action)


def _build_figure(scene: Scene) -> Figure:
    run = get_supervised_run(scene)
    diagnosis = scene.require_result(diagnose_run, scene.graph, run)
    panels = tuple(
        plot.add_marks(diagnosis, _build_verdict_panel(scene.graph, diagnosis, check, plot.cell))
        for check, plot in zip(diagnosis.checks, _CHECK_PLOTS, strict=True)
    )
    legend_entries = (
        LegendEntry(run.title, _RUN_COLOR, "line"),
        LegendEntry("its gradient after training", _TRAINED_GRADIENT_COLOR, "line"),
        LegendEntry("ablation (no weights, no edges) or WL ceiling", _ABLATION_COLOR, "dashes"),
        LegendEntry("thick: validation, thin: training", MUTED, "none"),
    )
    score = run.metric.format_score(run.validation_score)
    return Figure(
        caption=f"{run.config.label} gets {score} in validation. {diagnosis.verdict}",
        panels=panels,
        legends=(Legend("", legend_entries),),
        height_ratios=(1, 1),
        width_ratios=(1,) * 6,
    )


VIEW = View(
    name="diagnosis",
    title="Diagnosis",
    order=80,
    description=(
        "Each cause is checked with ablations: the same network with two layers, without edges or "
        "on shuffled labels, and propagation without weights.\n\n"
        "Test labels are not read."
    ),
    settings=(RunSelectionSettings(),),
    build_figure=_build_figure,
    adjust_options=adjust_run_option,
    get_runs=get_selected_runs,
    job=TRAINING_JOB,
    get_job_usage=lambda _: JobUsage.REQUIRED_RESULT,
    required_job_settings={"second": "none"},
    supports_captured_model=False,
)
