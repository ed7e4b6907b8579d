# SPDX-License-Identifier: MIT
"""The QEMU port at its edges: bad commands, damaged streams, races and resets."""

import struct
import time
from pathlib import Path

import pytest

from vpmulab.base.arch import PPC32
from vpmulab.base.host import run
from vpmulab.emulation import process
from vpmulab.emulation.qmp import QmpError
from vpmulab.guests.baremetal.ppc import command_line, start

CYCLES, INSTRUCTIONS, ALL_MODES = 1, 2, 7
SAMPLING = {"event": CYCLES, "modes": ALL_MODES, "owner_pid": 1, "owner_name": "test"}


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


@pytest.fixture(scope="module")
def guest():
    with start("7450") as started:
        yield started


@pytest.mark.parametrize("command, arguments, cause", [
    ("vpmu-set-policy", {"counters": 0}, "from 1 to 6"),
    ("vpmu-set-policy", {"counters": 2, "physical": 3}, "physical share"),
    ("vpmu-set-policy", {"counters": 2, "allow": [1], "deny": [2]}, "not both"),
    ("vpmu-set-policy", {"counters": 2, "deny": [9]}, "filter"),
    ("vpmu-set-policy", {"counters": 2, "deny": [1] * 300}, "filter"),
    ("vpmu-set-policy", {"counters": 2, "max_irq_rate": 2**32 - 1}, "rate"),
    ("query-vpmu-vcpu", {"vcpu": 1}, "no vCPU 1"),
    ("vpmu-control", {"vcpu": 0, "stop": True, "write": [{"counter": 6, "value": 1}]}, "no such"),
    ("vpmu-control", {"vcpu": 0, "write": [{"counter": 255, "value": 1}]}, "no such"),
    ("vpmu-sampler-start", {**SAMPLING, "period": 2**31}, "period"),
    ("vpmu-sampler-start", {**SAMPLING, "period": 5, "frequency": 5}, "period"),
    ("vpmu-sampler-start", {**SAMPLING, "period": 5, "event": 3}, "that event"),
    ("vpmu-sampler-stop", {"token": 0}, "does not own"),
    ("vpmu-usage", {"keep_seconds": 0}, "from 1 to 3600"),
    ("query-vpmu-break", {"owner": 0}, "must not be 0"),
    ("vpmu-break-set", {"event": CYCLES, "modes": 1, "after": 1}, "no mode"),
    ("vpmu-break-set", {"event": CYCLES, "modes": ALL_MODES, "after": 2**63}, "after must"),
])
def test_a_bad_command_names_its_cause_and_changes_nothing(guest, command, arguments, cause):
    def state():
        return (guest.qmp("query-vpmu"), guest.qmp("query-vpmu-vcpu", vcpu=0)["stopped"],
                guest.qmp("vpmu-sampler-read")["state"], guest.qmp("query-vpmu-break"))

    before = state()
    with pytest.raises(QmpError, match=cause):
        guest.qmp(command, **arguments)
    assert state() == before


def test_a_breakpoint_is_exact_and_leaves_the_guest_runnable_whenever_cont_comes(guest):
    for after in range(1, 300_000, 3000):
        guest.qmp("vpmu-break-set", event=INSTRUCTIONS, modes=ALL_MODES, after=after)
        guest.qmp("cont")
        until(lambda: guest.qmp("query-vpmu-break")["state"] == "hit")
        assert guest.qmp("query-vpmu-break", clear=True)["counted"] == after
        guest.qmp("cont")
    assert guest.run("interrupt.freezes").passed == {"interrupt.freezes"}


def test_a_breakpoint_is_its_owners_until_it_is_cleared_or_lapses(guest):
    arguments = {"event": INSTRUCTIONS, "modes": ALL_MODES, "after": 1}
    guest.qmp("stop")  # Or the hit may come before "cont", which would then end its pause.
    guest.qmp("vpmu-break-set", **arguments, owner=1)
    guest.qmp("cont")
    until(lambda: guest.qmp("query-vpmu-break", owner=1)["state"] == "hit")
    with pytest.raises(QmpError, match="a breakpoint already"):
        guest.qmp("vpmu-break-set", **arguments, owner=2)
    assert guest.qmp("query-vpmu-break", owner=2, clear=True)["state"] == "none"
    assert guest.qmp("query-vpmu-break", clear=True)["state"] == "hit"
    assert guest.qmp("query-vpmu-break", owner=1)["state"] == "hit"
    assert not guest.qmp("query-status")["running"]
    until(lambda: guest.qmp("query-vpmu-break")["state"] == "none")
    assert guest.qmp("query-status")["running"]


@pytest.mark.full
def test_a_breakpoint_that_lapses_leaves_a_later_pause_alone(guest):
    guest.qmp("vpmu-break-set", event=INSTRUCTIONS, modes=ALL_MODES, after=1, owner=1)
    until(lambda: guest.qmp("query-vpmu-break", owner=1)["state"] == "hit")
    guest.qmp("cont")
    guest.qmp("stop")
    until(lambda: guest.qmp("query-vpmu-break")["state"] == "none")
    assert not guest.qmp("query-status")["running"]
    guest.qmp("cont")


def test_a_guest_that_resets_its_cpu_stops_its_counters_and_invents_no_events(tmp_path):
    run(PPC32.tool("gcc"), "-c", Path(__file__).with_name("reset_cpu.S"), "-o", tmp_path / "o")
    run(PPC32.tool("objcopy"), "-O", "binary", tmp_path / "o", tmp_path / "bios")
    command = [*command_line("7450", 1, counters=6), "-bios", tmp_path / "bios", "-S"]
    with process.start(command) as machine:
        def run_for(instructions):
            machine.qmp("vpmu-break-set", event=INSTRUCTIONS, modes=ALL_MODES, after=instructions)
            machine.qmp("cont")
            until(lambda: machine.qmp("query-vpmu-break")["state"] == "hit")
            return machine.qmp("vpmu-control", vcpu=0, read=True)[0]["value"]

        assert run_for(20) == 2
        assert run_for(8) == 0
        # Had the rest of its budget been counted, it would have stopped at the reset.
        assert "NIP 00000000fff0010c" in machine.qmp("human-monitor-command",
                                                     command_line="info registers")
        assert run_for(1000) == 0


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    file = tmp_path_factory.mktemp("stream") / "whole"
    with start("7450") as source:
        source.qmp("stop")
        source.qmp("migrate", uri=f"file:{file}")
        until(lambda: source.qmp("query-migrate")["status"] == "completed")
    return file.read_bytes()


def damage(stream, marker, offset, replacement, cut=False):
    at = stream.rindex(marker) + len(marker) + offset
    return stream[:at] + replacement + (b"" if cut else stream[at + len(replacement):])


@pytest.mark.parametrize("arguments", [
    (b"\x0fvpmu-assignment", 8, struct.pack(">I", 9), True),
    (b"\x0fvpmu-assignment", 12, bytes([200, 1])),
    (b"vPMU\1\0", 30, b"\xff"),
], ids=["cut short", "too many counters", "damaged snapshot"])
def test_a_damaged_stream_is_refused(stream, tmp_path, arguments):
    (tmp_path / "damaged").write_bytes(damage(stream, *arguments))
    with process.start([*command_line("7450", 1, counters=3), "-incoming", "defer"]) as machine:
        machine.qmp("migrate-incoming", uri=f"file:{tmp_path}/damaged", exit_on_error=False)
        assert until(lambda: {machine.qmp("query-migrate").get("status")}
                     & {"failed", "completed"}) == {"failed"}
        assert machine.qmp("query-vpmu")["policy"]["counters"] in (3, 6)
