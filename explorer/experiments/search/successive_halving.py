"""Hyperparameter search by successive halving of a time budget, on the validation nodes only.

Each round divides its time among the remaining trials, and promotes the better half. A trial whose
run finishes starts another seed, so that later rounds compare means.
"""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import TEST, Graph
from explorer.core.jobs import Job, Progress, drop_partial_results, map_progress
from explorer.core.settings import Settings, option
from explorer.experiments.diagnosis.ablations import remove_test_split
from explorer.experiments.diagnosis.checks import diagnose_run
from explorer.experiments.diagnosis.results import Diagnosis
from explorer.experiments.search.candidates import (
    Candidate,
    create_candidate_config,
    propose_candidates,
)
from explorer.experiments.search.trial import Trial
from explorer.experiments.sweep.grid import estimate_run_seconds
from explorer.propagation.filter_specs import PropagationSettings
from explorer.propagation.gfd import SCORABLE_FILTERS, build_candidate_specs, score_filters
from explorer.tasks import create_task
from explorer.tasks.metrics import Metric
from explorer.training.config import RunConfig, TrainingSettings, get_memory_budget
from explorer.training.formatting import format_duration
from explorer.training.run import Run
from explorer.training.runner import check_trainable

_MAX_SEEDS_BY_ROUND = (1, 2, 3, 5)
_MIN_PROMOTED_TRIALS = 2
# The fraction of the budget for each preliminary step: the MLP, GCN-2 and its diagnosis.
_PRELIMINARY_BUDGET_FRACTION = 0.05
# The minimum fraction of a complete run that a trial should receive in the first round.
_MIN_FIRST_ROUND_FRACTION = 0.15
_MIN_EDGE_GAIN = 0.02  # GCN-2 must beat the MLP by more than this for the edges to count as useful.
_MAX_SCORED_FILTER_ORDER = 2


@dataclass(frozen=True)
class SearchSettings:
    """The settings of a hyperparameter search."""

    minutes: float = option(
        10.0,
        "Minutes",
        "The time budget of the search. It finishes earlier on a small graph.",
        bounds=(0.01, 1440),
    )


@dataclass(frozen=True)
class TrialResult:
    """The result of one candidate of a search.

    Attributes:
        config: The config of the first seed.
        reason: A clause that completes the sentence "It was tried because ...".
        validation_scores: The validation score of each seed.
        round_count: The number of rounds that the trial entered.
        converged: Whether the first seed's run finished.
        test_score: The test score over all seeds. Only the best trial and the baselines of a
            finished search have one.
    """

    config: RunConfig
    reason: str
    validation_scores: tuple[float, ...]
    round_count: int
    converged: bool
    test_score: float | None = None

    @property
    def validation_score(self) -> float:
        """The mean validation score over the seeds."""
        return float(np.mean(self.validation_scores))


@dataclass(frozen=True, eq=False)
class Recommendation:
    """The partial or final result of a search.

    Attributes:
        trials: The results, the best first.
        baseline_indices: The indices of the MLP and of GCN-2 in `trials`.
        metric: The metric of all scores.
        is_finished: Whether the search has finished.
        duration_seconds: The elapsed time.
        best_run: The first seed's run of the best trial, with its weights, once finished.
    """

    trials: tuple[TrialResult, ...]
    baseline_indices: tuple[int, ...]
    metric: Metric
    is_finished: bool = False
    duration_seconds: float = 0
    best_run: Run | None = None

    @property
    def rationale(self) -> str:
        """The explanation of why the best trial is recommended."""
        best_trial = self.trials[0]
        score_text = f"{self.metric.format_score(best_trial.validation_score)} in validation"
        seed_count = len(best_trial.validation_scores)
        if seed_count > 1:
            score_text += f", a mean of {seed_count} seeds"
        text = (
            f"It won among {len(self.trials)} setups, with {score_text}. "
            f"It was tried because {best_trial.reason}."
        )
        if not best_trial.converged:
            text += " The time ran out before it stopped improving."
        return text


def search_configs(graph: Graph, settings: Settings) -> Job[Recommendation]:
    """Search for the config with the best validation score, and then evaluate it on the test nodes.

    The partial results are recommendations without test scores.

    Args:
        graph: A graph with labels and a split.
        settings: `SearchSettings`, and `TrainingSettings` for the seed and the device.

    Raises:
        InputError: If the graph is not trainable, or a baseline fails to train.
    """
    check_trainable(graph)
    yield Progress("Loading torch")
    import explorer.training.node_trainer  # noqa: F401 (excludes torch's import from the budget)

    training = settings[TrainingSettings]
    search = _Search(
        remove_test_split(graph),
        budget_seconds=60 * settings[SearchSettings].minutes,
        common_values={"seed": training.seed, "device": training.device},
    )
    candidates = yield from search.run_preliminary_steps()
    search.add_trials_within_budget(candidates)
    yield from search.run_rounds()
    return search.build_final_result(graph)


class _Search:
    """The state of one search.

    Args:
        graph: The graph, without its test split.
        budget_seconds: The time budget, which starts on construction.
        common_values: The settings that all trials share.
    """

    def __init__(
        self, graph: Graph, budget_seconds: float, common_values: Mapping[str, Any]
    ) -> None:
        self._graph = graph
        self._metric = create_task(graph).metric
        self._common_values = common_values
        self._budget_seconds = budget_seconds
        self._deadline = time.monotonic() + budget_seconds
        self._mlp_trial = self._create_baseline_trial("mlp", "it ignores the edges")
        self._gcn_trial = self._create_baseline_trial("gcn", "it is the usual start")
        self._baselines = (self._mlp_trial, self._gcn_trial)
        self._trials = list(self._baselines)

    @property
    def _remaining_seconds(self) -> float:
        return self._deadline - time.monotonic()

    def run_preliminary_steps(self) -> Job[list[Candidate]]:
        """Score the filters, train the baselines and diagnose GCN-2, then propose candidates."""
        filter_specs = build_candidate_specs(
            PropagationSettings(), SCORABLE_FILTERS, _MAX_SCORED_FILTER_ORDER
        )
        filter_scores = yield from drop_partial_results(score_filters(self._graph, filter_specs))
        step_seconds = _PRELIMINARY_BUDGET_FRACTION * self._budget_seconds
        for trial in self._baselines:
            yield from self._resume_trial(trial, step_seconds, max_seed_count=1)
        mlp_run = self._mlp_trial.runs[0]
        gcn_run = self._gcn_trial.runs[0]
        diagnosis = None
        if self._gcn_trial.has_converged:
            diagnosis = yield from self._diagnose_with_timeout(gcn_run, step_seconds)
        return propose_candidates(
            self._graph,
            filter_scores=filter_scores,
            diagnosis=diagnosis,
            edges_help=gcn_run.validation_sort_key > mlp_run.validation_sort_key + _MIN_EDGE_GAIN,
            common_values=self._common_values,
        )

    def add_trials_within_budget(self, candidates: Sequence[Candidate]) -> None:
        """Add the candidates, in order, that fit in the first round and together in memory."""
        # Calibrate the time estimates with the measured duration of a GCN-2 epoch.
        gcn_trial = self._gcn_trial
        estimated_epoch_seconds = estimate_run_seconds(
            self._graph, gcn_trial.config.with_settings(epochs=1)
        )
        time_factor = gcn_trial.duration_seconds / gcn_trial.epoch_count / estimated_epoch_seconds

        available_seconds = self._remaining_seconds / len(_MAX_SEEDS_BY_ROUND)
        available_bytes = get_memory_budget()
        baseline_configs = {trial.config for trial in self._baselines}
        for candidate in candidates:
            if candidate.config in baseline_configs:
                continue
            run_seconds = estimate_run_seconds(self._graph, candidate.config)
            required_seconds = _MIN_FIRST_ROUND_FRACTION * time_factor * run_seconds
            required_bytes = candidate.config.estimate_memory_bytes(self._graph)
            if required_seconds <= available_seconds and required_bytes <= available_bytes:
                available_seconds -= required_seconds
                available_bytes -= required_bytes
                self._trials.append(Trial(self._graph, candidate))

    def run_rounds(self) -> Job[None]:
        """Run all rounds of successive halving, dividing the remaining time equally among them."""
        active_trials = self._trials
        for round_index, max_seed_count in enumerate(_MAX_SEEDS_BY_ROUND):
            remaining_round_count = len(_MAX_SEEDS_BY_ROUND) - round_index
            round_deadline = time.monotonic() + self._remaining_seconds / remaining_round_count
            # Fast trials run first, so that the time they do not use goes to the slow ones.
            queue = sorted(
                active_trials, key=lambda trial: estimate_run_seconds(self._graph, trial.config)
            )
            for queue_index, trial in enumerate(queue):
                trial.round_count += 1
                if self._remaining_seconds > 0:
                    trial_seconds = (round_deadline - time.monotonic()) / (len(queue) - queue_index)
                    yield from self._resume_trial(trial, trial_seconds, max_seed_count)

            ranked_trials = _rank_trials(active_trials)
            promoted_count = max(math.ceil(len(ranked_trials) / 2), _MIN_PROMOTED_TRIALS)
            active_trials = ranked_trials[:promoted_count]
            for trial in ranked_trials[promoted_count:]:
                trial.release_trainer()

    def build_final_result(self, test_graph: Graph) -> Recommendation:
        """Rank the trials, and add test scores from `test_graph`, which has the test split.

        Only the best trial and the baselines get a test score, to prevent selection by it.
        """
        ranked_trials = _rank_trials(self._trials)
        results = []
        for trial in ranked_trials:
            test_score = None
            if trial is ranked_trials[0] or trial in self._baselines:
                test_score = _compute_test_score(test_graph, trial.runs)
            results.append(_summarize_trial(trial, test_score))
        best_run = ranked_trials[0].runs[0]
        return replace(
            self._build_recommendation(ranked_trials, results),
            is_finished=True,
            best_run=replace(best_run, test_score=_compute_test_score(test_graph, [best_run])),
        )

    def _build_partial_result(self) -> Recommendation | None:
        """Rank the trials so far, or return None until both baselines have a run."""
        if not all(trial.runs for trial in self._baselines):
            return None
        ranked_trials = _rank_trials(self._trials)
        return self._build_recommendation(ranked_trials, map(_summarize_trial, ranked_trials))

    def _build_recommendation(
        self, ranked_trials: Sequence[Trial], results: Iterable[TrialResult]
    ) -> Recommendation:
        return Recommendation(
            trials=tuple(results),
            baseline_indices=tuple(map(ranked_trials.index, self._baselines)),
            metric=self._metric,
            duration_seconds=self._budget_seconds - self._remaining_seconds,
        )

    def _create_baseline_trial(self, model_name: str, reason: str) -> Trial:
        config = create_candidate_config(self._graph, model_name, self._common_values)
        return Trial(self._graph, Candidate(config=config, reason=reason))

    def _resume_trial(self, trial: Trial, budget_seconds: float, max_seed_count: int) -> Job[None]:
        """Train `trial` for one time slice, and discard it if it fails and is not a baseline."""
        message = f"Round {max(trial.round_count, 1)}: {trial.config.title}"
        job = trial.resume_training(budget_seconds, max_seed_count)
        try:
            yield from self._report_progress(job, message)
        except InputError:  # For example, out of memory. Other trials can still succeed.
            if trial in self._baselines:
                raise
            trial.discard_runs()

    def _diagnose_with_timeout(self, run: Run, timeout_seconds: float) -> Job[Diagnosis | None]:
        """Diagnose `run`, or return None if that takes longer than `timeout_seconds`."""
        deadline = time.monotonic() + timeout_seconds

        def check_deadline(progress: Progress) -> Progress:
            if time.monotonic() > deadline:
                raise TimeoutError
            return progress

        job = map_progress(diagnose_run(self._graph, run), check_deadline)
        try:
            return (yield from self._report_progress(job, f"Diagnosing {run.title}"))
        except TimeoutError:
            return None

    def _report_progress[T](self, job: Job[T], message: str) -> Job[T]:
        """Replace the progress of `job` with that of the search, with the current ranking."""
        partial_result = self._build_partial_result()

        def build_progress(_: Progress) -> Progress:
            remaining_seconds = max(self._remaining_seconds, 1)
            fraction = max(1 - remaining_seconds / self._budget_seconds, 0)
            text = f"{message}, at most {format_duration(remaining_seconds)} left"
            return Progress(text, fraction, partial_result)

        return map_progress(job, build_progress)


def _rank_trials(trials: Iterable[Trial]) -> list[Trial]:
    """Return the trials that have a run, the best first."""
    started_trials = [trial for trial in trials if trial.runs]
    return sorted(started_trials, key=lambda trial: trial.sort_key, reverse=True)


def _summarize_trial(trial: Trial, test_score: float | None = None) -> TrialResult:
    return TrialResult(
        config=trial.config,
        reason=trial.reason,
        validation_scores=tuple(run.validation_score for run in trial.runs),
        round_count=trial.round_count,
        converged=trial.has_converged,
        test_score=test_score,
    )


def _compute_test_score(graph: Graph, runs: Sequence[Run]) -> float | None:
    """Score the pooled test predictions of `runs`, or return None if there are no test nodes."""
    test_nodes = graph.get_split_nodes(TEST)
    if not len(test_nodes):
        return None
    predictions = np.concatenate([run.predictions[test_nodes] for run in runs])
    return create_task(graph).compute_score(predictions, np.tile(test_nodes, len(runs)))
