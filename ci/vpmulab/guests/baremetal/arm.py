# SPDX-License-Identifier: MIT
"""Runs the bare-metal guest on Arm, alone or under Xen."""

from pathlib import Path

from ...arm import virt
from ...arm.machine import Domain, Machine, System, domains
from ...base.arch import ARM64, Arch
from .build import images
from .report import Report, parse


def image(arch: Arch) -> Path:
    return images(arch.name) / "Image"


def guest(cmdline: str, counters: int | None = None, vcpus: int = 1, arch: Arch = ARM64) -> Domain:
    return Domain(image(arch), cmdline=cmdline, counters=counters, vcpus=vcpus, memory_mib=64,
                  done="^end$")


def reports(system: System, machine: Machine) -> list[Report]:
    """Boot a system made of guest() domains, and return their reports in the same order."""
    console = virt.boot(system, machine)
    return [parse(console.domain(domid)) for domid in domains(system)]
