# SPDX-License-Identifier: MIT
"""The fast path leaves a guest's SError, and calls to the firmware, to Xen's full path."""

from dataclasses import replace

import pytest

from conformance import assert_conforms, on_xen
from vpmulab.arm.machine import ARMV7, Machine, Strict
from vpmulab.base.arch import ARM32, ARM64
from vpmulab.base.host import LabError
from vpmulab.builds.xen import Variant
from vpmulab.guests.baremetal import guest

# The machine, and the guest's width.
HOSTS = {"arm64": (Machine(), ARM64), "32-bit guest": (Machine(), ARM32), "armv7": (ARMV7, ARM32)}


@pytest.mark.parametrize("machine, arch", HOSTS.values(), ids=HOSTS)
def test_a_guests_serror_reaches_the_guest(machine, arch):
    [report] = on_xen(replace(machine, strict=Strict(serrors=True)), Variant.VPMU,
                      guest("serror", 6, arch=arch), cmdline="noreboot")
    assert_conforms(report, "serror", 6)


@pytest.mark.parametrize("machine, name", [(Machine(), "SError"), (ARMV7, "Data Abort")],
                         ids=["arm64", "armv7"])
def test_xens_own_serror_does_not(machine, name):
    with pytest.raises(LabError, match=f"(?s)^Xen panicked.*Unexpected Trap: {name}"):
        on_xen(replace(machine, strict=Strict(serrors=True)), Variant.VPMU,
               guest("host_serror", 6, arch=machine.arch), cmdline="noreboot")


@pytest.mark.parametrize("arch", [ARM64, ARM32], ids=lambda arch: arch.name)
def test_xen_runs_mitigated_whatever_the_guest_chooses(arch):
    def run(choice, cmdline=""):
        [report] = on_xen(Machine(strict=Strict(firmware_workarounds=True)), Variant.VPMU,
                          guest(f"store_bypass.{choice} operands interrupt", 6, arch=arch),
                          cmdline=cmdline)
        assert_conforms(report, "store_bypass operands interrupt", 6)
        return report.values["read_instructions"]

    full_path = run("unmitigated")
    assert run("mitigated") < full_path / 2
    assert run("mitigated", "spec-ctrl=ssbd=force-enable") < full_path / 2
