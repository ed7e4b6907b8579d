# SPDX-License-Identifier: MIT
"""Where a core ignores accesses to counters that it lacks, no guest gets more than it has."""

import pytest

from conformance import assert_conforms
from vpmulab.arm import virt
from vpmulab.arm.machine import Machine, Xen
from vpmulab.builds import xen
from vpmulab.guests import baremetal

REASON = "CPU ignores accesses to counters that it lacks"


@pytest.mark.parametrize("machine, most", [(Machine(), 31)], ids=["undefined"])
def test_xen_finds_out_and_refuses(machine, most):
    dom0 = baremetal.guest("assignable stay_on", 7, arch=machine.arch)
    domu = baremetal.guest("", 7, arch=machine.arch)
    console = virt.boot(Xen(xen.build(arch=machine.arch).image, dom0, [domu]), machine)
    report = baremetal.parse(console.domain(0))
    assert_conforms(report, "assignable", 0)
    assert report.values["most_counters"] == most
    assert (REASON in console.xen) == (most == 6)
    for request in ("dom0_vpmu=7", "vpmu-counters = <7>"):
        assert f"{request} refused: the host has only 6 event counters" in console.xen
