"""Files of every format version decode to the values that were recorded with them."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support.saved_files import RENAMED_SETTINGS, VERSION_1_DIRECTORY, describe_value

import explorer
from explorer.core.jobs import run_to_completion
from explorer.experiments.sweep.cache import RunCache
from explorer.models import get_node_models
from explorer.project.archive import VERSION, read_archive, read_project, write_project
from explorer.project.migrations import find_objects, migrate_document
from explorer.project.schema.serialization import CODECS

VERSION_2_DIRECTORY = VERSION_1_DIRECTORY.with_name("version-2")
NODES_PROJECT = VERSION_1_DIRECTORY / "nodes.hopscope"
SWEEP_CACHE = VERSION_1_DIRECTORY / "sweep-cache"
PROJECT_PATHS = sorted(VERSION_1_DIRECTORY.glob("*.hopscope"))
WEIGHTS_PATHS = sorted(VERSION_1_DIRECTORY.glob("weights/*.weights"))
BUILT_IN_TYPE_NAMES = ("float", "array", "map", "model", "settings", "csr")
# These were counts of button clicks in version 1, and are now booleans.
CLICK_COUNT_SETTINGS = (".trial", ".race")


def get_stem(path: Path) -> str:
    return path.stem


def read_recording(path: Path) -> Any:
    """Return the expected values that were recorded for the file or directory at `path`."""
    return json.loads(path.with_suffix(".json").read_text())


def read_migrated_document(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("project.json"))
    migrate_document(document, VERSION)
    return document


def read_cache_entries(directory: Path) -> dict[Path, Any]:
    return {
        path.relative_to(directory): json.loads(path.read_text())
        for path in directory.rglob("*.json")
    }


def assert_matches_recording(actual: Any, expected: Any, location: str = "content") -> None:
    """Compare two descriptions. `actual` may have keys that were added after the recording."""
    if isinstance(expected, dict):
        for key, expected_item in expected.items():
            assert_matches_recording(actual[key], expected_item, f"{location}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), location
        for index, expected_item in enumerate(expected):
            assert_matches_recording(actual[index], expected_item, f"{location}[{index}]")
    elif location.endswith(CLICK_COUNT_SETTINGS):
        assert actual is bool(expected), location
    else:
        assert (type(actual), actual) == (type(expected), expected), location


@pytest.mark.parametrize("path", PROJECT_PATHS, ids=get_stem)
def test_read_project_restores_every_recorded_value(path):
    project = run_to_completion(read_project(path))
    assert_matches_recording(describe_value(project), read_recording(path))


@pytest.mark.parametrize("path", PROJECT_PATHS, ids=get_stem)
def test_write_project_preserves_every_recorded_value(path, tmp_path):
    copy_path = run_to_completion(
        write_project(run_to_completion(read_project(path)), tmp_path / path.name)
    )
    project = run_to_completion(read_project(copy_path))
    assert_matches_recording(describe_value(project), read_recording(path))


@pytest.mark.parametrize("name", ["nodes.hopscope", "collection.hopscope"])
def test_version_2_project_has_the_values_of_its_version_1_original(name):
    project = run_to_completion(read_project(VERSION_2_DIRECTORY / name))
    assert_matches_recording(describe_value(project), read_recording(VERSION_1_DIRECTORY / name))


def test_version_2_weights_predict_like_their_version_1_original():
    expected = read_recording(VERSION_1_DIRECTORY / "weights" / "gcnii.weights")["probabilities"]
    result = explorer.predict(NODES_PROJECT, VERSION_2_DIRECTORY / "gcnii.weights")
    np.testing.assert_allclose(result.probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("path", WEIGHTS_PATHS, ids=get_stem)
def test_read_archive_restores_every_recorded_checkpoint_value(path):
    kind, checkpoint = run_to_completion(read_archive(path))
    assert kind == "weights"
    assert_matches_recording(describe_value(checkpoint), read_recording(path)["checkpoint"])


@pytest.mark.parametrize("path", WEIGHTS_PATHS, ids=get_stem)
def test_predict_returns_the_recorded_probabilities(path):
    probabilities = explorer.predict(NODES_PROJECT, path).probabilities
    np.testing.assert_allclose(probabilities, read_recording(path)["probabilities"], atol=1e-5)


def test_predict_uses_the_selected_run_of_a_project():
    expected = read_recording(VERSION_1_DIRECTORY / "weights" / "gcnii.weights")["probabilities"]
    probabilities = explorer.predict(NODES_PROJECT, NODES_PROJECT).probabilities
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)


@pytest.mark.parametrize("recording", read_recording(SWEEP_CACHE), ids=["sampled", "full-batch"])
def test_sweep_returns_cached_results_without_training(recording, tmp_path):
    cache_directory = shutil.copytree(SWEEP_CACHE, tmp_path / "cache")
    arguments = {
        RENAMED_SETTINGS.get(name, name): value for name, value in recording["arguments"].items()
    }
    if "gcn" not in arguments["models"]:
        del arguments["conv_weight_decay"]  # version 1 accepted it for models that ignore it
    result = explorer.sweep(NODES_PROJECT, store=cache_directory, **arguments)
    # The rows include each run's duration, which training again would not reproduce.
    assert_matches_recording(result.runs, recording["runs"])
    assert read_cache_entries(cache_directory) == read_cache_entries(SWEEP_CACHE)


def test_run_cache_writes_the_recorded_file_names_and_contents(tmp_path):
    project = run_to_completion(read_project(NODES_PROJECT))
    cache = RunCache(project.graph, str(tmp_path))
    for config, metrics in project.sweep.metrics.items():
        if not metrics.error:
            cache.save_metrics(config.with_settings(device="cpu"), metrics)

    entries = read_cache_entries(tmp_path)
    recorded_entries = read_cache_entries(SWEEP_CACHE)
    assert sorted(entry["model"] for entry in entries.values()) == ["gcn", "gcnii", "mlp"]
    assert entries == {path: recorded_entries.get(path) for path in entries}


def test_every_stored_type_has_a_fixture():
    paths = VERSION_1_DIRECTORY.parent.rglob("*")
    documents = [
        read_migrated_document(path) for path in paths if path.suffix in (".hopscope", ".weights")
    ]
    type_names = [*BUILT_IN_TYPE_NAMES, *(codec.type_name for codec in CODECS)]
    assert [name for name in type_names if not any(find_objects(documents, name))] == []


def test_every_node_model_has_a_weights_fixture():
    model_names = {path.stem for path in VERSION_1_DIRECTORY.parent.rglob("*.weights")}
    assert set(get_node_models()) - model_names == set()
