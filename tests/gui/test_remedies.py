"""Suggested fixes, recommendations and concept interventions that a click applies."""

import networkx as nx
from support.diagnosis_cases import create_planted_partition


def click_start_button(user):
    user.click(user.window.sidebar.start_button)
    user.wait_until()


def click_panel_button(user, expected_prefix):
    """Click the only visible panel button, whose label must start with `expected_prefix`."""
    panels = user.window.canvas.panels.values()
    (button,) = (panel.button for panel in panels if panel.button.isVisible())
    assert button.text().startswith(expected_prefix)
    user.click(button)
    user.wait_until()


def test_remedy_button_trains_fix_and_keeps_reference_run(user):
    user.open_source(create_planted_partition(0))
    user.open_view("diagnosis")
    user.set_settings(first="sgc", second="none", depth=64, epochs=100)
    click_start_button(user)
    click_panel_button(user, "Try GCNII-64")
    reference_run, remedy_run = user.project.runs
    assert user.project.view == "train"
    assert (reference_run.title, remedy_run.title) == ("SGC-64", "GCNII-64")
    assert remedy_run.validation_score > reference_run.validation_score + 0.1
    user.window.graphs.undo()
    assert user.get_setting("first") == "sgc"


def test_recommendation_button_trains_best_config(user):
    user.open_view("recommend")
    user.set_settings(minutes=0.02)
    click_start_button(user)
    best_config = user.project.recommendation.trials[0].config
    assert user.figure.caption.startswith(f"Recommended: {best_config.label}.")
    click_panel_button(user, f"Train {best_config.title}")
    assert [run.config for run in user.project.runs] == [best_config]


def test_concept_interventions_correct_prediction_and_can_be_undone(user):
    user.open_source("birds")
    user.open_view("concepts")
    initial_caption = user.figure.caption
    assert initial_caption.startswith("Node 4 has class finch and is predicted as class lark")
    for region_index in range(5):
        user.click(*user.locate_region(1, user.figure.panels[1].regions[region_index]))
        user.wait_until()
    assert "after 5 interventions as class finch" in user.figure.caption
    for _ in range(5):
        user.window.graphs.undo()
    user.wait_until()
    assert user.figure.caption == initial_caption


def test_unlabeled_graph_trains_dgi(user):
    user.open_source(nx.path_graph(30))
    user.open_view("train")
    user.set_settings(epochs=5, depth=2)
    assert user.window.sidebar.start_button.text() == "Train DGI"
    click_start_button(user)
    user.open_view("smoothing")
    assert user.figure.panels[0].title.startswith("DGI-2")
