"""The resumable training of one candidate of a search, over several seeds."""

import time
from typing import TYPE_CHECKING

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.experiments.search.candidates import Candidate
from explorer.training.config.settings import MAX_SEED
from explorer.training.run import Run

if TYPE_CHECKING:
    from explorer.training.node_trainer import NodeTrainer

_SORT_KEY_DECIMALS = 6  # Mean scores that agree to this many decimals are tied.


class Trial:
    """Trains one candidate in time slices, and starts the next seed when a run finishes.

    Attributes:
        config: The config of the first seed.
        reason: Why the candidate was proposed.
        duration_seconds: The training time so far.
        epoch_count: The number of epochs so far, summed over the seeds.
        round_count: The number of search rounds that the trial has entered.
    """

    def __init__(self, graph: Graph, candidate: Candidate) -> None:
        self.config = candidate.config
        self.reason = candidate.reason
        self.duration_seconds = 0.0
        self.epoch_count = 0
        self.round_count = 0
        self._graph = graph
        self._trainer: NodeTrainer | None = None
        self._finished_runs: list[Run] = []
        self._partial_run: Run | None = None

    @property
    def has_converged(self) -> bool:
        """Whether the first seed's run has finished."""
        return bool(self._finished_runs)

    @property
    def runs(self) -> list[Run]:
        """The finished runs or, until there is one, a snapshot of the first run."""
        return [self._partial_run] if self._partial_run else self._finished_runs

    @property
    def sort_key(self) -> tuple[int, float, float]:
        """The round count, mean validation score and negated mean loss. Larger is better."""
        mean_score, mean_negated_loss = np.mean(
            [(run.validation_sort_key, -run.best_metrics.validation_loss) for run in self.runs],
            axis=0,
        ).round(_SORT_KEY_DECIMALS)
        return self.round_count, mean_score, mean_negated_loss

    def resume_training(self, budget_seconds: float, max_seed_count: int) -> Job[None]:
        """Train until `max_seed_count` runs have finished or `budget_seconds` have elapsed.

        The time is checked after each epoch, so an unfinished trial trains at least one epoch.
        """
        from explorer.training.node_trainer import NodeTrainer

        start_time = time.monotonic()
        while len(self._finished_runs) < max_seed_count:
            if self._trainer is None:
                seed = (self.config.training.seed + len(self._finished_runs)) % (MAX_SEED + 1)
                self._trainer = NodeTrainer(self._graph, self.config.with_settings(seed=seed))
            yield from self._trainer.prepare_epoch()
            yield from self._trainer.run_epoch()
            self.epoch_count += 1
            if self._trainer.is_finished:
                self._finished_runs.append(self._trainer.finalize_run())
                self._partial_run = None
                self._trainer = None
            yield Progress("")
            if time.monotonic() - start_time > budget_seconds:
                break
        if self._trainer is not None and not self.has_converged:
            self._partial_run = self._trainer.snapshot_run()
        self.duration_seconds += time.monotonic() - start_time

    def release_trainer(self) -> None:
        """Free the memory of the unfinished run. `runs` is unchanged."""
        self._trainer = None

    def discard_runs(self) -> None:
        """Remove all results, which excludes the trial from the ranking."""
        self.release_trainer()
        self._finished_runs = []
        self._partial_run = None
