"""Training of node-level models, from the settings to the finished run."""

import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import explorer
from explorer.core.columns import Categories
from explorer.core.graph import TEST, VALIDATION
from explorer.core.jobs import run_to_completion
from explorer.tasks.metrics import Metric
from explorer.tasks.node_classification import NodeClassification
from explorer.training.config import RUN_SETTINGS, create_run_config
from explorer.training.node_trainer import NodeTrainer


def test_early_stopping_restores_the_epoch_with_lowest_validation_loss(blocks):
    result = explorer.train(blocks, "gcn", lr=0.2, patience=5, device="cpu")
    validation_losses = result.history[:, 1]
    assert result.best_epoch == validation_losses.argmin() + 1 == result.epochs - 5
    nodes = blocks.get_split_nodes(VALIDATION)
    is_correct = result.predictions[nodes] == blocks.labels.codes[nodes]
    assert is_correct.mean() == pytest.approx(result.validation_accuracy)


def test_history_depends_on_seed_but_not_on_test_labels(blocks):
    codes = np.where(blocks.split == TEST, 0, blocks.labels.codes)
    relabeled_graph = replace(blocks, labels=Categories(codes, blocks.labels.names))
    settings = {"depth": 3, "epochs": 8, "device": "cpu"}
    result = explorer.train(blocks, seed=1, **settings)
    relabeled_result = explorer.train(relabeled_graph, seed=1, **settings)
    reseeded_result = explorer.train(blocks, seed=2, **settings)
    assert (result.history == relabeled_result.history).all()
    assert result.test_accuracy != relabeled_result.test_accuracy
    assert (result.history != reseeded_result.history).any()


def test_explicit_settings_override_the_preset(karate):
    settings = explorer.train(karate, preset="citeseer", depth=2, epochs=1).settings
    assert (settings["depth"], settings["hidden"], settings["lam"]) == (2, 256, 0.6)


def test_train_rejects_an_unlabeled_graph():
    with pytest.raises(explorer.InputError, match="needs labels with at least two classes"):
        explorer.train(nx.path_graph(9))


def test_train_rejects_an_unknown_model(karate):
    with pytest.raises(explorer.InputError, match=r"model must be one of mlp, .*'transformer'"):
        explorer.train(karate, "transformer")


def test_train_rejects_a_setting_that_the_model_ignores(karate):
    with pytest.raises(explorer.InputError, match="filter='row' does not apply to GAT"):
        explorer.train(karate, "gat", filter="row")


def test_train_imports_neither_qt_polars_nor_matplotlib():
    script = (
        "import sys; sys.modules.update(PySide6=None, polars=None, matplotlib=None);"
        "import explorer.formats.detection as detection; detection.get_formats();"
        "import explorer; print(explorer.train('karate', epochs=2).epochs)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "2"


class LabelRegression(NodeClassification):
    """Regresses the class index, with a metric that is lower when better."""

    output_size = 1
    metrics = (
        Metric(
            name="mae",
            label="MAE",
            compute_score=lambda targets, predictions: abs(targets - predictions).mean(),
            higher_is_better=False,
        ),
    )

    def get_target_error(self):
        return ""

    def compute_loss(self, logits, targets):
        return self.compute_item_losses(logits, targets).mean()

    def compute_item_losses(self, logits, targets):
        return (logits[:, 0] - targets).square()

    def predict_targets(self, logits):
        return logits[:, 0]


@pytest.mark.parametrize("sampler", ["full", "walk"])
def test_node_trainer_uses_loss_and_metric_of_its_task(blocks, sampler):
    settings = RUN_SETTINGS.with_values(depth=2, epochs=30, sampler=sampler, device="cpu")
    trainer = NodeTrainer(
        blocks, create_run_config(blocks, "gcn", settings), LabelRegression(blocks)
    )
    run_to_completion(trainer.fit_network())
    run = trainer.finalize_run()

    errors = run.predictions - blocks.labels.codes
    split = trainer.network.task.split
    assert run.metric.name == "mae"
    assert run.best_metrics.validation_loss == pytest.approx(np.mean(errors[split.validation] ** 2))
    assert run.validation_score == pytest.approx(abs(errors[split.validation]).mean())
    assert run.test_score == pytest.approx(abs(errors[split.test]).mean())
    assert run.validation_score < run.history.validation_score[0]
