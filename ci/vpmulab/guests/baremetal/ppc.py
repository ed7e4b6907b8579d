# SPDX-License-Identifier: MIT
"""Runs the bare-metal guest on PowerPC, in the place of the firmware."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...boards.board import PSERIES
from ...builds import qemu
from ...emulation import process
from ...emulation.arguments import icount
from .build import images
from .report import Report, read

TIMEOUT = 300
HIGHEST_IRQ_RATE = 1_000_000


@dataclass(frozen=True)
class Platform:
    target: str
    machine: str  # QEMU's -M.
    image: str  # In the form that its -bios takes.


MAC = Platform("ppc32", "mac99,usb=off", "mac99.elf")
MAC_G5 = Platform("ppc64", "mac99,usb=off", "mac99.elf")
E500 = Platform("ppc32", "ppce500", "ppce500.elf")
PAPR = Platform("ppc64", PSERIES, "pseries.bin")

# By QEMU's names, with the number of counters.
CPUS = {
    **dict.fromkeys(["750", "7400", "7410"], (MAC, 4)),
    **dict.fromkeys(["7450", "7455", "7457", "7447a", "7448"], (MAC, 6)),
    **dict.fromkeys(["970", "970fx"], (MAC_G5, 8)),
    "970mp": (PAPR, 8),
    **dict.fromkeys(["power8", "power8e", "power8nvl", "power9"], (PAPR, 6)),
    **dict.fromkeys(["e500v1", "e500v2", "e500mc", "e5500"], (E500, 4)),
}


def command_line(cpu: str, vcpus: int = 1, **policy: Any) -> list[str | Path]:
    """An underscore in a property of the policy stands for a hyphen. None leaves it out."""
    platform, _ = CPUS[cpu]
    device = {name.replace("_", "-"): value for name, value in policy.items() if value is not None}
    return [qemu.binary("ppc64"), "-L", qemu.FIRMWARE, "-nodefaults", "-display", "none",
            "-nic", "none", "-M", platform.machine, "-cpu", cpu, "-smp", str(vcpus), "-m", "256M",
            *icount(False), "-bios", images(platform.target) / platform.image,
            "-device", json.dumps({"driver": "vpmu", **device})]


class Guest:
    def __init__(self, machine: process.Qemu) -> None:
        self._machine = machine
        self.qmp = machine.qmp

    def run(self, words: str, timeout: float = TIMEOUT) -> Report:
        """Run groups and checks."""
        self._machine.send(f"{words}\n")
        return read(self._machine, timeout)

    def await_start(self) -> None:
        self._machine.wait_for("^ready$", TIMEOUT)


@contextmanager
def start(cpu: str, vcpus: int = 1, **policy: Any) -> Iterator[Guest]:
    """By default with all of the CPU's counters, and interrupts as often as may be."""
    _, counters = CPUS[cpu]
    policy = {"counters": counters, "max_irq_rate": HIGHEST_IRQ_RATE, **policy}
    with process.start(command_line(cpu, vcpus, **policy)) as machine:
        guest = Guest(machine)
        guest.await_start()
        yield guest


def perfmon_demo(cpu: str) -> tuple[list[str], list[str]]:
    """Run the checks of XNU's perfmon. Returns lines to show, and what was not as it should be."""
    with start(cpu) as guest:
        report = guest.run("perfmon")
    lines = [f"{value:>12,}  {name.replace('_', ' ')}" for name, value in report.values.items()]
    lines += ["", *(f"passed  {name}" for name in sorted(report.passed))]
    return lines, [f"{name} failed: {mismatch}" for name, mismatch in report.failed.items()]
