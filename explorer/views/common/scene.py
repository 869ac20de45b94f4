"""The input of a view, and the protocol by which a view requests slow results."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explorer.core.graph import Graph
from explorer.core.jobs import Job, drop_partial_results
from explorer.core.settings import Settings
from explorer.experiments.cross_validation import CrossValidationResult
from explorer.experiments.search.successive_halving import Recommendation
from explorer.experiments.sweep.grid import Sweep
from explorer.training.run import Run

_HASH_SAMPLE_SIZE = 64


@dataclass(frozen=True)
class Computation:
    """A job function and its arguments, which together are the cache key of its result."""

    function: Callable[..., Job[Any]]
    arguments: tuple[Hashable, ...]

    def create_job(self) -> Job[Any]:
        """Call `function` with `arguments`."""
        return self.function(*self.arguments)


class ComputationPending(Exception):
    """Raised by a view that cannot be drawn until `computation` has a result."""

    def __init__(self, computation: Computation) -> None:
        self.computation = computation


type ResultFetcher = Callable[[Computation], Any]


class Selection(tuple[int, ...]):
    """Distinct node indices in selection order, with a constant-time hash."""

    @cached_property
    def array(self) -> np.ndarray:
        """The node indices as an array, shape (selected nodes,)."""
        return np.array(self, np.intp)

    @staticmethod
    def from_array(nodes: np.ndarray) -> "Selection":
        """Create a selection from the first occurrence of each index in `nodes`."""
        if not (np.diff(nodes) > 0).all():
            _, first_indices = np.unique(nodes, return_index=True)
            nodes = nodes[np.sort(first_indices)]
        selection = Selection(nodes.tolist())
        selection.array = nodes
        return selection

    def __hash__(self) -> int:
        stride = 1 + len(self) // _HASH_SAMPLE_SIZE
        return hash((len(self), self[::stride]))


@dataclass(frozen=True)
class Scene:
    """The state from which a view builds its figure.

    Attributes:
        graph: The open graph or collection.
        settings: The settings of all views.
        selection: The selected nodes.
        runs: The runs of the latest training job, finished or not.
        fetch_result: Returns the latest result of a computation, or None, and schedules it.
        previous_runs: The finished runs of earlier training jobs.
        sweep: The latest sweep.
        cross_validations: The latest cross-validation, one result for each model.
        recommendation: The result of the latest hyperparameter search.
    """

    graph: Graph
    settings: Settings
    selection: Selection
    runs: tuple[Run, ...]
    fetch_result: ResultFetcher
    previous_runs: tuple[Run, ...] = ()
    sweep: Sweep | None = None
    cross_validations: tuple[CrossValidationResult, ...] = ()
    recommendation: Recommendation | None = None

    def request_result[T](self, function: Callable[..., Job[T]], *arguments: Hashable) -> T | None:
        """Schedule `function(*arguments)`, and return its latest result or None."""
        return self.fetch_result(Computation(function, arguments))

    def require_result[T](self, function: Callable[..., Job[T]], *arguments: Hashable) -> T:
        """Schedule `function(*arguments)`, and return its latest result.

        Raises:
            ComputationPending: If there is no result yet.
        """
        result = self.request_result(function, *arguments)
        if result is None:
            raise ComputationPending(Computation(function, arguments))
        return result


def resolve_computations[T](
    compute: Callable[[ResultFetcher], T], results: dict[Computation, Any]
) -> Job[T]:
    """Call `compute` until it returns, running each computation that it requests to completion.

    Args:
        compute: A function of a result fetcher.
        results: The results of finished computations. New results are added in place.
    """

    def fetch_result(computation: Computation) -> Any:
        if computation not in results:
            raise ComputationPending(computation)
        return results[computation]

    while True:
        try:
            return compute(fetch_result)
        except ComputationPending as pending:
            computation = pending.computation
        results[computation] = yield from drop_partial_results(computation.create_job())
