# SPDX-License-Identifier: MIT
"""Xen without the fast path, direct mode, extra counters and the profiler; and with each alone."""

import json
from dataclasses import replace

import pytest

from conformance import (ARCHITECTURE, SHORT_TIME_SLICES, SWITCHES, assert_conforms,
                         assert_exact_across_switches, on_xen)
from matrix import by_default
from setups import UNTIDY
from vpmulab.arm import virt
from vpmulab.arm.machine import ARMV7, Machine, Xen
from vpmulab.base.arch import ARM32, ARM64
from vpmulab.base.host import run
from vpmulab.builds import xen
from vpmulab.builds.xen import Variant
from vpmulab.guests import assignment
from vpmulab.guests.baremetal import guest, parse

MACHINES = {"arm64": Machine(strict=UNTIDY), "armv7": replace(ARMV7, strict=UNTIDY)}
LIMIT, NO_VPMU = 5, 8  # vpmuctl's exit statuses.

# Each command's exit status, and the option that it has to name.
REFUSALS = {
    "vpmuctl assign web --config --counters 6 --direct": (LIMIT, "DIRECT"),
    "vpmuctl assign web --config --counters 7 --physical 3": (LIMIT, "EXTRA_COUNTERS"),
    "vpmuctl record -o /tmp/data --duration 0.01": (NO_VPMU, "PROFILER"),
    "vpmuctl stat --duration 0.01": (NO_VPMU, "PROFILER"),
    "vpmuctl break mail --after 1G --timeout 0.01": (NO_VPMU, "PROFILER"),
}
# A function that each option brings into Xen. On ARMv7, extra counters need none.
FUNCTIONS = {"FAST_PATH": "vpmu_fast_work", "DIRECT": "vpmu_direct_enter",
             "EXTRA_COUNTERS": "vpmu_vector_load", "PROFILER": "vpmu_sampler_record"}


def options_in(tree, arch):
    symbols = run(arch.tool("nm"), tree / "xen/xen-syms").split()
    return {option for option, function in FUNCTIONS.items() if function in symbols}


def test_none_of_their_code_is_in_the_minimal_xen():
    assert options_in(xen.build().tree, ARM64) == set(xen.OPTIONS)
    assert options_in(xen.build(Variant.MINIMAL).tree, ARM64) == set()


@pytest.mark.parametrize("machine", by_default("arm64", MACHINES))
def test_a_guest_gets_the_architecture(machine):
    groups = f"{ARCHITECTURE} cpus xen disorder"
    [report] = on_xen(machine, Variant.MINIMAL, guest(groups, 6, vcpus=2, arch=machine.arch))
    assert_conforms(report, groups, 6)


@pytest.mark.full
def test_guests_that_share_a_cpu_are_exact_and_isolated():
    report, neighbour = on_xen(
        MACHINES["arm64"], Variant.MINIMAL, guest(f"switches={SWITCHES} leak switching", 6),
        guest("neighbour", 6), cmdline=SHORT_TIME_SLICES)
    assert_exact_across_switches(report, neighbour, 6)


def test_xen_itself_refuses_direct_mode_and_extra_counters():
    dom0, domu = guest("assignable stay_on", 6), replace(guest("", 6), direct=True)
    console = virt.boot(Xen(xen.build(Variant.MINIMAL).image, dom0, [domu]), Machine("max"))
    assert "refused: Xen was built without CONFIG_VPMU_DIRECT; d1 gets no PMU" in console.xen
    report = parse(console.domain(0))
    assert_conforms(report, "assignable", 0)
    assert report.values["most_counters"] == 6


@pytest.fixture(scope="module")
def outputs():
    return assignment.run({
        "create": "xl create -qp /etc/xen/guest.cfg 'name=\"mail\"; vpmu=1; ramdisk=\"\"'",
        "info": "vpmuctl info --json",
        "live": "vpmuctl assign mail --counters 6 --physical 3 --live --json",
        **{command: f"{command} && echo status 0 || echo status $?" for command in REFUSALS},
    }, Variant.MINIMAL, machine=Machine("max"))


@pytest.mark.parametrize("command", REFUSALS)
def test_vpmuctl_names_the_option_that_is_missing(outputs, command):
    status, option = REFUSALS[command]
    assert f"built without CONFIG_VPMU_{option}" in outputs[command]
    assert outputs[command].splitlines()[-1] == f"status {status}"


def test_vpmuctl_shows_the_limits_and_still_assigns(outputs):
    info = json.loads(outputs["info"])
    assert (info["direct"], info["max_counters"]) == (False, 6)
    assert json.loads(outputs["live"])["live"]["physical"] == 3


@pytest.mark.full
@pytest.mark.parametrize("arch, option", [
    *((ARM64, option) for option in xen.OPTIONS), (ARM32, "FAST_PATH"), (ARM32, "PROFILER")],
    ids=lambda value: getattr(value, "name", value))
def test_each_option_builds_alone(tmp_path, arch, option):
    xen.rebuild_with([option], arch, tmp_path / "tree")
    assert options_in(tmp_path / "tree", arch) == {option}
