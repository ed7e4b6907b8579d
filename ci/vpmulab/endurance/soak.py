# SPDX-License-Identifier: MIT
"""Runs a soak in the toolstack's dom0, with a debugger on Xen (see docs/soak.md)."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from typing import Any

from ..arm import toolstack, virt
from ..arm.machine import Machine, Xen
from ..base.arch import ARM64
from ..base.host import REPO, LabError, run, tail
from ..builds import rootfs, sysroot, xen
from ..emulation.console import Console
from ..guests import baremetal, linux
from .soak_plan import UUIDS, Step

FILES = REPO / "ci/soak"
PROBE = FILES / "soak-probe.c"
PROBE_FLAGS = [*rootfs.guest_cflags(ARM64), f"-I{xen.PORT}/abi"]
SECONDS_PER_CYCLE = 300  # Only to end a hang.


@dataclass(frozen=True)
class Checkpoint:
    sampler: str  # As soak-probe prints it.
    assignments: int
    domains: int
    free_pages: int
    xmalloc_bytes: int
    dom0_p2m_pages: int
    dom0_maptrack_pages: int
    timer_heap_bytes: int
    enabled: list[int]  # Each physical CPU's PMCNTENSET.

    @property
    def accounted_pages(self) -> int:
        """Free, or in two tables of dom0's that Xen grows on first use and never shrinks."""
        return self.free_pages + self.dom0_p2m_pages + self.dom0_maptrack_pages

    @property
    def unaccounted_bytes(self) -> int:
        """In use by xmalloc, but for the CPUs' heaps of timers, which also never shrink."""
        return self.xmalloc_bytes - self.timer_heap_bytes


@dataclass
class Outcome:
    console: Console
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    listings: dict[str, Any] = field(default_factory=dict)  # By the step's number, or a name.
    struck: dict[int, int] = field(default_factory=dict)  # The step's exit status.
    domids: dict[int, int] = field(default_factory=dict)
    sampler_ends: list[tuple[str, int]] = field(default_factory=list)  # A signal, and the status.


def script(steps: Sequence[Step]) -> str:
    lines = []
    for number, step in enumerate(steps):
        if step.kind == "sample":
            lines.append("end_sampler TERM")
        how = f"strike {step.victim} {step.permille}" if step.victim else "step"
        lines.append(f"look {number}" if step.kind == "look" else
                     " ".join([how, str(number), step.kind, step.subject, *step.arguments]))
    return "\n".join(lines)


def boot(commands: str, cycles: int) -> Outcome:
    """Run shell commands that call the functions of steps.sh."""
    build = xen.build(xen.Variant.DEBUG)
    dom0 = toolstack.dom0(f"exec 2>&1\n. /soak/steps.sh\n{commands}")
    with tempfile.TemporaryDirectory(prefix="vpmu-") as name:
        folder = Path(name)
        system = Xen(build.image, replace(dom0, initrd=[*dom0.initrd, _overlay(folder)]))
        with _debugger(build.symbols, folder) as arguments:
            console = virt.boot(system, Machine(cpus=2, qemu_arguments=arguments),
                                timeout=900 + SECONDS_PER_CYCLE * cycles)
        return _read(console, (folder / "gdb.log").read_text())


def _overlay(folder: Path) -> Path:
    tree = folder / "tree"
    for part in ("boot", "etc/libvirt/libxl", "soak", "usr/bin"):
        (tree / part).mkdir(parents=True)
    shutil.copy(baremetal.image(ARM64), tree / "boot/baremetal")
    shutil.copy(FILES / "steps.sh", tree / "soak")
    run(*sysroot.compiler(ARM64, "gcc"), *PROBE_FLAGS, "-o", tree / "usr/bin/soak-probe", PROBE,
        "-luuid", "-lxencall", "-lxenctrl")
    for name, uuid in UUIDS.items():
        (tree / f"soak/{name}.uuid").write_text(uuid)
        (tree / f"etc/libvirt/libxl/{name}.xml").write_text(
            Template((FILES / "guest.xml").read_text()).substitute(name=name, uuid=uuid))
    rootfs.pack(tree, folder / "soak.cpio")
    return folder / "soak.cpio"


@contextmanager
def _debugger(symbols: Path, folder: Path) -> Iterator[list[str]]:
    """Give the arguments with which QEMU waits for it."""
    socket = folder / "gdb.socket"
    listens = f"grep -q ' 00010000 .* {socket}$' /proc/net/unix"
    with (folder / "gdb.log").open("w") as log, subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "gdb-multiarch", "-nx", "-batch", symbols,
             "-ex", f"shell until {listens} || [ ! -d {folder} ]; do sleep 0.1; done",
             "-ex", f"target remote {socket}", "-x", FILES / "checkpoints.gdb"],
            stdin=subprocess.DEVNULL, stdout=log, stderr=log) as gdb:
        try:
            yield ["-S", "-gdb", f"unix:{socket},server=on,wait=off"]
        finally:
            gdb.kill()


def _read(console: Console, debugged: str) -> Outcome:
    ended = linux.result(console)
    if ended.status != 0:
        raise LabError(f"the soak stopped:\n{tail(ended.stdout)}\n{tail(console.xen)}")
    outcome = Outcome(console)
    figures = [line for line in debugged.splitlines() if line.startswith("{")]
    for line in ended.stdout.splitlines():
        match line.split():
            case ["soak", "checkpoint", name, sampler, assignments, domains]:
                if not figures or not figures[0].endswith("}"):
                    raise LabError(f"the debugger missed a checkpoint:\n{tail(debugged)}")
                outcome.checkpoints[name] = Checkpoint(sampler, int(assignments), int(domains),
                                                       **json.loads(figures.pop(0)))
            case ["soak", "listed", name, *listing]:
                outcome.listings[name] = json.loads("".join(listing))["domains"]
            case ["soak", "struck", number, status]:
                outcome.struck[int(number)] = int(status)
            case ["soak", "done", number, domid]:
                outcome.domids[int(number)] = int(domid)
            case ["soak", "sampler-ended", signal, status]:
                outcome.sampler_ends.append((signal, int(status)))
    return outcome
