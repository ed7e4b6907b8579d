# SPDX-License-Identifier: MIT
"""Compiles the bare-metal guest for one target."""

import functools
import shutil
from pathlib import Path

from ...base import cache, ccache
from ...base.host import JOBS, REPO, run

SOURCE = REPO / "guest/baremetal"

# Each target's cross file, which lies in its architecture's folder.
TARGETS = {file.stem: file for file in sorted(SOURCE.glob("*/*.ini"))}

# The product's headers that an architecture's checks include.
BORROWED = {"arm": [*cache.files_under(REPO / "hv/xen/abi"), REPO / "vpmu/include/vpmu/ring.h"]}


def configure(target: str, folder: Path, *options: str) -> None:
    run("meson", "setup", "--cross-file", TARGETS[target], *options, folder, SOURCE,
        env=ccache.environment())


def sources(target: str) -> list[Path]:
    """All that it is built from. A file or folder named after another target is that one's."""
    folder, others = TARGETS[target].parent, TARGETS.keys() - {target}
    own = [file for file in cache.files_under(SOURCE / "harness", folder)
           if not others & {file.stem, file.parent.name}]
    return [SOURCE / "meson.build", *own, *BORROWED.get(folder.name, [])]


@functools.cache
def images(target: str) -> Path:
    """The folder of its images, and of the ELF files that have their symbols."""
    def build(out: Path) -> None:
        folder = out / "build"
        configure(target, folder, f"--prefix={out}")
        run("meson", "compile", "-C", folder, f"-j{JOBS}", env=ccache.environment(depend_mode=True))
        run("meson", "install", "-C", folder, "--no-rebuild")
        shutil.rmtree(folder)

    return cache.entry(f"baremetal-{target}", [Path(__file__), *sources(target)], build) / "bin"
