"""Measure over-smoothing by depth, without weights."""

from dataclasses import dataclass
from typing import Any, Unpack

from explorer.api.display_state import DisplayState
from explorer.api.keywords import (
    FilterKeywords,
    GraphLike,
    collect_settings,
    reject_unknown_keywords,
)
from explorer.api.load import load
from explorer.api.result import Result
from explorer.api.text_tables import format_table
from explorer.core.jobs import ProgressCallback, run_to_completion
from explorer.core.settings import Settings
from explorer.propagation.depth_metrics import compute_rayleigh_by_depth
from explorer.propagation.filter_specs import DEPTH_STOPS, PropagationSettings

_DEFAULT_DEPTH = 64
SETTINGS = Settings((PropagationSettings(depth=_DEFAULT_DEPTH),))


@dataclass(frozen=True)
class RayleighCurve:
    """The Rayleigh quotient at each depth from 0."""

    rayleigh: list[float]


@dataclass(frozen=True, repr=False, kw_only=True)
class SmoothingResult(Result):
    """The result of `smooth`.

    Attributes:
        filter: The name of the graph filter F.
        order: The power of the filter that each layer applies.
        alpha: The strength of GCNII's initial residual connection.
        depth: The number of layers.
        gcn: The curve of H ← F·H.
        gcnii: The curve of H ← (1-α)·F·H + α·H₀.
    """

    filter: str
    order: int
    alpha: float
    depth: int
    gcn: RayleighCurve
    gcnii: RayleighCurve

    def _get_table_data(self) -> Any:
        return {
            "depth": range(self.depth + 1),
            "gcn": self.gcn.rayleigh,
            "gcnii": self.gcnii.rayleigh,
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "filter": self.filter,
            "order": self.order,
            "alpha": self.alpha,
            "depth": self.depth,
            "gcn": {"rayleigh": self.gcn.rayleigh},
            "gcnii": {"rayleigh": self.gcnii.rayleigh},
        }

    def __repr__(self) -> str:
        depths = [*(depth for depth in DEPTH_STOPS if depth < self.depth), self.depth]
        rows = [(depth, self.gcn.rayleigh[depth], self.gcnii.rayleigh[depth]) for depth in depths]
        filter_description = f"{self.filter} filter"
        if self.order > 1:
            filter_description += f" of order {self.order}"
        heading = f"Rayleigh quotient under the {filter_description}, alpha = {self.alpha:g}"
        return f"{heading}\n{format_table([('depth', 'GCN', 'GCNII'), *rows])}"


@reject_unknown_keywords(SETTINGS)
def smooth(
    graph: GraphLike,
    *,
    depth: int = _DEFAULT_DEPTH,
    filter: str | None = None,
    order: int = PropagationSettings.order,
    alpha: float = PropagationSettings.alpha,
    progress: ProgressCallback | None = None,
    **settings: Unpack[FilterKeywords],
) -> SmoothingResult:
    """Compute the exact Rayleigh quotient of the features under GCN's and GCNII's propagation.

    Args:
        graph: A graph, or any source of `load`.
        depth: The number of layers.
        filter: The graph filter. Default: "symmetric", or the one that `balance` selects.
        order: The power of the filter that each layer applies.
        alpha: The strength of GCNII's initial residual connection.
        progress: Receives each progress report. An exception from it cancels the call.
        **settings: The parameters of the filter; see `FilterKeywords`.

    Returns:
        For each of the two models, the quotient at every depth from 0 to `depth`.

    Raises:
        InputError: If a setting is unknown, is invalid or does not apply to the filter.

    >>> len(smooth("karate", filter="row", depth=8).gcn.rayleigh)
    9
    """
    given_settings = collect_settings(locals(), SETTINGS)
    propagation = SETTINGS.with_values(**given_settings)[PropagationSettings]
    propagation.check_unused_settings()
    graph = load(graph, progress=progress)
    job = compute_rayleigh_by_depth(
        graph, propagation.filter_spec, propagation.alpha, propagation.depth
    )
    gcn_quotients, gcnii_quotients = run_to_completion(job, progress)
    return SmoothingResult(
        filter=propagation.filter,
        order=propagation.order,
        alpha=propagation.alpha,
        depth=propagation.depth,
        gcn=RayleighCurve(gcn_quotients.tolist()),
        gcnii=RayleighCurve(gcnii_quotients.tolist()),
        display_state=DisplayState(graph=graph, view="smoothing", settings=vars(propagation)),
    )
