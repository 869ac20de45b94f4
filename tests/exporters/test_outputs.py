"""Tests that read exported tables, graphs and weights back."""

import csv
import re

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure
from support.special_names import SPECIAL_NAMES, create_graph_with_special_names

import explorer
from explorer.models import get_node_models
from explorer.views import get_views


@pytest.fixture(scope="module")
def special_graph():
    return create_graph_with_special_names()


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def format_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


def test_figure_data_matches_api_result(karate, tmp_path):
    rows = read_csv_rows(explorer.export(karate, tmp_path / "f.csv", depth=4).path)
    energies = [
        float(row["y"])
        for row in rows
        if row["panel"] == "Dirichlet energy by depth" and row["series"] == "GCN"
    ]
    assert np.allclose(energies[:65], explorer.smooth(karate).gcn.rayleigh)
    node_rows = [row for row in rows if row["panel"] == "GCN: the graph at depth 4"]
    assert [row["node"] for row in node_rows] == karate.ids.tolist()
    assert all(row["value"] for row in node_rows)


@pytest.mark.parametrize(
    "view", [name for name in get_views() if name not in ("sweep", "diagnosis", "motifs")]
)
def test_view_exports_figure_data(karate, tmp_path, view):
    settings = {"epochs": 3, "depth": 2} if view in ("train", "errors") else {}
    rows = read_csv_rows(explorer.export(karate, tmp_path / "f.csv", view, **settings).path)
    assert rows
    assert all(row["panel"] and row["x"] for row in rows)


def test_node_table_lists_results_by_id_and_escapes_formulas(special_graph, tmp_path):
    run = explorer.train(special_graph, "gcn", epochs=5, hidden=4, out=tmp_path / "n.csv")
    rows = read_csv_rows(tmp_path / "n.csv")
    assert [row["id"].removeprefix("'") for row in rows] == special_graph.ids.tolist()
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    expected_classes = [special_graph.labels.names[code] for code in run.predictions]
    assert [row["prediction"].removeprefix("'") for row in rows] == expected_classes
    assert "embedding 4" in rows[0]
    expected_colors = explorer.wl(special_graph).node_colors().tolist()
    assert [int(row["wl color"]) for row in rows] == expected_colors


def test_graphml_loads_in_networkx_with_predictions(special_graph, tmp_path):
    explorer.train(special_graph, "gcn", epochs=2, hidden=2, out=tmp_path / "g.graphml")
    network = nx.read_graphml(tmp_path / "g.graphml")
    assert list(network) == special_graph.ids.tolist()
    assert len(network.edges) == special_graph.edge_count
    attributes = network.nodes["=1+1"]
    assert attributes["label"] in SPECIAL_NAMES
    assert attributes["prediction"] in SPECIAL_NAMES
    assert 0 < attributes["confidence"] <= 1


def test_latex_table_escapes_graph_name_and_bolds_best_row(special_graph, tmp_path):
    path = tmp_path / "t.tex"
    result = explorer.sweep(
        special_graph, "gcn", out=path, depths=[1, 2], seeds=1, epochs=2, workers=1
    )
    text = path.read_text()
    assert r"50\% of a\_b \& \textless{}b\textgreater{}" in text
    assert rf"\textbf{{GCN}} & \textbf{{{result.best['depth']}}}" in text
    table_rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in table_rows} == {6}


@pytest.mark.parametrize("model", get_node_models())
def test_saved_weights_reproduce_predictions(special_graph, tmp_path, model):
    path = tmp_path / "m.weights"
    settings = {} if model == "sgc" else {"hidden": 8}  # SGC has no hidden layer
    run = explorer.train(special_graph, model, epochs=3, depth=2, out=path, **settings)
    assert np.array_equal(explorer.predict(special_graph, path).predictions, run.predictions)


def test_recommendation_exports_weights_of_best_trial(blocks, tmp_path):
    result = explorer.recommend(blocks, minutes=0.03, out=tmp_path / "best.weights")
    from_weights = explorer.predict(blocks, tmp_path / "best.weights")
    best_run = result.display_state.project_fields["recommendation"].best_run
    assert from_weights.model == result.tried[0]["label"]
    assert np.array_equal(from_weights.predictions, best_run.predictions)

    explorer.export(result, tmp_path / "search.hopscope")
    from_project = explorer.predict(blocks, tmp_path / "search.hopscope")
    assert np.array_equal(from_project.probabilities, from_weights.probabilities)


def test_predict_matches_columns_by_name_and_applies_training_scale(write, tmp_path):
    people = [(f"p{n}", n % 7 * 10, "ABC"[n % 3], "yn"[n % 7 > 3]) for n in range(60)]
    edges_path = write("e.csv", format_csv((f"p{n}", f"p{(n + 7) % 60}") for n in range(60)))
    nodes_path = write("n.csv", format_csv([("id", "age", "town", "label"), *people]))
    graph = explorer.load(edges_path, nodes=nodes_path)
    run = explorer.train(graph, "mlp", epochs=40)

    # This subset has high ages, another column order and no town "A". Standardizing it with its
    # own statistics would map the ages to a mean of 0.
    subset = [(name, town, age) for name, age, town, _ in people if age > 40 and town != "A"]
    subset_graph = explorer.load(
        write("new/e.csv", f"{subset[0][0]},{subset[1][0]}"),
        nodes=write("new/n.csv", format_csv([("id", "town", "age"), *subset])),
        label="none",
    )
    result = explorer.predict(subset_graph, run, out=tmp_path / "p.csv")
    node_indices = [graph.find_nodes(name, exact=True)[0] for name in subset_graph.ids]
    expected_probabilities = explorer.predict(graph, run).probabilities[node_indices]
    assert np.allclose(result.probabilities, expected_probabilities)
    assert {row["prediction"] for row in read_csv_rows(tmp_path / "p.csv")} == {"n"}
    with pytest.raises(explorer.InputError, match=r"lacks the model's column.* age"):
        explorer.predict("karate", run)


@pytest.mark.parametrize(
    ("command", "settings", "column"),
    [
        ("info", {}, "nodes"),
        ("wl", {}, "color"),
        ("fields", {}, "rank 1"),
        ("smooth", {}, "gcnii"),
        ("filters", {}, "score"),
        ("train", {"epochs": 2}, "validation_loss"),
        ("diagnose", {"epochs": 2, "depth": 2}, "cause"),
    ],
)
def test_result_provides_table_and_plot(karate, command, settings, column):
    result = getattr(explorer, command)(karate, **settings)
    page = result.plot(panel=1)
    assert len(result.table[column]) > 0
    assert isinstance(page, Figure)
    assert page.axes[0].has_data()
