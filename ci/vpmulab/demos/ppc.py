# SPDX-License-Identifier: MIT
"""The demos of the PowerPC targets."""

import re

from ..base.host import say
from ..boards import boot
from ..boards.board import Board
from ..guests import loop
from ..guests.baremetal.ppc import perfmon_demo
from .verdict import CAVEAT, judge

SHOWN = re.compile(r"^ *(\d+|<not \w+>) +\S+:[uk]|^# Samples.*|^ *[\d.]+% .*\] \S+", re.M)


def _introduce(board: Board, version: str) -> None:
    origin = "built from Debian's source" if board.kernel else "Debian's own kernel"
    print(f"\nLinux {version.strip()} ({origin}, unmodified) on an emulated {board.cpu}.\n{CAVEAT}")


def perf(board: Board) -> list[str]:
    """Linux's own driver and perf measure a loop of known length."""
    say(f"running perf on {board.cpu}")
    outputs = boot.outputs(board, {"version": "uname -r", **loop.STEPS})
    _introduce(board, outputs["version"])
    print(f"\n{outputs['driver'].strip()}")
    for step in ("user", "kernel", "record", "report"):
        print(f"\n$ {loop.STEPS[step]}")
        for match in SHOWN.finditer(outputs[step]):
            print(match[0])
    results = loop.Results.parse(outputs, board.arch)
    print(f"\n{results.samples_in_loop} of {results.samples} samples are in the loop, and Linux"
          f" took {results.interrupts} PMU interrupts meanwhile.\n")
    return judge(results.checks())


def perfmon(board: Board) -> list[str]:
    """Linux has no driver for these counters, so a bare-metal guest uses them as XNU does."""
    say(f"booting Linux on {board.cpu}")
    outputs = boot.outputs(board, {"version": "uname -r", "cpu": "grep ^cpu /proc/cpuinfo"})
    _introduce(board, outputs["version"])
    print(f"\n$ grep ^cpu /proc/cpuinfo\n{outputs['cpu']}\nLinux has no driver for this CPU's"
          " counters, so a bare-metal guest makes the accesses of XNU's perfmon.\n", flush=True)
    lines, problems = perfmon_demo(board.cpu)
    print("\n".join(lines))
    return problems
