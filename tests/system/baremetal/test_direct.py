# SPDX-License-Identifier: MIT
"""Direct mode, by the bare-metal guest's checks. test_assign_direct.py has Linux and vpmuctl."""

from dataclasses import replace

import pytest

from conformance import (ARCHITECTURE, CHAIN, SHORT_TIME_SLICES, SWITCHES, assert_conforms,
                         assert_exact_across_switches, assert_shows_only_what_is_served,
                         bare_identity, on_xen)
from setups import UNTIDY
from vpmulab.arm import virt
from vpmulab.arm.machine import Machine, Strict, Xen
from vpmulab.base.arch import ARM32
from vpmulab.builds import xen
from vpmulab.builds.xen import Variant
from vpmulab.guests.baremetal import guest, parse, reports

MAX = Machine("max", strict=UNTIDY)


def direct(words, counters=6, **options):
    return replace(guest(words, counters, **options), direct=True)


@pytest.mark.parametrize("machine, variant", [
    (MAX, Variant.VPMU), (replace(MAX, gic=2, el3=True), Variant.DEBUG)], ids=["max", "el3-debug"])
def test_a_guest_gets_the_architecture(machine, variant):
    groups = f"{ARCHITECTURE} cpus xen disorder"
    [report] = on_xen(machine, variant, direct(f"identity {groups}", vcpus=2))
    assert_conforms(report, groups, 6)
    assert report.values["counters"] == 6
    assert_shows_only_what_is_served(report, bare_identity(machine))


def test_chain_is_not_listed_where_the_hardware_lacks_it():
    [report] = on_xen(Machine("max"), Variant.VPMU, direct("identity"))
    assert not report.values["pmceid0"] & 1 << CHAIN


@pytest.mark.parametrize("first, second", [(direct, direct), (direct, guest), (guest, direct)],
                         ids=lambda mode: "direct" if mode is direct else "trapped")
def test_guests_that_share_a_cpu_are_exact_and_isolated(first, second):
    report, neighbour = on_xen(
        MAX, Variant.DEBUG, first(f"switches={SWITCHES} leak switching", 6),
        second("neighbour", 6), cmdline=SHORT_TIME_SLICES)
    assert_exact_across_switches(report, neighbour, 6)
    assert_conforms(neighbour, "neighbour", 6)


def test_a_guest_without_counters_sees_stock_xen_beside_a_direct_one():
    # Stock Xen leaves PMUSERENR as it came out of reset.
    [stock] = on_xen(replace(MAX, strict=Strict()), Variant.STOCK, guest("dump"))
    neighbour, without = on_xen(MAX, Variant.VPMU, direct("neighbour"), guest("dump"),
                                cmdline=SHORT_TIME_SLICES)
    assert neighbour.values["switches"] > 0
    assert without.values == stock.values


def test_dom0_gets_its_own_number_of_counters_without_a_trap():
    [report] = reports(Xen(xen.build().image, direct("identity cost.accesses", 2)), MAX)
    assert (report.values["counters"], report.values["read"]) == (2, 1)


def test_a_32_bit_guest_runs_trapped():
    [report] = on_xen(MAX, Variant.VPMU, direct("cost.accesses", arch=ARM32))
    assert_conforms(report, "cost", 6)
    assert report.values["read"] > 1


@pytest.mark.parametrize("cpu, counters, reason", [
    ("neoverse-n1", 6, "fine-grained traps"), ("max", 0, "at least one")])
def test_a_refused_guest_is_told_why_and_boots_without_a_pmu(cpu, counters, reason):
    console = virt.boot(Xen(xen.build().image, domus=[direct("dump", counters)]), Machine(cpu))
    assert [line for line in console.xen.splitlines()
            if line.startswith("vPMU: ") and reason in line]
    [without] = on_xen(Machine(cpu), Variant.VPMU, guest("dump"))
    assert parse(console.domain(1)).values == without.values
