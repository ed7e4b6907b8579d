# SPDX-License-Identifier: MIT
"""Which of a test's set-ups ci/test runs by default. --full runs the others too."""

import pytest


def by_default(names, setups):
    """Parameters from a table of set-ups by name, or a list. A plain tuple is several arguments."""
    table = setups if isinstance(setups, dict) else {str(value): value for value in setups}
    usual = names.split()
    assert set(usual) <= table.keys(), usual
    return [pytest.param(*(value if type(value) is tuple else [value]), id=name,
                         marks=() if name in usual else pytest.mark.full)
            for name, value in table.items()]
