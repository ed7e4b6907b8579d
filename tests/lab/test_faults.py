# SPDX-License-Identifier: MIT
"""ci/faults takes minutes, so this keeps its list in step with the core."""

from vpmulab.base.host import REPO
from vpmulab.checks.faults import FAULTS


def test_each_fault_has_one_place():
    places = {name: fault.path(REPO).read_text().count(fault.right)
              for name, fault in FAULTS.items()}
    assert places == dict.fromkeys(FAULTS, 1)
