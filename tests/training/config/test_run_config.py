"""Run configs: their minimal settings, and the automatic selection of a sampler."""

import json
import shlex

import pytest

import explorer
from explorer.api.run_config import format_flags, to_keywords
from explorer.cli import main
from explorer.training.config import RUN_SETTINGS, create_run_config, run_config


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("gcnii", {"depth": 3, "lam": 1.5, "initial_residual": False, "weight_decay": 0.1}),
        ("grand", {"depth": 2, "preset": "citeseer", "temperature": 2.0}),
        ("gcn", {"depth": 2, "filter": "heat", "time": 3, "sampler": "walk", "batch_size": 50}),
        ("gcn", {"depth": 2, "balance": 0.3, "dropout": 0.1}),
    ],
)
def test_minimal_settings_recreate_config_as_flags(blocks, capsys, model, values):
    config = create_run_config(blocks, model, RUN_SETTINGS.with_values(epochs=2, **values))
    flags = shlex.split(format_flags(to_keywords(blocks, config)))
    assert main(["train", "blocks", "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["settings"] == config.get_relevant_settings()


def test_auto_sampler_uses_random_walks_above_memory_budget(blocks, monkeypatch):
    assert explorer.train(blocks, "gcn", epochs=1).sampler == "full"
    monkeypatch.setattr(run_config, "get_memory_budget", lambda: 10**6)
    result = explorer.train(blocks, "gcn", epochs=1)
    assert result.sampler == "walk"
    assert "trains on subgraphs" in str(result)
