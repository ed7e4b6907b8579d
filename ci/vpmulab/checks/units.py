# SPDX-License-Identifier: MIT
"""Finds how each C and C++ file is compiled, in whichever build it belongs to."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import ppc_baremetal, rootfs, smp_tools, sysroot, toolstack, xen
from ..arch import ARM32, ARM64, Arch
from ..host import BUILD, REPO, run
from . import native

BAREMETAL = REPO / "guest/baremetal"


@dataclass(frozen=True)
class Unit:
    source: Path
    folder: Path
    compiler: str
    flags: Sequence[str]


def _from_command(source: Path, folder: Path, command: str, name_in_command: str) -> Unit:
    """Keep the flags that decide what the code means, and drop those that name outputs."""
    words = iter(shlex.split(command))
    compiler = next(word for word in words if Path(word).name != "ccache")
    flags = []
    for word in words:
        if word in ("-o", "-MF", "-MQ"):
            next(words)
        elif word not in ("-c", name_in_command) and not word.startswith(("-M", "-Wp,-M")):
            flags.append(word)
    return Unit(source, folder, compiler, flags)


def _from_meson(folder: Path) -> Iterator[Unit]:
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        source = (folder / entry["file"]).resolve()
        # A unity build compiles a list of #includes. Each must also hold up by itself.
        members = re.findall(r"#include<(.*)>", source.read_text()) if "-unity" in source.stem \
            else [source]
        for member in members:
            yield _from_command(Path(member).resolve(), folder, entry["command"], entry["file"])


def _from_kbuild(sources: Iterable[Path], objects: Path, folder: Path) -> Iterator[Unit]:
    """For sources that were copied under `objects`, and compiled from `folder`."""
    for source in sources:
        for record in objects.rglob(f".{source.stem}.o.cmd"):
            copy = record.with_name(source.name)
            if copy.exists() and copy.read_bytes() == source.read_bytes():
                command = record.read_text().splitlines()[0].partition(" := ")[2]
                name = next(word for word in command.split() if word.endswith(source.name))
                yield _from_command(source, folder, command, name)


def _cross_built(arch: Arch) -> Iterator[Unit]:
    folder = BUILD / f"baremetal-lint-{arch.name}"
    run("rm", "-rf", folder)
    run("meson", "setup", "--cross-file", BAREMETAL / arch.name / "cross.ini", folder, BAREMETAL)
    yield from _from_meson(folder)
    hypervisor = xen.build(arch=arch).tree / "xen"
    yield from _from_kbuild(xen.PORT.rglob("*.c"), hypervisor, hypervisor)
    for source in rootfs.guest_sources(arch):
        yield Unit(source, REPO, arch.tool("gcc"), rootfs.guest_cflags(arch))


def find() -> dict[Path, Unit]:
    """A file that is built in both widths counts as 64-bit."""
    native.configure()
    dom0_compiler, *dom0_flags = sysroot.compiler(ARM64, "g++")
    ppc_compiler, *ppc_flags = ppc_baremetal.compiler(64)
    units = [
        *_from_meson(native.FOLDER),
        *_cross_built(ARM32),
        *_cross_built(ARM64),
        *_from_kbuild([smp_tools.SOURCES / "swinc.c"], smp_tools.build(),
                      smp_tools.kernel_headers()),
        Unit(smp_tools.SOURCES / "move_vcpus.c", REPO, ARM64.tool("gcc"),
             smp_tools.program_flags()),
        *(Unit(source, REPO, dom0_compiler, [*dom0_flags, "-std=c++20"])
          for source in toolstack.FILES.glob("*.cpp")),
        *(Unit(source, REPO, ppc_compiler, ppc_flags)
          for source in ppc_baremetal.SOURCE.rglob("*.c")),
    ]
    return {unit.source: unit for unit in units}
