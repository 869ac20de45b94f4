"""Tests that outputs replace no input or stored result, and are checked before training."""

import shutil

import numpy as np
import pytest
from support.graphs import write_rings_and_trees

import explorer
from explorer.cli import main
from explorer.core.jobs import run_to_completion
from explorer.project.archive import read_project
from explorer.training.trainer import Trainer

MINIMAL_SWEEP_SETTINGS = {"depths": [1], "seeds": 1, "epochs": 2, "workers": 1}


@pytest.fixture
def table_paths(write):
    """Return the paths of an edge table and its node table."""
    edge_rows = "".join(f"{node},{(node + 1) % 40}\n" for node in range(40))
    node_rows = "".join(f"{node},{'ab'[node // 20]},{node * 7 % 11}.5\n" for node in range(40))
    return (
        write("edges.csv", f"source,target\n{edge_rows}"),
        write("nodes.csv", f"id,label,size\n{node_rows}"),
    )


@pytest.fixture(scope="module")
def shared_project_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    path = directory / "study.hopscope"
    explorer.sweep("blocks", "gcn", out=path, store=directory, **MINIMAL_SWEEP_SETTINGS)
    return path


@pytest.fixture
def project_path(shared_project_path, tmp_path):
    """Return the path of a private copy of a project that holds a sweep."""
    return shutil.copy(shared_project_path, tmp_path / "study.hopscope")


@pytest.fixture
def forbid_training(monkeypatch):
    """Fail the test if any epoch runs."""

    def fail_epoch(_):
        pytest.fail("training started before the output was checked")

    monkeypatch.setattr(Trainer, "run_epoch", fail_epoch)


def create_path_alias(path, alias_kind):
    """Return another path to the file at `path`."""
    alias = path.with_name("alias" + path.suffix)
    match alias_kind:
        case "parent_reference":
            return path.parent / ".." / path.parent.name / path.name
        case "symlink":
            alias.symlink_to(path)
        case "hardlink":
            alias.hardlink_to(path)
    return alias


@pytest.mark.parametrize("alias_kind", ["parent_reference", "symlink", "hardlink"])
@pytest.mark.parametrize("table_index", [0, 1])
@pytest.mark.parametrize("command", ["train", "sweep", "recommend", "export"])
def test_output_does_not_replace_input_table(
    table_paths, command, table_index, alias_kind, capsys, forbid_training
):
    edges_path, nodes_path = table_paths
    content = table_paths[table_index].read_bytes()
    out = create_path_alias(table_paths[table_index], alias_kind)
    assert main([command, str(edges_path), "--nodes", str(nodes_path), "--out", str(out)]) == 2
    assert "would replace the input file" in capsys.readouterr().err
    assert table_paths[table_index].read_bytes() == content


def test_predict_does_not_replace_input_graph_or_weights(table_paths, tmp_path):
    graph = explorer.load(table_paths[0], nodes=table_paths[1])
    weights_path = tmp_path / "model.weights"
    explorer.train(graph, "gcn", epochs=2, out=weights_path)
    (tmp_path / "link.csv").symlink_to(weights_path)
    for out in table_paths[1], tmp_path / "link.csv":
        with pytest.raises(explorer.InputError, match="would replace the input file"):
            explorer.predict(graph, weights_path, out=out)


def test_fields_does_not_replace_input_graph(tmp_path):
    path = tmp_path / "graph.npz"
    np.savez(path, edge_index=np.array([[0, 1, 2], [1, 2, 0]]))
    with pytest.raises(explorer.InputError, match="would replace the input file"):
        explorer.fields(path, out=path)


def test_export_protects_only_files_that_reader_opened(table_paths, write, tmp_path):
    with pytest.raises(explorer.InputError, match="would replace the input file"):
        explorer.export(tmp_path, table_paths[1], "overview")

    for name, content in {"edge": "0,1\n1,2", "num-node-list": "3", "num-edge-list": "2"}.items():
        write(f"ogb/raw/{name}.csv", content)
    split_path = write("ogb/split/time/train.csv", "0")
    for out in split_path, tmp_path / "ogb/raw/num-edge-list.csv":
        with pytest.raises(explorer.InputError, match="would replace the input file"):
            explorer.export(tmp_path / "ogb", out, "overview")
    previous_output_path = write("ogb/raw/numbers.csv", "old")
    explorer.export(tmp_path / "ogb", previous_output_path, "overview")
    assert previous_output_path.read_text() != "old"


def test_train_merges_run_into_input_project(project_path):
    before = run_to_completion(read_project(project_path))
    explorer.train(project_path, "gcn", epochs=2, out=project_path)
    explorer.train(explorer.load(project_path), "mlp", epochs=2, out=project_path)
    after = run_to_completion(read_project(project_path))
    assert after.sweep.metrics == before.sweep.metrics
    assert after.settings.to_dict()["depths"] == (1,)
    assert [run.title for run in (*after.runs, *after.previous_runs)] == ["MLP-2", "GCN-2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "--scale", "none"], "the import options change the project's graph"),
        (["train", "--label", "none"], "the import options change the project's graph"),
        (["sweep", "--depths", "3"], "the project already has a sweep"),
    ],
)
def test_command_rejects_output_that_discards_stored_results(
    project_path, arguments, message, capsys, forbid_training
):
    content = project_path.read_bytes()
    assert main([arguments[0], str(project_path), *arguments[1:], "--out", str(project_path)]) == 2
    assert message in capsys.readouterr().err
    assert project_path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/model.weights", "does not exist"),
        ("directory.weights", "is a directory"),
        ("broken-link.weights", "does not exist"),
        ("x" * 300 + ".weights", "too long"),
        ("table.tex", "a LaTeX table requires a sweep"),
    ],
)
def test_unwritable_output_is_rejected_before_training(tmp_path, name, message, forbid_training):
    (tmp_path / "directory.weights").mkdir()
    (tmp_path / "broken-link.weights").symlink_to(tmp_path / "missing" / "target.weights")
    with pytest.raises(explorer.InputError, match=message):
        explorer.train("karate", out=tmp_path / name)


def test_unsupported_output_format_is_rejected_before_training(tmp_path, forbid_training):
    with pytest.raises(explorer.InputError, match="view='recommend' has no timeline to animate"):
        explorer.recommend("karate", out=tmp_path / "search.gif")
    with pytest.raises(explorer.InputError, match="stores no weights"):
        explorer.train(write_rings_and_trees(tmp_path), "gin", out=tmp_path / "gin.weights")
