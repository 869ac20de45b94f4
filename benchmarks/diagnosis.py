"""The rate at which the diagnosis reports exactly the known causes, on held-out seeds."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.diagnosis_cases import CASES, diagnose_case

SEEDS = range(100, 110)  # no diagnostic rule was tuned on these


def main():
    total_correct_count = 0
    for case_name, case in CASES.items():
        diagnoses = [diagnose_case(case_name, seed) for seed in SEEDS]
        incorrect_diagnoses = [
            sorted(causes) for causes in diagnoses if causes != case.expected_causes
        ]
        correct_count = len(SEEDS) - len(incorrect_diagnoses)
        total_correct_count += correct_count
        print(f"{case_name}: {correct_count} of {len(SEEDS)}", *incorrect_diagnoses, flush=True)
    print(f"In all: {total_correct_count} of {len(SEEDS) * len(CASES)}")


if __name__ == "__main__":
    main()
