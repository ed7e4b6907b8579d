# SPDX-License-Identifier: MIT
"""Builds the hypervisor from Debian's source package."""

import enum
import functools
import os
from dataclasses import dataclass
from pathlib import Path

from . import apt, cache
from .arch import ARM64, Arch
from .host import JOBS, REPO, LabError, run

PORT = REPO / "hv/xen"


class Variant(enum.Enum):
    VPMU = "vpmu"
    DEBUG = "vpmu-debug"  # With Xen's assertions.
    STOCK = "stock"  # Debian's source as it is.


@dataclass(frozen=True)
class Build:
    tree: Path  # Xen's source, as built.

    @property
    def image(self) -> Path:
        return self.tree / "xen/xen"

    @property
    def symbols(self) -> Path:
        return self.tree / "xen/xen-syms"


def source() -> Path:
    """Debian's Xen source tree. Copy it before building in it."""
    return cache.entry("xen-source", [apt.SUITE],
                       lambda out: apt.unpack_source("xen", out / "tree")) / "tree"


def ccache_environment() -> dict[str, str]:
    """Variables that send a build's compilers through the lab's ccache."""
    return {"PATH": f"/usr/lib/ccache:/usr/bin:{os.environ['PATH']}",
            "CCACHE_DIR": str(cache.ROOT / "ccache"),
            "CCACHE_MAXSIZE": "1G",
            # Every build starts from a new copy, whose fresh files ccache would not trust.
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime"}


@functools.cache
def build(variant: Variant = Variant.VPMU, arch: Arch = ARM64) -> Build:
    inputs: list[str | Path] = [source().parent.name, Path(__file__)]
    if variant is not Variant.STOCK:
        for path in cache.files_under(REPO / "vpmu", PORT):
            if not path.is_relative_to(PORT / "libxl"):
                inputs += [str(path.relative_to(REPO)), path]
    return Build(cache.entry(f"xen-{arch.name}-{variant.value}", inputs,
                             lambda out: _compile(variant, arch, out / "tree")) / "tree")


def _compile(variant: Variant, arch: Arch, tree: Path) -> None:
    run("cp", "-a", source(), tree)
    settings = ["CONFIG_DEBUG=y" if variant is Variant.DEBUG else "# CONFIG_DEBUG is not set"]
    # For Xen's own call chains. The stock build has them too, so that costs compare.
    settings += ["CONFIG_EXPERT=y", "CONFIG_FRAME_POINTER=y"]
    if variant is not Variant.STOCK:
        run(PORT / "install", tree)
        settings.append("CONFIG_VPMU=y")

    def make(*goals: str) -> None:
        run("make", "-s", f"-j{JOBS}", f"XEN_TARGET_ARCH={arch.name}",
            f"CROSS_COMPILE={arch.triplet}-", *goals, cwd=tree / "xen", env=ccache_environment())

    config = tree / "xen/.config"
    make("defconfig")
    config.write_text(config.read_text() + "\n".join(settings) + "\n")
    make("olddefconfig")
    if dropped := set(settings) - set(config.read_text().splitlines()):
        raise LabError(f"Xen's configuration did not accept {', '.join(dropped)}")
    make()
