"""Tests on published data sets. The expected counts come from their manifest and publishers."""

import csv
import shutil
from typing import NamedTuple

import numpy as np
import pytest
from support.graphs import DATA_DIRECTORY, load_planetoid, require_data_path

import explorer
from explorer.core.graph import TEST, TRAIN, VALIDATION


class DatasetCounts(NamedTuple):
    nodes: int
    edges: int
    features: int
    classes: int
    splits: int = 0
    graphs: int = 1


CORA = DatasetCounts(nodes=2708, edges=5278, features=1433, classes=7)
CORNELL = DatasetCounts(nodes=183, edges=277, features=1703, classes=5, splits=10)
EXPECTED_COUNTS = {
    "linqs/cora": CORA,
    "linqs/cora/cora.cites": CORA,
    "geom-gcn/texas": DatasetCounts(nodes=183, edges=279, features=1703, classes=5, splits=10),
    "geom-gcn/cornell/out1_graph_edges.txt": CORNELL,
    "geom-gcn/cornell-2020/cornell_split_0.6_0.2_3.npz": CORNELL,
    "geom-gcn/wisconsin": DatasetCounts(nodes=251, edges=450, features=1703, classes=5, splits=10),
    "geom-gcn/chameleon": DatasetCounts(
        nodes=2277, edges=31371, features=2325, classes=5, splits=10
    ),
    "musae/facebook/facebook.json": DatasetCounts(
        nodes=22470, edges=170823, features=4714, classes=4
    ),
    "npz/gnn-benchmark/citeseer.npz": DatasetCounts(
        nodes=3312, edges=4536, features=3703, classes=6
    ),
    "npz/ppnp/cora_ml.npz": DatasetCounts(nodes=2995, edges=8158, features=2879, classes=7),
    "npz/heterophilous/minesweeper.npz": DatasetCounts(
        nodes=10000, edges=39402, features=7, classes=2, splits=10
    ),
    "npz/heterophilous/chameleon_filtered.npz": DatasetCounts(
        nodes=890, edges=8854, features=2325, classes=5, splits=10
    ),
    "tu/MUTAG": DatasetCounts(graphs=188, nodes=3371, edges=3721, features=7, classes=2),
    "tu/PTC_MR/PTC_MR_graph_labels.txt": DatasetCounts(
        graphs=344, nodes=4915, edges=5054, features=18, classes=2
    ),
    "tu/PROTEINS": DatasetCounts(graphs=1113, nodes=43471, edges=81044, features=4, classes=2),
    "tu/NCI1/NCI1_A.txt": DatasetCounts(
        graphs=4110, nodes=122747, edges=132753, features=37, classes=2
    ),
    "tu/IMDB-BINARY": DatasetCounts(graphs=1000, nodes=19773, edges=96531, features=0, classes=2),
    "wl/sr251256.g6": DatasetCounts(graphs=15, nodes=375, edges=2250, features=0, classes=0),
}


def read_manifest():
    """Return the rows of expected.tsv or, without the data, one row whose test is skipped."""
    path = DATA_DIRECTORY / "formats" / "expected.tsv"
    if not path.exists():
        return [{"file": path.name}]
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def compute_node_invariants(graph):
    """Return sorted per-node statistics that do not depend on the order of nodes or classes."""
    class_sizes = graph.labels.count_values()[graph.labels.codes]
    word_counts = np.diff(graph.features.indptr)
    neighbor_word_counts = graph.adjacency @ word_counts
    return sorted(zip(graph.degrees, class_sizes, word_counts, neighbor_word_counts, strict=True))


@pytest.mark.parametrize("expected", read_manifest(), ids=lambda row: row["file"])
def test_load_matches_manifest_of_third_party_files(expected):
    path = require_data_path(f"formats/{expected['file']}")
    node_path = path.with_name("quaker-nodes.csv") if path.name == "quaker-edges.csv" else None

    summary = explorer.info(explorer.load(path, nodes=node_path, label=expected["label_attribute"]))

    assert summary.nodes == int(expected["nodes"])
    assert summary.edges == int(expected["distinct_undirected_nonloop_edges"])
    assert summary.directed == (expected["directed"] == "yes")
    if expected["label_attribute"]:
        assert summary.classes > 1
    self_loop_count = int(expected["self_loops_stored"])
    self_loop_notes = [note for note in summary.notes if "self-loop(s)" in note]
    if self_loop_count:
        assert len(self_loop_notes) == 1
        assert self_loop_notes[0].startswith(f"Dropped {self_loop_count} self-loop(s)")
    else:
        assert self_loop_notes == []


@pytest.mark.parametrize("relative_path", EXPECTED_COUNTS)
def test_info_matches_published_counts(relative_path):
    summary = explorer.info(require_data_path(relative_path))

    assert EXPECTED_COUNTS[relative_path] == DatasetCounts(
        nodes=summary.nodes,
        edges=summary.edges,
        features=summary.features,
        classes=summary.classes,
        splits=summary.splits,
        graphs=summary.graphs,
    )


def test_linqs_and_planetoid_cora_have_equal_node_invariants():
    linqs_cora = explorer.load(require_data_path("linqs/cora"))

    assert "Merged 5,429 stored edges into 5,278 undirected ones." in linqs_cora.notes
    assert compute_node_invariants(linqs_cora) == compute_node_invariants(load_planetoid("cora"))


def test_load_selects_split_by_index():
    graph = explorer.load(require_data_path("geom-gcn/texas"), split=7)

    with np.load(require_data_path("geom-gcn/texas/texas_split_0.6_0.2_7.npz")) as masks:
        np.testing.assert_array_equal(graph.split == TRAIN, masks["train_mask"])
        np.testing.assert_array_equal(graph.split == VALIDATION, masks["val_mask"])
        np.testing.assert_array_equal(graph.split == TEST, masks["test_mask"])


def test_load_rejects_split_index_out_of_range():
    with pytest.raises(explorer.InputError, match="the file has 10"):
        explorer.load(require_data_path("geom-gcn/texas"), split=10)


@pytest.mark.parametrize("archive_format", ["zip", "gztar", "bztar"])
def test_load_preserves_class_names_of_archived_collection(tmp_path, archive_format):
    archive_path = shutil.make_archive(
        tmp_path / "m", archive_format, require_data_path("tu"), "MUTAG"
    )

    assert explorer.load(archive_path).collection.labels.names == ("-1", "1")


@pytest.mark.parametrize(("name", "expected_count"), [("graph8c", 312), ("sr251256", 105)])
def test_wl_matches_published_count_of_indistinguishable_pairs(name, expected_count):
    result = explorer.wl(require_data_path(f"wl/{name}.g6"))

    assert result.to_dict()["indistinguishable_pairs"] == expected_count
