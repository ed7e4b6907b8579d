# SPDX-License-Identifier: MIT
"""Runs the bare-metal guest on QEMU's niagara machine, under its own small monitor."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...base.host import Word
from ...builds import qemu
from ...emulation import process
from ...emulation.arguments import icount
from .build import images
from .report import Report, read

CPUS = {"niagara1": "Sun-UltraSparc-T1", "niagara2": "Sun-UltraSparc-T2"}
DEVICE = "vpmu,counters=2"


@contextmanager
def command_line(pmu: str, words: str, device: str | None = DEVICE) -> Iterator[list[Word]]:
    """QEMU's, to run groups and checks. It holds within the block."""
    with tempfile.TemporaryDirectory(prefix="vpmu-") as folder:
        (Path(folder) / "nvram1").write_text(f"{words}\0")
        for unused in ("q.bin", "1up-md.bin", "1up-hv.bin"):
            (Path(folder) / unused).write_bytes(b"\0")
        yield [qemu.binary("sparc64"), "-L", folder, "-L", images("sparc64"), "-nodefaults",
               "-display", "none", "-M", "niagara", "-cpu", CPUS[pmu], "-m", "8M",
               *icount(False), *(["-device", device] if device else [])]


def report(pmu: str, words: str, device: str | None = DEVICE) -> Report:
    with command_line(pmu, words, device) as command, process.start(command) as machine:
        return read(machine, timeout=120)
