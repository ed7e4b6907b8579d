# SPDX-License-Identifier: MIT
"""Builds the strict emulator: see docs/contributing/strict-emulator.md."""

import functools
import shutil
from pathlib import Path

from ..base import cache
from ..base.host import REPO, run
from . import qemu

FILES = REPO / "ci/strict"
IN_TREE = "target/arm/strict"
OVERRIDE = "VPMU_QEMU_STRICT"
EMULATOR = "aarch64"  # It has the ARMv7 CPUs too.


def binary() -> Path:
    return qemu.users_own(EMULATOR, OVERRIDE) or build() / f"qemu-system-{EMULATOR}"


@functools.cache
def build() -> Path:
    return qemu.patched("qemu-strict", [EMULATOR],
                        cache.files_under(FILES / "src", FILES / "patches"), install)


def install(tree: Path) -> None:
    for patch in cache.files_under(FILES / "patches"):
        run("patch", "-d", tree, "-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch",
            "-i", patch)
    shutil.copytree(FILES / "src", tree / IN_TREE)
