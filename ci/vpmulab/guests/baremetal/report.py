# SPDX-License-Identifier: MIT
"""What the bare-metal guest says, on any architecture."""

from dataclasses import dataclass, field

from ...base.host import LabError, tail
from ...emulation.process import Qemu

OUTPUT_VERSION = 1


@dataclass
class Report:
    passed: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)  # With the first mismatch.
    inapplicable: dict[str, int] = field(default_factory=dict)  # With the counters it needs.
    values: dict[str, int] = field(default_factory=dict)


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


def read(machine: Qemu, timeout: float) -> Report:
    """The next report on the serial port. A line from QEMU itself among its lines is an error."""
    output = []
    for line in machine.lines(timeout):
        output.append(line)
        if line == "end":
            break
    return parse("\n".join(output))
