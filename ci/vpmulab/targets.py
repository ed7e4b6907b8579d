# SPDX-License-Identifier: MIT
"""The machines that the commands can be asked for."""

import argparse

from .machine import ARMV7, Machine

BUILT = {"arm64": Machine(), "armv7": ARMV7}
PLANNED = ["power8", "power9", "ppc970", "mpc7450", "mpc7400", "mpc750", "e500", "ultra3",
           "niagara1", "niagara2"]
DEFAULT = "arm64"


def parse(text: str) -> str:
    """The type of a TARGET argument."""
    name = text.strip().lower()
    if name in BUILT:
        return name
    problem = f"{name} is not supported yet" if name in PLANNED else f"unknown target {text!r}"
    raise argparse.ArgumentTypeError(f"{problem}; choose from: {', '.join(BUILT)}")
