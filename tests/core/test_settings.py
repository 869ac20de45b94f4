"""Tests of changing and validating settings."""

from dataclasses import dataclass

import pytest

from explorer.core.errors import InputError
from explorer.core.settings import Settings, option, optional_number


@dataclass(frozen=True)
class OptimizerSettings:
    lr: float = optional_number("Learning rate", "The step size.", (0, 1.0))
    depths: tuple[int, ...] = option((2,), "Depths", "The numbers of layers.", bounds=(0, 9))


@dataclass(frozen=True)
class RangeSettings:
    start: int = option(0, "Start", "The first index.", bounds=(0, 9))
    stop: int = option(0, "Stop", "The last index.", bounds=(0, 9))

    def complete_changes(self, changes):
        return {"stop": max(self.stop, changes.get("start", 0))} | changes


SETTINGS = Settings((OptimizerSettings(), RangeSettings()))


def test_with_values_converts_types_and_removes_duplicates():
    optimizer = SETTINGS.with_values(lr=1, depths=[4, 2, 4])[OptimizerSettings]
    assert repr(optimizer) == "OptimizerSettings(lr=1.0, depths=(4, 2))"


def test_with_values_applies_implied_changes():
    assert SETTINGS.with_values(start=3)[RangeSettings] == RangeSettings(start=3, stop=3)


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"rate": 0.1}, "unknown setting 'rate'; did you mean 'lr'?"),
        ({"strat": 1}, "unknown setting 'strat'; did you mean 'start'?"),
        ({"start": 1.5}, "start must be an integer from 0 to 9, not 1.5"),
        ({"lr": 2}, "lr must be a number from 0 to 1.0, not 2"),
        ({"depths": []}, "depths must hold at least one value"),
    ],
)
def test_with_values_rejects_invalid_change(changes, expected_message):
    with pytest.raises(InputError) as error:
        SETTINGS.with_values(**changes)
    assert str(error.value) == expected_message
