"""The graph spectrum. A frequency is 1 - λ for an eigenvalue λ of the symmetric filter P.

The frequencies are thus the eigenvalues of the normalized Laplacian I - P, and lie in [0, 2].
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh_tridiagonal

from explorer.core.graph import TRAIN, VALIDATION, Graph
from explorer.core.jobs import Job, Progress
from explorer.kernels.products import spmm
from explorer.propagation.filter_specs import FilterSpec
from explorer.propagation.filters import GraphFilter, build_filter, iter_chebyshev_terms

BIN_COUNT = 41  # Odd, so that the many eigenvalues at frequency 1 are at the center of a bin.
BIN_EDGES = np.linspace(0, 2, BIN_COUNT + 1)
MAX_EXACT_NODES = 1500
COLLAPSE_THRESHOLD = 0.01  # The relative amplitude at which a mode counts as having decayed.
_MAX_DECAYING_GAIN = 1 - 1e-9
_MIN_GAIN = 1e-300  # Keeps the logarithm finite.
_MAX_CLASSES = 32

# The kernel polynomial method.
_MOMENT_COUNT = 192
_MIN_PROBES = 2
_MAX_PROBES = 32
_MAX_PROBE_ELEMENTS = 400_000

# The Lanczos iteration.
_MIN_LANCZOS_STEPS = 60
_MAX_LANCZOS_STEPS = 1000
_MAX_LANCZOS_COST = 3e9  # Steps × nonzero entries.
_CONVERGENCE_CHECK_INTERVAL = 20
_BREAKDOWN_TOLERANCE = 1e-8
_RESIDUAL_TOLERANCE = 1e-6


class Eigenpairs(NamedTuple):
    """The `frequencies` (nodes,), and the eigenvectors as the columns of `vectors`."""

    frequencies: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Histograms over the frequency bins `BIN_EDGES`.

    Attributes:
        density: The fraction of the eigenvalues in each bin, of shape (bins,).
        label_energy: The fraction of the energy of the centered class indicators in each bin, or
            None if there are fewer than two classes.
        eigenpairs: The eigendecomposition, or None if the histograms are estimates.
    """

    density: np.ndarray
    label_energy: np.ndarray | None
    eigenpairs: Eigenpairs | None


@dataclass(frozen=True, eq=False)
class Eigenmode:
    """An eigenvector of the symmetric filter, or an approximation of one.

    Attributes:
        frequency: 1 - λ for its eigenvalue λ.
        vector: The unit vector, of shape (nodes,).
        is_exact: Whether it is an eigenvector to within numerical tolerance.
    """

    frequency: float
    vector: np.ndarray
    is_exact: bool


@dataclass(frozen=True, eq=False)
class SpectralExtremes:
    """Both ends of the spectrum of the largest connected component.

    Attributes:
        slowest_mode: The mode with the lowest nonzero frequency, which is the spectral gap.
        max_frequency: The highest frequency.
    """

    slowest_mode: Eigenmode
    max_frequency: float

    def compute_collapse_depth(self, spec: FilterSpec) -> float:
        """Return the depth at which GCN scales every non-dominant mode to `COLLAPSE_THRESHOLD`.

        It is infinite if the filter `spec` is not low-pass, or if some mode does not decay.
        """
        eigenvalues = 1 - np.array([self.slowest_mode.frequency, self.max_frequency])
        max_gain = float(abs(spec.compute_response(eigenvalues)).max())
        if not spec.is_low_pass or max_gain > _MAX_DECAYING_GAIN:
            return math.inf
        return math.ceil(math.log(COLLAPSE_THRESHOLD) / math.log(max(max_gain, _MIN_GAIN)))


def compute_depth_response(
    spec: FilterSpec, alpha: float, depth: int, frequencies: np.ndarray
) -> np.ndarray:
    """Compute the frequency response of L layers of H ← (1-α)·F·H + α·H₀.

    With r = (1-α)·g(λ) for the filter's response g, it is rᴸ + α·Σₖ rᵏ over k < L.

    Args:
        spec: The filter F.
        alpha: The strength α of the initial residual.
        depth: The number of layers L.
        frequencies: Values of 1 - λ.

    Returns:
        The gain at each frequency, of the same shape as `frequencies`.
    """
    layer_gains = (1 - alpha) * spec.compute_response(1 - frequencies)
    coefficients = np.append(np.full(depth, alpha), 1)
    return np.polynomial.polynomial.polyval(layer_gains, coefficients)


def _build_symmetric_filter(graph: Graph, self_loop: float) -> GraphFilter:
    return build_filter(graph, FilterSpec("symmetric", self_loop=self_loop))


def _build_class_indicators(graph: Graph) -> np.ndarray:
    """Return centered one-hot labels (nodes, classes) for the largest classes.

    Only training and validation labels are used, because users select a filter by the result.
    """
    nodes = graph.get_split_nodes(TRAIN, VALIDATION)
    largest_classes = np.argsort(-graph.labels[nodes].count_values(), kind="stable")[:_MAX_CLASSES]
    indicators = np.zeros((graph.node_count, len(largest_classes)), np.float32)
    if len(nodes):
        one_hot = graph.labels.codes[nodes, None] == largest_classes
        indicators[nodes] = one_hot - one_hot.mean(axis=0)
    return indicators


def _compute_jackson_damping(term_count: int) -> np.ndarray:
    """Return Jackson's factors, which suppress the Gibbs oscillations of a truncated series."""
    degrees = np.arange(term_count)
    angle = np.pi / (term_count + 1)
    cosine_terms = (term_count + 1 - degrees) * np.cos(angle * degrees)
    return (cosine_terms + np.sin(angle * degrees) / np.tan(angle)) / (term_count + 1)


def _integrate_over_bins(moments: np.ndarray) -> np.ndarray:
    """Return the fraction in each bin of the measure with the Chebyshev `moments`."""
    degrees = np.arange(1, len(moments))
    angles = np.arccos(1 - BIN_EDGES)
    damped_moments = (_compute_jackson_damping(len(moments)) * moments)[1:] / moments[0]
    cumulative = angles + 2 * np.sin(np.outer(angles, degrees)) @ (damped_moments / degrees)
    return np.maximum(np.diff(cumulative) / np.pi, 0)


def _compute_exact_spectrum(graph_filter: GraphFilter, indicators: np.ndarray) -> Spectrum:
    """Compute the spectrum by a dense eigendecomposition."""
    eigenvalues, eigenvectors = np.linalg.eigh(graph_filter.matrix.toarray())
    frequencies = np.clip(1 - eigenvalues, 0, 2)
    eigenvalue_counts, _ = np.histogram(frequencies, BIN_EDGES)
    label_energy = None
    if indicators.any():
        mode_energies = np.square(eigenvectors.T @ indicators).sum(axis=1)
        bin_energies, _ = np.histogram(frequencies, BIN_EDGES, weights=mode_energies)
        label_energy = bin_energies / bin_energies.sum()
    return Spectrum(
        density=eigenvalue_counts / len(frequencies),
        label_energy=label_energy,
        eigenpairs=Eigenpairs(frequencies, eigenvectors.astype(np.float32)),
    )


def _estimate_spectrum(graph_filter: GraphFilter, indicators: np.ndarray) -> Job[Spectrum]:
    """Estimate the spectrum by the kernel polynomial method, with Rademacher probe vectors."""
    node_count = len(indicators)
    probe_count = int(np.clip(_MAX_PROBE_ELEMENTS // node_count, _MIN_PROBES, _MAX_PROBES))
    signs = np.array([-1, 1], np.float32)
    probes = np.random.default_rng(0).choice(signs, (node_count, probe_count))
    product_count = _MOMENT_COUNT // 2
    terms = iter_chebyshev_terms(
        graph_filter.to_float32().matrix,
        np.hstack([probes, indicators]),
        [node_count] * product_count,
    )
    inner_products = []
    for degree, (term, next_term) in enumerate(itertools.pairwise(terms)):
        yield Progress("Estimating the spectrum", degree / product_count)
        inner_products.append(np.einsum("nc,nc->c", term, term, dtype=float))
        inner_products.append(np.einsum("nc,nc->c", term, next_term, dtype=float))
    # The identity 2·Tₖ·Tₗ = Tₖ₊ₗ + Tₖ₋ₗ gives two moments for each matrix product.
    moments = 2 * np.array(inner_products) - np.tile(inner_products[:2], (product_count, 1))
    label_energy = None
    if indicators.any():
        label_energy = _integrate_over_bins(moments[:, probe_count:].sum(axis=1))
    return Spectrum(
        density=_integrate_over_bins(moments[:, :probe_count].sum(axis=1)),
        label_energy=label_energy,
        eigenpairs=None,
    )


def compute_spectrum(graph: Graph, self_loop: float) -> Job[Spectrum]:
    """Compute the spectral density and the spectral energy of the labels.

    Args:
        graph: The graph. With more than `MAX_EXACT_NODES` nodes, the result is an estimate.
        self_loop: The self-loop weight of the symmetric filter.
    """
    yield Progress("Computing the spectrum")
    graph_filter = _build_symmetric_filter(graph, self_loop)
    indicators = _build_class_indicators(graph)
    if graph.node_count <= MAX_EXACT_NODES:
        return _compute_exact_spectrum(graph_filter, indicators)
    return (yield from _estimate_spectrum(graph_filter, indicators))


class _LanczosStep(NamedTuple):
    """A basis `vector` of the Krylov subspace, and its entries of the tridiagonal matrix."""

    vector: np.ndarray
    diagonal: float
    off_diagonal: float


class _RitzPair(NamedTuple):
    """An eigenvalue of the tridiagonal matrix, and its eigenvector in the Lanczos basis."""

    value: float
    coefficients: np.ndarray


def _iter_lanczos_steps(
    matrix: sparse.csr_array, deflated_vector: np.ndarray, initial_vector: np.ndarray
) -> Iterator[_LanczosStep]:
    """Run the Lanczos iteration orthogonally to the unit `deflated_vector`, until breakdown."""
    vector = initial_vector / np.linalg.norm(initial_vector)
    previous_vector = initial_vector
    off_diagonal = 0.0
    while True:
        residual = spmm(matrix, vector[:, None])[:, 0] - off_diagonal * previous_vector
        diagonal = residual @ vector
        residual -= diagonal * vector
        residual -= (residual @ deflated_vector) * deflated_vector
        off_diagonal = float(np.linalg.norm(residual))
        yield _LanczosStep(vector, diagonal, off_diagonal)
        if off_diagonal < _BREAKDOWN_TOLERANCE:
            return
        previous_vector, vector = vector, residual / off_diagonal


def _compute_ritz_pair(diagonal: list[float], off_diagonal: list[float], index: int) -> _RitzPair:
    """Return the Ritz pair at `index` in ascending order. The last `off_diagonal` is not used."""
    values, vectors = eigh_tridiagonal(
        np.array(diagonal), np.array(off_diagonal[:-1]), select="i", select_range=(index, index)
    )
    return _RitzPair(value=float(values[0]), coefficients=vectors[:, 0])


def compute_spectral_extremes(graph: Graph, self_loop: float) -> Job[SpectralExtremes]:
    """Compute the spectral gap, its mode and the highest frequency of the largest component.

    The Lanczos basis is generated twice, so that it does not have to be stored.

    Args:
        graph: A graph with at least one edge.
        self_loop: The self-loop weight of the symmetric filter.
    """
    yield Progress("Computing the spectral gap")
    graph_filter = _build_symmetric_filter(graph, self_loop)
    matrix = graph_filter.matrix
    component_mask = graph.components == 0
    dominant_vector = (
        graph_filter.dominant_eigenvector
        * component_mask
        / np.linalg.norm(graph_filter.dominant_eigenvector[component_mask])
    )
    initial_vector = np.random.default_rng(0).standard_normal(graph.node_count) * component_mask
    initial_vector -= (initial_vector @ dominant_vector) * dominant_vector
    max_steps = int(np.clip(_MAX_LANCZOS_COST / matrix.nnz, _MIN_LANCZOS_STEPS, _MAX_LANCZOS_STEPS))

    diagonal = []
    off_diagonal = []
    steps = _iter_lanczos_steps(matrix, dominant_vector, initial_vector)
    for step_count, step in enumerate(steps, start=1):
        yield Progress("Computing the spectral gap", step_count / max_steps / 2)
        diagonal.append(step.diagonal)
        off_diagonal.append(step.off_diagonal)
        is_last_step = step_count == max_steps or step.off_diagonal < _BREAKDOWN_TOLERANCE
        if is_last_step or step_count % _CONVERGENCE_CHECK_INTERVAL == 0:
            smallest = _compute_ritz_pair(diagonal, off_diagonal, 0)
            largest = _compute_ritz_pair(diagonal, off_diagonal, step_count - 1)
            last_coefficient = max(abs(smallest.coefficients[-1]), abs(largest.coefficients[-1]))
            has_converged = bool(step.off_diagonal * last_coefficient < _RESIDUAL_TOLERANCE)
            if has_converged or is_last_step:
                break

    vector = np.zeros(graph.node_count)
    steps = _iter_lanczos_steps(matrix, dominant_vector, initial_vector)
    for coefficient, step in zip(largest.coefficients, steps, strict=False):
        yield Progress("Computing the slowest mode")
        vector += coefficient * step.vector
    slowest_mode = Eigenmode(
        frequency=max(1 - largest.value, 0), vector=vector, is_exact=has_converged
    )
    return SpectralExtremes(slowest_mode=slowest_mode, max_frequency=1 - smallest.value)


def find_nearest_mode(
    graph: Graph, self_loop: float, spectrum: Spectrum, frequency: float
) -> Job[Eigenmode]:
    """Find the eigenvector whose frequency is nearest to `frequency`.

    Args:
        graph: The graph.
        self_loop: The self-loop weight of the symmetric filter.
        spectrum: The result of `compute_spectrum`. If it has no `eigenpairs`, the mode is
            approximated by band-pass filtering Gaussian noise.
        frequency: A value in [0, 2].
    """
    yield Progress("Finding the eigenvector")
    if spectrum.eigenpairs:
        frequencies, vectors = spectrum.eigenpairs
        index = abs(frequencies - frequency).argmin()
        return Eigenmode(
            frequency=float(frequencies[index]), vector=vectors[:, index], is_exact=True
        )

    matrix = _build_symmetric_filter(graph, self_loop).matrix
    node_count = graph.node_count
    # The damped Chebyshev series of a Dirac delta at the frequency.
    delta_coefficients = np.cos(np.arange(_MOMENT_COUNT) * np.arccos(1 - frequency))
    coefficients = _compute_jackson_damping(_MOMENT_COUNT) * delta_coefficients
    coefficients[0] /= 2
    noise = np.random.default_rng(0).standard_normal((node_count, 1))
    vector = np.zeros((node_count, 1))
    terms = iter_chebyshev_terms(matrix, noise, [node_count] * (_MOMENT_COUNT - 1))
    for degree, term in enumerate(terms):
        yield Progress("Estimating the eigenvector", degree / _MOMENT_COUNT)
        vector += coefficients[degree] * term
    vector /= np.linalg.norm(vector)
    eigenvalue = float(np.vdot(vector, spmm(matrix, vector)))
    return Eigenmode(frequency=1 - eigenvalue, vector=vector[:, 0], is_exact=False)
