# SPDX-License-Identifier: MIT
"""In direct mode a guest can't reach the counters above its own. Only MDCR_EL2.HPMN bars it."""

from dataclasses import replace

import pytest

from conformance import SHORT_TIME_SLICES, assert_conforms
from vpmulab.arm.machine import Machine, Strict, Xen
from vpmulab.builds import xen
from vpmulab.guests.baremetal import guest, reports

CYCLE_BIT = 1 << 31


@pytest.mark.parametrize("counters, machine", [
    (2, Machine("max", strict=Strict(random_reset=True))),
    pytest.param(1, Machine("max", gic=2, el3=True, strict=Strict()), marks=pytest.mark.full)],
    ids=["two", "one-el3"])
def test_the_counters_of_the_host_and_a_neighbour_are_out_of_reach(counters, machine):
    """The neighbour has counters 0 to 2 and the cycle counter, and the host has 3 to 5."""
    dom0 = replace(guest("switches=2 reserved stay_on", counters), direct=True)
    report, neighbour = reports(
        Xen(xen.build().image, dom0, [guest("witness", 3)], SHORT_TIME_SLICES), machine)
    print(report.values, neighbour.values)

    assert_conforms(report, "reserved", counters)
    assert report.values["own_counters"] == CYCLE_BIT | (1 << counters) - 1
    assert report.values["host_samples"] > 1000
    assert_conforms(neighbour, "witness", 3)
    assert neighbour.values["switches"] > 100
