"""Tests of how a job's results replace those of a project."""

from dataclasses import replace

import pytest

from explorer.core.jobs import run_to_completion
from explorer.project import Project
from explorer.project.job_execution import JobExecution
from explorer.views.common.jobs import RECOMMENDATION_JOB, TRAINING_JOB


@pytest.fixture(scope="module")
def trained_project(karate):
    project = Project(karate).with_settings(first="gcn", second="none", depth=2, epochs=2)
    return project.with_runs(run_to_completion(TRAINING_JOB.create_job(project.build_scene())))


@pytest.mark.parametrize(("result", "expected"), [(None, "previous"), ("partial", "partial")])
def test_canceled_job_restores_previous_result_only_without_new_one(karate, result, expected):
    project = Project(karate, recommendation="previous")
    execution = JobExecution(RECOMMENDATION_JOB, project)
    assert execution.discard_question == "A new search discards the previous recommendation."
    project = execution.clear_result(project)
    assert project.recommendation is None
    assert execution.store_final_result(project, result, "canceled").recommendation == expected


def test_training_archives_previous_runs_without_confirmation(trained_project):
    execution = JobExecution(TRAINING_JOB, trained_project)
    assert execution.discard_question == ""
    project = execution.clear_result(trained_project)
    project = execution.store_final_result(project, None, "failed")
    assert project.runs == ()
    assert project.previous_runs == trained_project.runs


def test_canceled_training_marks_running_run_and_keeps_reference_run(trained_project):
    execution = JobExecution(TRAINING_JOB, trained_project, reference_runs=trained_project.runs)
    partial_runs = (replace(trained_project.runs[0], status="running"),)
    project = execution.clear_result(trained_project)
    project = execution.store_partial_result(project, partial_runs)
    assert [run.status for run in project.runs] == ["done", "running"]
    project = execution.store_final_result(project, partial_runs, "canceled")
    assert [run.status for run in project.runs] == ["done", "canceled"]
