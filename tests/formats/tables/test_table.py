"""Parsing of a table's columns as numbers and categories."""

import pytest

import explorer


def test_ambiguous_decimal_separator_requires_decimal_option(write):
    path = write("e.csv", 'source,target,weight\na,b,"1,250"\nb,c,3\n')
    message = "line 2: '1,250' in column 'weight' has an ambiguous decimal separator"
    with pytest.raises(explorer.InputError, match=message):
        explorer.load(path)
    assert explorer.load(path, decimal="point").adjacency[0, 1] == 1250
    assert explorer.load(path, decimal="comma").adjacency[0, 1] == 1.25


def test_spelling_variants_are_merged_in_categories_but_not_in_ids(write):
    classes = ["Cat", "dog", "Cat", "cat.", "DOG", "dog", "dog", "Cat"]
    rows = "".join(f"n{node},{name}\n" for node, name in enumerate(classes))
    node_path = write("n.csv", "id,class\n" + rows)
    graph = explorer.load(write("e.csv", "n0,n1\nn1,N0\n"), nodes=node_path)
    assert graph.labels.names == ("Cat", "dog")
    assert graph.labels.count_values().tolist() == [4, 4]
    assert graph.node_count == 9
    assert "'N0' and 'n0'" in "\n".join(graph.notes)
