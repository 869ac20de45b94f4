"""The Run menu."""

from functools import partial

from explorer.gui.actions.context import ActionContext
from explorer.gui.actions.registry import ActionSpec, MenuSpec
from explorer.views.common.jobs import RECOMMENDATION_JOB, SWEEP_JOB


def _start_recommendation(context: ActionContext) -> None:
    context.store.show_view("recommend")
    context.view_jobs.start_job(RECOMMENDATION_JOB)


def build_run_menu(context: ActionContext) -> MenuSpec:
    """Declare the actions that control playback and training."""
    playback_bar = context.playback_bar
    playback_group = [
        ActionSpec(
            id="run.toggle_playback",
            label="Play or pause",
            shortcut="Space",
            callback=playback_bar.toggle_playback,
        ),
        ActionSpec(
            id="run.step_forward",
            label="Step forward",
            shortcut="Right",
            callback=partial(playback_bar.move_by_steps, 1),
        ),
        ActionSpec(
            id="run.step_back",
            label="Step back",
            shortcut="Left",
            callback=partial(playback_bar.move_by_steps, -1),
        ),
        ActionSpec(
            id="run.rewind",
            label="Rewind",
            shortcut="Home",
            callback=lambda: playback_bar.move_by_steps(-playback_bar.slider.value()),
        ),
    ]
    training_group = [
        ActionSpec(
            id="run.train",
            label="Train",
            shortcut="Ctrl+T",
            callback=context.view_jobs.start_training,
        ),
        ActionSpec(
            id="run.sweep",
            label="Run sweep",
            shortcut="Ctrl+Shift+T",
            callback=partial(context.view_jobs.start_job, SWEEP_JOB),
        ),
        ActionSpec(
            id="run.recommend",
            label="Recommend",
            shortcut="Ctrl+R",
            callback=partial(_start_recommendation, context),
        ),
        ActionSpec(
            id="run.cancel_training",
            label="Cancel training",
            shortcut="Ctrl+.",
            callback=context.runner.cancel_training_jobs,
        ),
    ]
    return MenuSpec(label="&Run", groups=[playback_group, training_group])
