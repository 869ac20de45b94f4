"""The hyperparameters that each model's paper published for a dataset."""

import json
from functools import cache
from importlib import resources
from typing import Any

from explorer.models import NodeModelSpec

NO_PRESET = "none"


@cache
def load_presets() -> dict[str, dict[str, dict[str, Any]]]:
    """Load the published values that differ from the defaults, by dataset, model and setting."""
    return json.loads((resources.files("explorer.resources") / "presets.json").read_text("utf-8"))


def get_preset_values(model: NodeModelSpec, preset: str) -> dict[str, Any]:
    """Return the values that `preset` defines for `model`."""
    return load_presets().get(preset, {}).get(model.preset_model or model.name, {})
