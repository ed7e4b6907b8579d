# SPDX-License-Identifier: MIT
"""Builds guest/linux/bench/, which only the benchmark's guests need."""

import functools
from pathlib import Path

from ..base import cache
from ..base.arch import ARM64
from ..base.host import run
from . import rootfs

SOURCES = sorted((rootfs.GUEST / "bench").glob("*.c"))


@functools.cache
def archive() -> Path:
    """An initramfs with a program in /usr/bin for each source file."""
    flags = rootfs.guest_cflags(ARM64)

    def build(out: Path) -> None:
        programs = out / "tree/usr/bin"
        programs.mkdir(parents=True)
        for source in SOURCES:
            run(ARM64.tool("gcc"), *flags, "-static", "-o", programs / source.stem, source)
        rootfs.pack(out / "tree", out / "tools.cpio")

    return cache.entry("bench-tools", [Path(__file__), *flags, *SOURCES], build) / "tools.cpio"
