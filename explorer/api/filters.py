"""Score graph filters by how well they separate the classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from explorer.api.display_state import DisplayState
from explorer.api.keywords import FilterKeywords, GraphLike, reject_unknown_keywords
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_table
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings, option
from explorer.propagation.filter_specs import FILTER_TYPES, MAX_FILTER_ORDER, PropagationSettings
from explorer.propagation.gfd import (
    SCORABLE_FILTERS,
    SCORED_SPLITS,
    build_candidate_specs,
    score_filters,
)


@dataclass(frozen=True)
class FilterScoringSettings:
    """The filters to score, and the nodes to score them on."""

    filters: tuple[str, ...] = option(
        SCORABLE_FILTERS,
        "Filters",
        "The filters to score, in addition to the identity.",
        choices=tuple(FILTER_TYPES),
    )
    highest_order: int = option(
        2,
        "Order",
        "Score every order from 1 to this one.",
        bounds=(1, MAX_FILTER_ORDER),
        flag="order",
    )
    on: str = option(
        "train",
        "Split",
        "The nodes to score. Select a filter on train; the others reproduce published tables.",
        choices=tuple(SCORED_SPLITS),
    )


SETTINGS = Settings((FilterScoringSettings(), PropagationSettings()))
# The function varies the filter and its order, and takes `highest_order` as `order`.
_EXCLUDED_SETTINGS = ("depth", "alpha", "filter", "highest_order")


@dataclass(frozen=True, repr=False, kw_only=True)
class FilterScoresResult(Result):
    """The result of `filters`.

    Attributes:
        scores: One row for each filter and order, with `filter`, `order`, `score` and `gain`. The
            gain is the score minus that of the identity.
        best: The row with the highest score.
        on: The split that was scored.
        nodes: The number of nodes that were scored.
        estimated: Whether those nodes are a random sample of the split.
    """

    scores: list[dict[str, Any]]
    best: dict[str, Any]
    on: str
    nodes: int
    estimated: bool

    def _get_table_data(self) -> Any:
        return self.scores

    def to_dict(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            "best": self.best,
            "on": self.on,
            "nodes": self.nodes,
            "estimated": self.estimated,
        }

    def __repr__(self) -> str:
        rows = [
            (row["filter"], row["order"], f"{row['score']:,.2f}", f"{row['gain']:+,.2f}")
            for row in self.scores
        ]
        sample_prefix = "a sample of " if self.estimated else ""
        return (
            f"GFD on {sample_prefix}{self.nodes:,} nodes ({self.on})\n"
            f"{format_table([('filter', 'order', 'score', 'gain'), *rows])}\n"
            f"Best: {self.best['filter']} at order {self.best['order']}."
        )


@reject_unknown_keywords(SETTINGS, _EXCLUDED_SETTINGS)
def filters(
    graph: GraphLike,
    order: int = FilterScoringSettings.highest_order,
    *,
    filters: str | Iterable[str] = FilterScoringSettings.filters,
    on: str = FilterScoringSettings.on,
    progress: ProgressCallback | None = None,
    **settings: Unpack[FilterKeywords],
) -> FilterScoresResult:
    """Compute the graph filter discriminant (GFD) score of the identity and of other filters.

    Args:
        graph: A labeled graph, or any source of `load`.
        order: The highest order. Each filter is scored at every order from 1 to this one.
        filters: The names of the filters.
        on: The nodes to score: "train", "test" or "all". Select a filter only on "train".
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The parameters of the filters; see `FilterKeywords`. With a `balance`, the
            blend filter is scored too.

    Returns:
        The score of each filter at each order, and the best of them.

    Raises:
        InputError: If a setting is unknown or invalid, or the graph has no node labels.

    >>> [(row["filter"], row["order"]) for row in filters("blocks", filters=["row"]).scores]
    [('identity', 0), ('row', 1), ('row', 2)]
    """
    filter_parameters = {name: value for name, value in settings.items() if value is not None}
    all_settings = SETTINGS.with_values(
        highest_order=order, filters=filters, on=on, **filter_parameters
    )
    scoring = all_settings[FilterScoringSettings]
    propagation = all_settings[PropagationSettings]
    filter_names = scoring.filters
    if "balance" in filter_parameters:
        filter_names = (*filter_names, "blend")

    graph = load(graph, progress=progress)
    specs = build_candidate_specs(propagation, filter_names, scoring.highest_order)
    filter_scores = run_to_completion(score_filters(graph, specs, scoring.on), progress)
    identity_score = filter_scores.scores[0]
    rows = [
        {
            "filter": spec.filter,
            "order": 0 if spec.filter == "identity" else spec.order,
            "score": float(score),
            "gain": float(score - identity_score),
        }
        for spec, score in zip(specs, filter_scores.scores, strict=True)
    ]

    # The figure displays the training labels, so the test labels must not select its filter.
    display_settings = Settings((propagation,))
    if scoring.on == "train":
        best_spec = filter_scores.best_spec
        display_settings = display_settings.with_values(
            filter=best_spec.filter, order=best_spec.order
        )
    return FilterScoresResult(
        scores=rows,
        best=rows[int(filter_scores.scores.argmax())],
        on=scoring.on,
        nodes=len(filter_scores.scored_nodes.nodes),
        estimated=filter_scores.scored_nodes.is_subsample,
        display_state=DisplayState(
            graph=graph, view="filters", settings=display_settings.to_dict()
        ),
    )
