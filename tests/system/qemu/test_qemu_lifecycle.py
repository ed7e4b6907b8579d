# SPDX-License-Identifier: MIT
"""The QEMU port beside QEMU's own life cycle: plugging, snapshots and migrations that fail."""

import re
from pathlib import Path

import pytest
from test_qemu_port import ALL_MODES, INSTRUCTIONS, until

from vpmulab.base.arch import PPC32
from vpmulab.base.host import run
from vpmulab.emulation import process
from vpmulab.emulation.migration import migrated
from vpmulab.emulation.qmp import QmpError
from vpmulab.guests.baremetal import ppc

WAITING, INTERRUPTED = 0x300, 0xf00
CORE = "power9_v2.2-spapr-cpu-core"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """A stopped machine with room for the second CPU that late_cpu.S starts."""
    folder = tmp_path_factory.mktemp("firmware")
    run(PPC32.tool("gcc"), "-c", "-Wa,-many", Path(__file__).with_name("late_cpu.S"),
        "-o", folder / "o")
    run(PPC32.tool("objcopy"), "-O", "binary", folder / "o", folder / "bios")
    return [*ppc.command_line("power9", counters=6, max_irq_rate=1, id="pmu"),
            "-smp", "maxcpus=2", "-bios", folder / "bios", "-S"]


def run_until(machine, condition):
    """In steps of a thousand instructions, each of which leaves the machine paused."""
    for _ in range(1000):
        machine.qmp("vpmu-break-set", event=INSTRUCTIONS, modes=ALL_MODES, after=1000)
        machine.qmp("cont")
        until(lambda: machine.qmp("query-vpmu-break")["state"] == "hit")
        if condition():
            return True
    return False


def second_cpu_comes_to(machine, address):
    def there():
        dump = machine.qmp("human-monitor-command", command_line="info registers 1")
        return int(re.search(r"NIP (\w+)", dump)[1], 16) == address

    return run_until(machine, there)


def hold_back_an_interrupt(machine):
    machine.qmp("device_add", driver=CORE, core_id=1)
    assert second_cpu_comes_to(machine, WAITING)
    assert machine.qmp("query-vpmu-vcpu", vcpu=1)["delayed-interrupts"] == 1


def test_a_plugged_cpu_is_still_owed_its_interrupt_after_migration(command, tmp_path):
    with process.start(command) as source:
        hold_back_an_interrupt(source)
        with migrated(source, [*command, "-device", f"{CORE},core-id=1"],
                      tmp_path / "guest") as destination:
            assert second_cpu_comes_to(destination, INTERRUPTED)


def test_loadvm_brings_back_the_counters_and_the_assignment(command, tmp_path):
    def monitor(line):
        assert machine.qmp("human-monitor-command", command_line=line) == ""

    def state():
        return machine.qmp("query-vpmu"), machine.qmp("vpmu-control", vcpu=1, read=True)

    (tmp_path / "disk").touch()
    with process.start(command) as machine:
        machine.qmp("blockdev-add", driver="file", node_name="file", filename=f"{tmp_path}/disk")
        machine.qmp("blockdev-create", job_id="create",
                    options={"driver": "qcow2", "file": "file", "size": 1 << 20})
        until(lambda: machine.qmp("query-jobs")[0]["status"] == "concluded")
        machine.qmp("blockdev-add", driver="qcow2", node_name="disk", file="file")
        hold_back_an_interrupt(machine)
        machine.qmp("vpmu-control", vcpu=1, write=[{"counter": 2, "value": 12345}])
        saved = state()
        monitor("savevm first")

        machine.qmp("vpmu-set-policy", counters=2)
        machine.qmp("vpmu-control", vcpu=1, clear=True)
        assert second_cpu_comes_to(machine, INTERRUPTED)
        monitor("loadvm first")
        assert state() == saved
        assert second_cpu_comes_to(machine, INTERRUPTED)


def test_the_device_can_be_neither_unplugged_nor_plugged(command):
    with process.start(command) as machine:
        with pytest.raises(QmpError, match="does not support hotplugging"):
            machine.qmp("device_del", id="pmu")
        with pytest.raises(QmpError, match="does not support hotplugging"):
            machine.qmp("device_add", driver="vpmu")


def test_a_guest_runs_on_when_its_migration_is_cancelled_during_a_command(command, tmp_path):
    def instructions():
        return machine.qmp("vpmu-usage", keep_seconds=3600)["instructions"]

    def migration_is(status):
        return machine.qmp("query-migrate")["status"] == status

    with process.start(command) as machine:
        machine.qmp("migrate-set-capabilities",
                    capabilities=[{"capability": "pause-before-switchover", "state": True}])
        machine.qmp("migrate-set-parameters", max_bandwidth=1 << 40)
        machine.qmp("cont")
        for _ in range(20):
            machine.qmp("migrate", uri=f"file:{tmp_path}/guest")
            until(lambda: migration_is("pre-switchover"))
            machine.qmp("migrate_cancel")
            before = instructions()
            until(lambda: instructions() > before and migration_is("cancelled"))
