"""The search keeps to its time budget, and selects on the validation nodes only."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support.diagnosis_cases import create_planted_partition, create_uninformative_graph

import explorer
from explorer.cli import main
from explorer.core.columns import Categories
from explorer.core.graph import TEST, VALIDATION
from explorer.core.jobs import run_to_completion
from explorer.experiments.search import successive_halving, trial
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.node_trainer import NodeTrainer

SECONDS_PER_EPOCH = 0.002


@pytest.fixture
def fake_clock(monkeypatch):
    """Advance the search's clock only by epochs, so that a search is deterministic."""
    elapsed_seconds = 0.0
    run_epoch = NodeTrainer.run_epoch

    def run_timed_epoch(trainer):
        nonlocal elapsed_seconds
        elapsed_seconds += SECONDS_PER_EPOCH
        return run_epoch(trainer)

    monkeypatch.setattr(NodeTrainer, "run_epoch", run_timed_epoch)
    for module in (successive_halving, trial):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: elapsed_seconds))


def add_test_split(graph):
    """Return a copy of `graph` in which every second validation node is a test node."""
    split = graph.split.copy()
    split[graph.get_split_nodes(VALIDATION)[::2]] = TEST
    return replace(graph, split=split)


def get_ranking(result):
    return [(row["setup"], row["validation_accuracy"]) for row in result.tried]


@pytest.mark.usefixtures("fake_clock")
def test_search_halves_within_budget_and_ignores_test_labels():
    minutes = 0.04
    graph = add_test_split(create_planted_partition(0, signal_strength=0.12))
    codes = np.where(graph.split == TEST, (graph.labels.codes + 1) % 3, graph.labels.codes)
    corrupted_graph = replace(graph, labels=Categories(codes, graph.labels.names))

    result = explorer.recommend(graph, minutes, device="cpu")
    corrupted_result = explorer.recommend(corrupted_graph, minutes, device="cpu")

    assert get_ranking(corrupted_result) == get_ranking(result)
    accuracy_threshold = result.baselines["mlp"]["test_accuracy"] + 0.2
    assert result.test_accuracy > accuracy_threshold > corrupted_result.test_accuracy
    round_counts = [row["rounds"] for row in result.tried]
    assert round_counts == sorted(round_counts, reverse=True)
    assert round_counts[0] > round_counts[-1]
    tested_labels = {row["label"] for row in result.tried if row["test_accuracy"] is not None}
    assert tested_labels == {result.tried[0]["label"], "MLP-2", "GCN-2"}
    assert result.seconds < 1.05 * 60 * minutes


@pytest.mark.usefixtures("fake_clock")
def test_search_outperforms_gcn_on_uninformative_edges():
    result = explorer.recommend(add_test_split(create_uninformative_graph(0)), 0.06, device="cpu")
    assert result.test_accuracy > result.baselines["gcn"]["test_accuracy"] + 0.1


def test_snapshot_does_not_change_subsequent_training(blocks):
    epoch_count = 12
    settings = RUN_SETTINGS.with_values(depth=2, device="cpu", lr=1.0)
    config = create_run_config(blocks, "gcn", settings)
    reference_trainer = NodeTrainer(blocks, config)
    snapshot_trainer = NodeTrainer(blocks, config)
    for _ in range(epoch_count):
        run_to_completion(reference_trainer.run_epoch())
        run_to_completion(snapshot_trainer.run_epoch())
        snapshot_trainer.snapshot_run()
    # A snapshot loads other weights than the current ones only after the best epoch.
    assert snapshot_trainer.best_epoch < epoch_count
    np.testing.assert_array_equal(
        snapshot_trainer.history.to_array(), reference_trainer.history.to_array()
    )


def test_recommend_command_saves_its_result_in_the_project(tmp_path, capsys):
    project_path = tmp_path / "search.hopscope"
    arguments = ["recommend", "blocks", "--minutes", "0.02", "--json", "--out", str(project_path)]
    assert main(arguments) == 0
    result = json.loads(capsys.readouterr().out)
    summary = explorer.export(project_path, tmp_path / "figure.svg").summary
    assert result["tried"][0]["label"] in summary
    assert f"{result['test_accuracy']:.1%}" in summary
