# SPDX-License-Identifier: MIT
"""perf's measurements of guest/linux/ppc/loop.S, which the demo shows and the tests check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..base.arch import Arch
from . import perf, recording

LENGTH = 30_000_000
TOLERANCE = 100  # The program's own start and end are up to 60 of these.
PERIOD = 1_000_000
PMU_INTERRUPTS = "awk '/PMI:/ { n = $2 } END { print n + 0 }' /proc/interrupts"

STEPS = {
    "driver": "dmesg | grep -o '[A-Za-z].* performance monitor hardware.*' || true",
    "user": "perf stat -e instructions:u,cycles:u loop 30",
    "kernel": "perf stat -e instructions:k loop 30",
    "interrupts before": PMU_INTERRUPTS,
    "record": f"perf record --no-bpf-event -e instructions:u -c {PERIOD} loop 30",
    "interrupts after": PMU_INTERRUPTS,
    "report": "perf report --stdio --sort dso,symbol --show-nr-samples",
    "addresses": "perf script -F ip",
}


@dataclass(frozen=True)
class Results:
    """What STEPS found. A count is None if perf could not take it."""

    user: int | None
    kernel: int | None
    event: str
    samples: int
    samples_in_loop: int
    interrupts: int

    @classmethod
    def parse(cls, outputs: Mapping[str, str], arch: Arch) -> "Results":
        function_at = recording.guest_functions("loop", arch)
        functions = [function_at(int(address, 16))
                     for address in re.findall(r"^ *([0-9a-f]+) *$", outputs["addresses"], re.M)]
        return cls(dict(perf.counts(outputs["user"])).get("instructions:u"),
                   dict(perf.counts(outputs["kernel"])).get("instructions:k"),
                   perf.sampled_event(outputs["report"]), len(functions),
                   functions.count("loop_a"), perf.interrupts(outputs))

    def checks(self) -> dict[str, bool]:
        """Each claim, and whether it holds."""
        samples = LENGTH // PERIOD
        return {
            f"user mode counts within {TOLERANCE} of the loop's {LENGTH:,} instructions":
                self.user is not None and abs(self.user - LENGTH) <= TOLERANCE,
            "kernel mode counts its own work, and leaves the loop out":
                self.kernel is not None and 0 < self.kernel < LENGTH // 10,
            f"a period of {PERIOD:,} gives {samples} samples, all inside the loop":
                self.samples == self.samples_in_loop == samples,
            # Without a PMU, perf may sample a timer instead and say nothing.
            "they are of the hardware event, and each came by the PMU's interrupt":
                self.event == "instructions:u" and self.interrupts >= self.samples > 0,
        }
