"""A complex-valued network with unitary weights and unitary propagation.

A complex tensor of shape (N, size) is stored as a real one of shape (N, 2·size): the real parts,
followed by the imaginary parts.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import scipy  # scipy.special loads on first use

from explorer.core.settings import option
from explorer.models import (
    Architecture,
    ForwardContext,
    LayerGenerator,
    ModelOutput,
    NodeModelSpec,
    ParameterStore,
    Tensor,
)

_SERIES_TOLERANCE = 1e-7
_MIN_SQUARED_MODULUS = 1e-24


@dataclass(frozen=True)
class UnitarySettings:
    """The two unitary components of the network, which can be disabled separately."""

    unitary_weights: bool = option(
        True,
        "Unitary weights",
        "W*·W = I, with modReLU. It prevents vanishing activations and gradients.",
    )
    unitary_propagation: bool = option(
        True, "Unitary propagation", "exp(i·t·P) instead of P. It prevents over-smoothing."
    )
    wave_time: float = option(
        0.25, "Wave time", "The time t in exp(i·t·P).", bounds=(0.01, 10), advanced=True
    )


def _find_coprime_stride(size: int) -> int:
    """Return a stride that visits every index modulo `size` and separates adjacent indices."""
    return next(stride for stride in range(size * 3 // 8, size + 2) if math.gcd(stride, size) == 1)


def _apply_reflection(matrices: Tensor, vector_parts: Tensor) -> Tensor:
    """Multiply `matrices`, shape (count, size, size), by the reflections I - 2·v·v*/‖v‖².

    `vector_parts` holds the real and imaginary parts of each v, shape (2, count, size, 1).
    """
    vectors = vector_parts[0] + 1j * vector_parts[1]
    projections = 2 * (matrices @ vectors) @ vectors.mH
    return matrices - projections / vector_parts.square().sum((0, 2), keepdim=True)[0]


class UnitaryMatrices:
    """Unitary matrices W = D₃·R₂·Φ⁻¹·D₂·Π·R₁·Φ·D₁, with 7·size parameters each.

    D is a diagonal matrix of phases, R a reflection, Π a fixed permutation, and Φ the unitary
    Fourier transform.

    Args:
        weights: The container in which the parameters are created.
        count: The number of matrices.
        size: The number of complex rows and columns.
    """

    def __init__(self, weights: ParameterStore, count: int, size: int) -> None:
        self._real_shape = (count, 2 * size, 2 * size)
        self._phases = weights.add_uniform("phases", math.pi, 3, count, 1, size)
        self._reflection_vectors = weights.add_uniform("mirrors", 1, 2, 2, count, size, 1)
        weights.no_decay_names |= {"phases", "mirrors"}
        dft = np.fft.fft(np.eye(size), norm="ortho")
        self._dft = weights.to_float_tensor(dft.real) + 1j * weights.to_float_tensor(dft.imag)
        permutation = np.arange(size) * _find_coprime_stride(size) % size
        self._permutation = weights.to_index_tensor(permutation)
        # The real form of W is the block matrix [[Re W, Im W], [-Im W, Re W]].
        self._real_blocks = weights.to_float_tensor(np.array([[1, 0], [0, 1]]))[:, None, :, None]
        self._imag_blocks = weights.to_float_tensor(np.array([[0, 1], [-1, 0]]))[:, None, :, None]

    def compute_matrices(self) -> Tensor:
        """Compute the real form of each matrix, shape (count, 2·size, 2·size)."""
        diagonals = (1j * self._phases).exp()
        matrices = _apply_reflection(diagonals[0].mT * self._dft, self._reflection_vectors[0])
        matrices = matrices.index_select(2, self._permutation) * diagonals[1] @ self._dft.conj()
        matrices = _apply_reflection(matrices, self._reflection_vectors[1]) * diagonals[2]
        real_parts = matrices.real[:, None, :, None]
        imag_parts = matrices.imag[:, None, :, None]
        blocks = self._real_blocks * real_parts + self._imag_blocks * imag_parts
        return blocks.reshape(self._real_shape)


def _compute_bessel(order: int, time: float) -> float:
    return float(scipy.special.jv(order, time))


def propagate_unitary(context: ForwardContext, h: Tensor, time: float, signs: Tensor) -> Tensor:
    """Compute exp(i·t·P)·h = J₀(t)·h + Σₖ 2·iᵏ·Jₖ(t)·Tₖ(P)·h, summed over k ≥ 1.

    Jₖ is the Bessel function of the first kind, and Tₖ the Chebyshev polynomial.

    Args:
        context: A pass whose filter is the symmetric P.
        h: Shape (N, 2·size).
        time: t.
        signs: -1 for each real column and 1 for each imaginary one, shape (2·size,).
    """
    previous_term = h
    term = context.propagate(h)
    even_sum = _compute_bessel(0, time) * h
    odd_sum = 2 * _compute_bessel(1, time) * term
    for degree in itertools.count(2):
        coefficient = 2 * _compute_bessel(degree, time)
        if abs(coefficient) <= _SERIES_TOLERANCE and degree > time:
            break
        previous_term, term = term, context.propagate(term, scale=2, residual=-previous_term)
        signed_coefficient = coefficient * (-1) ** (degree // 2)
        if degree % 2 == 0:
            even_sum = even_sum.add(term, alpha=signed_coefficient)
        else:
            odd_sum = odd_sum.add(term, alpha=signed_coefficient)
    # Multiplying by i swaps the real and imaginary halves, and negates the new real half.
    return even_sum.addcmul(odd_sum.roll(h.shape[1] // 2, 1), signs)


def _apply_mod_relu(h: Tensor, bias: Tensor) -> Tensor:
    """Compute modReLU(z) = z·max(|z| + bias, 0)/|z| for each complex entry z of `h`."""
    components = h.view(len(h), 2, -1)
    moduli = (components.square().sum(1, keepdim=True) + _MIN_SQUARED_MODULUS).sqrt()
    return (components * ((moduli + bias).relu() / moduli)).view_as(h)


class UnitaryNetwork:
    """A graph network whose layers preserve the norm.

    The weights follow "Unitary Evolution Recurrent Neural Networks" (Arjovsky et al., 2016), and
    the propagation "Unitary Convolutions for Learning on Graphs and Groups" (Kiani et al., 2024).

        H(0) = X·W_in + b_in
        H(l) = modReLU(exp(i·t·P)·H(l-1)·W(l)), with W(l) from `UnitaryMatrices`
        logits = dropout([Re H(L), Im H(L)])·W_out + b_out

    Without `unitary_weights`, a layer has an unconstrained real W and a ReLU. Without
    `unitary_propagation`, it applies the symmetric filter P itself.

    Args:
        architecture: Uses the channel counts, `depth`, `shared_weights`, and `UnitarySettings` as
            `model_settings`. `hidden_channels` counts real numbers, and is rounded up to be even.
        weights: The container in which the parameters are created.

    Shapes:
        activations: H(0) to H(L), each (N, hidden_channels).
        logits: (N, out_channels).
    """

    def __init__(self, architecture: Architecture, weights: ParameterStore) -> None:
        self._settings: UnitarySettings = architecture.model_settings
        self._depth = architecture.depth
        size = math.ceil(architecture.hidden_channels / 2)
        channels = 2 * size
        matrix_count = architecture.count_weight_matrices(self._depth)
        self._input_weight, self._input_bias = weights.add_linear(
            "first", architecture.in_channels, channels
        )
        if self._settings.unitary_weights:
            self._unitary_matrices = UnitaryMatrices(weights, matrix_count, size)
            self._biases = weights.add_zeros("middle biases", self._depth, size)
        else:
            self._real_weights = weights.add_glorot("middle", matrix_count, channels, channels)
            self._biases = weights.add_zeros("middle biases", self._depth, channels)
        self._output_weight, self._output_bias = weights.add_linear(
            "last", channels, architecture.out_channels
        )
        self._signs = weights.to_float_tensor(np.repeat([-1, 1], size))

    def __call__(self, context: ForwardContext) -> LayerGenerator:
        """Yield each layer's activations, and return the logits."""
        settings = self._settings
        h = context.project_features(self._input_weight).add_(self._input_bias)
        yield h
        for weight, bias in zip(self._compute_layer_weights(), self._biases.unbind(), strict=True):
            if settings.unitary_propagation:
                h = propagate_unitary(context, h, settings.wave_time, self._signs)
            else:
                h = context.propagate(h)
            h = context.linear(h, weight)
            h = _apply_mod_relu(h, bias) if settings.unitary_weights else context.relu(h.add_(bias))
            yield h
        logits = context.linear(context.dropout(h), self._output_weight).add_(self._output_bias)
        return ModelOutput(logits=logits)

    def _compute_layer_weights(self) -> tuple[Tensor, ...]:
        if not self._depth:
            return ()
        if self._settings.unitary_weights:
            matrices = self._unitary_matrices.compute_matrices()
        else:
            matrices = self._real_weights
        return matrices.expand(self._depth, -1, -1).unbind()


MODEL = NodeModelSpec(
    name="unitary",
    title="Unitary",
    order=120,
    build=UnitaryNetwork,
    used_settings=("hidden", "dropout", "dropedge", "shared_weights"),
    defaults={"depth": 2},
    model_settings=UnitarySettings(),
    activation_factor=3,
    supports_sampling=False,  # a sampled subgraph's matrix is not symmetric
)
