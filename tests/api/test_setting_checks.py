"""Tests that each setting is either applied or rejected."""

import re

import pytest
import torch
from support.graphs import write_rings_and_trees

import explorer


@pytest.fixture(scope="module")
def sweep_result(karate, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return explorer.sweep(karate, "gcn", depths=[1], seeds=1, epochs=2, workers=1, store=store)


def expect_input_error(message):
    """Return a context manager that expects an InputError containing the literal `message`."""
    return pytest.raises(explorer.InputError, match=re.escape(message))


@pytest.mark.parametrize("command", ["train", "diagnose"])
@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("sgc", {"hidden": 32}, "hidden=32 does not apply to SGC"),
        ("gcn", {"alpha": 0.3}, "alpha=0.3 does not apply to GCN"),
        ("gcn", {"heads": 2}, "heads=2 does not apply to GCN"),
        ("gat", {"balance": 0}, "filter='row' does not apply to GAT"),
        ("gcn", {"teleport": 0.5}, "teleport=0.5 does not apply to filter='symmetric'"),
        (
            "gcnii",
            {"lam": 1, "identity_mapping": False},
            "lam=1.0 does not apply to a model with identity_mapping=False",
        ),
    ],
)
def test_training_rejects_unused_setting(karate, command, model, settings, message):
    with expect_input_error(message):
        getattr(explorer, command)(karate, model, **settings)


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        (["gcn", "sgc"], {"alpha": 0.3}, "alpha=0.3 does not apply to GCN or SGC"),
        (["gat"], {"filters": ["row"]}, "filters=['row'] does not apply to GAT"),
        (
            ["gcn"],
            {"filters": ["row", "heat"], "teleport": 0.5},
            "teleport=0.5 does not apply to filter='row' or 'heat'",
        ),
    ],
)
def test_sweep_rejects_setting_that_no_run_uses(karate, models, settings, message):
    with expect_input_error(message):
        explorer.sweep(karate, models, **settings)


@pytest.mark.parametrize(
    ("file_name", "view", "settings", "message"),
    [
        (
            "m.weights",
            None,
            {"first": "sgc", "second": "none", "hidden": 8},
            "hidden=8 does not apply to SGC",
        ),
        ("f.csv", "errors", {"first": "gcn", "alpha": 0.3}, "alpha=0.3 does not apply to GCN"),
        ("f.csv", "errors", {"second": "gat"}, "second='gat' does not apply to view='errors'"),
        ("f.csv", "smoothing", {"first": "gat"}, "first='gat' has no effect on view='smoothing'"),
        ("f.csv", "smoothing", {"teleport": 0.5}, "teleport=0.5 has no effect on view='smoothing'"),
        ("f.csv", "smoothing", {"layers": "fresh", "heads": 2}, "heads=2 does not apply to GCN or"),
        ("f.csv", "train", {"folds": 3}, "folds=3 applies only to a collection of graphs"),
        ("f.csv", "overview", {"hidden": 8}, "view='overview' has no setting hidden"),
        ("f.csv", "wl", {"filmstrip": "graphs"}, "view='wl' has no filmstrip"),
        ("f.csv", "recommend", {"hidden": 8}, "hidden=8 does not apply to a recommendation"),
        ("t.tex", None, {"depth": 3}, "a sweep takes depths, not depth"),
    ],
)
def test_export_rejects_unused_setting(karate, tmp_path, file_name, view, settings, message):
    with expect_input_error(message):
        explorer.export(karate, tmp_path / file_name, view, **settings)


@pytest.mark.parametrize(
    ("view", "settings", "message"),
    [
        ("train", {"classifiers": ["gin"], "alpha": 0.3}, "alpha=0.3 does not apply to GIN"),
        ("motifs", {"alpha": 0.3}, "alpha=0.3 does not apply to PATCHY-SAN"),
        (
            "motifs",
            {"classifiers": ["gin"]},
            "classifiers=('gin',) does not apply to view='motifs'",
        ),
    ],
)
def test_export_of_collection_rejects_unused_setting(tmp_path, view, settings, message):
    with expect_input_error(message):
        explorer.export(write_rings_and_trees(tmp_path), tmp_path / "f.svg", view, **settings)


@pytest.mark.parametrize("settings", [{"models": ["gat"]}, {"depths": [4]}])
def test_export_rejects_change_to_stored_sweep(sweep_result, tmp_path, settings):
    path = explorer.export(sweep_result, tmp_path / "study.hopscope").path
    with expect_input_error("does not change results that are already trained"):
        explorer.export(path, tmp_path / "table.tex", **settings)


def test_export_rejects_change_to_stored_run_but_accepts_timeline_setting(karate, tmp_path):
    path = tmp_path / "study.hopscope"
    explorer.train(karate, "gcn", depth=3, epochs=2, out=path)
    for view in "train", "smoothing":
        for name, value in ("first", "gat"), ("depth", 2):
            with expect_input_error(f"{name}={value!r} does not change results"):
                explorer.export(path, tmp_path / "m.weights", view, **{name: value})
    with expect_input_error("run='GAT-2' names no finished run; available runs: 'GCN-3, epochs 2'"):
        explorer.export(path, tmp_path / "m.weights", run="GAT-2")
    result = explorer.export(path, tmp_path / "layers.csv", "smoothing", depth=2)
    assert result.summary.startswith("Layer 2, with weights: GCN-3")


def test_diagnosis_rejects_captured_model(karate, tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    captured = explorer.capture(model, torch.ones(34, 3), graph=karate)
    with expect_input_error("is a captured model"):
        explorer.diagnose(captured)
    with expect_input_error("is a captured model"):
        explorer.export(captured, tmp_path / "diagnosis.pdf", "diagnosis")
