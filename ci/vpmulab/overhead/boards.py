# SPDX-License-Identifier: MIT
"""What vpmu costs a guest of QEMU's that does not use its PMU.

The three QEMUs run at once on one of the host's CPUs, so that whatever else slows the machine
slows them alike, and each is charged its own CPU time.
"""

import ctypes
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from ..base import pages
from ..base.host import LabError, say
from ..boards import boot
from ..boards.board import Board
from ..emulation import process
from . import table

LOADS = {
    "computing": "awk 'BEGIN { for (i = 0; i < 100000; i++) sum += i * i }'",
    "system calls": "deep 150",  # One in every thousand instructions or so.
    "new processes": "for i in $(seq 100); do /bin/true; done",
}
MARK = "next load"
BASELINE = "unpatched"
DOCS_COMMAND = "ci/bench qemu --docs"

Seconds = dict[str, float]  # Of CPU time, for each load.


def _command_lines(board: Board) -> dict[str, list[str]]:
    # Without end, so that the last QEMU to finish has company too.
    script = "set -e\nwhile :; do\n" + "".join(f"echo {MARK} >/dev/console; {load}\n"
                                               for load in LOADS.values()) + "done"
    without = replace(board, vpmu=None)
    return {BASELINE: boot.command_line(without, script, stock=True),
            "patched, no device": boot.command_line(without, script),
            "with -device vpmu": boot.command_line(board, script)}


def _measure(machine: process.Qemu, rounds: int) -> Seconds:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(machine.child.pid, ctypes.byref(clock)):
        raise LabError("QEMU's CPU time can't be read")

    def next_mark() -> float:
        if machine.wait_for(f"{MARK}|@vpmu-exit|Kernel panic")[0] != MARK:
            raise LabError(f"the load failed:\n{machine.console.raw}")
        return time.clock_gettime(clock.value)

    for _ in range(len(LOADS) + 1):  # In the first round, QEMU translates the code.
        start = next_mark()
    seconds = dict.fromkeys(LOADS, 0.0)
    for load in [*LOADS] * rounds:
        end = next_mark()
        seconds[load] += end - start
        start = end
    return seconds


def _side_by_side(command_lines: dict[str, list[str]], rounds: int) -> dict[str, Seconds]:
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    with ThreadPoolExecutor(len(command_lines)) as pool, ExitStack() as stack:
        machines = [stack.enter_context(process.start([*pinned, *words]))
                    for words in command_lines.values()]
        results = list(pool.map(lambda machine: _measure(machine, rounds), machines))
    return dict(zip(command_lines, results))


def _comparison(results: list[dict[str, Seconds]], name: str, loads: list[str]) -> str:
    totals = [{side: sum(seconds[load] for load in loads) for side, seconds in result.items()}
              for result in results]
    if name == BASELINE:
        return f"{statistics.median(total[name] for total in totals):.2f} s"
    extra = [total[name] / total[BASELINE] - 1 for total in totals]
    return f"{statistics.median(extra):+.1%} ({min(extra):+.1%} to {max(extra):+.1%})"


def measure(board: Board, runs: int, rounds: int) -> list[dict[str, Seconds]]:
    command_lines = _command_lines(board)
    results = []
    # Where a process lands in memory changes its speed, so each run starts new ones.
    for number in range(1, runs + 1):
        say(f"run {number} of {runs}")
        results.append(_side_by_side(command_lines, rounds))
    return results


def render(board: Board, results: list[dict[str, Seconds]], in_markdown: bool) -> str:
    rows = {**{load: [load] for load in LOADS}, "all": list(LOADS)}
    lines = [["Load", *results[0]],
             *([title, *(_comparison(results, name, loads) for name in results[0])]
               for title, loads in rows.items())]
    return (f"QEMU's CPU time for Linux on {board.cpu}, not using its PMU, all under -icount.\n"
            f"The median of {len(results)} runs, and their range, on {pages.processor()}.\n\n"
            + (table.markdown if in_markdown else table.aligned)(lines))
