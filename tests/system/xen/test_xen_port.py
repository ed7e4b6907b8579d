# SPDX-License-Identifier: MIT
"""The Xen port beside Xen's own memory accounting and FLASK, on the Xen with assertions."""

import dataclasses
import re

import pytest

from vpmulab.arm import toolstack, virt
from vpmulab.arm.machine import Machine, Xen
from vpmulab.builds import flask, rootfs, xen
from vpmulab.guests import linux
from vpmulab.guests.recording import FILE, RECORD

MACHINE = Machine(cpus=2)
RINGS_KIB = 516 * MACHINE.cpus
SLACK_KIB = 64  # Xen keeps the page tables that dom0's mappings needed.
LEASE_SECONDS = 60
NO_PERMISSION, NOT_REACHED = 7, 15  # vpmuctl's exit statuses.

# Xen's example policy does not let dom0 write to a page of Xen's, such as a ring's header.
RINGS = {"admin_device(dom0_t, device_t)":
         "admin_device(dom0_t, device_t)\nallow dom0_t domxen_t:mmu { map_read map_write };"}
COMMANDS = {
    "info": "vpmuctl info",
    "record": f"{RECORD} --duration 0.01",
    "show": "vpmuctl show 1",
    "counters": "vpmuctl counters 1 --clear",
    "break": "vpmuctl break 1 --after 1G --timeout 0.01",
}
# What the policy lacks, how it is taken out, and the commands that are then refused.
POLICIES = {
    "nothing": ({}, set()),
    "perfcontrol": ({" perfcontrol ": " "}, set(COMMANDS)),
    "privprofile": ({" privprofile ": " "}, {"record"}),
    "getvcpuinfo": ({"getvcpuinfo": ""}, {"show"}),
    "setvcpucontext": ({"setvcpucontext": ""}, {"counters"}),
    "pause": ({" pause ": " "}, {"break"}),
}

FREE = "xl debug-keys m; xl dmesg | grep 'Dom heap' | tail -n 1"
RING_STEPS = {
    "before": FREE,
    "recorded": f"{RECORD} -F 100 --duration 0.1 >/dev/null; sleep 2; {FREE}",
    "recording": f"rm {FILE}; {RECORD} -F 10 >/dev/null & recorder=$!; "
                 f"until [ -e {FILE} ]; do kill -0 $recorder; sleep 0.01; done; {FREE}",
    "lapsed but mapped": f"kill -STOP $recorder; sleep {LEASE_SECONDS + 3}; {FREE}",
    "second owner": f"vpmuctl record -o /tmp/second -F 100 --duration 0.1 >/dev/null; {FREE}",
    "unmapped": f"kill -KILL $recorder; wait $recorder || true; sleep 2; {FREE}",
}


def policy_steps():
    settings = 'name="mail"; vpmu=1; ramdisk=""; seclabel="system_u:system_r:domU_t"'
    steps = {"create": f"xl create -qp /etc/xen/guest.cfg '{settings}'"}
    for lacking in POLICIES:
        steps[f"without {lacking}"] = f"xl loadpolicy /opt/{lacking}"
        for name, command in COMMANDS.items():
            steps[f"{name} without {lacking}"] = f"{command} && echo status 0 || echo status $?"
    return steps


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flask")
    (folder / "tree/opt").mkdir(parents=True)
    for lacking, (changes, _) in POLICIES.items():
        flask.compile_policy(folder / "tree/opt" / lacking, RINGS | changes)
    rootfs.pack(folder / "tree", folder / "overlay.cpio")
    steps = {**RING_STEPS, **policy_steps(), "xen's log": "xl dmesg"}
    dom0 = toolstack.dom0(linux.script(steps))
    dom0 = dataclasses.replace(dom0, initrd=[*dom0.initrd, folder / "overlay.cpio"])
    system = Xen(xen.build(xen.Variant.DEBUG).image, dom0, policy=folder / "tree/opt/nothing")
    return linux.outputs(virt.boot(system, MACHINE))


def free_kib(output):
    return int(re.search(r"(\d+)kB free", output)[1])


@pytest.mark.parametrize("step, kib", [
    ("recorded", 0), ("recording", RINGS_KIB), ("lapsed but mapped", RINGS_KIB),
    ("second owner", RINGS_KIB), ("unmapped", 0)])
def test_rings_take_memory_only_while_they_are_owned_or_mapped(outputs, step, kib):
    taken = free_kib(outputs["before"]) - free_kib(outputs[step])
    assert taken == pytest.approx(kib, abs=SLACK_KIB)


def test_the_last_unmapping_frees_every_page(outputs):
    assert free_kib(outputs["unmapped"]) - free_kib(outputs["second owner"]) == RINGS_KIB


@pytest.mark.parametrize("lacking", POLICIES)
def test_flask_refuses_just_what_its_policy_lacks(outputs, lacking):
    for name in COMMANDS:
        output = outputs[f"{name} without {lacking}"]
        refused = name in POLICIES[lacking][1]
        status = NO_PERMISSION if refused else NOT_REACHED if name == "break" else 0
        assert output.splitlines()[-1] == f"status {status}", name
        assert ("no permission" in output) == refused, name


def test_xen_has_no_complaint(outputs):
    assert not re.search(r"Assertion|Xen BUG|Xen WARN|Xen call trace", outputs["xen's log"])
