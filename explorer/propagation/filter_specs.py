"""Specifications of the graph filters. Each filter is a function F = g(B) of one matrix B.

B = D̃^(b-1)·Ã·D̃^-b is the normalized adjacency matrix, where Ã = A + w·I and D̃ holds the degrees
of Ã. The balance b is 0 for the row filter, ½ for the symmetric filter and 1 for the column
filter. The eigenvalues of B lie in [-1, 1] and do not depend on b.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from explorer.core.errors import InputError
from explorer.core.settings import option

# The depths that the slider offers, and at which the expensive metrics are computed.
DEPTH_STOPS = (
    *range(9),
    10,
    12,
    14,
    16,
    20,
    24,
    28,
    32,
    40,
    48,
    56,
    64,
    80,
    96,
    128,
    160,
    192,
    256,
)
MAX_FILTER_ORDER = 64
SINGLE_STEP_COEFFICIENTS = (0.0, 1.0)  # The Chebyshev coefficients of F = B.
# Enough for the longest series, which is PageRank's at the minimum teleport probability.
_CHEBYSHEV_NODE_COUNT = 1024
_COEFFICIENT_DECIMALS = 14
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def _compute_linear_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return eigenvalues


def _compute_identity_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return np.ones_like(eigenvalues)


def _compute_lazy_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return (1 + eigenvalues) / 2


def _compute_pagerank_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return spec.teleport / (1 - (1 - spec.teleport) * eigenvalues)


def _compute_heat_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return np.exp(spec.time * (eigenvalues - 1))


def _compute_high_pass_response(eigenvalues: np.ndarray, spec: "FilterSpec") -> np.ndarray:
    return (1 - eigenvalues) / 2


@dataclass(frozen=True)
class FilterType:
    """The definition of one named filter, at order 1.

    Attributes:
        formula: The matrix F, as display text.
        balance: The balance b, or None if the `balance` setting provides it.
        response: The spectral response g, as a function of the eigenvalues and the specification.
        setting_names: The settings that it uses in addition to `order` and `self_loop`.
    """

    formula: str
    balance: float | None
    response: Callable[[np.ndarray, "FilterSpec"], np.ndarray] = _compute_linear_response
    setting_names: tuple[str, ...] = ()


FILTER_TYPES = {
    "identity": FilterType("I", balance=0.5, response=_compute_identity_response),
    "row": FilterType("D̃⁻¹ Ã", balance=0.0),
    "symmetric": FilterType("P = D̃⁻½ Ã D̃⁻½", balance=0.5),
    "column": FilterType("Ã D̃⁻¹", balance=1.0),
    "blend": FilterType("D̃ᵇ⁻¹ Ã D̃⁻ᵇ", balance=None, setting_names=("balance",)),
    "lazy": FilterType("(I + D̃⁻¹ Ã) / 2", balance=0.0, response=_compute_lazy_response),
    "pagerank": FilterType(
        "τ·(I - (1-τ)·P)⁻¹",
        balance=0.5,
        response=_compute_pagerank_response,
        setting_names=("teleport",),
    ),
    "heat": FilterType(
        "exp(-t·(I - P))", balance=0.5, response=_compute_heat_response, setting_names=("time",)
    ),
    "high-pass": FilterType("(I - P) / 2", balance=0.5, response=_compute_high_pass_response),
}
# The filters that are special cases of "blend".
BALANCE_BY_FILTER = {"row": 0.0, "symmetric": 0.5, "column": 1.0}
_FILTER_BY_BALANCE = {balance: name for name, balance in BALANCE_BY_FILTER.items()}


class Normalization(NamedTuple):
    """The parameters of the matrix B: the `balance` b and the `self_loop` weight w."""

    balance: float
    self_loop: float


@dataclass(frozen=True)
class FilterSpec:
    """The specification of a graph filter, independent of any graph.

    Attributes:
        filter: A key of `FILTER_TYPES`.
        order: The power to which the filter is raised.
        balance: The balance b of the "blend" filter.
        self_loop: The self-loop weight w.
        teleport: The teleport probability τ of the "pagerank" filter.
        time: The diffusion time t of the "heat" filter.
    """

    filter: str = "symmetric"
    order: int = 1
    balance: float = 0.5
    self_loop: float = 1.0
    teleport: float = 0.15
    time: float = 2.0

    @property
    def normalization(self) -> Normalization:
        """The parameters of the matrix B."""
        fixed_balance = FILTER_TYPES[self.filter].balance
        balance = self.balance if fixed_balance is None else fixed_balance
        return Normalization(balance=balance, self_loop=self.self_loop)

    @property
    def title(self) -> str:
        """The display name, with the order as an exponent.

        >>> FilterSpec("row", 2).title, FilterSpec("blend", balance=0.25).title
        ('row²', 'blend 0.25')
        """
        name = f"blend {self.balance:g}" if self.filter == "blend" else self.filter
        return self._append_exponent(name)

    @property
    def formula(self) -> str:
        """The matrix F as display text, with the order as an exponent."""
        return self._append_exponent(FILTER_TYPES[self.filter].formula)

    def _append_exponent(self, text: str) -> str:
        """Append `order` as a superscript, with parentheses around a compound expression."""
        if self.order == 1:
            return text
        if " " in text:
            text = f"({text.removeprefix('P = ')})"
        return text + str(self.order).translate(_SUPERSCRIPT_DIGITS)

    @property
    def is_low_pass(self) -> bool:
        """Whether the filter is low-pass, so that applying it repeatedly smooths the features."""
        return self.filter not in ("identity", "high-pass")

    def compute_response(self, eigenvalues: np.ndarray) -> np.ndarray:
        """Compute g(λ)^order, the factor by which F scales an eigenvector of B."""
        return FILTER_TYPES[self.filter].response(eigenvalues, self) ** self.order

    @lru_cache(1024)  # noqa: B019
    def compute_chebyshev_coefficients(self, tolerance: float = 1e-9) -> tuple[float, ...]:
        """Expand the filter in Chebyshev polynomials: F = Σ cₖ·Tₖ(B).

        Args:
            tolerance: Trailing coefficients up to this magnitude are dropped.

        Returns:
            The coefficients cₖ. Each one after the first costs one sparse matrix product.

        >>> FilterSpec("row", 2).compute_chebyshev_coefficients()
        (0.5, 0.0, 0.5)
        """
        angles = np.arange(2 * _CHEBYSHEV_NODE_COUNT) * np.pi / _CHEBYSHEV_NODE_COUNT
        coefficients = (
            np.fft.rfft(self.compute_response(np.cos(angles))).real / _CHEBYSHEV_NODE_COUNT
        )
        coefficients[0] /= 2
        coefficients = np.polynomial.chebyshev.chebtrim(coefficients, tolerance)
        # Adding 0.0 maps -0.0 to 0.0.
        return tuple((coefficients.round(_COEFFICIENT_DECIMALS) + 0.0).tolist())


FILTER_SETTING_NAMES = tuple(field.name for field in fields(FilterSpec))


def get_unused_filter_settings(filter_name: str) -> frozenset[str]:
    """Return the names in `FILTER_SETTING_NAMES` that have no effect on a filter."""
    used_names = {"filter"}
    if filter_name != "identity":
        used_names |= {"order", "self_loop", *FILTER_TYPES[filter_name].setting_names}
    return frozenset(FILTER_SETTING_NAMES) - used_names


def reject_unused_filter_settings(values: Mapping[str, Any], filter_names: Sequence[str]) -> None:
    """Reject a filter setting in `values` that has no effect on any of `filter_names`.

    Raises:
        InputError: If there is such a setting.
    """
    unused_names = set(values).intersection(*map(get_unused_filter_settings, filter_names))
    if unused_names:
        name = min(unused_names)
        alternatives = " or ".join(map(repr, filter_names))
        raise InputError(f"{name}={values[name]!r} does not apply to filter={alternatives}")


@dataclass(frozen=True)
class PropagationSettings:
    """The settings of the propagation H ← (1-α)·F·H + α·H₀: the depth, the filter F and α."""

    depth: int = option(
        32,
        "Depth",
        "The number of layers L. GCN: H ← F·H. GCNII: H ← (1-α)·F·H + α·H₀.",
        bounds=(0, DEPTH_STOPS[-1]),
        slider_values=DEPTH_STOPS,
    )
    filter: str = option(
        FilterSpec.filter,
        "Filter",
        "The graph filter F. "
        + "; ".join(f"{name}: {filter_type.formula}" for name, filter_type in FILTER_TYPES.items()),
        choices=tuple(FILTER_TYPES),
    )
    balance: float = option(
        FilterSpec.balance,
        "Balance b",
        "The normalization exponent b in F = D̃ᵇ⁻¹ Ã D̃⁻ᵇ: 0 is row normalization, 0.5 symmetric "
        "normalization and 1 column normalization.",
        bounds=(0, 1),
        slider_values=tuple(step / 100 for step in range(101)),
    )
    teleport: float = option(
        FilterSpec.teleport,
        "Teleport τ",
        "The teleport probability of personalized PageRank: F = τ·(I - (1-τ)·P)⁻¹.",
        bounds=(0.02, 1),
        slider_values=(0.02, *(step / 20 for step in range(1, 21))),
    )
    time: float = option(
        FilterSpec.time,
        "Diffusion time t",
        "The diffusion time of the heat kernel: F = exp(-t·(I - P)).",
        bounds=(0, 30),
        slider_values=(0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30),
    )
    order: int = option(
        FilterSpec.order,
        "Order",
        "The filter order k: each layer applies Fᵏ.",
        bounds=(1, MAX_FILTER_ORDER),
        slider_values=(*range(1, 13), 16),
    )
    self_loop: float = option(
        FilterSpec.self_loop,
        "Self-loop weight",
        "The weight w in Ã = A + w·I. An isolated node keeps its features even at w = 0.",
        bounds=(0, 1000),
        slider_values=(0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8),
    )
    alpha: float = option(
        0.1,
        "α",
        "The strength of GCNII's initial residual connection: H ← (1-α)·F·H + α·H₀.",
        bounds=(0, 1),
        slider_values=(0, 0.01, 0.02, 0.03, *(step / 20 for step in range(1, 21))),
    )

    def complete_changes(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return `changes` with the additions that keep `filter` and `balance` consistent.

        Raises:
            InputError: If `changes` sets a filter and a balance that contradict each other.
        """
        filter_name = changes.get("filter")
        balance = changes.get("balance")
        if filter_name in BALANCE_BY_FILTER:
            fixed_balance = BALANCE_BY_FILTER[filter_name]
            if balance not in (None, fixed_balance):
                raise InputError(
                    f"balance={balance!r} conflicts with filter={filter_name!r}, whose balance is "
                    f"{fixed_balance:g}; use filter='blend'"
                )
            return changes | {"balance": fixed_balance}
        if (
            filter_name is None
            and balance is not None
            and self.filter in (*BALANCE_BY_FILTER, "blend")
        ):
            return changes | {"filter": _FILTER_BY_BALANCE.get(balance, "blend")}
        return changes

    @property
    def filter_spec(self) -> FilterSpec:
        """The filter specification. Unused settings are defaults, so equal filters are equal."""
        used_names = set(FILTER_SETTING_NAMES) - get_unused_filter_settings(self.filter)
        return FilterSpec(**{name: getattr(self, name) for name in used_names})

    def check_unused_settings(self) -> None:
        """Reject a setting that differs from its default but has no effect on the filter.

        Ignoring it would report results for a different filter than the user intended.

        Raises:
            InputError: If there is such a setting.
        """
        changed_values = {
            name: getattr(self, name)
            for name in FILTER_SETTING_NAMES
            if getattr(self, name) != getattr(FilterSpec, name)
        }
        if self.filter in BALANCE_BY_FILTER:
            changed_values.pop("balance", None)  # These filters set it themselves.
        reject_unused_filter_settings(changed_values, [self.filter])
