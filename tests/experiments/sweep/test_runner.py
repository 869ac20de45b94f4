"""Sweeps reproduce single runs, use the cache, and recover from killed processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

import explorer
from explorer.core.graph import TEST
from explorer.experiments.sweep import runner

SAVED_CACHE_DIRECTORY = Path(__file__).parents[2] / "saved" / "version-1" / "karate-sweep-cache"
TIMEOUT_SECONDS = 120
TRAINING_SETTINGS = {"epochs": 150, "patience": 150}
SWEEP_SETTINGS = {
    "models": ["gcn", "gcnii"],
    "depths": [2, 5],
    "seeds": 2,
    "device": "cpu",
    "workers": 2,
    **TRAINING_SETTINGS,
}
GRID_RUN_COUNT = 8
TOTAL_RUN_COUNT = 10  # Includes the MLP baseline.


class Cluster(NamedTuple):
    """The address and the processes of a Dask cluster."""

    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


class ProcessKiller:
    """A progress callback that kills the process `get_process()` once the first run is cached."""

    def __init__(self, get_process, cache_directory):
        self._get_process = get_process
        self._cache_directory = cache_directory
        self.has_killed = False

    def __call__(self, progress):
        if not self.has_killed and get_cache_mtimes(self._cache_directory):
            self.has_killed = True
            self._get_process().kill()


def get_runs_without_timing(result):
    return [{key: value for key, value in run.items() if key != "seconds"} for run in result.runs]


def get_cache_mtimes(cache_directory):
    """Return the modification time of each cached run, by path."""
    return {path: path.stat().st_mtime_ns for path in cache_directory.glob("*/*.json")}


def find_local_workers():
    children = psutil.Process().children()
    return [process for process in children if "LokyProcess" in " ".join(process.cmdline())]


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(0.02)


@pytest.fixture(scope="module")
def reference_sweep(karate, tmp_path_factory):
    """The result of an uninterrupted sweep with local workers."""
    return explorer.sweep(karate, store=tmp_path_factory.mktemp("store"), **SWEEP_SETTINGS)


@pytest.fixture
def cluster(tmp_path_factory):
    """Start a Dask scheduler and two workers on the loopback interface."""
    distributed = pytest.importorskip("distributed")
    directory = tmp_path_factory.mktemp("dask")
    scheduler_file = os.fspath(directory / "scheduler.json")
    common_arguments = ["--host", "127.0.0.1", "--scheduler-file", scheduler_file]
    common_arguments += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start_dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *common_arguments]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    scheduler = start_dask("scheduler", "--port", "0")
    workers = [
        start_dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", directory)
        for _ in range(2)
    ]
    try:
        with distributed.Client(scheduler_file=scheduler_file) as client:
            client.wait_for_workers(len(workers), timeout=TIMEOUT_SECONDS)
            address = client.scheduler.address
        yield Cluster(address=address, scheduler=scheduler, workers=workers)
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


def test_sweep_run_matches_train(karate, reference_sweep):
    assert len(reference_sweep.runs) == GRID_RUN_COUNT
    assert not reference_sweep.failures
    for run in reference_sweep.runs[1::3]:
        settings = {name: run[name] for name in ("model", "depth", "seed", "device")}
        expected = explorer.train(karate, **settings, **TRAINING_SETTINGS)
        assert run["test_accuracy"] == expected.test_accuracy
        assert run["validation_accuracy"] == expected.validation_accuracy


def test_sweep_selects_best_point_by_validation_accuracy(reference_sweep):
    expected = max(point["validation_accuracy"] for point in reference_sweep.means)
    assert reference_sweep.best["validation_accuracy"] == expected


def test_sweep_reports_majority_and_mlp_baselines(karate, reference_sweep):
    test_nodes = karate.get_split_nodes(TEST)
    class_fractions = karate.labels[test_nodes].count_values() / len(test_nodes)
    assert reference_sweep.baselines["majority"]["test_accuracy"] in class_fractions
    assert reference_sweep.baselines["mlp"]["seeds"] == 2
    assert "mlp (baseline)" in str(reference_sweep)


def test_cache_reuses_only_valid_entries_of_same_graph_and_config(karate, tmp_path):
    settings = {"models": ["sgc", "gat"], "depths": 1, "seeds": 1, "epochs": 2, "store": tmp_path}
    explorer.sweep(karate, **settings)
    initial_mtimes = get_cache_mtimes(tmp_path)
    corrupted_path, *intact_paths = initial_mtimes
    corrupted_path.write_text("{")

    # GAT has no filter, so only SGC gets a run for the new filter.
    assert len(explorer.sweep(karate, filters=["symmetric", "row"], **settings).runs) == 3
    mtimes = get_cache_mtimes(tmp_path)
    assert len(mtimes) == 4
    assert json.loads(corrupted_path.read_text())["outcome"]["epochs"] == 2
    assert all(mtimes[path] == initial_mtimes[path] for path in intact_paths)

    explorer.sweep("grid", **settings)
    assert len(get_cache_mtimes(tmp_path)) == 7


def test_sweep_loads_version_1_cache_without_training(tmp_path, monkeypatch):
    def fail_on_training(*_):
        pytest.fail("a run was not found in the cache")

    cache_directory = shutil.copytree(SAVED_CACHE_DIRECTORY, tmp_path / "store")
    monkeypatch.setattr(runner, "start_local_workers", fail_on_training)
    settings = {"depths": [2], "filters": ["row"], "seeds": 1, "epochs": 3, "device": "cpu"}
    result = explorer.sweep("karate", ["gcn", "gcnii", "gat"], store=cache_directory, **settings)
    assert [run["validation_accuracy"] for run in result.runs] == [1, 0.75, 0.625]


def test_failed_run_does_not_abort_sweep():
    result = explorer.sweep(
        "digits", "gcn", depths=[1, 256], seeds=1, epochs=1, hidden=4096, workers=1
    )
    assert [run["depth"] for run in result.runs] == [1]
    (failure,) = result.failures
    assert "depth=256 and hidden=4096" in failure["error"]
    assert "over the limit" in failure["error"]


def test_killed_sweep_leaves_no_workers_and_resumes(karate, reference_sweep, tmp_path):
    script = (
        f"import explorer; explorer.sweep('karate', store={str(tmp_path)!r}, **{SWEEP_SETTINGS})"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: len(get_cache_mtimes(tmp_path)) > 1)
        workers = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: all(map(has_exited, workers)))
    initial_mtimes = get_cache_mtimes(tmp_path)
    assert len(initial_mtimes) < TOTAL_RUN_COUNT

    result = explorer.sweep(karate, store=tmp_path, **SWEEP_SETTINGS)
    assert get_runs_without_timing(result) == get_runs_without_timing(reference_sweep)
    assert initial_mtimes.items() < get_cache_mtimes(tmp_path).items()


def test_sweep_recovers_from_killed_local_worker(karate, reference_sweep, tmp_path):
    killer = ProcessKiller(lambda: find_local_workers()[0], tmp_path)
    result = explorer.sweep(karate, store=tmp_path, progress=killer, **SWEEP_SETTINGS)
    assert killer.has_killed
    assert get_runs_without_timing(result) == get_runs_without_timing(reference_sweep)
    assert find_local_workers() == []


def test_dask_sweep_recovers_from_killed_worker_and_reports_killed_scheduler(
    karate, reference_sweep, cluster, tmp_path
):
    settings = {"cluster": cluster.address, **SWEEP_SETTINGS}
    cache_directory = tmp_path / "killed-worker"
    killer = ProcessKiller(lambda: cluster.workers[0], cache_directory)
    result = explorer.sweep(karate, store=cache_directory, progress=killer, **settings)
    assert killer.has_killed
    assert get_runs_without_timing(result) == get_runs_without_timing(reference_sweep)

    cache_directory = tmp_path / "killed-scheduler"
    killer = ProcessKiller(lambda: cluster.scheduler, cache_directory)
    with pytest.raises(explorer.InputError, match="the connection to the cluster was lost"):
        explorer.sweep(karate, store=cache_directory, progress=killer, **settings)
    assert 0 < len(get_cache_mtimes(cache_directory)) < TOTAL_RUN_COUNT
