# SPDX-License-Identifier: MIT
"""Debian's arm64 toolstack and libraries, to build against and to fill dom0 from."""

import functools
import os
from pathlib import Path

from . import apt, cache
from .rootfs import ARCHITECTURE
from .xen import CROSS_COMPILE, ccache_environment

TRIPLET = CROSS_COMPILE.removesuffix("-")
LIBRARIES = f"usr/lib/{TRIPLET}"

PACKAGES = [
    # To run.
    "libvirt-clients", "libvirt-daemon", "libvirt-daemon-driver-xen", "xen-utils-4.17",
    "xenstore-utils",
    # To build vpmuctl and guest-run.
    "libcli11-dev", "libpugixml-dev", "libspdlog-dev", "libvirt-dev", "libxen-dev",
    "nlohmann-json3-dev", "libelf-dev", "libmicrohttpd-dev", "libprotozero-dev",
    "prometheus-cpp-dev",
    # To build libxl.
    "libfdt-dev", "libncurses-dev", "libyajl-dev", "uuid-dev", "zlib1g-dev",
]


@functools.cache
def path() -> Path:
    def build(out: Path) -> None:
        apt.extract(ARCHITECTURE, PACKAGES, out / "root")
        _confine_links(out / "root")

    return cache.entry("sysroot-arm64", [apt.SUITE, *PACKAGES], build) / "root"


def _confine_links(root: Path) -> None:
    """The linker would follow an absolute link to the build machine's own libraries."""
    for link in (root / LIBRARIES).iterdir():
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def key() -> str:
    """An input for the cache entries of what is built against the sysroot."""
    return path().parent.name


def compiler(name: str) -> list[str]:
    return [f"{CROSS_COMPILE}{name}", f"--sysroot={path()}"]


def _pkg_config_folders() -> list[str]:
    return [f"{path()}/{LIBRARIES}/pkgconfig", f"{path()}/usr/share/pkgconfig"]


def environment() -> dict[str, str]:
    """Variables for a build with autoconf and make."""
    return {**ccache_environment(), "CC": " ".join(compiler("gcc")),
            "PKG_CONFIG_SYSROOT_DIR": str(path()),
            "PKG_CONFIG_LIBDIR": ":".join(_pkg_config_folders())}


def meson_cross_file() -> str:
    return f"""\
[binaries]
c = {compiler("gcc")!r}
cpp = {compiler("g++")!r}
ar = '{CROSS_COMPILE}ar'
strip = '{CROSS_COMPILE}strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = {str(path())!r}
pkg_config_libdir = {_pkg_config_folders()!r}

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""
