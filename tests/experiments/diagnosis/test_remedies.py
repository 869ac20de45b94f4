"""The suggested fix of a finding improves the validation accuracy."""

import pytest
from support.diagnosis_cases import CASES

import explorer
from explorer.api.run_config import format_flags


@pytest.mark.parametrize(
    "case_name", ["SGC-64 on one component", "MLP-48", "GCN-2 on unrelated edges"]
)
def test_remedy_improves_validation_accuracy(case_name):
    case = CASES[case_name]
    graph = case.create_graph(0)
    diagnosis = explorer.diagnose(graph, case.model, device="cpu", **case.settings)
    assert diagnosis.findings
    for finding in diagnosis.findings:
        result = explorer.train(graph, **finding.remedy, epochs=150)
        assert result.validation_accuracy > diagnosis.validation_accuracy + 0.1
        assert format_flags(finding.remedy) in str(diagnosis)
