import pytest

import explorer
from explorer.core.settings import Settings
from explorer.propagation.filter_specs import FilterSpec, PropagationSettings

SETTINGS = Settings((PropagationSettings(),))


def test_balance_setting_updates_the_filter():
    blended = SETTINGS.with_values(balance=0.2)
    assert blended[PropagationSettings].filter_spec == FilterSpec("blend", balance=0.2)
    assert blended.with_values(balance=1)[PropagationSettings].filter == "column"


def test_filter_setting_updates_the_balance():
    assert SETTINGS.with_values(filter="row")[PropagationSettings].balance == 0


def test_conflicting_filter_and_balance_are_rejected(karate):
    with pytest.raises(explorer.InputError, match=r"balance=0\.3 conflicts with filter='row'"):
        explorer.smooth(karate, filter="row", balance=0.3)


def test_setting_unused_by_the_filter_is_rejected(karate):
    message = r"teleport=0\.3 does not apply to filter='symmetric'"
    with pytest.raises(explorer.InputError, match=message):
        explorer.train(karate, "gcn", teleport=0.3)
