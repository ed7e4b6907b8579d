# SPDX-License-Identifier: MIT
"""Linux's counts stay exact while its vCPUs share the counters, and when it changes QEMUs."""

import re
from dataclasses import replace

import pytest

from vpmulab.boards import boot
from vpmulab.boards.ppc import BOARDS
from vpmulab.emulation import process
from vpmulab.emulation.migration import migrated, pause_when
from vpmulab.guests import linux, loop, perf, recording

STAT = "perf stat -e instructions:u"
READY = "the loops start"
ANNOUNCE = f"echo {READY} >/dev/console"
LENGTHS = {"a": 1500, "b": 2000}
SAMPLED_MILLIONS = 1000


def millions_left(machine, board):
    """For each vCPU that is in one of loop's functions, that function and what it has left."""
    function_at = recording.guest_functions("loop", board.arch)
    dump = machine.qmp("human-monitor-command", command_line="info registers -a")
    vcpus = re.findall(r"^NIP (\w+).*?^GPR00 \w+ \w+ \w+ (\w+)", dump, re.MULTILINE | re.DOTALL)
    return {function: int(r3, 16) for nip, r3 in vcpus if (function := function_at(int(nip, 16)))}


@pytest.fixture(scope="module")
def two_vcpus():
    """The outputs of a guest that counts on both vCPUs, then samples on one beside the other."""
    board = replace(BOARDS["power9"], cpus=2)
    steps = {"run": f"""{ANNOUNCE}
                        taskset 1 {STAT} -o a loop {LENGTHS['a']} a &
                        taskset 2 {STAT} -o b loop {LENGTHS['b']} b; wait""",
             "a": "cat a", "b": "cat b",
             "record": f"""taskset 2 loop 1000000 b & busy=$!
                           taskset 1 perf record -g loop {SAMPLED_MILLIONS} a; kill $busy""",
             "records": "perf report --stats; perf report --header-only | grep duration",
             "limit": "cat /proc/sys/kernel/perf_event_max_sample_rate"}
    with boot.start(board, linux.script(steps)) as machine:
        def both_in_loops():
            return set(millions_left(machine, board)) == {"loop_a", "loop_b"}

        def switches():
            return [machine.qmp("query-vpmu-vcpu", vcpu=vcpu)["switches"] for vcpu in (0, 1)]

        machine.wait_for(READY)
        pause_when(machine, both_in_loops)
        before = switches()
        pause_when(machine, lambda: both_in_loops() and all(
            now - then >= perf.MIN_WORLD_SWITCHES for now, then in zip(switches(), before)))
        machine.qmp("cont")
        machine.wait_for(linux.DONE)
    return linux.outputs(machine.console)


def test_two_vcpus_count_only_their_own_loops(two_vcpus):
    for name, millions in LENGTHS.items():
        assert perf.count(two_vcpus[name], "instructions:u") == pytest.approx(millions * 1_000_000,
                                                                              rel=perf.TOLERANCE)


def test_a_default_perf_record_is_not_throttled_beside_a_busy_vcpu(two_vcpus):
    print(two_vcpus["records"], "The limit is", two_vcpus["limit"])
    assert int(two_vcpus["limit"]) >= 10_000
    assert "THROTTLE" not in two_vcpus["records"]
    # The samples come at perf's 4 kHz while the loop runs, and neither vCPU starves.
    assert int(re.search(r"SAMPLE events: +(\d+)", two_vcpus["records"])[1]) >= 4 * SAMPLED_MILLIONS
    elapsed_ms = float(re.search(r"sample duration : +(\S+) ms", two_vcpus["records"])[1])
    assert 0.2 < SAMPLED_MILLIONS / elapsed_ms < 0.6


@pytest.mark.parametrize("target", ["power9", "mpc7450"])  # QEMU itself loses an e500.
def test_count_survives_migration(target, tmp_path):
    board = BOARDS[target]
    millions = 2500  # So that the counter also overflows in the second QEMU.
    command_line = boot.command_line(board, f"{ANNOUNCE}; {STAT} loop {millions} b")
    with process.start(command_line) as source:
        source.wait_for(READY)
        pause_when(source, lambda: 100 < millions_left(source, board).get("loop_b", 0)
                   < millions - 100)
        position = millions_left(source, board)
        with migrated(source, command_line, tmp_path / "guest") as destination:
            assert millions_left(destination, board) == position
            destination.qmp("cont")
            destination.wait_for(linux.DONE)
    counted = perf.count(linux.result(destination.console).stderr, "instructions:u")
    assert counted == pytest.approx(millions * 1_000_000, abs=loop.TOLERANCE)
