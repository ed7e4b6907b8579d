# SPDX-License-Identifier: MIT
"""Running the bare-metal guest's checks, and judging its report."""

import functools

from vpmulab.arm.machine import Xen
from vpmulab.builds import xen
from vpmulab.guests.baremetal import guest, reports

ARCHITECTURE = "registers counting chain interrupt access operands handler"
SWITCHES = 100
SHORT_TIME_SLICES = "sched=credit sched_credit_tslice_ms=1"
CHAIN = 0x1E

# What the architecture leaves to a core. vpmu promises more, as long as the access traps.
ARCHITECTURES_CHOICES = ["registers.control_reserved"]

# The fields that a guest is shown as the CPU has them: Xen's own debug support. Of the others,
# it gets the PMU's version, and the value of MTPMU that denies that feature.
DEBUG_FIELDS = {"id_aa64dfr0": 0xf0_f0f0_f00f, "id_aa64dfr1": 0, "id_dfr0": 0xf0_0fff, "id_dfr1": 0}
PMU_FIELDS = {"id_aa64dfr0": 0xf_0000_0000_0f00, "id_aa64dfr1": 0, "id_dfr0": 0xf00_0000,
              "id_dfr1": 0xf}


def on_xen(machine, variant, *guests, cmdline=""):
    return reports(Xen(xen.build(variant, machine.arch).image, domus=guests, cmdline=cmdline),
                   machine)


@functools.cache
def bare_identity(machine):
    return reports(guest("identity", arch=machine.arch), machine)[0].values


def assert_conforms(report, groups, counters, differences=()):
    failed = {name: why for name, why in report.failed.items() if name not in differences}
    assert not failed, failed
    assert {name.split(".")[0] for name in report.passed | set(report.inapplicable)} \
        == set(groups.split())
    assert all(needed > counters for needed in report.inapplicable.values())


def assert_shows_only_what_is_served(report, bare):
    names = DEBUG_FIELDS.keys() & report.values.keys()
    assert {"id_dfr0", "id_dfr1"} <= names
    assert {name: hex(report.values[name] & ~PMU_FIELDS[name]) for name in names} \
        == {name: hex(bare[name] & DEBUG_FIELDS[name]) for name in names}


def assert_exact_across_switches(report, neighbour, counters):
    assert_conforms(report, "leak switching", counters)
    assert report.values["kernel_switches"] >= SWITCHES
    assert report.values["user_switches"] >= SWITCHES
    # The other guest confirms that the jumps in time were world switches.
    loops = 2 * 256 // max(counters, 1)
    assert neighbour.values["switches"] >= loops * SWITCHES
