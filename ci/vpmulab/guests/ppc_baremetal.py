# SPDX-License-Identifier: MIT
"""Builds and runs the bare-metal PowerPC guest (see guest/ppc/README.md)."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..base import cache
from ..base.arch import PPC32, PPC64EL
from ..base.host import REPO, run
from ..boards.board import PSERIES
from ..builds import qemu
from ..emulation import process
from ..emulation.arguments import icount
from . import baremetal

SOURCE = REPO / "guest/ppc"
TIMEOUT = 300
HIGHEST_IRQ_RATE = 1_000_000

TOOLCHAINS = {32: PPC32, 64: PPC64EL}
CPU_FLAGS = {32: ["-mcpu=powerpc"],
             64: ["-mcpu=970", "-mbig-endian", "-mabi=elfv2", "-mno-altivec"]}
LIBRARIES: dict[int, list[str]] = {32: ["-lgcc"], 64: []}  # For 64-bit division.


@dataclass(frozen=True)
class Platform:
    board: str  # A file in boards/.
    width: int
    machine: str  # QEMU's -M.
    image: str  # In the form that its -bios takes.


MAC = Platform("mac99", 32, "mac99,usb=off", "mac99-32.elf")
MAC_G5 = Platform("mac99", 64, "mac99,usb=off", "mac99-64.elf")
E500 = Platform("ppce500", 32, "ppce500", "ppce500-32.elf")
PAPR = Platform("pseries", 64, PSERIES, "pseries-64.bin")

# By QEMU's names, with the number of counters.
CPUS = {
    **dict.fromkeys(["750", "7400", "7410"], (MAC, 4)),
    **dict.fromkeys(["7450", "7455", "7457", "7447a", "7448"], (MAC, 6)),
    **dict.fromkeys(["970", "970fx"], (MAC_G5, 8)),
    "970mp": (PAPR, 8),
    **dict.fromkeys(["power8", "power8e", "power8nvl", "power9"], (PAPR, 6)),
    **dict.fromkeys(["e500v1", "e500v2", "e500mc", "e5500"], (E500, 4)),
}


def compiler(width: int) -> list[str]:
    return [TOOLCHAINS[width].tool("gcc"), *CPU_FLAGS[width], "-msoft-float", "-std=gnu17", "-O1",
            "-ffreestanding", "-fno-pie", "-fno-stack-protector", "-fno-asynchronous-unwind-tables",
            "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}"]


@functools.cache
def images() -> Path:
    """The folder of every platform's image, each with its symbols in an ELF file."""
    sources = [file for file in cache.files_under(SOURCE) if file.suffix != ".md"]
    return cache.entry("baremetal-ppc", [Path(__file__), *sources], _compile)


def command_line(cpu: str, vcpus: int = 1, **policy: Any) -> list[str | Path]:
    """An underscore in a property of the policy stands for a hyphen. None leaves it out."""
    platform, _ = CPUS[cpu]
    device = {name.replace("_", "-"): value for name, value in policy.items() if value is not None}
    return [qemu.binary("ppc64"), "-L", qemu.FIRMWARE, "-nodefaults", "-display", "none",
            "-nic", "none", "-M", platform.machine, "-cpu", cpu, "-smp", str(vcpus), "-m", "256M",
            *icount(False), "-bios", images() / platform.image,
            "-device", json.dumps({"driver": "vpmu", **device})]


class Guest:
    def __init__(self, machine: process.Qemu) -> None:
        self._machine = machine
        self.qmp = machine.qmp

    def run(self, words: str, timeout: float = TIMEOUT) -> baremetal.Report:
        """Run groups and checks. A line from QEMU itself among their output is an error."""
        self._machine.send(f"{words}\n")
        output = []
        for line in self._machine.lines(timeout):
            output.append(line)
            if line == "end":
                break
        return baremetal.parse("\n".join(output))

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


def _compile(out: Path) -> None:
    common = [file for file in cache.files_under(SOURCE)
              if file.suffix in (".c", ".S") and file.parent.name != "boards"]
    for width in TOOLCHAINS:
        run(*compiler(width), "-nostdlib", "-r", *common, "-o", out / f"common-{width}.o")
    for platform in (MAC, MAC_G5, E500, PAPR):
        elf = (out / platform.image).with_suffix(".elf")
        run(*compiler(platform.width), "-nostdlib", "-static", "-no-pie", "-T", SOURCE / "image.ld",
            "-Wl,--build-id=none,--no-warn-rwx-segments,-z,noexecstack,--nmagic",
            out / f"common-{platform.width}.o", SOURCE / f"boards/{platform.board}.c",
            *LIBRARIES[platform.width], "-o", elf)
        if elf.name != platform.image:
            run(TOOLCHAINS[platform.width].tool("objcopy"), "-O", "binary", elf,
                out / platform.image)
