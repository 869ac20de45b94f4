"""Tests of the commands' output and exit status."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import explorer
from explorer.cli import main

DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


@pytest.fixture
def run_command(capsys):
    """Return a function that runs a command with `--json`, and parses its output."""

    def run_with_json(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_with_json


def run_without_display(*arguments, **variables):
    environment = {
        name: value for name, value in os.environ.items() if name not in DISPLAY_VARIABLES
    }
    return subprocess.run(
        [sys.executable, "-m", "explorer", *map(str, arguments)],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_info_applies_import_options(run_command, write):
    edge_path = write("edges.csv", "a,b\nb,c\nd,d\n")
    node_path = write("nodes.csv", "id,kind,size\na,x,1\nb,y,2\nc,x,5\nd,,1\n")
    output = run_command(
        "info", edge_path, "--nodes", node_path, "--label", "kind", "--scale", "none"
    )
    expected = {
        "nodes": 4,
        "edges": 2,
        "directed": False,
        "graphs": 1,
        "features": 1,
        "classes": 2,
        "labeled": 3,
        "components": 2,
    }
    assert {key: output[key] for key in expected} == expected


def test_wl_command_matches_function(run_command, karate):
    output = run_command("wl", "karate", "--rounds", 1, "--start", "labels")
    assert output == explorer.wl(karate, 1, "labels").to_dict()


def test_smooth_command_matches_function(run_command, karate):
    output = run_command("smooth", "karate", "--filter", "row", "--depth", 5, "--alpha", 0.3)
    assert output == explorer.smooth(karate, filter="row", depth=5, alpha=0.3).to_dict()
    assert len(output["gcn"]["rayleigh"]) == len(output["gcnii"]["rayleigh"]) == 6


def test_filters_command_matches_function(run_command, blocks):
    output = run_command("filters", "blocks", "--order", 3, "--filters", "row,heat")
    assert output == explorer.filters(blocks, 3, filters=["row", "heat"]).to_dict()
    assert [row["order"] for row in output["scores"]] == [0, 1, 2, 3, 1, 2, 3]


def test_train_command_matches_function(run_command, karate):
    output = run_command(
        "train", "karate", "--model", "gcn", "--epochs", 4, "--seed", 3, "--device", "cpu"
    )
    assert output == explorer.train(karate, "gcn", epochs=4, seed=3, device="cpu").to_dict()
    assert (output["epochs"], output["depth"]) == (4, 2)


@pytest.mark.parametrize(
    ("flags", "expected_seeds"),
    [
        ("--models GCNII* mlp --depths 1 3 --seeds 2", [0, 1]),
        ("--models gcnii*,mlp --depths 3,1 --seeds 4,7", [4, 7]),
    ],
)
def test_sweep_parses_lists_with_spaces_or_commas(run_command, flags, expected_seeds):
    runs = run_command("sweep", "karate", *flags.split(), "--epochs", 2, "--workers", 1)["runs"]
    assert [(run["model"], run["depth"], run["seed"]) for run in runs] == [
        (model, depth, seed)
        for model in ("gcnii-star", "mlp")
        for depth in (1, 3)
        for seed in expected_seeds
    ]


def test_diagnose_finds_vanishing_gradients_without_gcnii_residuals(run_command):
    flags = "--depth 32 --epochs 30 --hidden 16 --no-initial-residual --no-identity-mapping"
    findings = run_command("diagnose", "blocks", *flags.split())["findings"]
    assert "vanishing_gradients" in [finding["cause"] for finding in findings]
    assert all("%" in finding["evidence"] and finding["advice"] for finding in findings)


def test_fields_writes_tensors(run_command, tmp_path):
    output_path = tmp_path / "fields.npz"
    run_command("fields", "blocks", "--size", 4, "--width", 7, "--out", output_path)
    with np.load(output_path) as arrays:
        assert arrays["nodes"].shape == (1, 7, 4, 32)
        assert arrays["edges"].shape == (1, 7, 4, 4, 1)


@pytest.mark.parametrize(
    ("command_line", "expected_row"),
    [
        ("info karate", "edges 78"),
        ("wl karate", "2 27"),
        ("fields karate", "receptive fields 34"),
        ("smooth karate", "depth GCN GCNII"),
        ("filters blocks", "filter order score gain"),
        ("train karate --model gcn --epochs 2", "epochs 2"),
        (
            "sweep karate --models gcn --depths 2 --seeds 2 --epochs 2 --workers 1",
            "model depth filter seeds train accuracy validation accuracy test accuracy",
        ),
    ],
)
def test_command_prints_table_within_100_columns(capsys, command_line, expected_row):
    assert main(command_line.split()) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) > 3
    assert max(map(len, lines)) < 100
    assert expected_row.split() in [line.split() for line in lines]


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("info nowhere.csv", "nowhere.csv: there is no such file"),
        ("info", "required: FILE"),
        ("info karate extra", "unrecognized arguments: extra"),
        ("info karate --label age", "no column 'age'"),
        ("wl karate --rounds -1", "rounds must be an integer from 0 to 50,000,000, not -1"),
        ("wl karate --rounds many", "--rounds: invalid int value: 'many'"),
        ("smooth karate --filter blur", "filter must be one of identity, row, symmetric, column"),
        ("smooth karate --alpha nan", "alpha must be a number from 0 to 1, not nan"),
        ("train karate --dropout 1", "dropout must be a number from 0 to 0.95, not 1.0"),
        ("train karate --size 5", "size=5 does not apply to GCNII"),
        ("sweep karate --depths 2,x", "--depths takes integers, not '2,x'"),
        ("sweep karate --depths 999", "depths must be an integer from 0 to 256, not 999"),
        ("sweep karate --models gin", "model must be one of mlp, gcn"),
        ("sweep karate --seeds 1000 --depths 1 2 3 4 5 6", "the limit"),
        ("diagnose karate --model sgc --pairnorm", "pairnorm=True does not apply to SGC"),
        ("fields karate --out f.txt", ".npz"),
        ("export karate --out f.doc", ".pdf"),
        ("export karate --out nowhere/f.pdf", "nowhere does not exist"),
        ("export karate --out f.pdf --node 99", "no node has the id or name '99'"),
        ("export karate --out f.pdf --view wl --depth 3", "no setting depth"),
        ("export karate --out f.pdf --signal column --column age", "no column 'age'"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_with_2(
    capsys, monkeypatch, tmp_path, command_line, expected_message
):
    monkeypatch.chdir(tmp_path)
    assert main(command_line.split()) == 2
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert stderr.count("\n") == 1
    assert expected_message in stderr
    assert not list(tmp_path.iterdir())


def test_export_runs_without_display(tmp_path):
    process = run_without_display("export", "karate", "--out", tmp_path / "f.svg", "--json")
    assert (process.returncode, process.stderr) == (0, "")
    assert "Depth 32" in json.loads(process.stdout)["summary"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("variables", [{}, {"QT_QPA_PLATFORM": "absent"}])
def test_window_without_display_exits_with_error_message(variables):
    process = run_without_display(**variables)
    assert process.returncode == 2
    assert process.stderr.startswith("hopscope:")
