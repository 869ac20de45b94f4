"""Tests of the values in the training view's form and caption."""

from dataclasses import replace

import networkx as nx
import numpy as np

import explorer
from explorer.core.jobs import run_to_completion
from explorer.project import Project
from explorer.training.config import create_pair_configs
from explorer.training.history import History
from explorer.views import get_view


def test_default_labels_match_the_resolved_run_config():
    sparse_features = np.random.default_rng(0).random((34, 400)) < 0.05
    network = nx.karate_club_graph()
    nx.set_node_attributes(network, dict(enumerate(sparse_features.astype(float))), "x")
    graph = explorer.load(network, label="club")
    project = Project(graph, "train").with_settings(second="none", dropout=0.25, weight_decay=0.02)
    options = get_view("train").get_options(project.build_scene({}.get))
    (config,) = create_pair_configs(graph, project.settings)
    assert config.training.input_dropout == 0.25
    assert config.training.conv_weight_decay == 0.02
    assert options["input_dropout"].default_label == "auto: 0.25"
    assert options["conv_weight_decay"].default_label == "auto: 0.02"


def test_caption_reports_the_current_and_the_best_accuracy(karate):
    (run,) = explorer.train(karate, "gcn", epochs=3).display_state.project_fields["runs"]
    history = History(
        train_loss=np.ones(3),
        validation_loss=np.array([0.9, 0.4, 0.8]),
        train_score=np.full(3, 0.5),
        validation_score=np.array([0.5, 0.75, 0.25]),
    )
    partial_run = replace(run, history=history, best_epoch=2, status="running")
    project = Project(karate, "train", runs=(partial_run,))
    caption = run_to_completion(project.build_figure({})).caption
    assert "is at 25.0% validation accuracy after 3 epochs (75.0% at its lowest loss" in caption
