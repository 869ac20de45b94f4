"""The normalized Weisfeiler-Lehman subtree kernel (Shervashidze et al., 2011).

k(G, G') = Σ ⟨φᵢ(G), φᵢ(G')⟩ over rounds i = 0 … h, where φᵢ counts the WL colors of round i
K(G, G') = k(G, G') / √(k(G, G)·k(G', G'))
"""

import numpy as np

from explorer.core.errors import InputError
from explorer.core.graph import Graph
from explorer.core.jobs import Job, Progress
from explorer.models import GraphKernelSpec
from explorer.structure.attribute_codes import encode_nodes
from explorer.structure.color_refinement import refine_colors

_MAX_GRAPH_COUNT = 12_000
_MAX_INITIAL_COLOR = 256
_ROUND_COUNT = 5


def _get_initial_colors(graph: Graph) -> np.ndarray | None:
    """Return colors from the node labels or features, or None if these take many values."""
    if graph.class_count:
        colors = encode_nodes(graph, "labels")
    elif graph.has_features:
        colors = encode_nodes(graph, "features")
    else:
        colors = encode_nodes(graph, "uniform")
    return colors if colors.max() <= _MAX_INITIAL_COLOR else None


def compute_wl_kernels(graph: Graph) -> Job[dict[str, np.ndarray]]:
    """Return K for h = 1 to 5, under the keys "round 1" to "round 5", each (graphs, graphs).

    Raises:
        InputError: If the collection has more than 12,000 graphs.
    """
    graph_count = graph.graph_count
    if graph_count > _MAX_GRAPH_COUNT:
        raise InputError(
            f"the WL kernel takes at most {_MAX_GRAPH_COUNT:,} graphs, not {graph_count:,}"
        )
    refinement = yield from refine_colors(graph, _get_initial_colors(graph), None, _ROUND_COUNT)
    rounds = range(_ROUND_COUNT + 1)
    inner_products = np.zeros((graph_count, graph_count), np.float32)
    kernels = {}
    for round_index, color_counts in enumerate(refinement.compute_histograms(graph, rounds)):
        yield Progress("Computing the kernel matrix", round_index / len(rounds))
        inner_products += (color_counts @ color_counts.T).toarray()
        if round_index > 0:
            norms = np.sqrt(inner_products.diagonal())
            kernels[f"round {round_index}"] = inner_products / norms / norms[:, None]
    return kernels


MODEL = GraphKernelSpec(
    name="wl-kernel", title="WL kernel", order=1020, compute_kernels=compute_wl_kernels
)
