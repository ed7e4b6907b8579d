# SPDX-License-Identifier: MIT
"""Running the bare-metal guest's checks, and judging its report."""

from vpmulab import xen
from vpmulab.baremetal import reports
from vpmulab.machine import Xen

ARCHITECTURE = "registers counting chain interrupt access operands"
SWITCHES = 100
SHORT_TIME_SLICES = "sched=credit sched_credit_tslice_ms=1"
CHAIN = 0x1E

# Where QEMU's own PMU fails a check. Under Xen there are no exceptions.
BARE_DIFFERENCES = {
    "it has no CHAIN event": [
        "chain.advertised", "chain.every_pair", "chain.both_overflow", "chain.long_mode",
        "chain.ignores_own_filter", "chain.hardware_event", "chain.hardware_interrupt",
        "chain.many_overflows"],
    "it stores reserved bits, as the architecture allows": [
        "registers.control_reserved", "registers.type_reserved"],
    "an absent counter reads as zero through PMSELR, as the architecture allows": [
        "registers.indexed_absent"],
    "an access to the overflow flags does not bring the counters up to date": [
        "counting.overflow_while_running"],
    "a write to PMCR does not move the interrupt line": [
        "interrupt.raised_by_control", "interrupt.withdrawn_by_control",
        "interrupt.control_toggled_in_handler"],
    "an AArch32 write clears the upper half of a 64-bit event counter": [
        "access.aarch32_event_counter"],
    "a CPU's reset does not lower the interrupt line": ["cpus.comes_on_quiet"],
}


def on_xen(machine, variant, *guests, cmdline=""):
    return reports(Xen(xen.build(variant, machine.arch).image, domus=guests, cmdline=cmdline),
                   machine)


def assert_conforms(report, groups, counters, differences=()):
    assert {name: why for name, why in report.failed.items() if name not in differences} == {}
    assert {name.split(".")[0] for name in report.passed | set(report.inapplicable)} \
        == set(groups.split())
    assert all(needed > counters for needed in report.inapplicable.values())


def assert_exact_across_switches(report, neighbour, counters):
    assert_conforms(report, "leak switching", counters)
    assert report.values["kernel_switches"] >= SWITCHES
    assert report.values["user_switches"] >= SWITCHES
    # The other guest confirms that the jumps in time were world switches.
    loops = 2 * 256 // max(counters, 1)
    assert neighbour.values["switches"] >= loops * SWITCHES
