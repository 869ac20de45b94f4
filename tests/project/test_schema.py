"""The schema covers every field and setting, and rejects what it does not name."""

from dataclasses import fields

import numpy as np
import pytest
from support.saved_files import VERSION_1_DIRECTORY

from explorer.core.jobs import run_to_completion
from explorer.core.raw_graph import GraphSource, RawGraph
from explorer.experiments.sweep.cache import CACHED_SETTING_NAMES, RunMetrics
from explorer.project.archive import read_archive
from explorer.project.schema.serialization import CODECS, decode_content, encode_content
from explorer.project.schema.settings import SETTING_NAMES, decode_settings, encode_settings
from explorer.training.config import RUN_SETTINGS
from explorer.views import get_default_settings

LOCAL_SETTINGS = {"device": "cuda", "workers": 3, "cluster": "scheduler", "store": "cache"}
# The number of fields that are deliberately not stored: those that locate the input files.
UNSTORED_FIELD_COUNTS = {GraphSource: 1, RawGraph: 2}


def test_setting_names_has_one_entry_for_each_setting():
    assert sorted(SETTING_NAMES.values()) == sorted(get_default_settings().to_dict())


def test_cached_setting_names_has_one_entry_for_each_run_setting():
    assert sorted(CACHED_SETTING_NAMES.values()) == sorted(RUN_SETTINGS.to_dict())


def test_codecs_store_one_key_for_each_field():
    codecs_by_type_name = {codec.type_name: codec for codec in CODECS}
    paths = [*VERSION_1_DIRECTORY.glob("*.hopscope"), VERSION_1_DIRECTORY / "karate.weights"]
    nodes = [encode_content(run_to_completion(read_archive(path)).content).root for path in paths]
    while nodes:
        node = nodes.pop()
        if isinstance(node, list):
            nodes.extend(node)
        elif isinstance(node, dict):
            codec = codecs_by_type_name.get(node.pop("type", None))
            if codec is not None:
                unstored_count = UNSTORED_FIELD_COUNTS.get(codec.python_type, 0)
                assert len(node) == len(fields(codec.python_type)) - unstored_count, codec.type_name
            nodes.extend(node.values())


def test_encode_settings_omits_local_settings():
    stored_values = encode_settings(get_default_settings().with_values(**LOCAL_SETTINGS))
    omitted_names = {name for key, name in SETTING_NAMES.items() if key not in stored_values}
    assert omitted_names == LOCAL_SETTINGS.keys()


def test_decode_settings_ignores_local_settings():
    settings = decode_settings({**LOCAL_SETTINGS, "depth": 5}, get_default_settings())
    assert settings == get_default_settings().with_values(depth=5)


def test_decode_settings_rejects_a_value_of_the_wrong_type():
    with pytest.raises(ValueError, match="color=3 has the wrong type"):
        decode_settings({"color": 3}, get_default_settings())


def test_encode_content_stores_a_shared_array_once():
    array = np.arange(3)
    encoded = encode_content((array, array, array.copy()))
    file_names = [node["file"] for node in encoded.root]
    assert file_names == ["arrays/0.npy", "arrays/0.npy", "arrays/1.npy"]
    assert list(encoded.arrays) == ["arrays/0.npy", "arrays/1.npy"]


def test_decode_content_uses_defaults_for_optional_keys():
    node = {"type": encode_content(RunMetrics()).root["type"], "error": "out of memory"}
    assert decode_content(node, {}) == RunMetrics(error="out of memory")


def test_decode_content_rejects_an_unknown_key():
    node = encode_content(RunMetrics()).root | {"extra": 1}
    with pytest.raises(ValueError, match="has unknown keys: extra"):
        decode_content(node, {})


def test_decode_content_rejects_an_unknown_type():
    with pytest.raises(KeyError, match="unregistered"):
        decode_content({"type": "unregistered"}, {})
