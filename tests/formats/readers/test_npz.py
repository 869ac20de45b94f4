"""Tests of the reader for numpy's .npz files."""

import os

import numpy as np
import pytest

import explorer


def test_read_npz_does_not_treat_continuous_labels_as_classes(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 1], [1, 2], [2, 29]], y=np.linspace(0, 1, 30))

    summary = explorer.info(tmp_path / "g.npz")

    assert summary.nodes == 30
    assert summary.classes == 0
    assert summary.features == 0


def test_read_npz_skips_pickled_arrays(tmp_path):
    marker_directory = tmp_path / "executed"

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(marker_directory),)

    np.savez(tmp_path / "g.npz", edge_index=[[0], [1]], extra=np.array([Payload()]))

    graph = explorer.load(tmp_path / "g.npz")

    assert "Passed over pickled entries, which could run code: extra." in graph.notes
    assert not marker_directory.exists()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": [0, 1]}, "expected an edge array such as edge_index, edges or adj, got y"),
        ({"edges": [[0, -2]]}, "must be non-negative, got -2"),
        ({"edges": [[0, 0.5]], "num_nodes": 2}, "edges must be pairs of integers"),
        ({"edges": [[0, 4]], "x": [1, 2]}, "refer to 5 nodes, but the other arrays have 2"),
        ({"edges": [[0, 1]], "x": [1, 2], "ids": [1, 2, 3]}, "equal row counts, got 2, 3"),
        ({"edges": [[0, 2]], "train_idx": [3]}, "must be integers from 0 to 2"),
        ({"edges": [[0, 2]], "train_idx": [2], "test_idx": [2]}, "sets of split 0 overlap"),
    ],
)
def test_read_npz_rejects_inconsistent_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "g.npz", **arrays)
    with pytest.raises(explorer.InputError, match=message):
        explorer.load(tmp_path / "g.npz")
