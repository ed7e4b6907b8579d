# SPDX-License-Identifier: MIT
"""The dom0 with libvirtd, xl, vpmuctl and guest-run, and the guests that it can start."""

import functools
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from string import Template

from ..base import cache
from ..base.arch import ARM64, Arch
from ..base.host import REPO, run
from ..builds import deb, libxl, release, rootfs, sysroot, xen
from ..guests import linux
from ..guests.share import extra_memory_mib
from .machine import Domain

FILES = REPO / "ci/dom0"
GUESTS = {"web": "6f0c1a52-7d3e-4b8a-9c41-000000000001",
          "db": "6f0c1a52-7d3e-4b8a-9c41-000000000002"}
GUEST_MEMORY_MIB = 256
DOM0_MEMORY_MIB = 1024
SHARE_LIMIT_MIB = 48  # Every guest gets a copy, out of the memory that Xen has to spare.

XEN_PROGRAMS = "usr/lib/xen-4.17/bin"
XEN_COMMANDS = ["xen-init-dom0", "xenconsole", "xenconsoled", "xenstored", "xentop", "xl"]
PROGRAMS = ["usr/sbin/libvirtd", "usr/bin/virsh", "usr/bin/xenstore-ls", "usr/bin/xenstore-read",
            *(f"{XEN_PROGRAMS}/{name}" for name in XEN_COMMANDS)]
# Of libvirt's drivers only Xen's: libvirtd exits if it has QEMU's and finds no QEMU.
DRIVER = "libvirt/connection-driver/libvirt_driver_libxl.so"


def dom0(command: Sequence[str] | str, *, counters: int | None = None, vcpus: int = 1,
         share: Path | None = None, arch: Arch = ARM64,
         variant: xen.Variant = xen.Variant.VPMU, options: str = "") -> Domain:
    """A dom0 that starts the toolstack, then runs a command as linux.domain does.

    It has the symbols of that variant of Xen.
    """
    guest_memory_mib = GUEST_MEMORY_MIB + extra_memory_mib(share, SHARE_LIMIT_MIB)
    archives = [*root(arch), _definitions(arch, guest_memory_mib), _xen_symbols(arch, variant)]
    return linux.domain(command, dom0=True, counters=counters, vcpus=vcpus, share=share,
                        memory_mib=DOM0_MEMORY_MIB, root=archives, arch=arch, options=options)


def root(arch: Arch = ARM64) -> list[Path]:
    """The archives that every dom0 has, apart so that a change rebuilds only its own."""
    return [part(arch) for part in
            (rootfs.perf_root, _debian_toolstack, _lab_files, _guest_image, _vpmuctl)]


def _archive(arch: Arch, kind: str, inputs: Iterable[str | Path],
             fill: Callable[[Path], None]) -> Path:
    def build(out: Path) -> None:
        tree = out / "tree"
        tree.mkdir()
        fill(tree)
        rootfs.pack(tree, out / "root.cpio")
        shutil.rmtree(tree)

    common: list[str | Path] = [sysroot.key(arch), rootfs.kernel(arch).name, Path(__file__)]
    return cache.entry(f"{kind}-{arch.name}", [*common, *inputs], build) / "root.cpio"


def _add_modules(arch: Arch, names: Iterable[str], tree: Path) -> None:
    package = rootfs.kernel_package(arch)
    for name in names:
        module = next(package.glob(f"lib/modules/*/kernel/drivers/**/{name}.ko"))
        deb.install(module, tree / "lib/modules" / module.name)


def _add_program(arch: Arch, name: str, tree: Path) -> None:
    program = tree / "usr/bin" / name
    program.parent.mkdir(parents=True, exist_ok=True)
    run(*sysroot.compiler(arch, "g++"), "-std=c++20", "-O1", "-Wall", "-Wextra", "-Werror",
        "-o", program, FILES / f"{name}.cpp", "-lxenvchan", "-lxenstore")
    rootfs.copy_libraries(arch, sysroot.path(arch), program, tree)


@functools.cache
def _debian_toolstack(arch: Arch) -> Path:
    """Debian's binaries, with our package of libxl over its own."""
    def fill(tree: Path) -> None:
        libraries = sysroot.libraries(arch)
        rootfs.copy_programs(arch, sysroot.path(arch),
                             [arch.loader, f"{libraries}/{DRIVER}", *PROGRAMS], tree)
        deb.extract(libxl.package(arch), tree)
        (tree / libraries / libxl.SONAME).unlink()
        (tree / libraries / libxl.SONAME).symlink_to(libxl.FILE)
        for name in XEN_COMMANDS:
            (tree / "usr/sbin" / name).symlink_to(f"/{XEN_PROGRAMS}/{name}")
        _add_modules(arch, ["xen-privcmd", "xenfs", "xen-evtchn", "xen-gntdev", "xen-gntalloc"],
                     tree)
        deb.install(rootfs.kernel(arch), tree / "boot/vmlinuz")

    return _archive(arch, "toolstack", [libxl.package(arch).parent.name], fill)


@functools.cache
def _definitions(arch: Arch, memory_mib: int) -> Path:
    """The guests of libvirt, and the like for xl."""
    def write(file: Path, template: str, **identity: str) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template((FILES / template).read_text()).substitute(
            identity, memory_mib=memory_mib, cmdline=linux.DOM0_CMDLINE))

    def fill(tree: Path) -> None:
        write(tree / "etc/xen/guest.cfg", "guest.cfg")
        for name, uuid in GUESTS.items():
            write(tree / f"etc/libvirt/libxl/{name}.xml", "guest.xml", name=name, uuid=uuid,
                  arch=arch.uname)

    return _archive(arch, "dom0-guests",
                    [str(memory_mib), linux.DOM0_CMDLINE, *sorted(FILES.glob("guest.*"))], fill)


@functools.cache
def _xen_symbols(arch: Arch, variant: xen.Variant) -> Path:
    built = xen.build(variant, arch).tree
    return _archive(arch, "xen-symbols", [variant.value, built.parent.name],
                    lambda tree: xen.install_symbols(arch, built, tree))


@functools.cache
def _lab_files(arch: Arch) -> Path:
    def fill(tree: Path) -> None:
        shutil.copytree(FILES / "root", tree, dirs_exist_ok=True)
        shutil.copytree("/lib/terminfo", tree / "lib/terminfo")  # The same on every architecture.
        _add_program(arch, "guest-run", tree)

    return _archive(arch, "dom0-files", cache.files_under(FILES), fill)


@functools.cache
def _guest_parts(arch: Arch) -> list[Path]:
    def fill(tree: Path) -> None:
        shutil.copytree(FILES / "guest-root", tree, symlinks=True, dirs_exist_ok=True)
        _add_program(arch, "guest-agent", tree)
        _add_modules(arch, ["xen-evtchn", "xen-gntdev"], tree)
        rootfs.copy_programs(arch, sysroot.path(arch), [arch.loader], tree)

    return [rootfs.perf_root(arch), rootfs.lab_programs(arch),
            _archive(arch, "guest-agent", cache.files_under(FILES), fill)]


def guest_initrd(arch: Arch) -> bytes:
    """The root of a guest that answers guest-run."""
    return b"".join(part.read_bytes() for part in _guest_parts(arch))


@functools.cache
def _guest_image(arch: Arch) -> Path:
    """/boot/guest.cpio, the guests' initramfs. Dom0 appends /share to it."""
    def fill(tree: Path) -> None:
        (tree / "boot").mkdir()
        (tree / "boot/guest.cpio").write_bytes(guest_initrd(arch))

    return _archive(arch, "guest-image", [part.parent.name for part in _guest_parts(arch)], fill)


@functools.cache
def _vpmuctl(arch: Arch) -> Path:
    def fill(tree: Path) -> None:
        deb.extract(release.vpmuctl(arch), tree)
        rootfs.copy_libraries(arch, sysroot.path(arch), tree / "usr/bin/vpmuctl", tree)

    return _archive(arch, "dom0-vpmuctl", [release.vpmuctl(arch).parent.name], fill)
