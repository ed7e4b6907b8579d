# SPDX-License-Identifier: MIT
"""Builds the bare-metal guest, runs it and reads its reports (see guest/baremetal/README.md)."""

import functools
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ..arm import virt
from ..arm.machine import Domain, Machine, System, domains
from ..base import cache, ccache
from ..base.arch import ARM64, Arch
from ..base.host import JOBS, REPO, LabError, run, tail

SOURCE = REPO / "guest/baremetal"
OUTPUT_VERSION = 1


@dataclass
class Report:
    passed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)  # With the first mismatch.
    inapplicable: dict[str, int] = field(default_factory=dict)  # With the counters it needs.
    values: dict[str, int] = field(default_factory=dict)


@functools.cache
def image(arch: Arch) -> Path:
    """The kernel's image. Its symbols are beside it, in guest.elf."""
    inputs = [Path(__file__), *cache.files_under(SOURCE, REPO / "hv/xen/abi"),
              REPO / "vpmu/include/vpmu/ring.h"]
    built = cache.entry(f"baremetal-{arch.name}", inputs, lambda out: _compile(arch, out))
    return built / "bin/Image"


def guest(cmdline: str, counters: int | None = None, vcpus: int = 1, arch: Arch = ARM64) -> Domain:
    return Domain(image(arch), cmdline=cmdline, counters=counters, vcpus=vcpus, memory_mib=64,
                  done="^end$")


def reports(system: System, machine: Machine) -> list[Report]:
    """Boot a system made of guest() domains, and return their reports in the same order."""
    console = virt.boot(system, machine)
    return [parse(console.domain(domid)) for domid in domains(system)]


def parse(output: str) -> Report:
    lines = output.splitlines()
    if lines[:1] != [f"begin {OUTPUT_VERSION}"] or lines[-1] != "end":
        raise LabError(f"the bare-metal guest's output is not whole:\n{tail(output)}")
    report = Report()
    for line in lines[1:-1]:
        match line.split():
            case ["check", name, "pass", _]:
                report.passed.add(name)
            case ["check", name, "fail", *mismatch]:
                report.failed[name] = " ".join(mismatch)
            case ["check", name, "inapplicable", needs]:
                report.inapplicable[name] = int(needs.removeprefix("counters="))
            case ["value", name, value]:
                report.values[name] = int(value)
            case _:
                raise LabError(f"the bare-metal guest said {line!r}, in:\n{tail(output)}")
    return report


def _compile(arch: Arch, out: Path) -> None:
    build, environment = out / "build", ccache.environment(depend_mode=True)
    run("meson", "setup", "--cross-file", SOURCE / f"arm/{arch.name}.ini", build, SOURCE,
        f"--prefix={out}", env=environment)
    run("meson", "compile", "-C", build, f"-j{JOBS}", env=environment)
    run("meson", "install", "-C", build, "--no-rebuild")
    shutil.rmtree(build)
