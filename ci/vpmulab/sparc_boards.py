# SPDX-License-Identifier: MIT
"""The SPARC targets. All are sun4u machines, since Debian has no firmware for sun4v Linux."""

from dataclasses import replace

from . import demo_sparc
from .arch import SPARC64
from .board import Board
from .kernels import FRAGMENTS, Kernel

KERNEL = Kernel("sparc64", "sparc64", SPARC64.triplet)
MODIFIED_KERNEL = replace(KERNEL, patches=(FRAGMENTS / "sparc64-sun4v-pmu.patch",))


def _properties(node: str, values: dict[str, int]) -> str:
    """Forth that adds to a node of the firmware's device tree."""
    return f'" {node}" find-device ' + "".join(
        f'd# {value} encode-int " {name}" property ' for name, value in values.items())


# What Linux needs to know of an UltraSPARC-III, and OpenBIOS does not say.
NVRAMRC = (_properties("/", {"stick-frequency": 100_000_000})
           + _properties("/SUNW,UltraSPARC-III", {"ecache-size": 1 << 20, "ecache-line-size": 64})
           + "device-end")

ULTRA3 = Board("sun4u", "Sun-UltraSparc-III", SPARC64, KERNEL, "ttyS0", counters=2,
               demo=demo_sparc.show, emulator="sparc64",
               qemu_arguments=("-prom-env", "use-nvramrc?=true",
                               "-prom-env", f"nvramrc={NVRAMRC}"))

BOARDS = {
    "ultra3": ULTRA3,
    "niagara1": replace(ULTRA3, kernel=MODIFIED_KERNEL, vpmu=("model=niagara1",),
                        kernel_arguments="sun4v_pmu=niagara"),
    "niagara2": replace(ULTRA3, kernel=MODIFIED_KERNEL, vpmu=("model=niagara2",),
                        kernel_arguments="sun4v_pmu=niagara2"),
}
