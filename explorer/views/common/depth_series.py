"""Node embeddings and a node signal under weight-free propagation, at each depth of the slider.

Propagation is linear, so three columns suffice: the two of the projection, and the signal.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.core.axis import Axis
from explorer.core.errors import InputError
from explorer.core.figure import Colorbar
from explorer.core.graph import Graph, to_dense
from explorer.core.jobs import Job, Progress
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import build_filter, compute_smoothing_limit, iter_propagation
from explorer.propagation.projection import DEFAULT_PROJECTION_FILTER, project_features
from explorer.propagation.smoothness import DepthCurves
from explorer.views.common import palette
from explorer.views.common.drawing import fit_embedding_axes

MAX_SAMPLED_NODES = 50_000  # for statistics that only set a scale

_MIN_IMPULSE_VALUE = 1e-5
_NOISE_SEED = 1
_DEVIATION_PERCENTILE = 85
_REFERENCE_INDEX = 2
_MIN_PROGRESSIVE_COST = 1e6  # a filter with a higher cost per column yields partial results
_MAX_LISTED_NAMES = 12


@dataclass(frozen=True, eq=False)
class Projection:
    """The features projected to `xy`, of shape (node_count, 2). It is hashed by identity."""

    xy: np.ndarray


@dataclass(frozen=True)
class NodeSignal:
    """The signal that colors the nodes.

    Attributes:
        kind: "features", "column", "class", "noise" or "impulse".
        index: The index of the feature column, the class or the impulse's node.
    """

    kind: str
    index: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class DepthSeries:
    """A 2-D embedding and a node signal at several depths, with one scale for all of them.

    Attributes:
        depths: The depths, in ascending order.
        xy: The embeddings, of shape (depth_count, node_count, 2).
        values: The signal, of shape (depth_count, node_count).
        title: The name of the signal.
        reference_index: The index into `depths` at which the axes and the color bar are fitted.
        colorbar_template: A color bar with fixed limits, used in place of a fitted one.
        limit: The embedding at infinite depth, of shape (node_count, 2), if it is known.
    """

    depths: tuple[int, ...]
    xy: np.ndarray
    values: np.ndarray
    title: str
    reference_index: int
    colorbar_template: Colorbar | None = None
    limit: np.ndarray | None = None

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The x and y axes of the embedding."""
        return fit_embedding_axes(self.xy[self.reference_index])

    @property
    def extent(self) -> float:
        """The sum of the lengths of both axes."""
        return sum(axis.high - axis.low for axis in self.axes)

    @cached_property
    def colorbar(self) -> Colorbar:
        """The signal's color bar: sequential if it is nonnegative, else diverging from its mean."""
        if self.colorbar_template:
            return replace(self.colorbar_template, title=self.title)
        stride = 1 + self.values.shape[1] // MAX_SAMPLED_NODES
        values = self.values[self.reference_index, ::stride]
        if self.values[0].min() >= 0:
            return palette.fit_colorbar(self.title, values)
        mean = float(values.mean())
        radius = float(np.percentile(abs(values - mean), _DEVIATION_PERCENTILE)) or 1.0
        return Colorbar(
            title=self.title, low=mean - radius, high=mean + radius, stops=palette.DIVERGING
        )

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The minimum and maximum of `values` over all depths."""
        return float(np.fmin.reduce(self.values, None)), float(np.fmax.reduce(self.values, None))

    def precompute_scales(self) -> None:
        """Cache `axes`, `colorbar` and `extremes`, so that the GUI thread need not."""
        _ = self.axes, self.colorbar, self.extremes


@dataclass(frozen=True, kw_only=True)
class ModelSeries:
    """One of the two models that the Smoothing view compares.

    Attributes:
        title: The model's name.
        depth_series: Its embedding and signal by depth.
        curves: Its smoothness metrics by depth, or None until they are computed.
        layer_names: The names of its layers, if it has any.
    """

    title: str
    depth_series: DepthSeries
    curves: DepthCurves | None
    layer_names: tuple[str, ...] = ()


class _InitialSignal(NamedTuple):
    values: np.ndarray
    title: str
    colorbar: Colorbar | None = None


def compute_projection(
    graph: Graph, is_discriminant: bool, filter_spec: FilterSpec = DEFAULT_PROJECTION_FILTER
) -> Job[Projection]:
    """Project the features onto two discriminant or principal axes, as `project_features` does."""
    xy = yield from project_features(graph, is_discriminant, filter_spec)
    return Projection(xy)


def _build_initial_signal(
    graph: Graph, projection: Projection, signal: NodeSignal
) -> _InitialSignal:
    match signal.kind:
        case "column":
            name = palette.truncate_text(graph.feature_names[signal.index])
            values = to_dense(graph.features[:, [signal.index]])[:, 0]
            return _InitialSignal(values, f"column {name}")
        case "class":
            name = palette.truncate_text(graph.labels.names[signal.index])
            colorbar = Colorbar(title="", low=0, high=1, stops=palette.SEQUENTIAL)
            values = graph.labels.codes == signal.index
            return _InitialSignal(values, f"indicator of class {name}", colorbar)
        case "noise":
            values = np.random.default_rng(_NOISE_SEED).standard_normal(graph.node_count)
            return _InitialSignal(values, "noise")
        case "impulse":
            name = palette.truncate_text(graph.get_display_name(signal.index))
            colorbar = Colorbar(
                title="", low=_MIN_IMPULSE_VALUE, high=1, stops=palette.SEQUENTIAL, log_scale=True
            )
            values = np.arange(graph.node_count) == signal.index
            return _InitialSignal(values, f"impulse at node {name}", colorbar)
        case _:
            name = "features" if graph.has_features else "default signal"
            return _InitialSignal(projection.xy[:, 0], f"{name}, first axis")


def compute_depth_series(
    graph: Graph,
    projection: Projection,
    signal: NodeSignal,
    filter_spec: FilterSpec,
    alpha: float,
    correct_for_degree: bool,
    depths: tuple[int, ...],
) -> Job[DepthSeries]:
    """Propagate `projection` and `signal` without weights, and record them at `depths`.

    Args:
        graph: The graph to propagate on.
        projection: The embedding at depth 0.
        signal: The signal that colors the nodes.
        filter_spec: The filter of each step.
        alpha: The weight of the initial residual. 0 gives GCN.
        correct_for_degree: Whether to divide by the filter's dominant eigenvector, which removes
            the degree's effect on the limit.
        depths: The depths to record, in ascending order.

    Returns:
        The series. Its `limit` is set only for a low-pass filter.
    """
    yield Progress("Propagating", 0.0)
    graph_filter = build_filter(graph, filter_spec)
    initial_signal = _build_initial_signal(graph, projection, signal)
    initial_state = np.column_stack([projection.xy, initial_signal.values])
    scale: np.ndarray | float = 1.0
    if correct_for_degree:
        eigenvector = graph_filter.dominant_eigenvector
        scale = (eigenvector.mean() / eigenvector)[:, None]
    xy = np.empty((len(depths), graph.node_count, 2), np.float32)
    values = np.empty((len(depths), graph.node_count), np.float32)

    def build_series(depth_count: int, limit: np.ndarray | None = None) -> DepthSeries:
        series = DepthSeries(
            depths=depths[:depth_count],
            xy=xy[:depth_count],
            values=values[:depth_count],
            title=initial_signal.title,
            reference_index=_REFERENCE_INDEX,
            colorbar_template=initial_signal.colorbar,
            limit=limit,
        )
        series.precompute_scales()
        return series

    is_progressive = graph_filter.cost_per_column > _MIN_PROGRESSIVE_COST
    states = iter_propagation(graph_filter, initial_state, alpha)
    for depth, state in zip(range(depths[-1] + 1), states, strict=False):
        partial_series = None
        if depth in depths:
            index = depths.index(depth)
            scaled_state = state * scale
            xy[index] = scaled_state[:, :2]
            values[index] = scaled_state[:, 2]
            if is_progressive and index >= _REFERENCE_INDEX:
                partial_series = build_series(index + 1)
        if depth in depths or is_progressive:
            yield Progress("Propagating", depth / depths[-1], partial_series)
    if not filter_spec.is_low_pass:
        return build_series(len(depths))
    limit = compute_smoothing_limit(graph, graph_filter, projection.xy) * scale
    return build_series(len(depths), limit.astype(np.float32))


def find_name_index(names: tuple[str, ...], name: str, noun: str) -> int:
    """Return the index of `name` in `names`, or 0 if `name` is empty.

    Raises:
        InputError: `names` is empty or lacks `name`. The message calls the item a `noun`.
    """
    if not names or (name and name not in names):
        listing = ", ".join(names[:_MAX_LISTED_NAMES]) or "none"
        if len(names) > _MAX_LISTED_NAMES:
            listing += ", ..."
        raise InputError(f"there is no {noun} {name!r}; the graph has {listing}")
    return names.index(name) if name else 0
