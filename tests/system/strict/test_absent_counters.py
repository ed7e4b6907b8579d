# SPDX-License-Identifier: MIT
"""Where a core ignores accesses to counters that it lacks, no guest gets more than it has."""

import json
from dataclasses import replace

import pytest

from conformance import assert_conforms
from vpmulab.arm import virt
from vpmulab.arm.machine import ARMV7, Machine, Strict, Xen
from vpmulab.builds import xen
from vpmulab.guests import assignment, baremetal, perf

IGNORING = Machine(strict=Strict(ignores_absent=True))
REASON = "CPU ignores accesses to counters that it lacks"
UUID = "7f3c1b52-9d0e-4a67-8c21-5e4b6a90d1f3"


@pytest.mark.parametrize("machine, most", [
    (IGNORING, 6), (Machine(), 31), (replace(ARMV7, strict=IGNORING.strict), 31)],
    ids=["ignoring", "undefined", "armv7-has-no-such-accesses"])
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


@pytest.mark.full
def test_vpmuctl_gives_the_reason_and_six_counters_still_rotate():
    too_many = "--counters 7 --physical 3 || echo status $?"
    outputs = assignment.run({
        "info": "vpmuctl info --json",
        "for libvirt": f"vpmuctl assign web --config {too_many}",
        "for xl": f"vpmuctl assign {UUID} {too_many}",
        "start": "vpmuctl assign web --counters 6 --physical 3 --config; virsh start web",
        "stat": f"guest-run web perf stat -e {','.join(['instructions:u'] * 6)} workload web 4",
    }, machine=IGNORING)
    info = json.loads(outputs["info"])
    assert info["max_counters"] == 6 and REASON in info["counter_obstacle"]
    for step in ("for libvirt", "for xl"):
        assert REASON in outputs[step] and "status 5" in outputs[step]
    assert [count for _, count in perf.counts(outputs["stat"])] == \
        pytest.approx([4 * perf.WEB.instructions] * 6, rel=0.02)
