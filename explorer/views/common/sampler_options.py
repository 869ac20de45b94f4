"""The sampler settings and controls of the views that show GraphSAINT."""

from collections.abc import Mapping
from dataclasses import replace

from explorer.core.settings import Option
from explorer.training.samplers import GRAPHSAINT_SAMPLERS, SamplingSettings
from explorer.views.common.scene import Scene

DEFAULT_SAMPLER = "walk"


def get_displayed_sampling(scene: Scene) -> SamplingSettings:
    """Return the scene's GraphSAINT settings, with random walks replacing any other sampler."""
    settings = scene.settings[SamplingSettings]
    return SamplingSettings(
        sampler=settings.sampler if settings.sampler in GRAPHSAINT_SAMPLERS else DEFAULT_SAMPLER,
        batch_size=settings.batch_size,
        walk_length=settings.walk_length,
    )


def adjust_sampler_options(scene: Scene, options: Mapping[str, Option]) -> dict[str, Option | None]:
    """Restrict the sampling controls to GraphSAINT, and show the automatic batch size."""
    settings = get_displayed_sampling(scene)
    automatic_settings = replace(settings, batch_size=SamplingSettings.batch_size)
    automatic_batch_size = automatic_settings.get_batch_size(scene.graph)
    # A control shows its first choice while its value is not among the choices.
    samplers = tuple(dict.fromkeys((DEFAULT_SAMPLER, *GRAPHSAINT_SAMPLERS)))
    return {
        "sampler": replace(options["sampler"], choices=samplers),
        "batch_size": replace(
            options["batch_size"], default_label=f"auto: {automatic_batch_size:,}"
        ),
        "walk_length": options["walk_length"] if settings.sampler == "walk" else None,
        "schedule": None,
    }
