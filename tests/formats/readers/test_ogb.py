"""Tests of the reader for the Open Graph Benchmark's raw directories."""

import gzip

import pytest

import explorer
from explorer.core.graph import TEST, TRAIN, VALIDATION


@pytest.mark.parametrize("relative_path", ["arxiv", "arxiv/raw/edge.csv.gz"])
def test_read_ogb_loads_node_classification_dataset(write, tmp_path, relative_path):
    files = {
        "raw/edge": "0,1\n1,2\n3,2\n",
        "raw/num-node-list": "5\n",
        "raw/num-edge-list": "3\n",
        "raw/node-feat": "0.5,1\n2,3\n4,5\n6,7\n8,9\n",
        "raw/node-label": "0\n1\nnan\n1\n0\n",
        "raw/node_year": "2001\n2002\n2003\n2004\n2005\n",
        "mapping/nodeidx2paperid": "node idx,paper id\n0,9\n",
        "split/time/train": "0\n1\n",
        "split/time/valid": "3\n",
        "split/time/test": "4\n",
    }
    for stem, content in files.items():
        write(f"arxiv/{stem}.csv.gz", gzip.compress(content.encode()))

    graph = explorer.load(tmp_path / relative_path, scale="none")

    assert graph.name == "arxiv"
    assert graph.edge_count == 3
    assert graph.features[0].tolist() == [0.5, 1]
    assert graph.labels.codes.tolist() == [0, 1, -1, 1, 0]
    assert graph.split.tolist() == [TRAIN, TRAIN, 0, VALIDATION, TEST]
    assert graph.attributes["year"][4] == 2005


def test_read_ogb_loads_graph_classification_dataset(write, tmp_path):
    files = {
        "edge": "0,1\n0,1\n1,2\n",
        "num-node-list": "2\n3\n",
        "num-edge-list": "1\n2\n",
        "graph-label": "1,\n0,1\n",
        "node-feat": "5\n5\n7\n5\n6\n",
    }
    for stem, content in files.items():
        write(f"mol/raw/{stem}.csv", content)

    graph = explorer.load(tmp_path / "mol")

    assert graph.edges.tolist() == [[0, 1], [2, 3], [3, 4]]
    assert graph.collection.labels.codes.tolist() == [1, 0]
    assert graph.feature_count == 3
