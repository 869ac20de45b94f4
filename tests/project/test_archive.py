"""Tests of project round trips, damaged files and failed writes."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from support.graphs import create_random_network, write_rings_and_trees

import explorer
from explorer.api.export import build_project
from explorer.cli import main
from explorer.core.jobs import run_to_completion
from explorer.project import Project
from explorer.project.archive import VERSION, read_project, write_project

VERSION_1_PATH = Path(__file__).parents[1] / "saved" / "version-1" / "karate.hopscope"
# These fields record where a graph was read from, which a project file does not store.
UNSTORED_FIELDS = {"source", "input_paths"}
DAMAGED_FILE_MESSAGE = "the file is damaged or is not a Hopscope file"


def assert_deep_equal(actual, expected, location="project"):
    """Compare nested dataclasses, containers and arrays by value, with NaN equal to NaN."""
    if sparse.issparse(expected):
        assert (actual != expected).nnz == 0, location
    elif isinstance(expected, np.ndarray):
        assert actual.dtype == expected.dtype, location
        np.testing.assert_array_equal(actual, expected, location)
    elif is_dataclass(expected) and actual is not expected:
        for name in {field.name for field in fields(expected)} - UNSTORED_FIELDS:
            assert_deep_equal(getattr(actual, name), getattr(expected, name), f"{location}.{name}")
    elif isinstance(expected, dict):
        assert_deep_equal(list(actual.items()), list(expected.items()), location)
    elif isinstance(expected, tuple | list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_deep_equal(actual_item, expected_item, location)
    else:
        assert actual == expected or (actual != actual and expected != expected), location


def load_project(path):
    return run_to_completion(read_project(path))


def assert_round_trip(project, directory):
    path = run_to_completion(write_project(project, directory / "p.hopscope"))
    assert_deep_equal(load_project(path), project)


def test_round_trip_preserves_runs_settings_selection_and_cameras(tmp_path):
    graph = explorer.load(create_random_network(0, weighted=True))
    settings = {"epochs": 6, "depth": 3, "alpha": 0.3}
    project, _ = build_project(graph, "train", node=7, settings=settings, progress=None)
    project = replace(project, cameras={"graph": (0.0, 1.0, -0.5, 0.5)})
    assert len(project.runs) == 2
    assert project.selection == (7,)
    assert_round_trip(project, tmp_path)


def test_round_trip_preserves_collection_and_folds(tmp_path):
    source = write_rings_and_trees(tmp_path)
    settings = {"classifiers": ["wl-kernel"], "folds": 2}
    project, _ = build_project(source, "train", node=None, settings=settings, progress=None)
    assert len(project.cross_validations[0].folds) == 2
    assert_round_trip(project, tmp_path)


@pytest.mark.parametrize("network", [nx.empty_graph(1), nx.DiGraph([("=1+1", "猫"), ("猫", "猫")])])
def test_round_trip_preserves_degenerate_graph(network, tmp_path):
    assert_round_trip(Project(explorer.load(network)), tmp_path)


def test_project_is_self_contained_and_omits_local_paths(write, tmp_path):
    edges_path = write("private/e.csv", "a,b\nb,c\nc,d\n")
    nodes_path = write("private/n.csv", "id,kind,town\na,x,P\nb,y,P\nc,x,Q\nd,y,Q\n")
    project = Project(explorer.load(edges_path, nodes=nodes_path, label="kind"))
    project = project.with_settings(cluster="tcp://private:1", store="/private", device="cuda")
    path = run_to_completion(write_project(project, tmp_path / "p.hopscope"))
    shutil.rmtree(edges_path.parent)
    with zipfile.ZipFile(path) as archive:
        assert b"private" not in archive.read("project.json")
    assert load_project(path).settings.to_dict()["device"] == "auto"
    assert explorer.load(path).labels.names == ("x", "y")
    assert explorer.load(path, label="town").labels.names == ("P", "Q")


def test_version_1_project_loads_completely(tmp_path):
    project = load_project(VERSION_1_PATH)
    assert (project.view, project.selection, project.graph.node_count) == ("sweep", (5,), 34)
    assert [run.title for run in project.runs] == ["GCN-2", "GCNII-2"]
    assert len(project.sweep.metrics) == 10
    assert project.settings.to_dict()["hidden"] == 4
    best_run = max(project.runs, key=lambda run: run.validation_score)
    for weights_path in VERSION_1_PATH, VERSION_1_PATH.with_suffix(".weights"):
        predictions = explorer.predict(VERSION_1_PATH, weights_path).predictions
        assert np.array_equal(predictions, best_run.predictions)

    # The sweep's caption gains a sentence if, and only if, the settings differ from the sweep's.
    caption = explorer.export(VERSION_1_PATH, tmp_path / "f.svg").summary
    changed_figure = run_to_completion(project.with_settings(hidden=8).build_figure({}))
    assert changed_figure.caption.startswith(caption + " ")


def write_modified_project(directory, modify):
    """Copy the version 1 project, after `modify(document, members)` has changed it in place."""
    with zipfile.ZipFile(VERSION_1_PATH) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members.pop("project.json"))
    modify(document, members)
    path = directory / "p.hopscope"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"project.json": json.dumps(document), **members}.items():
            archive.writestr(name, content)
    return path


def set_newer_version(document, members):
    document.update(version=VERSION + 1, content=None)


def set_unknown_type(document, members):
    document["content"]["type"] = "os.system"


def set_unknown_view(document, members):
    document["content"]["view"] = "nowhere"


def set_negative_depth(document, members):
    document["content"]["settings"]["values"]["depth"] = -1


def set_mismatched_split(document, members):
    graph = document["content"]["graph"]
    graph["split"] = graph["adjacency"][0]


def remove_last_member(document, members):
    members.popitem()


def set_pickled_split(document, members):
    buffer = io.BytesIO()
    np.save(buffer, np.array([print], object))
    members[document["content"]["graph"]["split"]["file"]] = buffer.getvalue()


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (set_newer_version, f"a newer Hopscope saved this file in format version {VERSION + 1}"),
        (set_unknown_type, DAMAGED_FILE_MESSAGE),
        (set_unknown_view, DAMAGED_FILE_MESSAGE),
        (set_negative_depth, "depth must be an integer from 0 to 256, not -1"),
        (set_mismatched_split, DAMAGED_FILE_MESSAGE),
        (remove_last_member, DAMAGED_FILE_MESSAGE),
        (set_pickled_split, DAMAGED_FILE_MESSAGE),
    ],
)
def test_newer_or_modified_file_is_rejected(tmp_path, modify, message):
    with pytest.raises(explorer.InputError, match=f"p.hopscope: .*{message}"):
        explorer.load(write_modified_project(tmp_path, modify))


def test_truncation_or_bit_flip_is_detected_or_has_no_effect(write):
    original = VERSION_1_PATH.read_bytes()
    expected = load_project(VERSION_1_PATH)
    for offset in np.random.default_rng(0).integers(0, len(original), 60).tolist():
        flipped = original[:offset] + bytes([original[offset] ^ 0x10]) + original[offset + 1 :]
        for content in original[:offset], flipped:
            try:
                actual = load_project(write("p.hopscope", content))
            except explorer.InputError as error:
                assert "p.hopscope" in str(error)
            else:
                assert_deep_equal(actual, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="requires RLIMIT_FSIZE and SIGKILL")
@pytest.mark.parametrize(
    ("fault", "exit_status", "error_text"),
    [
        ("progress.fraction and os.kill(os.getpid(), 9)", -9, ""),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))", 1, "File too large"),
    ],
)
def test_interrupted_write_preserves_existing_file(tmp_path, fault, exit_status, error_text):
    path = Path(shutil.copy(VERSION_1_PATH, tmp_path / "p.hopscope"))
    script = (
        "import explorer, os, resource, sys;"
        f"inject_fault = lambda progress: 'Saving' in progress.text and {fault};"
        "explorer.export('blocks', sys.argv[1], progress=inject_fault)"
    )
    process = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert process.returncode == exit_status
    assert error_text in process.stderr
    assert path.read_bytes() == VERSION_1_PATH.read_bytes()


def test_saved_sweep_exports_without_training(tmp_path, monkeypatch):
    project_path = str(tmp_path / "s.hopscope")
    table_path = tmp_path / "t.tex"
    sweep_options = ["--depths", "1", "--seeds", "2", "--epochs", "2", "--workers", "1"]
    assert main(["sweep", "karate", *sweep_options, "--out", project_path]) == 0
    monkeypatch.setattr(
        "explorer.views.common.jobs.run_sweep", lambda *_: pytest.fail("the sweep ran again")
    )
    assert main(["export", project_path, "--out", str(table_path)]) == 0
    assert table_path.read_text().count(r"$\pm$") == 9
