"""Tests of all views on degenerate graphs, such as those with one node, no edges or one class."""

import os
import re

import networkx as nx
import pytest
from support.figures import assert_panel_is_drawable, build_view_figure, get_short_job_settings
from support.graphs import create_random_network

import explorer
from explorer.api.export import build_project
from explorer.core.jobs import run_to_completion
from explorer.project import Project
from explorer.views import get_view, get_views

DEFAULT_GRAPH_SIZE = 200
# Set DEGENERATE_SIZE=100000 for a stress test.
GRAPH_SIZE = int(os.environ.get("DEGENERATE_SIZE", DEFAULT_GRAPH_SIZE))
MINIMAL_SWEEP_SETTINGS = {"depths": [1], "seeds": 1, "models": ["mlp"]}
NON_FINITE_NUMBER = re.compile(r"\b(nan|inf)\b")


def load_labeled_graph(network, class_count=2):
    labels = {node: f"c{node % class_count}" for node in network}
    nx.set_node_attributes(network, labels, "label")
    return explorer.load(network, label="label")


def load_cycle_with_unique_labels(node_count):
    return load_labeled_graph(nx.cycle_graph(node_count), class_count=node_count)


LABELED_GRAPH_LOADERS = {
    "one node": lambda: load_labeled_graph(nx.empty_graph(1)),
    "no edges": lambda: load_labeled_graph(nx.empty_graph(40)),
    "star": lambda: load_labeled_graph(nx.star_graph(GRAPH_SIZE)),
    "clique": lambda: load_labeled_graph(nx.complete_graph(40 + GRAPH_SIZE // 200)),
    "path": lambda: load_labeled_graph(nx.path_graph(100 + GRAPH_SIZE // 5)),
    "components": lambda: load_labeled_graph(nx.caveman_graph(30 + GRAPH_SIZE // 20, 2)),
    "one class": lambda: load_labeled_graph(nx.cycle_graph(30), class_count=1),
    "one class per node": lambda: load_cycle_with_unique_labels(30 + GRAPH_SIZE // 50),
}
TRAINING_VIEWS = ("train", "concepts", "schedule", "diagnosis", "errors", "recommend")
SINGLE_CLASS_ERRORS = dict.fromkeys(("filters", *TRAINING_VIEWS), "at least two classes")
NO_EDGES_ERROR = {"spectrum": "a graph with edges"}
CONSTANT_CONCEPTS_ERROR = {"concepts": "constant in degree, triangles, core number"}
# For each graph, the views that raise InputError, with a substring of the message.
EXPECTED_ERRORS = {
    "one node": SINGLE_CLASS_ERRORS | NO_EDGES_ERROR,
    "no edges": NO_EDGES_ERROR | CONSTANT_CONCEPTS_ERROR,
    "star": {},
    "clique": CONSTANT_CONCEPTS_ERROR,
    "path": CONSTANT_CONCEPTS_ERROR,
    "components": CONSTANT_CONCEPTS_ERROR,
    "one class": SINGLE_CLASS_ERRORS,
    "one class per node": dict.fromkeys(TRAINING_VIEWS, "for training and for validation"),
}
SMALL_NETWORKS = {
    "one node": nx.empty_graph(1),
    "no edges": nx.empty_graph(5),
    "one edge": nx.path_graph(2),
    "regular": nx.cycle_graph(12),
    "star": nx.star_graph(300),
    "components": create_random_network(2),
    "one feature": create_random_network(1, features=1),
}


@pytest.mark.parametrize("graph_name", LABELED_GRAPH_LOADERS)
def test_views_build_a_finite_figure_or_raise_input_error(graph_name):
    graph = LABELED_GRAPH_LOADERS[graph_name]()
    errors = {}
    for view_name in get_views():
        if view_name == "sweep" and graph_name != "star":  # Its workers take seconds to start.
            continue
        settings = get_short_job_settings(view_name, graph, MINIMAL_SWEEP_SETTINGS)
        try:
            project, _ = build_project(graph, view_name, 0, settings, None)
            figure = run_to_completion(project.build_figure({}))
        except explorer.InputError as error:
            errors[view_name] = str(error)
            continue
        assert not NON_FINITE_NUMBER.search(figure.caption), view_name
        for panel in figure.panels:
            assert_panel_is_drawable(panel)

    expected_errors = EXPECTED_ERRORS[graph_name]
    if GRAPH_SIZE != DEFAULT_GRAPH_SIZE:
        # On other sizes, the random split decides whether the training nodes' concepts vary.
        expected_errors = CONSTANT_CONCEPTS_ERROR | expected_errors
        assert errors.keys() <= expected_errors.keys()
    else:
        assert errors.keys() == expected_errors.keys()
    for view_name, message in errors.items():
        assert expected_errors[view_name] in message, view_name


@pytest.mark.parametrize("network_name", SMALL_NETWORKS)
@pytest.mark.parametrize(
    "view_name", ["overview", "wl", "fields", "motifs", "smoothing", "spectrum"]
)
def test_view_builds_a_finite_figure_for_every_option_choice(view_name, network_name):
    graph = explorer.load(SMALL_NETWORKS[network_name])
    if view_name == "spectrum" and not graph.edge_count:
        with pytest.raises(explorer.InputError, match="with edges"):
            build_view_figure(graph, view_name)
        return
    scene = Project(graph).build_scene(
        lambda computation: run_to_completion(computation.create_job())
    )
    settings_variants = [{}, {"corrected": True, "largest": True, "limit": True}]
    for name, option in get_view(view_name).get_options(scene).items():
        settings_variants += [{name: choice} for choice in option.choices[1:]]
    for settings in settings_variants:
        figure = build_view_figure(graph, view_name, (graph.node_count - 1,), **settings)
        assert figure.caption
        assert not NON_FINITE_NUMBER.search(figure.caption)
        for panel in figure.panels:
            assert_panel_is_drawable(panel)
            for axis in (panel.x, panel.y):
                assert axis.low != axis.high
                assert axis.compute_ticks()
