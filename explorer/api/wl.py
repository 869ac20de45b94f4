"""Weisfeiler-Lehman (WL) color refinement."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from explorer.api.display_state import DisplayState
from explorer.api.keywords import GraphLike, collect_settings, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_table
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings, option
from explorer.structure.ceiling import AccuracyCeiling, compute_wl_ceiling
from explorer.structure.color_refinement import (
    ColorRefinement,
    WlSettings,
    count_indistinguishable_pairs,
    find_distinguishing_round,
)
from explorer.structure.two_fwl import run_wl_test

_MAX_ROUNDS = 50_000_000  # more than any graph needs to become stable
_MAX_TABLE_ROUNDS = 64
_MAX_PRINTED_CONFLICTS = 10
_MAX_PRINTED_IDS = 12  # of one conflict


@dataclass(frozen=True)
class RefinementSettings:
    """How long `wl` refines, and whether it computes the accuracy ceilings."""

    rounds: int = option(
        _MAX_ROUNDS,
        "Rounds",
        "The maximum number of refinement rounds.",
        bounds=(0, _MAX_ROUNDS),
        default_label="until stable",
    )
    ceiling: bool = option(
        False,
        "Ceiling",
        "Compute the upper bound on the accuracy of message passing, with and without features.",
    )


SETTINGS = Settings((RefinementSettings(), WlSettings()))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WLResult(Result):
    """The result of `wl`.

    Attributes:
        graph: The graph or collection.
        refinement: The colors of every round.
        ceilings: The accuracy ceilings with "features" and from the "structure" alone; empty
            unless they were requested.
    """

    graph: Graph
    refinement: ColorRefinement
    ceilings: dict[str, AccuracyCeiling]

    @property
    def indistinguishable_pairs(self) -> int | None:
        """The number of pairs of graphs with equal color histograms. None for a single graph."""
        if not self.graph.collection:
            return None
        return count_indistinguishable_pairs(self.graph, self.refinement)

    @property
    def colors(self) -> list[int]:
        """The number of colors in each round, from 0 to the last that splits a color class."""
        return self.refinement.color_counts

    @property
    def stable(self) -> bool:
        """Whether it is known that no further round would split a color class."""
        return self.refinement.is_stable

    def node_colors(self, round: int | None = None) -> np.ndarray:
        """Return the color of each node in `round`, by default the last, with shape (nodes,)."""
        return self.refinement.get_colors(self.refinement.last_round if round is None else round)

    def parting_round(self, first: int = 0, second: int = 1) -> int | None:
        """Return the first round that distinguishes two graphs of a collection, or None.

        Args:
            first: The index of one graph.
            second: The index of the other graph.
        """
        return find_distinguishing_round(
            self.refinement, self.graph.get_graph_nodes(first), self.graph.get_graph_nodes(second)
        )

    def features(self) -> sparse.csr_array:
        """Return the WL subtree kernel's features: each graph's color counts in every round."""
        rounds = range(self.refinement.last_round + 1)
        return sparse.hstack(self.refinement.compute_histograms(self.graph, rounds), "csr")

    def _get_table_data(self) -> Any:
        round_count = min(len(self.colors) - 1, _MAX_TABLE_ROUNDS)
        round_columns = {f"round {index}": self.node_colors(index) for index in range(round_count)}
        return {"id": self.graph.ids.tolist(), **round_columns, "color": self.node_colors()}

    def _list_conflicts(self, ceiling: AccuracyCeiling) -> list[list[str]]:
        """Return the ids of each group that stays indistinguishable although its labels differ."""
        ids = (self.graph.collection or self.graph).ids
        return [ids[indices].tolist() for indices in ceiling.find_conflicts(_MAX_ROUNDS)]

    def to_dict(self) -> dict[str, Any]:
        summary: dict[str, Any] = {"colors": self.colors, "stable": self.stable}
        if self.graph.collection:
            summary["indistinguishable_pairs"] = self.indistinguishable_pairs
        if self.graph.graph_count == 2:
            summary["parting_round"] = self.parting_round()
        if self.ceilings:
            summary["ceiling"] = {
                name: {"bounds": ceiling.bounds, "conflicts": self._list_conflicts(ceiling)}
                for name, ceiling in self.ceilings.items()
            }
        return summary

    def _format_ceiling(self, name: str, ceiling: AccuracyCeiling) -> str:
        bounds = ", ".join(f"{bound:.1%}" for bound in ceiling.bounds)
        conflicts = self._list_conflicts(ceiling)
        lines = [
            f"Accuracy ceiling by round, from {name}: {bounds}",
            f"Indistinguishable groups with different labels: {len(conflicts):,}",
        ]
        for ids in conflicts[:_MAX_PRINTED_CONFLICTS]:
            ellipsis = ", ..." if len(ids) > _MAX_PRINTED_IDS else ""
            lines.append(f"  {', '.join(ids[:_MAX_PRINTED_IDS])}{ellipsis}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        lines = [
            format_table([("round", "colors"), *enumerate(self.colors)]),
            "The colors are stable." if self.stable else "Further rounds may split color classes.",
        ]
        distinguishing_round = self.parting_round() if self.graph.graph_count == 2 else None
        if distinguishing_round is not None:
            lines.append(f"The two graphs are distinguished in round {distinguishing_round}.")
        elif self.graph.collection:
            lines.append(f"Indistinguishable pairs of graphs: {self.indistinguishable_pairs:,}.")
        for name, ceiling in self.ceilings.items():
            lines += ["", self._format_ceiling(name, ceiling)]
        return "\n".join(lines)


@reject_unknown_keywords()
def wl(
    graph: GraphLike,
    rounds: int | None = None,
    start: str = WlSettings.start,
    *,
    edge_labels: str = WlSettings.edge_labels,
    direction: bool = WlSettings.direction,
    method: str = WlSettings.method,
    ceiling: bool = RefinementSettings.ceiling,
    progress: ProgressCallback | None = None,
) -> WLResult:
    """Run Weisfeiler-Lehman color refinement.

    Args:
        graph: A graph or a collection, or any source of `load`.
        rounds: The maximum number of rounds. Default: until the colors are stable.
        start: The colors of round 0: "uniform", "labels", "features" or a node attribute.
        edge_labels: An edge attribute to aggregate with each neighbor's color, or "none".
        direction: Whether to distinguish incoming edges from outgoing edges.
        method: "1-wl", which colors nodes, or "2-fwl", which colors pairs of nodes.
        ceiling: Whether to compute the upper bound on the accuracy of message passing.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The colors of each round and, with `ceiling`, the accuracy bounds.

    Raises:
        InputError: If a setting is invalid, or names an attribute that the graph lacks.

    >>> wl("karate").colors
    [1, 11, 27]
    """
    given_settings = collect_settings(locals(), SETTINGS)
    settings = SETTINGS.with_values(**given_settings)
    wl_settings = settings[WlSettings]
    graph = load(graph, progress=progress)
    job = run_wl_test(graph, wl_settings, settings[RefinementSettings].rounds)
    refinement = run_to_completion(job, progress)
    ceilings = {}
    if ceiling:
        ceilings["features"] = run_to_completion(compute_wl_ceiling(graph, True), progress)
        ceilings["structure"] = run_to_completion(compute_wl_ceiling(graph, False), progress)
    return WLResult(
        graph=graph,
        refinement=refinement,
        ceilings=ceilings,
        display_state=DisplayState(
            graph=graph, view="wl", settings=vars(wl_settings) | {"rounds": refinement.last_round}
        ),
    )
