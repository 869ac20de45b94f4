"""Tests of the table reader with node tables and explicit column roles."""

import polars as pl

import explorer
from explorer.core.graph import TEST, TRAIN, VALIDATION


def test_read_table_does_not_use_timestamps_as_weights(write):
    assert not explorer.info(write("e.txt", "1 2 1082040961\n2 3 1082155839\n")).weighted


def test_load_options_assign_every_column_role(write):
    edge_path = write("e.csv", "when,a,b,calls\n9,x,y,2\n8,y,z,5\n")
    node_path = write(
        "n.csv",
        'row,who,team,"age, years",height,part\n'
        "1,x,p,30,1.5,train\n2,y,q,40,1.6,test\n3,z,,50,1.7,val\n",
    )

    graph = explorer.load(
        edge_path,
        nodes=node_path,
        source="a",
        target="b",
        weight="calls",
        id="who",
        label="team",
        features=["age, years"],
        split_column="part",
        scale="none",
    )

    assert graph.adjacency[*graph.edges.T].tolist() == [2, 5]
    assert graph.features.tolist() == [[30], [40], [50]]
    assert graph.split.tolist() == [TRAIN, TEST, VALIDATION]
    assert graph.labels.codes.tolist() == [0, 1, -1]
    assert graph.stored_edges.attributes["when"].tolist() == [9, 8]


def test_load_keeps_every_split_column(write):
    write("edges.csv", "a,b\nb,c\n")
    node_path = write(
        "nodes.csv", "id,class,split_1,split_2\na,x,train,Test\nb,y,val,train\nc,x,test,val\n"
    )

    graph = explorer.load(node_path, split=1)

    expected_splits = [[TRAIN, VALIDATION, TEST], [TEST, TRAIN, VALIDATION]]
    assert [split.tolist() for split in graph.splits] == expected_splits
    assert graph.split.tolist() == expected_splits[1]
    assert not graph.has_features


def test_read_table_accepts_parquet_list_columns_and_float_ids(tmp_path):
    # The brackets must not be interpreted as a glob pattern.
    edge_path = tmp_path / "e[1].parquet"
    node_path = tmp_path / "n.parquet"
    pl.DataFrame({"u": [1, 2], "v": [2.0, None]}).write_parquet(edge_path)
    pl.DataFrame({"id": [2, 1], "x": [[0.5, 1], [2, 3]]}).write_parquet(node_path)

    graph = explorer.load(edge_path, nodes=node_path, scale="none")

    assert graph.ids.tolist() == ["1", "2"]
    assert graph.features.tolist() == [[2, 3], [0.5, 1]]


def test_node_table_joins_on_node_names(write):
    gml = 'graph [ node [ id 0 label "a" ] node [ id 1 label "b" ] edge [ source 0 target 1 ] ]'

    graph = explorer.load(write("g.gml", gml), nodes=write("n.csv", "name,age\nb,5\na,9\n"))

    assert graph.attributes["age"].tolist() == [9, 5]
