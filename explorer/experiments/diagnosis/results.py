"""The results of a diagnosis, and the causes of failure that it can report."""

from dataclasses import dataclass

import numpy as np

from explorer.training.run import Run

CAUSE_LABELS = {
    "over_smoothing": "over-smoothing",
    "vanishing_gradients": "vanishing gradients",
    "overfitting": "overfitting",
    "graph_does_not_help": "the graph does not help",
    "wl_limit": "the WL limit",
}
_ADVICE_BY_CAUSE = {
    "over_smoothing": "Use fewer layers, or GCNII or APPNP with α of 0.1 or more, or PairNorm.",
    "vanishing_gradients": "Use fewer layers, less dropout, ResGCN, or GCNII's identity mapping.",
    "overfitting": "Use fewer or narrower layers, more dropout and decay, or more labels.",
    "graph_does_not_help": "Use the MLP or GraphSAGE, or edges that join nodes of one class.",
    "wl_limit": "No training can pass it: add layers, or features such as counts of cycles.",
}


@dataclass(frozen=True)
class CheckResult:
    """The result of the check for one cause of failure.

    Attributes:
        cause: A key of `CAUSE_LABELS`.
        is_detected: Whether the check detected the cause.
        evidence: A description of `numbers`, also if the cause was not detected.
        numbers: The measurements by name.
    """

    cause: str
    is_detected: bool
    evidence: str
    numbers: dict[str, float]

    @property
    def advice(self) -> str:
        """The general recommendation for this cause."""
        return _ADVICE_BY_CAUSE[self.cause]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The results of all checks, and the data of their plots. Accuracies are validation scores.

    Attributes:
        run: The diagnosed run.
        checks: One result for each key of `CAUSE_LABELS`.
        propagation_accuracies: The accuracy of propagation without weights, by depth.
        gradient_norms: The gradient norm at each layer, with the initial weights ("fresh"), the
            trained weights ("trained"), and the initial weights without edges ("edgeless").
        edge_ablation_accuracies: The accuracy with edges, without edges, and of the trivial
            baseline, by display label.
        ceiling_by_round: The upper bound on the accuracy after each WL round.
        accuracy_deficit: The accuracy of the same model with two layers minus that of `run`, or 0
            if the difference is not significant.
    """

    run: Run
    checks: tuple[CheckResult, ...]
    propagation_accuracies: dict[int, float]
    gradient_norms: dict[str, np.ndarray]
    edge_ablation_accuracies: dict[str, float]
    ceiling_by_round: list[float]
    accuracy_deficit: float

    @property
    def findings(self) -> list[CheckResult]:
        """The checks that detected their cause."""
        return [check for check in self.checks if check.is_detected]

    @property
    def verdict(self) -> str:
        """A summary of the findings."""
        if self.findings:
            return f"Found: {'; '.join(CAUSE_LABELS[check.cause] for check in self.findings)}."
        if self.accuracy_deficit:
            return (
                f"That is {100 * self.accuracy_deficit:.0f} points less than with two layers, but "
                "none of the five causes explains it. Try less dropout, or a lower rate."
            )
        return "None of the five causes of failure is found."
