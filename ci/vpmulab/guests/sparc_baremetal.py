# SPDX-License-Identifier: MIT
"""Builds guest/sparc, and runs it on QEMU's niagara machine under its own small monitor."""

import functools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..base import cache
from ..base.arch import SPARC64
from ..base.host import REPO, Word, run
from ..builds import qemu
from ..emulation import process
from ..emulation.arguments import icount
from . import baremetal

SOURCE = REPO / "guest/sparc"
CPUS = {"niagara1": "Sun-UltraSparc-T1", "niagara2": "Sun-UltraSparc-T2"}
DEVICE = "vpmu,counters=2"
COMPILER = SPARC64.tool("gcc")
FLAGS = ["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Werror", "-ffreestanding", "-fno-pie",
         "-fno-stack-protector", "-mcpu=niagara", "-mcmodel=medlow", "-mflat", "-mno-fpu",
         f"-I{SOURCE}"]
LINK_FLAGS = ["-nostdlib", "-static", "-no-pie",
              "-Wl,--build-id=none,--no-warn-rwx-segments,-z,noexecstack"]


def sources() -> list[Path]:
    """The guest's C files."""
    return sorted(SOURCE.rglob("*.c"))


@functools.cache
def firmware() -> Path:
    """A folder with the monitor and the guest, under the names of the machine's firmware."""
    def build(out: Path) -> None:
        images: dict[str, list[str | Path]] = {
            "reset.bin": ["-Wl,-e,0", SOURCE / "monitor.S"],
            "openboot.bin": ["-T", SOURCE / "guest.ld", SOURCE / "entry.S", *sources()]}
        for name, inputs in images.items():
            elf = (out / name).with_suffix(".elf")
            run(COMPILER, *FLAGS, *LINK_FLAGS, "-o", elf, *inputs)
            run(SPARC64.tool("objcopy"), "-O", "binary", elf, out / name)
        for unused in ("q.bin", "1up-md.bin", "1up-hv.bin"):
            (out / unused).write_bytes(b"\0")

    return cache.entry("baremetal-sparc64", [Path(__file__), *cache.files_under(SOURCE)], build)


@contextmanager
def command_line(pmu: str, groups: str, device: str | None = DEVICE) -> Iterator[list[Word]]:
    """QEMU's, to run groups of checks that guest/sparc/main.c lists. It holds within the block."""
    with tempfile.TemporaryDirectory(prefix="vpmu-") as folder:
        (Path(folder) / "nvram1").write_text(f"{groups}\0")
        yield [qemu.binary("sparc64"), "-L", folder, "-L", firmware(), "-nodefaults",
               "-display", "none", "-M", "niagara", "-cpu", CPUS[pmu], "-m", "8M",
               *icount(False), *(["-device", device] if device else [])]


def report(pmu: str, groups: str, device: str | None = DEVICE) -> baremetal.Report:
    with command_line(pmu, groups, device) as words, process.start(words) as machine:
        machine.wait_for("^end$", timeout=120)
        return baremetal.parse(machine.console.domain())
