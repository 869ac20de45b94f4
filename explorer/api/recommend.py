"""Search for the model and the settings that suit a graph."""

import textwrap
from dataclasses import dataclass
from typing import Any

from explorer.api.display_state import DisplayState
from explorer.api.keywords import FilePath, GraphLike, reject_unknown_keywords
from explorer.api.result import Result, load_for_output
from explorer.api.run_config import format_flags, to_keywords
from explorer.api.text_tables import LINE_WIDTH, format_table
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.experiments.search.successive_halving import (
    SearchSettings,
    TrialResult,
    search_configs,
)
from explorer.tasks.metrics import Metric
from explorer.training.config import TrainingSettings

SETTINGS = Settings((SearchSettings(), TrainingSettings()))


@dataclass(frozen=True, repr=False, kw_only=True)
class RecommendationResult(Result):
    """The result of `recommend`.

    Attributes:
        setup: The keywords with which `train(graph, **setup)` trains the best model.
        why: The rationale for the recommendation.
        validation_accuracy: The best model's mean over its seeds, from 0 to 1.
        test_accuracy: The best model's test accuracy. None without test nodes.
        baselines: The rows of `tried` that are baselines, by model name.
        tried: One row for each configuration, the best first.
        seconds: The duration of the search.
        score_metric: The metric of the scores.
    """

    setup: dict[str, Any]
    why: str
    validation_accuracy: float
    test_accuracy: float | None
    baselines: dict[str, dict[str, Any]]
    tried: list[dict[str, Any]]
    seconds: float
    score_metric: Metric

    def _get_table_data(self) -> Any:
        return [{key: value for key, value in row.items() if key != "setup"} for row in self.tried]

    def to_dict(self) -> dict[str, Any]:
        return {
            "setup": self.setup,
            "why": self.why,
            "validation_accuracy": self.validation_accuracy,
            "test_accuracy": self.test_accuracy,
            "baselines": self.baselines,
            "tried": self.tried,
            "seconds": self.seconds,
        }

    def _format_row(self, row: dict[str, Any]) -> list[object]:
        scores = [
            None if score is None else self.score_metric.format_score(score)
            for score in (row["validation_accuracy"], row["test_accuracy"])
        ]
        return [row["label"], row["seeds"], *scores]

    def __repr__(self) -> str:
        metric_label = self.score_metric.label
        header = ("setup", "seeds", f"validation {metric_label}", f"test {metric_label}")
        # The best configuration may itself be a baseline.
        rows_by_label = {row["label"]: row for row in (self.tried[0], *self.baselines.values())}
        return "\n".join(
            [
                f"Recommended: {format_flags(self.setup)}",
                textwrap.fill(self.why, LINE_WIDTH),
                format_table([header, *map(self._format_row, rows_by_label.values())]),
            ]
        )


def _build_trial_row(graph: Graph, trial: TrialResult) -> dict[str, Any]:
    return {
        "label": trial.config.label,
        "setup": to_keywords(graph, trial.config),
        "rounds": trial.round_count,
        "seeds": len(trial.validation_scores),
        "validation_accuracy": trial.validation_score,
        "test_accuracy": trial.test_score,
    }


@reject_unknown_keywords()
def recommend(
    graph: GraphLike,
    minutes: float = SearchSettings.minutes,
    *,
    seed: int = TrainingSettings.seed,
    device: str = TrainingSettings.device,
    out: FilePath | None = None,
    progress: ProgressCallback | None = None,
) -> RecommendationResult:
    """Search models, depths and filters by validation score, and then test the best.

    Args:
        graph: A graph, or any source of `load`.
        minutes: The time limit. A search on a small graph ends sooner.
        seed: The first random seed.
        device: "auto", "cpu", "cuda" or "mps".
        out: A file to write, as for `export`, such as a project.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The best configuration, its scores, the baselines and all trials.

    Raises:
        InputError: If a setting is invalid, or the graph has too few labels to train on.

    >>> result = recommend("karate", minutes=0.1)
    >>> result.setup == result.tried[0]["setup"]
    True
    """
    settings = SETTINGS.with_values(minutes=minutes, seed=seed, device=device)
    graph = load_for_output(graph, out, "recommend", progress)
    recommendation = run_to_completion(search_configs(graph, settings), progress)
    rows = [_build_trial_row(graph, trial) for trial in recommendation.trials]
    best_row = rows[0]
    baseline_rows = [rows[index] for index in recommendation.baseline_indices]
    result = RecommendationResult(
        setup=best_row["setup"],
        why=recommendation.rationale,
        validation_accuracy=best_row["validation_accuracy"],
        test_accuracy=best_row["test_accuracy"],
        baselines={row["setup"]["model"]: row for row in baseline_rows},
        tried=rows,
        seconds=recommendation.duration_seconds,
        score_metric=recommendation.metric,
        display_state=DisplayState(
            graph=graph,
            view="recommend",
            settings=settings.to_dict(),
            project_fields={"recommendation": recommendation},
        ),
    )
    return result.export_if_requested(out, progress)
