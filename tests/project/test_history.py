"""Tests of undo and redo."""

from dataclasses import replace

from explorer.project import Project
from explorer.project.history import History


def test_undo_keeps_later_runs_and_new_step_clears_redo_stack(karate):
    history = History()
    original = Project(karate)
    history.push_state(original)
    changed = replace(original.with_settings(depth=3), runs=("a run",))

    undone = history.restore_state(changed, back=True)
    assert undone.settings == original.settings
    assert undone.runs == changed.runs
    assert history.restore_state(undone, back=False).settings == changed.settings

    history.push_state(history.restore_state(changed, back=True))
    assert not history.redo_stack
