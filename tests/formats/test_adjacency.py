"""Merging of raw edges into a symmetric adjacency matrix."""

import pytest

import explorer


def test_notes_count_self_loops_duplicates_and_blank_endpoints(write):
    graph = explorer.load(write("e.csv", "source,target\na,b\nb,a\na,a\nc,\n"))
    assert graph.node_count == 3
    assert graph.edge_count == 1
    assert graph.degrees.tolist() == [1, 1, 0]
    notes = "\n".join(graph.notes)
    assert "1 row(s) with a blank end" in notes
    assert "1 self-loop" in notes
    assert "3 stored edges into 1" in notes


@pytest.mark.parametrize(
    ("weight_mode", "expected_weights", "expected_notes"),
    [
        ("auto", [1, 1, 1], ["Opened unweighted: 2 weight(s) are missing, zero or negative"]),
        ("absolute", [2, 3], ["Dropped 1 edge(s) without", "Filters and models use"]),
        ("drop", [2], ["Dropped 2 edge(s) without", "Filters and models use"]),
        ("off", [1, 1, 1], []),
    ],
)
def test_edge_weights_option_handles_non_positive_weights(
    write, weight_mode, expected_weights, expected_notes
):
    path = write("e.csv", "source,target,weight\na,b,2\nb,c,-3\nc,d,\n")
    graph = explorer.load(path, edge_weights=weight_mode)
    assert graph.adjacency[*graph.edges.T].tolist() == expected_weights
    weight_notes = [note for note in graph.notes if "weight" in note]
    for note, expected_prefix in zip(weight_notes, expected_notes, strict=True):
        assert note.startswith(expected_prefix)
