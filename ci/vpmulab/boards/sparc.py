# SPDX-License-Identifier: MIT
"""The SPARC targets. All are sun4u machines, since Debian has no firmware for sun4v Linux."""

from dataclasses import replace

from ..base.arch import SPARC64
from ..builds.kernels import FRAGMENTS, Kernel
from ..demos import sparc
from .board import Board

KERNEL = Kernel("sparc64", "sparc64", SPARC64.triplet)
MODIFIED_KERNEL = replace(KERNEL, patches=(FRAGMENTS / "sparc64-sun4v-pmu.patch",))


def _property(name: str, value: int) -> str:
    return f'd# {value} encode-int " {name}" property'


# Forth that adds to OpenBIOS's device tree what Linux needs to know of an UltraSPARC-III.
NVRAMRC = " ".join([
    '" /" find-device', _property("stick-frequency", 100_000_000),
    '0 " cpu" iterate-device-type active-package!', _property("ecache-size", 1 << 20),
    _property("ecache-line-size", 64), "device-end"])

ULTRA3 = Board("sun4u", "Sun-UltraSparc-III", SPARC64, KERNEL, "ttyS0", counters=2,
               demo=sparc.show, emulator="sparc64",
               qemu_arguments=("-prom-env", "use-nvramrc?=true",
                               "-prom-env", f"nvramrc={NVRAMRC}"))

BOARDS = {
    "ultra3": ULTRA3,
    "niagara1": replace(ULTRA3, kernel=MODIFIED_KERNEL, vpmu=("model=niagara1",),
                        kernel_arguments="sun4v_pmu=niagara"),
    "niagara2": replace(ULTRA3, kernel=MODIFIED_KERNEL, vpmu=("model=niagara2",),
                        kernel_arguments="sun4v_pmu=niagara2"),
}
