# SPDX-License-Identifier: MIT
"""Builds the bare-metal guest, runs it and reads its reports (see guest/baremetal/README.md).

The names here are Arm's. The modules `ppc` and `sparc` run it on QEMU's boards.
"""

from .arm import guest, image, reports
from .report import Report, parse

__all__ = ["Report", "guest", "image", "parse", "reports"]
