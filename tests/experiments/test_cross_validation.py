"""Cross-validation of the graph-level models."""

from dataclasses import replace

import numpy as np
import pytest
from support.graphs import write_rings_and_trees

import explorer
from explorer.api.cross_validation import resolve_classifier_settings
from explorer.core.columns import Categories
from explorer.core.jobs import run_to_completion
from explorer.experiments.cross_validation import cross_validate
from explorer.models import GraphNetworkSpec, get_graph_models
from explorer.tasks.graph_classification import GraphClassification


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return explorer.load(write_rings_and_trees(tmp_path_factory.mktemp("shapes")))


def get_test_settings(model_name):
    if isinstance(get_graph_models()[model_name], GraphNetworkSpec):
        return {"folds": 3, "epochs": 25, "lr": 0.005}
    return {"folds": 3}


def fit_first_fold(graph, model_name):
    settings = resolve_classifier_settings(model_name, get_test_settings(model_name))
    (result,) = run_to_completion(
        cross_validate(graph, [model_name], settings, first_fold_only=True)
    )
    return result.folds[0]


@pytest.mark.parametrize("model_name", get_graph_models())
def test_model_separates_cycles_from_trees(shapes, model_name):
    assert explorer.train(shapes, model_name, **get_test_settings(model_name)).test_accuracy > 0.85


@pytest.mark.parametrize("model_name", get_graph_models())
def test_fold_predictions_are_independent_of_test_labels(shapes, model_name, monkeypatch):
    fold = fit_first_fold(shapes, model_name)
    labels = shapes.collection.labels
    codes = labels.codes.copy()
    codes[fold.split.test] = 1 - codes[fold.split.test]
    collection = replace(shapes.collection, labels=Categories(codes, labels.names))
    # The split is stratified, so it would otherwise change with the labels.
    monkeypatch.setattr(GraphClassification, "get_splits", lambda *_: [fold.split])
    flipped_fold = fit_first_fold(replace(shapes, collection=collection), model_name)
    np.testing.assert_array_equal(flipped_fold.predictions, fold.predictions)


def test_train_rejects_node_model_on_collection(shapes):
    with pytest.raises(explorer.InputError, match="Train patchy-san, gin or wl-kernel"):
        explorer.train(shapes, "gcn")


def test_train_rejects_graph_model_on_single_graph(karate):
    with pytest.raises(explorer.InputError, match="of a collection, and this is one graph"):
        explorer.train(karate, "gin")


def test_train_rejects_setting_unused_by_graph_model(shapes):
    with pytest.raises(explorer.InputError, match="size=5 does not apply to GIN"):
        explorer.train(shapes, "gin", size=5)


def test_train_rejects_collection_without_graph_labels():
    with pytest.raises(explorer.InputError, match="needs graph labels"):
        explorer.train("hexagon")
