# SPDX-License-Identifier: MIT
"""The machines that the commands can be asked for."""

import argparse

from . import ppc_boards, setup, sparc_boards
from .machine import ARMV7, Machine

XEN = {"arm64": Machine(), "armv7": ARMV7}
BOARDS = {**ppc_boards.BOARDS, **sparc_boards.BOARDS}  # Here QEMU is vpmu's host.
NAMES = [*XEN, *BOARDS]
DEFAULT = "arm64"


def parse(text: str) -> str:
    """The type of a TARGET argument."""
    name = text.strip().lower()
    if name not in NAMES:
        raise argparse.ArgumentTypeError(
            f"unknown target {text!r}; choose from: {', '.join(NAMES)}")
    return name


def install_packages(name: str) -> None:
    setup.install("xen" if name in XEN else "boards")
