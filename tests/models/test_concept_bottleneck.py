from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import explorer
from explorer.core.jobs import run_to_completion
from explorer.experiments.concept_interventions import evaluate_interventions
from explorer.structure.concepts import build_concepts, compute_structural_columns


@pytest.fixture(scope="module")
def birds():
    return explorer.load("birds")


@pytest.fixture(scope="module")
def label_leak_graph():
    """A random graph whose feature "leak" equals the class."""
    nx_graph = nx.planted_partition_graph(2, 150, 0.02, 0.02, seed=0)
    rng = np.random.default_rng(0)
    for _, attributes in nx_graph.nodes(data=True):
        class_index = int(rng.integers(2))
        attributes.clear()
        attributes.update(leak=class_index, noise=rng.random(), label=f"class {class_index}")
    return explorer.load(nx_graph, features="leak,noise")


@pytest.mark.parametrize("seed", range(4))
def test_structural_concepts_match_networkx(seed):
    nx_graph = nx.gnm_random_graph(50, 60 * seed + 30, seed=seed)
    columns = compute_structural_columns(explorer.load(nx_graph))
    triangle_counts = nx.triangles(nx_graph)
    core_numbers = nx.core_number(nx_graph)
    assert columns["triangles"].tolist() == [triangle_counts[node] for node in nx_graph]
    assert columns["core number"].tolist() == [core_numbers[node] for node in nx_graph]


@pytest.mark.parametrize("scheme", ["independent", "sequential", "joint"])
def test_concept_interventions_increase_accuracy(birds, scheme):
    result = explorer.train(birds, "concept-bottleneck", bottleneck=scheme, device="cpu")
    (run,) = result.display_state.project_fields["runs"]
    concepts, guided_scores, random_scores = run_to_completion(evaluate_interventions(birds, run))
    assert len(concepts.names) == 5
    assert guided_scores[0] == pytest.approx(result.validation_accuracy)
    assert guided_scores[-1] == pytest.approx(random_scores[-1])
    assert guided_scores[-1] > guided_scores[0] + 0.1
    assert guided_scores.mean() > random_scores.mean() - 0.01
    if scheme == "independent":
        assert guided_scores[-1] == 1


def test_concept_columns_are_excluded_from_the_input(label_leak_graph):
    result = explorer.train(
        label_leak_graph, "cbm", concepts="leak", depth=1, self_loop=5, device="cpu"
    )
    assert result.test_accuracy < 0.7


def test_label_column_is_rejected_as_a_concept(label_leak_graph):
    with pytest.raises(explorer.InputError, match="must not include the label column 'label'"):
        build_concepts(label_leak_graph, "label")


@pytest.mark.parametrize("has_concept_columns", [True, False])
def test_sweep_uses_the_same_concepts_as_train(birds, has_concept_columns):
    graph = birds if has_concept_columns else replace(birds, attributes={})
    settings = {"epochs": 15, "device": "cpu"}
    (sweep_run,) = explorer.sweep(graph, "cbm", depths=2, seeds=1, workers=1, **settings).runs
    expected = explorer.train(graph, "cbm", **settings)
    assert sweep_run["parameters"] == expected.parameters
    assert sweep_run["test_accuracy"] == expected.test_accuracy
