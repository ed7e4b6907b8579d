# SPDX-License-Identifier: MIT
"""The demo of the SPARC targets: Linux's own drivers measure guest/linux/sparc/loop.c."""

import re
from dataclasses import dataclass

from ..base.host import say
from ..boards import boot
from ..boards.board import Board
from ..emulation import process
from ..guests import linux, perf
from ..guests.loop import LENGTH, PERIOD, TOLERANCE
from .verdict import CAVEAT, judge

NMIS = "awk '/NMI:/ { print $2 }' /proc/interrupts"
STEPS = {
    "version": "uname -r",
    "boot": "dmesg | cut -d '>' -f 2- | grep -E 'NMI|PMU|^OK[.]'",
    "user": "loop count instructions:u",
    "kernel": "loop count instructions:k",
    "interrupts before": NMIS,
    "sample": "loop sample instructions:u",
    "interrupts after": NMIS,
}
SAMPLES = LENGTH // PERIOD


@dataclass(frozen=True)
class Run:
    board: Board
    outputs: dict[str, str]
    hypercalls: int  # Those that succeeded.

    @property
    def driver(self) -> str:
        """Linux's name for the one that it should pick."""
        return self.board.kernel_arguments.partition("sun4v_pmu=")[2] or "ultra3"

    def count(self, step: str, event: str) -> int:
        return perf.count(self.outputs[step], event)

    def checks(self) -> dict[str, bool]:
        """Each claim, and whether it holds."""
        booted = self.outputs["boot"]
        claims = {
            "the NMI watchdog's self-test passes":
                re.search(r"Testing NMI watchdog \.\.\.\s+OK\.", booted) is not None,
            f"Linux uses its {self.driver} driver":
                f"Supported PMU type is '{self.driver}'" in booted,
            f"user mode counts within {TOLERANCE} of the loop's {LENGTH:,} instructions":
                abs(self.count("user", "instructions:u") - LENGTH) <= TOLERANCE,
            "kernel mode counts its own work, and leaves the loop out":
                0 < self.count("kernel", "instructions:k") < LENGTH // 10,
            f"a period of {PERIOD:,} gives {SAMPLES} samples, all inside the loop":
                self.outputs["sample"] == f"{SAMPLES} samples, {SAMPLES} inside the loop\n",
            "each came by a level-15 interrupt": perf.interrupts(self.outputs) >= SAMPLES,
        }
        if self.driver == "niagara2":
            claims["the driver's setperf calls arrive, and succeed"] = self.hypercalls > SAMPLES
        elif self.driver == "niagara":
            claims["the driver registers its API group"] = self.hypercalls == 1
        return claims


def finish(board: Board, machine: process.Qemu) -> Run:
    """Wait for a machine whose script has the STEPS."""
    machine.wait_for(linux.DONE)
    return Run(board, linux.outputs(machine.console),
               machine.qmp("query-vpmu-vcpu", vcpu=0)["hypercalls"])


def show(board: Board) -> list[str]:
    say(f"booting Linux on {board.cpu}")
    with boot.start(board, linux.script(STEPS)) as machine:
        run = finish(board, machine)
    guest = "unmodified"
    if board.modified:
        guest = f"a modified guest: a patch selects the {run.driver} driver on a sun4u machine"
    print(f"\nLinux {run.outputs['version'].strip()}, built from Debian's source, on an emulated"
          f" {board.cpu}.\nIt is {guest}.\n{CAVEAT}\n\n{run.outputs['boot']}")
    for step in ("user", "kernel", "sample"):
        print(f"$ {STEPS[step]}\n{run.outputs[step]}")
    if board.modified:
        print(f"sun4v calls that vpmu carried out: {run.hypercalls}\n")
    return judge(run.checks())
