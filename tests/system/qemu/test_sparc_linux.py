# SPDX-License-Identifier: MIT
"""Linux's own PMU drivers on each SPARC target. On the Niagaras it is a modified guest."""

import re
import signal
import time
from dataclasses import replace

import pytest

from matrix import by_default
from vpmulab.boards import boot
from vpmulab.boards.sparc import BOARDS
from vpmulab.demos import sparc
from vpmulab.emulation import migration, process
from vpmulab.guests import linux, loop, recording

INSTRUCTIONS = 2
USER_MODE = 1 << 2

STEPS = {
    **sparc.STEPS,
    "migrated": "cat /tmp/migrated",
    "peek": "loop peek || echo status $?",
    "cycles": "loop sample cycles:u",
}


def events_together(target):
    """Niagara-1 has both in the same half of PIC."""
    return ["instructions:u"] + ([] if target == "niagara1" else ["cycles:u"])


def pause_in_first_loop(machine, board):
    # The start-up script takes far fewer of the instructions than the loop does.
    machine.qmp("vpmu-break-set", event=INSTRUCTIONS, modes=USER_MODE, after=loop.LENGTH * 2 // 3)
    machine.qmp("cont")
    deadline = time.monotonic() + migration.PATIENCE
    while machine.qmp("query-vpmu-break")["state"] != "hit":
        assert time.monotonic() < deadline, "Linux never came to the loop"
        time.sleep(0.2)
    machine.qmp("stop")
    registers = machine.qmp("human-monitor-command", command_line="info registers")
    pc = int(re.search(r"\bpc: (\w+)", registers)[1], 16)
    assert recording.guest_functions("loop", board.arch)(pc) == "counted_loop"


@pytest.fixture(scope="module", params=by_default("ultra3 niagara2", list(BOARDS)))
def target(request):
    return request.param


@pytest.fixture(scope="module")
def run(target, tmp_path_factory):
    """One boot, which changes QEMUs in the middle of its first count."""
    board = BOARDS[target]
    first = f"loop count {' '.join(events_together(target))} >/tmp/migrated"
    words = boot.command_line(board, f"{first}\n{linux.script(STEPS)}")
    with process.start([*words, "-S"]) as source:
        pause_in_first_loop(source, board)
        calls = source.qmp("query-vpmu-vcpu", vcpu=0)["hypercalls"]
        with migration.migrated(source, words, tmp_path_factory.mktemp(target) / "state") as second:
            second.qmp("cont")
            finished = sparc.finish(board, second)
    # Statistics do not migrate.
    return replace(finished, hypercalls=calls + finished.hypercalls)


def test_loop_is_counted_and_sampled(run):
    assert [claim for claim, holds in run.checks().items() if not holds] == [], run


def test_only_the_modified_guest_says_so(target, run):
    assert ("MODIFIED GUEST" in run.outputs["boot"]) == run.board.modified == (target != "ultra3")


def test_cycles_are_sampled_too(run):
    assert run.outputs["cycles"] == run.outputs["sample"]


def test_a_migration_changes_no_count_in_either_half(target, run):
    for event in events_together(target):
        assert run.count("migrated", event) == run.count("user", "instructions:u")


def test_user_mode_read_of_pic_traps_to_linux(run):
    assert run.outputs["peek"].endswith(f"status {128 + signal.SIGILL}\n")
