"""The Planetoid reader."""

import os
import pickle

import pytest
from support.graphs import load_planetoid

import explorer


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "features", "classes", "labeled", "train", "components"),
    [
        ("cora", 2708, 5278, 1433, 7, 2708, 140, 78),
        ("citeseer", 3327, 4552, 3703, 6, 3312, 120, 438),
        ("pubmed", 19717, 44324, 500, 3, 19717, 60, 1),
    ],
)
def test_planetoid_dataset_has_expected_statistics(
    name, nodes, edges, features, classes, labeled, train, components
):
    info = explorer.info(load_planetoid(name))
    assert (info.nodes, info.edges, info.components) == (nodes, edges, components)
    assert (info.features, info.classes, info.labeled) == (features, classes, labeled)
    assert (info.train, info.validation, info.test) == (train, 500, 1000)
    assert info.homophily > 0.7


def test_planetoid_reader_does_not_execute_pickled_code(write, tmp_path):
    marker_path = tmp_path / "executed"

    class MkdirPayload:
        def __reduce__(self):
            return os.mkdir, (str(marker_path),)

    with pytest.raises(explorer.InputError, match=r"disallowed global \w+\.mkdir"):
        explorer.load(write("ind.payload.tx", pickle.dumps(MkdirPayload())))
    assert not marker_path.exists()
