"""The configuration of a run: the user's settings, over a preset, over the model's defaults."""

from explorer.training.config.defaults import get_default_depth
from explorer.training.config.memory import format_byte_count, get_memory_budget
from explorer.training.config.run_config import (
    SERIES_TOLERANCE,
    RunConfig,
    create_pair_configs,
    create_run_config,
)
from explorer.training.config.settings import (
    RUN_SETTINGS,
    ModelPairSettings,
    TrainingSettings,
    get_unused_settings,
)

__all__ = [
    "RUN_SETTINGS",
    "SERIES_TOLERANCE",
    "ModelPairSettings",
    "RunConfig",
    "TrainingSettings",
    "create_pair_configs",
    "create_run_config",
    "format_byte_count",
    "get_default_depth",
    "get_memory_budget",
    "get_unused_settings",
]
