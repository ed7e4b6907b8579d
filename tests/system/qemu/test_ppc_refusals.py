# SPDX-License-Identifier: MIT
"""QEMU does not start with a vpmu device that could not work."""

import subprocess

import pytest

from vpmulab.builds import qemu

ICOUNT = ["-icount", "shift=0"]


def start_and_quit(cpu, device, *options):
    return subprocess.run(
        [qemu.binary("ppc64"), "-L", qemu.FIRMWARE, "-nodefaults", "-display", "none",
         "-M", "mac99,usb=off", "-cpu", cpu, "-device", device, *options, "-S",
         "-monitor", "stdio"], input="quit\n", capture_output=True, text=True, timeout=120)


def test_all_of_a_cpus_counters_can_be_given():
    done = start_and_quit("7450", "vpmu,counters=6", *ICOUNT)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("cpu, device, options, cause", [
    ("7450", "vpmu,counters=6", [], "icount"),
    ("604", "vpmu,counters=2", ICOUNT, "no model of the PMU of 604"),
    ("7450", "vpmu,counters=7", ICOUNT, "from 1 to 6"),
    ("750", "vpmu,counters=5", ICOUNT, "from 1 to 4"),
], ids=["no-icount", "unknown-cpu", "too-many-7450", "too-many-750"])
def test_refusal_names_its_cause(cpu, device, options, cause):
    done = start_and_quit(cpu, device, *options)
    assert done.returncode == 1
    assert cause in done.stderr
