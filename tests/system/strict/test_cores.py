# SPDX-License-Identifier: MIT
"""Cores that QEMU's are not: newer ones, and those that trap whatever the condition."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from conformance import (SHORT_TIME_SLICES, SWITCHES, assert_conforms,
                         assert_exact_across_switches, assert_shows_only_what_is_served,
                         bare_identity, on_xen)
from vpmulab.arm import virt
from vpmulab.arm.machine import ARMV7, Machine, Strict, Xen
from vpmulab.base.arch import ARM32, ARM64
from vpmulab.builds import xen
from vpmulab.builds.xen import Variant
from vpmulab.guests import linux, perf
from vpmulab.guests.baremetal import guest

NEWER = Machine("max", strict=Strict(newer_ids=True))
PMUV3P5, PMUV3P9 = 6, 9
BRBE, PMICNTR, THWIDTH, PSTATE_PM = 0xf << 52, 0xf << 36, 0xf << 20, 1 << 32
MTPMU_DENIED = 0xf
# Of PMCEID0's upper half, the core's own. The rest are shared, or are SPE's and trace's.
OPEN_EXTENDED_EVENTS = [0x4004, 0x4005, 0x4006]


@pytest.mark.parametrize("arch", [ARM64, ARM32], ids=lambda arch: arch.name)
def test_a_newer_core_shows_nothing_new(arch):
    bare = bare_identity(NEWER)
    assert bare["version"] == PMUV3P9
    assert bare["id_aa64dfr0"] & BRBE and bare["id_aa64dfr1"] & PMICNTR and bare["pmmir"] & THWIDTH

    [report] = on_xen(NEWER, Variant.VPMU, guest("identity registers.versions", 6, arch=arch))
    assert_conforms(report, "registers", 6)
    assert_shows_only_what_is_served(report, bare)
    assert report.values["version"] == PMUV3P5
    assert report.values["pmmir"] == bare["pmmir"] & 0xf_ffff != 0
    assert report.values["id_dfr1"] == MTPMU_DENIED
    if arch is ARM64:
        assert report.values["id_aa64dfr0"] >> 48 == MTPMU_DENIED
        assert report.values["pmceid0"] >> 32 == sum(1 << n % 32 for n in OPEN_EXTENDED_EVENTS)


def test_direct_mode_is_refused_where_new_registers_would_not_trap():
    console = virt.boot(Xen(xen.build().image, domus=[replace(guest("", 6), direct=True)]), NEWER)
    assert "refused: direct mode needs fine-grained traps and PMUv3p5 to PMUv3p8" in console.xen


def test_an_injected_exception_is_like_a_newer_cores_own():
    """In AArch32, that includes the SPSR of Undefined mode, which has DIT in another place."""
    wide, narrow = on_xen(NEWER, Variant.VPMU, guest("handler", 6), guest("handler", 6, arch=ARM32))
    assert_conforms(wide, "handler", 6)
    assert_conforms(narrow, "handler", 6)
    assert wide.values["handler_pstate_bits"] & PSTATE_PM


def test_two_32_bit_kernels_share_a_64_bit_cpu():
    report, neighbour = on_xen(
        Machine(strict=Strict()), Variant.VPMU,
        guest(f"switches={SWITCHES} leak switching", 6, arch=ARM32),
        guest("neighbour", 6, arch=ARM32), cmdline=SHORT_TIME_SLICES)
    assert_exact_across_switches(report, neighbour, 6)
    assert_conforms(neighbour, "neighbour", 6)


@pytest.mark.full
def test_two_32_bit_linux_guests_count_on_one_64_bit_cpu():
    loads = {"web": perf.WEB, "db": perf.DB}
    guests = [linux.domain(f"perf stat -e instructions:u workload {name}", counters=4, arch=ARM32)
              for name in loads]
    console = virt.boot(Xen(xen.build().image, domus=guests, cmdline=SHORT_TIME_SLICES),
                        Machine(strict=Strict()))
    for domid, load in enumerate(loads.values(), 1):
        assert dict(perf.counts(linux.result(console, domid).stderr)) \
            == pytest.approx({"instructions:u": load.instructions}, rel=1e-3)


MRC_OR_MCR, MRRC_OR_MCRR = 3, 4  # Classes of exception.
NOT_REPORTED, EQ, ALWAYS = None, 0, 14

# The machine, the guest's width, and the traps under EQ that the group `operands` must make.
# A 32-bit kernel's 48 have 16 whose condition fails, a program's 3 have 2, and the pairs all fail.
CONDITIONS = {
    "armv7": (ARMV7, ARM32, {(MRC_OR_MCR, EQ): 48}),
    "32-bit kernel": (Machine(), ARM32, {(MRC_OR_MCR, EQ): 48, (MRRC_OR_MCRR, EQ): 2}),
    "32-bit program": (Machine(), ARM64, {(MRC_OR_MCR, EQ): 3}),
}


def traps_in(log):
    """How often each class of CP15 trap came with each condition, in QEMU's log of exceptions."""
    syndromes = (int(text, 16) for text in
                 re.findall(r"to EL2\n\.\.\.with ESR 0x[34]/(\w+)", log.read_text()))
    return Counter((each >> 26, each >> 20 & 0xf if each >> 24 & 1 else NOT_REPORTED)
                   for each in syndromes)


@pytest.mark.parametrize("machine, arch, expected", CONDITIONS.values(), ids=CONDITIONS)
def test_a_trapped_access_obeys_its_condition(machine, arch, expected, tmp_path):
    log = tmp_path / "exceptions"
    machine = replace(machine, strict=Strict(traps_failed_conditions=True),
                      qemu_arguments=("-d", "int", "-D", str(log)))
    [report] = on_xen(machine, Variant.VPMU, guest("operands", 6, arch=arch))
    assert_conforms(report, "operands", 6)
    traps = traps_in(log)
    assert {kind: count for kind, count in traps.items() if kind[1] == EQ} == expected
    assert traps[MRC_OR_MCR, NOT_REPORTED] > 0
    assert traps[MRRC_OR_MCRR, ALWAYS] == (2 if machine.arch is ARM64 else 0)
