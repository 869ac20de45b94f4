"""The diagnosis reports the known causes of failure, and no others."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.diagnosis_cases import CASES, create_planted_partition, diagnose_case
from support.graphs import load_planetoid, write_rings_and_trees

import explorer
from explorer.core.columns import Categories
from explorer.core.graph import TEST


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("case_name", CASES)
def test_diagnose_reports_exactly_the_known_causes(case_name, seed):
    causes = diagnose_case(case_name, seed, epochs=120, patience=40)
    assert causes == CASES[case_name].expected_causes


def test_diagnose_reports_vanishing_gradients_only_for_deep_gcn_on_cora():
    cora = load_planetoid("cora")
    shallow_result = explorer.diagnose(cora, "gcn", depth=2, epochs=100)
    deep_result = explorer.diagnose(cora, "gcn", depth=32, epochs=100)
    assert shallow_result.findings == []
    assert len(shallow_result.ruled_out) == 5
    assert [finding.cause for finding in deep_result.findings] == ["vanishing_gradients"]


def test_diagnose_ignores_test_labels(blocks):
    codes = np.where(blocks.split == TEST, 0, blocks.labels.codes)
    relabeled_graph = replace(blocks, labels=Categories(codes, blocks.labels.names))
    expected = explorer.diagnose(blocks, "sgc", depth=64, epochs=30)
    actual = explorer.diagnose(relabeled_graph, "sgc", depth=64, epochs=30)
    assert expected.findings
    assert actual.findings == expected.findings
    assert actual.ruled_out == expected.ruled_out


@pytest.mark.parametrize("depth", [0, 1])
def test_diagnose_supports_fewer_than_two_layers(depth):
    result = explorer.diagnose(create_planted_partition(0), "gcn", depth=depth, epochs=60)
    assert result.findings == []
    assert len(result.ruled_out) == 5
    for check in result.ruled_out:
        assert all(map(math.isfinite, check.numbers.values())), check
    assert "nan" not in str(result)


def test_diagnose_reports_wl_limit_only_for_wl_equivalent_graphs(tmp_path_factory):
    separable = explorer.load(write_rings_and_trees(tmp_path_factory.mktemp("separable")))
    inseparable = explorer.load(
        write_rings_and_trees(tmp_path_factory.mktemp("inseparable"), inseparable=True)
    )
    assert explorer.diagnose(separable, epochs=25, lr=0.005).findings == []
    findings = explorer.diagnose(inseparable, epochs=25, lr=0.005).findings
    assert [finding.cause for finding in findings] == ["wl_limit"]
    # PATCHY-SAN is not bounded by the WL ceiling.
    assert explorer.train(inseparable, "patchy-san-edges", folds=3, epochs=25).test_accuracy > 0.9
