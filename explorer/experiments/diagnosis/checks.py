"""The checks of a diagnosis. A cause is detected only if an ablation without it scores higher."""

from collections.abc import Iterable

import numpy as np

from explorer.core.axis import format_number
from explorer.core.graph import Graph
from explorer.core.jobs import Job, mark_persistent
from explorer.experiments.diagnosis.ablations import SHALLOW_DEPTH, AblationRunner
from explorer.experiments.diagnosis.results import CheckResult, Diagnosis
from explorer.structure.ceiling import AccuracyCeiling, compute_wl_ceiling
from explorer.training.run import Run

_MIN_ACCURACY_DROP = 0.05  # A smaller drop is not a failure.
_MIN_ACCURACY_GAIN = 0.02  # A smaller gain is not an improvement.
_PROBE_DEPTHS = (0, 1, 2, 4, 16, 64)
# The features have collapsed below this fraction of their initial distance from the limit.
_COLLAPSE_THRESHOLD = 0.05
# The gradient has vanished below this ratio of the first layer's norm to the last layer's.
_VANISHING_THRESHOLD = 0.05
_MIN_EDGELESS_TRAIN_ACCURACY_DROP = 2 * _MIN_ACCURACY_DROP
_MIN_GENERALIZATION_GAP = 3 * _MIN_ACCURACY_DROP
_MIN_GAP_STANDARD_ERRORS = 2.5
# Both are multiples of the run's best validation loss.
_INCREASED_LOSS_RATIO = 1.1
_IMPROVED_LOSS_RATIO = 0.9


@mark_persistent
def diagnose_run(graph: Graph, run: Run) -> Job[Diagnosis]:
    """Check a supervised `run` on `graph` for each cause of failure, without the test labels."""
    ablations = AblationRunner(graph, run)
    smoothing_check, propagation_accuracies = yield from _check_over_smoothing(ablations)
    gradient_check, gradient_norms = yield from _check_vanishing_gradients(ablations)
    overfitting_check = yield from _check_overfitting(ablations)
    edge_check, edge_ablation_accuracies = yield from _check_edge_benefit(ablations)
    ceiling_check, ceiling_by_round = yield from _check_wl_limit(ablations)

    shallow_run = yield from ablations.train_variant(shallow=True)
    deficit = ablations.compare_scores(shallow_run, run)
    return Diagnosis(
        run=run,
        checks=(smoothing_check, gradient_check, overfitting_check, edge_check, ceiling_check),
        propagation_accuracies=propagation_accuracies,
        gradient_norms=gradient_norms,
        edge_ablation_accuracies=edge_ablation_accuracies,
        ceiling_by_round=ceiling_by_round,
        accuracy_deficit=deficit.mean if deficit.exceeds_threshold(_MIN_ACCURACY_DROP) else 0.0,
    )


def _select_best_run(runs: Iterable[Run]) -> Run:
    """Return the first of `runs` with the best validation score."""
    return max(runs, key=lambda run: run.validation_sort_key)


def _get_train_accuracy(run: Run) -> float:
    """Return the maximum training accuracy over all epochs."""
    return float(run.history.train_score.max())


def _check_over_smoothing(ablations: AblationRunner) -> Job[tuple[CheckResult, dict[int, float]]]:
    """Check whether propagation alone explains at least half of the accuracy lost to depth.

    Returns:
        The result, and the accuracy of propagation without weights by depth.
    """
    run = ablations.run
    depth = ablations.depth
    if not ablations.aggregates_neighbors:
        evidence = f"{run.title} does not propagate."
        return CheckResult("over_smoothing", is_detected=False, evidence=evidence, numbers={}), {}

    probes: dict[int, Run] = {}
    shallower_depths = [probe_depth for probe_depth in _PROBE_DEPTHS if probe_depth < depth]
    for probe_depth in (*shallower_depths, depth):
        probes[probe_depth] = yield from ablations.train_propagation_only(probe_depth)
    residual_fraction = ablations.compute_residual_fraction()
    has_collapsed = residual_fraction < _COLLAPSE_THRESHOLD

    reference = yield from ablations.train_variant(shallow=True)
    reference_description = "with two layers"
    # If the features collapse, even two layers can be too many, so no propagation is a reference.
    if has_collapsed:
        edgeless_run = yield from ablations.train_variant(use_edges=False, shallow=True)
        if _select_best_run([reference, edgeless_run]) is edgeless_run:
            reference = edgeless_run
            reference_description = "with two layers and no edges"
    best_probe = _select_best_run(
        probe for probe_depth, probe in probes.items() if probe_depth > 0 or has_collapsed
    )

    run_drop = ablations.compare_scores(reference, run)
    probe_drop = ablations.compare_scores(best_probe, probes[depth])
    min_probe_drop = max(_MIN_ACCURACY_DROP, run_drop.mean / 2)
    evidence = (
        f"Propagation without weights gives {probes[depth].validation_score:.0%} at depth "
        f"{depth}, and at best {best_probe.validation_score:.0%}. It leaves "
        f"{format_number(round(100 * residual_fraction, 2))}% of the features' spread."
    )
    if reference is not run:
        evidence += (
            f" {run.title} gives {run.validation_score:.0%}, and "
            f"{reference.validation_score:.0%} {reference_description}."
        )
    result = CheckResult(
        cause="over_smoothing",
        is_detected=run_drop.exceeds_threshold(_MIN_ACCURACY_DROP)
        and probe_drop.exceeds_threshold(min_probe_drop),
        evidence=evidence,
        numbers={
            "accuracy": run.validation_score,
            "shallow_accuracy": reference.validation_score,
            "weightless_accuracy": probes[depth].validation_score,
            "best_weightless_accuracy": best_probe.validation_score,
            "spread_left": residual_fraction,
        },
    )
    return result, {probe_depth: probe.validation_score for probe_depth, probe in probes.items()}


def _check_vanishing_gradients(
    ablations: AblationRunner,
) -> Job[tuple[CheckResult, dict[str, np.ndarray]]]:
    """Check whether the gradient vanishes and the deep model underfits even without edges.

    Returns:
        The result, and the gradient norms as in `Diagnosis.gradient_norms`.
    """
    run = ablations.run
    gradient_norms: dict[str, np.ndarray] = {}
    gradient_norms["fresh"] = yield from ablations.compute_gradient_norms()
    # Gradients can also vanish during training, as weight decay shrinks the unused weights.
    gradient_norms["trained"] = yield from ablations.compute_gradient_norms(
        use_trained_weights=True
    )
    if ablations.aggregates_neighbors:
        gradient_norms["edgeless"] = yield from ablations.compute_gradient_norms(use_edges=False)
    ratios = {
        name: float(norms[0] / norms[-1]) if norms[-1] else 1.0
        for name, norms in gradient_norms.items()
    }
    numbers = {f"{name}_share": ratio for name, ratio in ratios.items()}
    evidence = (
        f"The first layer gets {format_number(ratios['fresh'])} of the last one's gradient at the "
        f"start, and {format_number(ratios['trained'])} once trained."
    )

    shallow_edgeless_run = yield from ablations.train_variant(use_edges=False, shallow=True)
    shallow_run = yield from ablations.train_variant(shallow=True)
    reference = _select_best_run([shallow_run, shallow_edgeless_run])
    has_vanished = min(ratios["fresh"], ratios["trained"]) < _VANISHING_THRESHOLD
    is_detected = False
    if has_vanished and ablations.compare_scores(reference, run).exceeds_threshold(
        _MIN_ACCURACY_DROP
    ):
        deep_edgeless_run = yield from ablations.train_variant(use_edges=False)
        deep_accuracy = _get_train_accuracy(deep_edgeless_run)
        shallow_accuracy = _get_train_accuracy(shallow_edgeless_run)
        is_detected = (
            shallow_accuracy - deep_accuracy >= _MIN_EDGELESS_TRAIN_ACCURACY_DROP
            and _get_train_accuracy(reference) - _get_train_accuracy(run) >= _MIN_ACCURACY_DROP
        )
        numbers |= {"deep_fit": deep_accuracy, "shallow_fit": shallow_accuracy}
        evidence += (
            f" With no edges to smooth over, {run.title} fits {deep_accuracy:.0%} of the training "
            f"nodes, and {shallow_accuracy:.0%} with two layers."
        )
    result = CheckResult(
        cause="vanishing_gradients", is_detected=is_detected, evidence=evidence, numbers=numbers
    )
    return result, gradient_norms


def _check_overfitting(ablations: AblationRunner) -> Job[CheckResult]:
    """Check whether fewer layers, shuffled labels or regularization explain a generalization gap.

    With few labels a healthy run has a large gap too, so the gap alone is not sufficient.
    """
    run = ablations.run
    task = ablations.task
    train_accuracy = _get_train_accuracy(run)
    accuracy = run.validation_score
    baseline_accuracy = task.compute_baseline_score(task.split.validation)
    numbers = {"fit": train_accuracy, "accuracy": accuracy, "majority_accuracy": baseline_accuracy}
    evidence = (
        f"It fits {train_accuracy:.0%} of the training nodes and gets {accuracy:.0%} in validation."
    )
    generalization_gap = train_accuracy - accuracy
    standard_error = (accuracy * (1 - accuracy) / len(task.split.validation)) ** 0.5
    if generalization_gap < max(_MIN_GENERALIZATION_GAP, _MIN_GAP_STANDARD_ERRORS * standard_error):
        return CheckResult("overfitting", is_detected=False, evidence=evidence, numbers=numbers)

    shallow_run = yield from ablations.train_variant(shallow=True)
    shallow_train_accuracy = _get_train_accuracy(shallow_run)
    is_detected = (
        ablations.compare_scores(shallow_run, run).exceeds_threshold(_MIN_ACCURACY_DROP)
        and shallow_train_accuracy - train_accuracy < _MIN_ACCURACY_DROP
    )
    if is_detected:
        numbers["shallow_accuracy"] = shallow_run.validation_score
        evidence += (
            f" With two layers it fits {shallow_train_accuracy:.0%} and gets "
            f"{shallow_run.validation_score:.0%}."
        )
    elif accuracy - baseline_accuracy < (train_accuracy - baseline_accuracy) / 2:
        shuffled_run = yield from ablations.train_on_shuffled_labels()
        shuffled_accuracy = _get_train_accuracy(shuffled_run)
        memorized_fraction = shuffled_accuracy - task.compute_baseline_score(task.split.train)
        is_detected = memorized_fraction >= generalization_gap / 2
        numbers["shuffled_fit"] = shuffled_accuracy
        evidence += (
            f" One class for all gets {baseline_accuracy:.0%}. "
            f"On shuffled labels it fits {shuffled_accuracy:.0%}."
        )

    best_loss = run.best_metrics.validation_loss
    if not is_detected and run.history.validation_loss[-1] > _INCREASED_LOSS_RATIO * best_loss:
        regularized_run = yield from ablations.train_regularized()
        regularized_loss = regularized_run.best_metrics.validation_loss
        is_detected = (
            ablations.compare_scores(regularized_run, run).exceeds_threshold(_MIN_ACCURACY_GAIN)
            or regularized_loss < _IMPROVED_LOSS_RATIO * best_loss
        )
        numbers |= {
            "restrained_accuracy": regularized_run.validation_score,
            "loss": best_loss,
            "restrained_loss": regularized_loss,
        }
        evidence += (
            f" With more dropout and decay it gets {regularized_run.validation_score:.0%}, and "
            f"its validation loss goes from {best_loss:.2f} to {regularized_loss:.2f}."
        )
    return CheckResult("overfitting", is_detected=is_detected, evidence=evidence, numbers=numbers)


def _train_with_and_without_edges(ablations: AblationRunner) -> Job[tuple[Run, Run]]:
    """Return a run that uses the edges, and a comparable run that does not."""
    run = ablations.run
    edgeless_run = yield from ablations.train_variant(use_edges=False, shallow=True)
    if not ablations.aggregates_neighbors:
        gcn_run = yield from ablations.train_other_model("gcn", SHALLOW_DEPTH)
        return gcn_run, _select_best_run([edgeless_run, run])

    shallow_run = yield from ablations.train_variant(shallow=True)
    if (
        ablations.compare_scores(shallow_run, edgeless_run).exceeds_threshold(_MIN_ACCURACY_GAIN)
        or _select_best_run([shallow_run, run]) is shallow_run
    ):
        return shallow_run, edgeless_run
    # The edges may help only with more layers, so train the ablation at the same depth.
    deep_edgeless_run = yield from ablations.train_variant(use_edges=False)
    return run, _select_best_run([edgeless_run, deep_edgeless_run])


def _check_edge_benefit(ablations: AblationRunner) -> Job[tuple[CheckResult, dict[str, float]]]:
    """Check whether the edges lower the accuracy or leave it unchanged.

    Returns:
        The result, and the accuracies as in `Diagnosis.edge_ablation_accuracies`.
    """
    edge_run, edgeless_run = yield from _train_with_and_without_edges(ablations)
    validation_nodes = ablations.task.split.validation
    gain = ablations.compare_scores(edge_run, edgeless_run)
    # The absence of a gain counts only if a gain was possible and could have been measured.
    has_no_effect = (
        not gain.exceeds_threshold(_MIN_ACCURACY_GAIN)
        and gain.mean + gain.standard_error < _MIN_ACCURACY_DROP
        and 1 - edgeless_run.validation_score > _MIN_ACCURACY_DROP
        and len(validation_nodes) >= 1 / _MIN_ACCURACY_GAIN
    )
    is_harmful = ablations.compare_scores(edgeless_run, edge_run).exceeds_threshold(
        _MIN_ACCURACY_GAIN
    )

    edgeless_text = f"{edgeless_run.validation_score:.0%}"
    if edgeless_run.title != edge_run.title:
        edgeless_text = f"{edgeless_run.title} {edgeless_text}"
    result = CheckResult(
        cause="graph_does_not_help",
        is_detected=has_no_effect or is_harmful,
        evidence=(
            f"{edge_run.title} gets {edge_run.validation_score:.0%} with the edges, and "
            f"{edgeless_text} without them: "
            f"{100 * gain.mean:+.0f} ± {100 * gain.standard_error:.0f} points."
        ),
        numbers={
            "with_edges": edge_run.validation_score,
            "without_edges": edgeless_run.validation_score,
            "error": gain.standard_error,
        },
    )
    accuracies = {
        "edges": edge_run.validation_score,
        "no edges": edgeless_run.validation_score,
        "majority": ablations.task.compute_baseline_score(validation_nodes),
    }
    return result, accuracies


def check_ceiling(
    ceiling: AccuracyCeiling, wl_round: int, title: str, accuracy: float
) -> CheckResult:
    """Check whether the WL ceiling accounts for at least half of a model's errors.

    Args:
        ceiling: The WL ceiling on the training and validation items.
        wl_round: The WL round whose colors determine the model's predictions.
        title: The model's display name.
        accuracy: The model's accuracy on the items of `ceiling`.
    """
    bound = ceiling.compute_bound(wl_round)
    item_noun = "graphs" if ceiling.graph.collection else "nodes"
    return CheckResult(
        cause="wl_limit",
        is_detected=1 - bound >= max(_MIN_ACCURACY_DROP, (1 - accuracy) / 2),
        evidence=(
            f"On the training and validation {item_noun}, its inputs allow at most {bound:.0%} in "
            f"round {wl_round}. {title} gets {accuracy:.0%}."
        ),
        numbers={"ceiling": bound, "accuracy": accuracy, "round": wl_round},
    )


def _check_wl_limit(ablations: AblationRunner) -> Job[tuple[CheckResult, list[float]]]:
    """Check the run against the WL ceiling at the radius of its receptive field.

    Returns:
        The result, and the ceiling after each WL round.
    """
    run = ablations.run
    ceiling = yield from compute_wl_ceiling(ablations.graph, use_features=True)
    nodes = ceiling.item_indices
    accuracy = ablations.task.compute_score(run.predictions[nodes], nodes)
    wl_round = 0
    if ablations.aggregates_neighbors:
        wl_round = ablations.depth * run.config.hops_per_layer
        # A filter that divides by the neighbors' degrees depends on one more round.
        if run.config.propagation.filter_spec.normalization.balance != 0:
            wl_round += 1
    return check_ceiling(ceiling, wl_round, run.title, accuracy), ceiling.bounds
