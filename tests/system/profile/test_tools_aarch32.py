# SPDX-License-Identifier: MIT
"""vpmuctl in an armhf dom0, and what it makes of 32-bit guests and programs on a 64-bit host."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from vpmulab.arm import toolstack
from vpmulab.arm.machine import ARMV7
from vpmulab.base.arch import ARM32
from vpmulab.builds import rootfs
from vpmulab.builds.xen import Variant
from vpmulab.guests import assignment, perf, recording
from vpmulab.guests.recording import EXPORT, RECORD

CHAINS = [(function, "serve_web", "main") for function in perf.WEB.functions]
MULTIPLEXED = 12


def record(guest, command):
    return f"{RECORD} -a -g -- guest-run {guest} {command}; {EXPORT}"


def assert_profiles_the_workload(output, guest):
    taken = recording.read(output)
    name = recording.guest_functions("workload", ARM32)
    chains = Counter(tuple(map(name, sample.addresses[:3])) for sample in taken.samples
                     if sample.domain == guest and name(sample.addresses[0]) in perf.WEB.functions)
    print(chains)
    assert chains.total() == pytest.approx(perf.WEB.instructions / 1e5, rel=0.05)
    shares = [100 * chains[chain] / chains.total() for chain in CHAINS]
    assert shares == pytest.approx([75, 25], abs=2)
    assert taken.result["taken"] == len(taken.samples) and taken.result["lost"] == 0
    assert assignment.is_exact(taken.printed)
    return taken


@pytest.fixture(scope="module")
def armv7():
    many = ",".join(["instructions:u"] * MULTIPLEXED)
    every_counter = ",".join(["cycles:u", *["instructions:u"] * 6])
    return assignment.run({
        "info": "vpmuctl info --json",
        "events": "vpmuctl events",
        "start": "vpmuctl assign web --counters 6 --config; virsh start web; virsh start db",
        "web": assignment.probe("web"),
        "db": assignment.probe("db"),
        "by counter": record("web", "perf stat -e instructions:u workload web"),
        "by timer": record("web", f"perf stat -e {every_counter} workload web"),
        "hypercalls": record("db", "hypercalls"),
        "report": "guest-run db cat /proc/kallsyms >/tmp/symbols; vpmuctl report -i /tmp/perf.data "
                  "--kernel db=/tmp/symbols --program /usr/bin/hypercalls --format folded",
        "bad stacks": record("db", "bad_stack"),
        "stat": "vpmuctl stat --json -d db -- guest-run db workload web 8 2>/dev/null",
        "counters": "vpmuctl counters web --stop --write 2=77 --read --json",
        "denied": "vpmuctl counters web --start; vpmuctl assign web --counters 6 --live"
                  f" --deny instructions; {assignment.probe('web')}",
        "multiplexed": f"virsh destroy db; vpmuctl assign db --counters {MULTIPLEXED} --physical 3"
                       " --config; virsh start db; "
                       f"guest-run db perf stat -e {many} workload web 12",
    }, machine=ARMV7)


def test_info_and_events_describe_pmuv2(armv7):
    assert json.loads(armv7["info"])["guest_pmu"] == "PMUv2"
    assert "INST_SPEC" in armv7["events"] and "LD_RETIRED" not in armv7["events"]


def test_an_assignment_reaches_its_guest_alone(armv7):
    assert "armv7_cortex_a15" in armv7["web"]
    assert assignment.event_counters(armv7["web"]) == 6 and assignment.is_exact(armv7["web"])
    assert assignment.event_counters(armv7["db"]) is None and not perf.counts(armv7["db"])


def test_live_changes_and_multiplexing(armv7):
    assert '"value": 77' in armv7["counters"]
    assert perf.count(armv7["denied"], "instructions:u") == 0
    assert assignment.is_exact(armv7["denied"], "cycles:u")
    assert [count for _, count in perf.counts(armv7["multiplexed"])] == pytest.approx(
        [12 * perf.WEB.instructions] * MULTIPLEXED, rel=0.02)


@pytest.mark.parametrize("step, by_timer", [("by counter", False), ("by timer", True)])
def test_record_finds_functions_under_their_callers(armv7, step, by_timer):
    taken = assert_profiles_the_workload(armv7[step], "web")
    assert any(sample.event == "timer" for sample in taken.samples) == by_timer


def test_report_names_xen_with_its_call_chains(armv7):
    assert "do_trap_guest_sync_[h];do_xen_version_[h]" in armv7["report"].replace(
        "do_trap_hypercall_[h];", "")
    assert "HYPERVISOR_xen_version_[k]" in armv7["report"]


def test_bad_stacks_end_their_chains(armv7):
    name = recording.guest_functions("bad_stack", ARM32)
    depths = {(name(sample.addresses[0]), len(sample.addresses))
              for sample in recording.read(armv7["bad stacks"]).samples if sample.domain == "db"}
    assert {("cyclic", 3), ("unmapped", 1), ("enormous", 127)} <= depths


def test_stat_matches_a_loop(armv7):
    [domain] = json.loads(armv7["stat"][armv7["stat"].index("{"):])["domains"]
    assert domain["instructions"] == pytest.approx(8 * perf.WEB.instructions, rel=0.02)


@pytest.mark.full
def test_cortex_a7_with_assertions_and_two_cpus():
    outputs = assignment.run({
        "start": "vpmuctl assign web --counters 3 --config; virsh start web",
        "web": assignment.probe("web"),
        "events": "vpmuctl events",
        "record": record("web", "workload web"),
    }, Variant.DEBUG, machine=replace(ARMV7, cpu="cortex-a7", cpus=2))
    assert "armv7_cortex_a7" in outputs["web"] and assignment.event_counters(outputs["web"]) == 3
    assert "LD_RETIRED" in outputs["events"] and "INST_SPEC" not in outputs["events"]
    assert {sample.cpu for sample in recording.read(outputs["record"]).samples} == {0, 1}


def test_32_bit_programs_and_kernels_on_a_64_bit_host(tmp_path):
    boot = tmp_path / "tree/boot"
    boot.mkdir(parents=True)
    shutil.copy(rootfs.kernel(ARM32), boot / "armhf")
    programs = rootfs.lab_programs(ARM32)
    (tmp_path / "tree/share").mkdir()
    shutil.copy(programs.parent / "tree/usr/bin/workload", tmp_path / "tree/share")
    (boot / "armhf.cpio").write_bytes(toolstack.guest_initrd(ARM32))
    rootfs.pack(tmp_path / "tree", tmp_path / "overlay.cpio")

    uuid = "0b5e3f4c-8a17-4d29-b6e0-5c7d9a1f2e38"
    settings = f'uuid="{uuid}"; kernel="/boot/armhf"; ramdisk="/boot/armhf.cpio"'
    outputs = assignment.run({
        "start": "vpmuctl assign web --counters 4 --config; virsh start web; guest-run web true",
        "program": record("web", "perf stat -e instructions:u /share/workload web"),
        "create": f"vpmuctl assign {uuid} --counters 4; {assignment.xl_create('old', settings)}",
        "probe": assignment.probe("old"),
        "kernel": record("old", "perf stat -e instructions:u workload web"),
    }, overlay=tmp_path / "overlay.cpio")
    assert assignment.event_counters(outputs["probe"]) == 4
    assert_profiles_the_workload(outputs["program"], "web")
    assert_profiles_the_workload(outputs["kernel"], "old")
