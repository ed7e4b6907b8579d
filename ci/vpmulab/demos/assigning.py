# SPDX-License-Identifier: MIT
"""The demo's part in which an operator gives one of two libvirt guests counters."""

import textwrap

from ..guests import assignment, perf

COUNTERS = 4
XL_UUID = "0b5e3f4c-8a17-4d29-b6e0-5c7d9a1f2e38"

STEPS = {
    "assign": f"vpmuctl assign web --counters {COUNTERS} --config",
    "start": "virsh start web; virsh start db",
    "web": assignment.probe("web"),
    "db": assignment.probe("db"),
    "restart": "restart-libvirtd",
    "reboot": "virsh reboot web",
    "web, after a reboot": assignment.probe("web"),
    "show": "vpmuctl show web",
    "register": f"vpmuctl assign {XL_UUID} --counters {COUNTERS}",
    "create": assignment.xl_create("mail", f'uuid="{XL_UUID}"'),
    "mail, made by xl": assignment.probe("mail"),
    "list": "vpmuctl list",
}
WITH_COUNTERS = ["web", "web, after a reboot", "mail, made by xl"]


def _excerpt(output: str) -> str:
    """Without blank lines, and without the timings, which say nothing under emulation."""
    noise = (" seconds ", "lost the CPU", "Performance counter stats")
    return "\n".join(line.rstrip() for line in output.splitlines()
                     if line.strip() and not any(word in line for word in noise))


def show(outputs: perf.Steps) -> list[str]:
    for name, command in STEPS.items():
        print(f"\ndom0# {command}\n{textwrap.indent(_excerpt(outputs[name]), '  ')}".rstrip())
    problems = [f"{name}: no exact count on {COUNTERS} event counters" for name in WITH_COUNTERS
                if assignment.event_counters(outputs[name]) != COUNTERS
                or not assignment.is_exact(outputs[name])]
    if perf.counts(outputs["db"]):
        problems.append("db: it counts, though it was assigned no counters")
    if not problems:
        print(f"\nweb and mail counted their {perf.WEB.instructions:,}-instruction loop and its"
              " start-up; db has no PMU.")
    return problems
