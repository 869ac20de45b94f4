"""A generator of degree-corrected stochastic block models with Gaussian features."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.core.columns import Categories
from explorer.core.jobs import Job, Progress
from explorer.core.limits import check_size_limits
from explorer.core.raw_graph import RawGraph, build_sequential_ids
from explorer.core.settings import option
from explorer.kernels.block_model import sample_edges

_CUSTOM_PRESET = "custom"
_DEGREE_SUM_PER_STEP = 1_000_000  # The expected degree sum of the nodes in one step of the job.
_SEED_LIMIT = 2**31
_PROGRESS_TEXT = "Sampling edges"


def _build_preset(
    *,
    class_sizes: tuple[int, int],
    p: float,
    q: float,
    class_means: tuple[float, float],
    power_law: float = 0.0,
) -> dict[str, Any]:
    """Convert the parameters of a two-class case in the GFD paper to setting values."""
    first_size, second_size = class_sizes
    node_count = first_size + second_size
    within_pair_count = first_size * (first_size - 1) + second_size * (second_size - 1)
    degree_sum = p * within_pair_count + 2 * q * first_size * second_size
    return {
        "node_count": node_count,
        "class_count": 2,
        "mean_degree": round(degree_sum / node_count, 1),
        "density_gap": round((p - q) / (p + q), 4),
        "label_ratio": first_size / second_size,
        "power_law": power_law,
        "feature_noise": 1.0,
        "feature_count": 2,
        "separation": abs(class_means[0] - class_means[1]),
        "center": sum(class_means) / 2,
    }


PRESETS = {
    "heavy-tailed": _build_preset(
        class_sizes=(500, 500), p=0.3, q=0.05, class_means=(0.2, 0), power_law=0.6
    ),
    "unbalanced": _build_preset(class_sizes=(900, 100), p=0.3, q=0.2, class_means=(-0.2, 0.2)),
    "small-gap": _build_preset(class_sizes=(500, 500), p=0.215, q=0.2, class_means=(0.5, 0)),
    "dense": _build_preset(class_sizes=(500, 500), p=0.75, q=0.6, class_means=(0.5, 0)),
}


@dataclass(frozen=True)
class BlockModelSettings:
    """The parameters of the block model. Each field's help text defines it."""

    case: str = option(
        _CUSTOM_PRESET,
        "Preset",
        "A synthetic case from the paper on the graph filter discriminant (GFD).",
        choices=(_CUSTOM_PRESET, *PRESETS),
    )
    node_count: int = option(
        1000,
        "Nodes",
        "The number of nodes.",
        bounds=(20, 10_000_000),
        slider_values=(
            100,
            200,
            500,
            1000,
            1500,
            2000,
            5000,
            10_000,
            20_000,
            100_000,
            200_000,
            1_000_000,
        ),
    )
    class_count: int = option(
        2, "Classes", "The number of classes.", bounds=(2, 20), slider_values=range(2, 11)
    )
    mean_degree: float = option(
        12.0,
        "Mean degree",
        "The mean degree, which sets the edge probabilities: p within a class, q between classes.",
        bounds=(0, 10_000),
        slider_values=(1, 2, 3, 4, 6, 8, 12, 16, 20, 30, 50, 75, 100, 175, 250, 400, 675),
    )
    density_gap: float = option(
        0.6,
        "Density gap",
        "(p - q) / (p + q). At 1 all edges are within a class, and at -1 all are between classes.",
        bounds=(-1, 1),
        slider_values=tuple(step / 20 for step in range(-20, 21)),
    )
    label_ratio: float = option(
        1.0,
        "Label ratio",
        "The size of the largest class divided by that of the smallest. The class sizes form a "
        "geometric sequence.",
        bounds=(1, 100),
        slider_values=(1, 1.5, 2, 3, 4, 6, 9, 14, 19),
    )
    power_law: float = option(
        0.0,
        "Power law γ",
        "The r-th node of a class has weight θ ∝ r^-γ, and an edge has probability θ·θ'·p. At 0 "
        "all weights are equal; otherwise the degree distribution has tail exponent 1 + 1/γ.",
        bounds=(0, 1),
        slider_values=tuple(step / 10 for step in range(11)),
    )
    feature_noise: float = option(
        1.0,
        "Feature noise",
        "The standard deviation of each feature within a class.",
        bounds=(0.01, 100),
        slider_values=(0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 8),
    )
    feature_count: int = option(
        2, "Features", "The number of feature columns.", bounds=(1, 1024), advanced=True
    )
    separation: float = option(
        0.5,
        "Separation",
        "The difference between the means of two classes, in each feature.",
        bounds=(0, 100),
        advanced=True,
    )
    center: float = option(
        0.25, "Center", "The midpoint of the class means.", bounds=(-100, 100), advanced=True
    )
    graph_seed: int = option(
        0, "Seed", "The random seed of the graph.", bounds=(0, _SEED_LIMIT - 1), advanced=True
    )

    def complete_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return `changes` together with the changes that they imply.

        Selecting a preset sets all of its values. Changing one of them resets `case` to "custom".
        """
        changes = PRESETS.get(changes.get("case", ""), {}) | changes
        new_values = vars(self) | changes
        preset_values = PRESETS.get(new_values["case"], {})
        if preset_values.items() <= new_values.items():
            return changes
        return changes | {"case": _CUSTOM_PRESET}

    @property
    def class_sizes(self) -> np.ndarray:
        """The number of nodes in each class, at least 1, shape (class_count,)."""
        cumulative_sizes = np.cumsum(np.geomspace(self.label_ratio, 1, self.class_count))
        stops = np.round(cumulative_sizes / cumulative_sizes[-1] * self.node_count).astype(int)
        max_stops = self.node_count - np.arange(self.class_count)[::-1]
        return np.diff(np.minimum(stops, max_stops), prepend=0)

    @property
    def edge_probabilities(self) -> tuple[float, float]:
        """The edge probabilities p within a class and q between classes."""
        sizes = self.class_sizes.astype(float)
        gap = self.density_gap
        within_pair_count = float(sizes @ (sizes - 1))
        between_pair_count = self.node_count * (self.node_count - 1) - within_pair_count
        weighted_pair_count = (1 + gap) * within_pair_count + (1 - gap) * between_pair_count
        midpoint = self.mean_degree * self.node_count / max(weighted_pair_count, 1)
        return (1 + gap) * midpoint, (1 - gap) * midpoint


def _compute_class_means(settings: BlockModelSettings) -> np.ndarray:
    """Return the feature means, shape (class_count, feature_count).

    In each pair of features the means lie on a circle. Later pairs use higher frequencies.
    """
    class_count = settings.class_count
    columns = np.arange(settings.feature_count)
    frequencies = 1 + columns // 2 % (class_count // 2)
    angles = np.outer(2 * np.pi * np.arange(class_count) / class_count, frequencies)
    phases = np.pi / 4 * (-1) ** columns
    return settings.center + settings.separation / 2**0.5 * np.cos(angles + phases)


def _compute_node_weights(class_sizes: np.ndarray, power_law: float) -> np.ndarray:
    """Return θ for nodes sorted by class. Within a class it is non-increasing with mean 1."""
    class_weights = (np.arange(1.0, size + 1) ** -power_law for size in class_sizes)
    return np.concatenate([weights / weights.mean() for weights in class_weights])


def generate_block_model(settings: BlockModelSettings) -> Job[RawGraph]:
    """Sample a graph with features and labels from the block model that `settings` defines.

    Raises:
        InputError: If the expected edge count or the size of the features exceeds its limit.
    """
    node_count = settings.node_count
    class_sizes = settings.class_sizes
    rng = np.random.default_rng(settings.graph_seed)
    check_size_limits(
        edge_count=int(node_count * settings.mean_degree / 2),
        byte_count=np.dtype(np.float32).itemsize * node_count * settings.feature_count,
    )
    yield Progress(_PROGRESS_TEXT, 0.0)
    weights = _compute_node_weights(class_sizes, settings.power_law)
    # Nodes are shuffled, so that an index reveals neither the class nor the degree.
    permutation = rng.permutation(node_count).astype(np.int32)
    classes = np.empty(node_count, np.int32)
    classes[permutation] = np.repeat(np.arange(settings.class_count), class_sizes)
    features = rng.standard_normal((node_count, settings.feature_count), np.float32)
    features *= settings.feature_noise
    features += _compute_class_means(settings).astype(np.float32)[classes]

    p_within, p_between = settings.edge_probabilities
    class_bounds = np.r_[0, np.cumsum(class_sizes)]
    step_indices = np.cumsum(weights) * settings.mean_degree // _DEGREE_SUM_PER_STEP
    step_bounds = [0, *(np.flatnonzero(np.diff(step_indices)) + 1).tolist(), node_count]
    edge_chunks = []
    for start, stop in itertools.pairwise(step_bounds):
        seed = int(rng.integers(_SEED_LIMIT))
        edges = sample_edges(start, stop, weights, class_bounds, p_within, p_between, seed)
        edge_chunks.append(permutation[edges])
        yield Progress(_PROGRESS_TEXT, stop / node_count)
    sources, targets = np.concatenate(edge_chunks).T.copy()

    class_names = tuple(str(index) for index in range(settings.class_count))
    return RawGraph(
        ids=build_sequential_ids(node_count),
        sources=sources,
        targets=targets,
        features=features,
        node_columns={"class": Categories(classes, class_names)},
        label_column="class",
        # Centering would change the ranking of the filters, because the column-normalized filter
        # multiplies the mean by the degree.
        default_scaling="none",
        name=f"Generated ({settings.case})" if settings.case in PRESETS else "Generated",
    )
