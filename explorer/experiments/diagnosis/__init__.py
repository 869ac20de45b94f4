"""Diagnosis of a failed run by ablations and error analysis."""
