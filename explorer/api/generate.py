"""Sample a graph from the degree-corrected stochastic block model."""

from explorer.api.keywords import collect_settings, reject_unknown_keywords
from explorer.api.load import load
from explorer.core.graph import Graph
from explorer.core.jobs import ProgressCallback
from explorer.core.settings import Settings
from explorer.samples.generator import BlockModelSettings

SETTINGS = Settings((BlockModelSettings(),))


@reject_unknown_keywords()
def generate(
    case: str = BlockModelSettings.case,
    *,
    node_count: int | None = None,
    class_count: int | None = None,
    mean_degree: float | None = None,
    density_gap: float | None = None,
    label_ratio: float | None = None,
    power_law: float | None = None,
    feature_noise: float | None = None,
    feature_count: int | None = None,
    separation: float | None = None,
    center: float | None = None,
    graph_seed: int | None = None,
    progress: ProgressCallback | None = None,
) -> Graph:
    """Sample a labeled graph with Gaussian features from a degree-corrected block model.

    A setting that is None takes its value from `case`. The defaults below are those of "custom".

    Args:
        case: "custom", or a synthetic case from the paper on the graph filter discriminant:
            "heavy-tailed", "unbalanced", "small-gap" or "dense".
        node_count: The number of nodes. Default: 1000.
        class_count: The number of classes. Default: 2.
        mean_degree: The mean degree. Default: 12.
        density_gap: (p - q) / (p + q), for the edge probabilities p within a class and q between
            classes. Default: 0.6.
        label_ratio: The size of the largest class divided by that of the smallest. Default: 1.
        power_law: The exponent of the node weights; 0 gives equal weights. Default: 0.
        feature_noise: The standard deviation of each feature within a class. Default: 1.
        feature_count: The number of feature columns. Default: 2.
        separation: The difference between the means of two classes. Default: 0.5.
        center: The midpoint of the class means. Default: 0.25.
        graph_seed: The random seed. Default: 0.
        progress: Receives each progress report. An exception from it cancels the call.

    Returns:
        The graph.

    >>> generate("unbalanced", node_count=200, mean_degree=8).labels.count_values().tolist()
    [180, 20]
    """
    given_settings = collect_settings(locals(), SETTINGS)
    return load(SETTINGS.with_values(**given_settings)[BlockModelSettings], progress=progress)
