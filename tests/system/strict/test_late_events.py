# SPDX-License-Identifier: MIT
"""Skid, random reset values and events inside Xen lose no count, and move no guest's flag.

guest/baremetal/arm/checks/late.cpp compares each guest's counts with what the emulator injected.
"""

from dataclasses import replace

import pytest

from conformance import SHORT_TIME_SLICES, assert_conforms
from vpmulab.arm.machine import ARMV7, Machine, Strict, Xen
from vpmulab.base.arch import ARM32, ARM64
from vpmulab.builds import xen
from vpmulab.guests.baremetal import guest, reports

SEEDS = [pytest.param(seed, marks=[pytest.mark.full] * (seed > 2)) for seed in range(1, 21)]

# The machine, and the third guest's width and whether it is in direct mode.
HOSTS = {
    "max": (Machine("max"), ARM64, True),
    "cortex-a57": (Machine("cortex-a57", gic=2), ARM32, False),
    "cortex-a15": (ARMV7, ARM32, False),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("machine, arch, direct", HOSTS.values(), ids=HOSTS)
def test_counts_are_what_was_injected_and_flags_stay_with_their_guests(machine, arch, direct, seed):
    """Three guests share the CPU."""
    guests = {
        "rotating": guest(f"seed={seed}0 late_host late stay_on", 6, arch=machine.arch),
        "trapped": guest(f"seed={seed}1 late", 6, arch=machine.arch),
        "third": replace(guest(f"seed={seed}2 late", 4, arch=arch), direct=direct),
    }
    dom0, *domus = guests.values()
    strict = Strict(seed=seed, skid=200, random_reset=True, late_events=8)
    results = reports(Xen(xen.build(arch=machine.arch).image, dom0, domus, SHORT_TIME_SLICES),
                      replace(machine, strict=strict))

    assert [report.failed for report in results] == [{}] * len(guests)
    for name, report in zip(guests, results, strict=True):
        figures = report.values
        print(name, figures)
        assert_conforms(report, "late late_host" if name == "rotating" else "late", 6)
        assert figures["events"] > 1000
        assert figures["overflows"] > 100
        assert figures["exact_rounds"] > 100
        assert figures["switches"] > 100
        assert (figures["estimated_rounds"] > 50) == (name == "rotating")
