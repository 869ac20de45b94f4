"""The Recommend view: the validation scores of a search's trials, and the best one's test score."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import (
    Bars,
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
from explorer.core.settings import Option
from explorer.core.styles import FOREGROUND, MUTED
from explorer.experiments.search.successive_halving import Recommendation, SearchSettings
from explorer.training.config import TrainingSettings
from explorer.training.runner import check_trainable
from explorer.views.common import palette
from explorer.views.common.drawing import format_count
from explorer.views.common.job_spec import JobUsage
from explorer.views.common.jobs import RECOMMENDATION_JOB
from explorer.views.common.run_selection import create_train_action
from explorer.views.common.scene import Scene
from explorer.views.common.score_axes import (
    build_metric_axis,
    format_score_axis_label,
    format_score_title,
    to_axis_units,
)
from explorer.views.common.view import View

_BEST_TRIAL_INDEX = 0
_BEST_STYLE_CODE = 0
_BASELINE_STYLE_CODE = 5
_OTHER_STYLE_CODE = -1
_MAX_LABEL_LENGTH = 36
_VISIBLE_SETTINGS = frozenset({"minutes", "seed", "device"})


def _get_style_code(recommendation: Recommendation, trial_index: int) -> int:
    if trial_index == _BEST_TRIAL_INDEX:
        return _BEST_STYLE_CODE
    if trial_index in recommendation.baseline_indices:
        return _BASELINE_STYLE_CODE
    return _OTHER_STYLE_CODE


def _build_ranking_panel(recommendation: Recommendation) -> Panel:
    """Return one row per trial, with the range and the mean of its validation scores."""
    trials = recommendation.trials
    metric = recommendation.metric
    scores_by_trial = [metric.display_scale * np.array(trial.validation_scores) for trial in trials]
    all_scores = np.concatenate(scores_by_trial)
    margin = to_axis_units(metric, 1)
    x = Axis(
        low=float(all_scores.min()) - margin,
        high=float(all_scores.max()) + margin,
        label=format_score_axis_label(metric, "validation"),
        integer_ticks=metric.is_percentage,
    )
    labels = (palette.truncate_text(trial.config.label, _MAX_LABEL_LENGTH) for trial in trials)
    y = Axis(
        low=len(trials) - 0.4,
        high=-0.6,
        label="Configuration",
        tick_labels=tuple(enumerate(labels)),
        hide_label=True,
    )
    marks: list[Mark] = []
    regions = []
    for index, (trial, scores) in enumerate(zip(trials, scores_by_trial, strict=True)):
        style = palette.build_legend_entry("", _get_style_code(recommendation, index))
        score_range = np.array([scores.min(), scores.max()])
        mean_xy = np.array([[scores.mean(), index]])
        marks.append(Curve(x=score_range, y=np.full(2, index), color=style.color, width=1.5))
        marks.append(Points(xy=mean_xy, colors=style.color, shapes=int(style.marker), size=9))
        tooltip = (
            f"{trial.config.label}: {metric.format_score(trial.validation_score)} over "
            f"{format_count(len(scores), 'seed')}, after "
            f"{format_count(trial.round_count, 'round')}. Tried because {trial.reason}."
        )
        regions.append(HitRegion(x=x.get_limits(), y=(index - 0.5, index + 0.5), text=tooltip))
    return Panel(
        title="Configurations, by the last round that they reached",
        cell=(0, 0, 1, 1),
        marks=tuple(marks),
        x=x,
        y=y,
        regions=tuple(regions),
    )


def _build_test_panel(recommendation: Recommendation) -> Panel:
    """Return a bar chart of the test scores of the best trial and the baselines."""
    trials = recommendation.trials
    metric = recommendation.metric
    title = format_score_title(metric, "test")
    cell = (0, 1, 1, 1)
    if not recommendation.is_finished:
        return Panel(title, cell, message="Test labels are read once the search has ended.")
    if trials[_BEST_TRIAL_INDEX].test_score is None:
        message = "The split has no test nodes."
        return Panel(title=title, cell=cell, message=message, subtitle=recommendation.rationale)

    trial_indices = list(dict.fromkeys((_BEST_TRIAL_INDEX, *recommendation.baseline_indices)))
    scores = [trials[index].test_score or 0 for index in trial_indices]
    heights = metric.display_scale * np.array(scores)
    style_codes = np.array([_get_style_code(recommendation, index) for index in trial_indices])
    colors, _ = palette.compute_marker_styles(style_codes)
    marks: list[Mark] = [Bars(x=np.arange(len(scores)), heights=heights, colors=colors, width=0.6)]
    for index, score in enumerate(scores):
        label = metric.format_score(score)
        marks.append(Text(x=index, y=heights[index], text=label, color=FOREGROUND, anchor=(0.5, 1)))
    x = Axis(
        low=-0.6,
        high=len(scores) - 0.4,
        label="Configuration",
        tick_labels=tuple(enumerate(trials[index].config.title for index in trial_indices)),
        hide_label=True,
    )
    return Panel(
        title=title,
        cell=cell,
        marks=tuple(marks),
        x=x,
        y=build_metric_axis(metric, "test", margin_percent=8),
        subtitle=recommendation.rationale,
    )


def _build_caption(recommendation: Recommendation) -> str:
    metric = recommendation.metric
    best_trial = recommendation.trials[_BEST_TRIAL_INDEX]
    if recommendation.is_finished:
        caption = f"Recommended: {best_trial.config.label}."
    else:
        score = metric.format_score(best_trial.validation_score)
        caption = f"So far {best_trial.config.label} leads, with {score} in validation."
    if best_trial.test_score is not None:
        mlp_score, gcn_score = (
            metric.format_score(recommendation.trials[index].test_score or 0)
            for index in recommendation.baseline_indices
        )
        caption += (
            f" It gets {metric.format_score(best_trial.test_score)} test {metric.label}, "
            f"the MLP {mlp_score} and GCN-2 {gcn_score}."
        )
    return caption


def _build_figure(scene: Scene) -> Figure:
    check_trainable(scene.graph)
    recommendation = scene.recommendation
    if not recommendation:
        raise InputError("Search for the model, depth and filter that suit this graph.")
    best_config = recommendation.trials[_BEST_TRIAL_INDEX].config
    action = create_train_action(scene.graph, f"Train {best_config.title}", best_config)
    legend_entries = (
        palette.build_legend_entry("the best", _BEST_STYLE_CODE),
        palette.build_legend_entry("MLP and GCN-2", _BASELINE_STYLE_CODE),
        palette.build_legend_entry("others", _OTHER_STYLE_CODE),
        LegendEntry("range over seeds", MUTED, "line"),
    )
    return Figure(
        caption=_build_caption(recommendation),
        panels=(
            _build_ranking_panel(recommendation),
            replace(_build_test_panel(recommendation), action=action),
        ),
        legends=(Legend("", legend_entries),),
        height_ratios=(1,),
        width_ratios=(2, 1),
    )


def _adjust_options(_scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    return dict.fromkeys(options.keys() - _VISIBLE_SETTINGS)


VIEW = View(
    name="recommend",
    title="Recommend",
    order=91,
    description=(
        "The filters' GFD scores and a diagnosis of GCN-2 select the configurations to try. The "
        "search is successive halving: they share each round's time budget, and the better half "
        "in validation advances, with more seeds."
    ),
    settings=(SearchSettings(), TrainingSettings()),
    build_figure=_build_figure,
    adjust_options=_adjust_options,
    parent="sweep",
    job=RECOMMENDATION_JOB,
    get_job_usage=lambda _: JobUsage.REQUIRED_RESULT,
)
