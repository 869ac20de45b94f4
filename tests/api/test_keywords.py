"""Tests that the signatures of the public functions match the settings dataclasses."""

import inspect
import re
import sys
import typing
from collections import Counter

import pytest

import explorer
from explorer.core.import_options import ImportOptions
from explorer.core.settings import get_value_type
from explorer.training.config import RUN_SETTINGS
from explorer.views import get_default_settings, get_views

FUNCTION_NAMES = [name for name in explorer.__all__ if name.islower()]
# For each function that has settings, those of its `SETTINGS` that are not its keywords.
EXCLUDED_SETTINGS = {
    "diagnose": set(),
    "export": set(),
    "fields": set(),
    "filters": {"depth", "alpha", "filter", "highest_order"},
    "generate": set(),
    "load": set(),
    "smooth": set(),
    "sweep": {"depth", "filter"},
    "train": set(),
    "wl": set(),
}
NON_SETTING_KEYWORDS = {"graph", "model", "view", "node", "data", "out", "progress"}


def get_settings(function):
    return sys.modules[function.__module__].SETTINGS


def get_keyword_types(function):
    """Return the annotation of each keyword of `function`, with its `**settings` expanded."""
    keyword_types = {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (typed_dict,) = typing.get_args(parameter.annotation)
            keyword_types |= typing.get_type_hints(typed_dict)
        elif parameter.kind is not parameter.POSITIONAL_ONLY:
            keyword_types[parameter.name] = parameter.annotation
    return keyword_types


def list_union_members(annotation):
    if isinstance(annotation, typing.TypeAliasType):
        return list_union_members(annotation.__value__)
    if typing.get_origin(annotation) is typing.Union:
        return [
            member
            for argument in typing.get_args(annotation)
            for member in list_union_members(argument)
        ]
    return [annotation]


def find_duplicate_names(groups):
    counts = Counter(name for group in groups for name in vars(group))
    return [name for name, count in counts.items() if count > 1]


@pytest.mark.parametrize("function_name", EXCLUDED_SETTINGS)
def test_keywords_match_settings_in_name_and_type(function_name):
    function = getattr(explorer, function_name)
    keyword_types = get_keyword_types(function)
    setting_types = {
        name: get_value_type(declaration, default)
        for name, declaration, default in get_settings(function).iter_options()
        if name not in EXCLUDED_SETTINGS[function_name]
    }
    assert keyword_types.keys() - NON_SETTING_KEYWORDS == setting_types.keys()
    for name, expected_type in setting_types.items():
        assert expected_type in list_union_members(keyword_types[name]), name


@pytest.mark.parametrize("function_name", sorted(EXCLUDED_SETTINGS.keys() - {"filters"}))
def test_keyword_defaults_are_none_or_match_settings(function_name):
    function = getattr(explorer, function_name)
    setting_defaults = get_settings(function).to_dict()
    for name, parameter in inspect.signature(function).parameters.items():
        if name in setting_defaults:
            assert parameter.default in (None, setting_defaults[name]), name


def test_train_has_keyword_only_parameters_for_common_settings():
    parameters = inspect.signature(explorer.train).parameters
    for name in ("depth", "hidden", "lr", "weight_decay", "conv_weight_decay", "batch_size"):
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY


@pytest.mark.parametrize("function_name", FUNCTION_NAMES)
def test_docstring_documents_each_parameter_and_has_example(function_name):
    function = getattr(explorer, function_name)
    docstring = inspect.getdoc(function)
    arguments_section = docstring.partition("\nArgs:\n")[2].partition("\nReturns:\n")[0]
    documented_names = re.findall(r"^    \**(\w+):", arguments_section, re.MULTILINE)
    assert documented_names == list(inspect.signature(function).parameters)
    assert "\nReturns:\n" in docstring
    assert ">>> " in docstring


@pytest.mark.parametrize("function_name", EXCLUDED_SETTINGS)
def test_setting_names_are_unique_within_function(function_name):
    assert find_duplicate_names(get_settings(getattr(explorer, function_name)).groups) == []


@pytest.mark.parametrize("view", get_views().values(), ids=list(get_views()))
def test_setting_names_are_unique_within_view(view):
    assert find_duplicate_names(view.settings) == []


def test_setting_names_are_unique_across_views_training_and_import_options():
    groups = [*get_default_settings().groups, *RUN_SETTINGS.groups, ImportOptions()]
    assert find_duplicate_names({type(group): group for group in groups}.values()) == []


@pytest.mark.parametrize(
    ("function_name", "unknown_keyword", "expected_keyword"),
    [
        ("train", "rate", "lr"),
        ("train", "learning_rate", "lr"),
        ("train", "decay", "weight_decay"),
        ("train", "layer_decay", "conv_weight_decay"),
        ("train", "batch", "batch_size"),
        ("train", "modle", "model"),
        ("diagnose", "rate", "lr"),
        ("sweep", "rate", "lr"),
        ("export", "rate", "lr"),
        ("show", "rate", "lr"),
        ("load", "lable", "label"),
        ("predict", "output", "out"),
        ("recommend", "minute", "minutes"),
        ("filters", "filter", "filters"),
        ("smooth", "dept", "depth"),
        ("fields", "sise", "size"),
        ("wl", "round", "rounds"),
        ("generate", "node_cuont", "node_count"),
        ("info", "progres", "progress"),
    ],
)
def test_unknown_keyword_suggests_nearest_keyword(function_name, unknown_keyword, expected_keyword):
    with pytest.raises(explorer.InputError) as error:
        getattr(explorer, function_name)("karate", **{unknown_keyword: 1})
    expected_message = f"unknown keyword '{unknown_keyword}'; did you mean '{expected_keyword}'?"
    assert str(error.value) == expected_message


def test_import_option_passed_to_train_refers_to_load():
    with pytest.raises(explorer.InputError, match="import option 'label' is a keyword of load"):
        explorer.train("karate", label="club")


def test_none_selects_default(karate):
    assert explorer.smooth(karate, filter=None, teleport=None) == explorer.smooth(karate)
