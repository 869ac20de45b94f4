"""Smoothness metrics of a network's activations, and 2-D projections aligned across its layers."""

from dataclasses import dataclass, replace

import numpy as np

from explorer.core.activations import LayerActivations
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.propagation.filter_specs import DEPTH_STOPS, FilterSpec
from explorer.propagation.filters import build_filter
from explorer.propagation.projection import (
    fit_discriminant_axes,
    has_multiple_training_classes,
    project_pca,
)
from explorer.propagation.smoothness import DepthCurves, SmoothnessEvaluator, compute_effective_rank

_MAX_PROJECTED_POINTS = 8_000_000  # Layers × nodes.
_ACTIVATION_RIDGE = 1.0


@dataclass(frozen=True, eq=False)
class LayerMetrics:
    """The metrics and the projections of a network's layers.

    Attributes:
        names: The name of each layer.
        depths: The indices of the layers that have projections.
        discriminant_projections: Projections fitted to the training labels, of shape
            (depths, nodes, 2). With fewer than two training classes, they are `pca_projections`.
        pca_projections: Projections by PCA, of shape (depths, nodes, 2).
        curves: The metrics of every layer.
    """

    names: tuple[str, ...]
    depths: tuple[int, ...]
    discriminant_projections: np.ndarray
    pca_projections: np.ndarray
    curves: DepthCurves


def align_projection(projection: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Rotate and reflect `projection` to best match `reference` (orthogonal Procrustes).

    Args:
        projection: Positions of shape (nodes, 2).
        reference: Positions of the same shape. If all are zero, `projection` is returned as is.
    """
    left_vectors, _, right_vectors = np.linalg.svd(projection.T @ reference)
    if not reference.any():
        return projection
    return projection @ (left_vectors @ right_vectors)


def _select_projected_depths(layer_count: int, node_count: int) -> tuple[int, ...]:
    """Return all layer indices or, for a large graph, those in `DEPTH_STOPS` and the last."""
    if layer_count * node_count <= _MAX_PROJECTED_POINTS:
        return tuple(range(layer_count))
    last_depth = layer_count - 1
    return tuple(
        depth for depth in range(layer_count) if depth in DEPTH_STOPS or depth == last_depth
    )


def measure_layers(
    graph: Graph, activations: LayerActivations, spec: FilterSpec
) -> Job[LayerMetrics]:
    """Compute the smoothness metrics and the 2-D projections of each layer.

    A layer with a non-finite activation gets NaN metrics and is projected to the origin.

    Args:
        graph: The graph that the network ran on.
        activations: The output of each layer, of shape (nodes, channels), and its gradient norm.
        spec: The filter whose normalization the Rayleigh quotient matches.
    """
    evaluator = SmoothnessEvaluator(graph, build_filter(graph, spec))
    has_classes = has_multiple_training_classes(graph)
    layer_count = len(activations.layers)
    depths = _select_projected_depths(layer_count, graph.node_count)
    discriminant = np.zeros((len(depths), graph.node_count, 2), np.float32)
    pca = np.zeros((len(depths), graph.node_count, 2), np.float32)
    curves = DepthCurves.create_empty(layer_count)

    for depth, output in enumerate(activations.layers):
        progress = Progress(f"Measuring layer {depth} of {activations.title}", depth / layer_count)
        yield progress
        if not np.isfinite(output).all():
            continue
        if graph.edge_count:
            curves.rayleigh[depth] = evaluator.compute_rayleigh_quotient(output)
        h = np.array(output, np.float64, order="C")
        row_metrics = evaluator.compute_row_metrics([h])
        curves.set_row_metrics(depth, row_metrics)
        yield progress
        curves.rank[depth] = compute_effective_rank(h)
        curves.gradient[depth] = activations.gradient_norms[depth]

        if depth in depths:
            yield progress
            index = depths.index(depth)
            # After normalization, over-smoothing is visible but a uniform decay of the norm is not.
            h /= row_metrics.norm or 1
            axes = fit_discriminant_axes(graph, h, _ACTIVATION_RIDGE) if has_classes else None
            h -= h.mean(axis=0)
            pca[index] = align_projection(project_pca(h), pca[index - 1])
            if axes is not None:
                projection = h @ axes
                # The class anchors fix the orientation, except for the y axis of two classes.
                if graph.class_count == 2 and projection[:, 1] @ discriminant[index - 1, :, 1] < 0:
                    projection[:, 1] *= -1
                discriminant[index] = projection
        del h  # Free this copy before the next one is allocated.

    if activations.is_sampled:
        curves = replace(curves, estimated_metrics=frozenset({"gradient"}))
    return LayerMetrics(
        names=activations.names,
        depths=depths,
        discriminant_projections=discriminant if has_classes else pca,
        pca_projections=pca,
        curves=curves,
    )
