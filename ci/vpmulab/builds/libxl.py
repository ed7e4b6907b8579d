# SPDX-License-Identifier: MIT
"""Cross-builds the patched libxl, as a drop-in for Debian's."""

import functools
import shutil
from pathlib import Path

from ..base import cache
from ..base.arch import Arch
from ..base.host import JOBS, run
from . import deb, sysroot, xen

SONAME = "libxenlight.so.4.17"
FILE = f"{SONAME}.0"
HEADER = xen.PORT / "abi/vpmu-compatible.h"

# The paths that libxl has built in are those of Debian's package.
CONFIGURE = ["--prefix=/usr", "--sysconfdir=/etc", "--localstatedir=/var",
             "--with-libexec-leaf-dir=xen-4.17",
             "--with-system-qemu=/usr/libexec/xen-qemu-system-i386",
             "--enable-ovmf", "--with-system-ovmf=/usr/share/ovmf/OVMF.fd",
             "--with-system-seabios=/usr/share/seabios/bios-256k.bin",
             "--disable-golang", "--disable-ocamltools"]


@functools.cache
def build(arch: Arch) -> Path:
    # Of the hypervisor's patches libxl needs only the one for the public headers.
    patches = [*xen.PORT.glob("patches/*-xen-public-*"), *sorted(xen.PORT.glob("libxl/*.patch"))]
    inputs: list[str | Path] = [xen.source().parent.name, sysroot.key(arch), Path(__file__),
                                *_flags(), *patches, HEADER]
    return cache.entry(f"libxl-{arch.name}", inputs,
                       lambda out: _compile(arch, patches, out)) / SONAME


@functools.cache
def package(arch: Arch) -> Path:
    return deb.pack("libxenlight4.17-vpmu", arch, [build(arch).parent.name],
                    lambda root: deb.install(build(arch), root / sysroot.libraries(arch) / FILE),
                    sysroot=sysroot.path(arch), xen_source=xen.source())


def _flags() -> list[str]:
    # Xen's own flags ask for debug information.
    cflags = [*deb.build_flags("CFLAGS"), *deb.build_flags("CPPFLAGS"), "-g0"]
    return [f"EXTRA_CFLAGS_XEN_TOOLS={' '.join(cflags)}",
            f"PREPEND_LDFLAGS_XEN_TOOLS={' '.join(deb.build_flags('LDFLAGS'))}"]


def _compile(arch: Arch, patches: list[Path], out: Path) -> None:
    tree = out / "tree"
    run("cp", "-a", xen.source(), tree)
    for patch in patches:
        run("patch", "--strip=1", "--input", patch, cwd=tree)
    shutil.copy(HEADER, tree / "xen/include/public/arch-arm")

    def in_tools(*command: str) -> None:
        run(*command, cwd=tree / "tools", env=sysroot.environment(arch))

    # Debian's source comes without what autoconf generates.
    for helper in ("config.guess", "config.sub"):
        shutil.copy(Path("/usr/share/misc") / helper, tree)
    in_tools("autoconf")
    in_tools("autoheader")
    in_tools("./configure", f"--host={arch.triplet}", *CONFIGURE)

    make = ["make", "-s", f"-j{JOBS}", f"XEN_TARGET_ARCH={arch.name}", "debug=n",
            f"CC={sysroot.environment(arch)['CC']}", *_flags()]
    in_tools(*make, "-C", "include")
    # Link with Debian's builds of Xen's other libraries, not with the tree's.
    in_tools(*make, "-C", "libs/light", "xenlibs-ldlibs=$(addprefix -lxen,$(1))", SONAME)
    shutil.copy(tree / "tools/libs/light" / SONAME, out)
    shutil.rmtree(tree)
