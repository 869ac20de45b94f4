"""Selection of a graph's label, features and split from a node table."""

import numpy as np
import pytest

import explorer
from explorer.core.graph import TEST, TRAIN, VALIDATION, to_dense


def format_path_edges(edge_count):
    """Return the rows of an edge list for the path n0, n1, and so on."""
    return "".join(f"n{node},n{node + 1}\n" for node in range(edge_count))


@pytest.fixture
def dataset_directory(write):
    """A path of 31 nodes, with a node table in reverse order that lacks the last node."""
    edge_path = write("dataset/edges.csv", "source,target\n" + format_path_edges(30))
    rows = [
        f"n{node},{'ab'[node % 2]},{node % 2},{node * node},{'xyz'[node % 3]},{100 + node}"
        for node in reversed(range(30))
    ]
    write("dataset/nodes.csv", "\n".join(["Id,Class,copy,age,town,user_id", *rows]))
    return edge_path.parent


def test_node_table_is_joined_by_id(dataset_directory):
    graph = explorer.load(
        dataset_directory / "edges.csv", nodes=dataset_directory / "nodes.csv", scale="none"
    )
    node = graph.find_nodes("n7")[0]
    assert graph.feature_names == ("age", "town = x", "town = y", "town = z")
    assert graph.labels.get_name(node) == "b"
    assert to_dense(graph.features)[node].tolist() == [49, 0, 1, 0]
    assert graph.labels.codes[graph.find_nodes("n30")[0]] == -1
    notes = "\n".join(graph.notes)
    assert "copy (a copy of the label)" in notes
    assert "user_id (an id)" in notes
    assert "1 node(s) are not in" in notes


def test_node_table_in_directory_is_joined_automatically(dataset_directory):
    graph = explorer.load(dataset_directory / "edges.csv", nodes=dataset_directory / "nodes.csv")
    assert explorer.info(dataset_directory) == explorer.info(graph)


def test_label_option_selects_column_case_insensitively(dataset_directory):
    assert explorer.load(dataset_directory, label="TOWN").labels.names == ("x", "y", "z")


def test_unknown_label_error_lists_columns(dataset_directory):
    message = "no column 'city'; the columns are Class, copy, age, town, user_id$"
    with pytest.raises(explorer.InputError, match=message):
        explorer.load(dataset_directory, label="city")


def test_mostly_missing_categorical_column_is_detected_as_label(write):
    rows = []
    for node in range(80):
        segment = "xy"[node % 2] if node < 12 else ""
        rows.append(f"n{node},{node % 7},{'ab'[node % 2]},{segment}\n")
    node_path = write("nodes.csv", "id,age,side,segment\n" + "".join(rows))
    edge_path = write("edges.csv", "from,to\n" + format_path_edges(79))
    graph = explorer.load(edge_path, nodes=str(node_path))
    assert graph.label_column == "segment"
    assert graph.labels.count_values().tolist() == [6, 6]
    assert explorer.load(edge_path, nodes=str(node_path), label="none").class_count == 0


@pytest.mark.parametrize(("subset", "class_size"), [(TRAIN, 9), (VALIDATION, 3), (TEST, 3)])
def test_default_split_is_stratified(dataset_directory, subset, class_size):
    graph = explorer.load(dataset_directory)
    assert graph.labels[graph.get_split_nodes(subset)].count_values().tolist() == [
        class_size,
        class_size,
    ]


def test_scaling_is_fitted_on_training_nodes(dataset_directory):
    graph = explorer.load(dataset_directory)
    train_features = graph.features[graph.get_split_nodes(TRAIN)]
    np.testing.assert_allclose(train_features.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(train_features.std(axis=0), 1, rtol=1e-5)
