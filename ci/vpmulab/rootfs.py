# SPDX-License-Identifier: MIT
"""Debian's arm64 kernel, and the parts of an initramfs."""

import functools
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import apt, cache
from .host import REPO, LabError, run
from .xen import CROSS_COMPILE

ARCHITECTURE = "arm64"
LIBRARY_FOLDERS = ["lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu", "lib", "usr/lib"]
LOADER = "lib/ld-linux-aarch64.so.1"

GUEST = REPO / "guest/linux"
# Frame pointers everywhere, for perf record -g.
GUEST_CFLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror",
                "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer",
                "-fno-optimize-sibling-calls"]


@functools.cache
def kernel_package() -> Path:
    """Debian's kernel package, unpacked: boot/ and lib/modules/."""
    def build(out: Path) -> None:
        versioned = apt.dependencies(ARCHITECTURE, "linux-image-arm64")
        apt.extract(ARCHITECTURE, versioned, out / "root", with_dependencies=False)

    return cache.entry("linux-arm64", [apt.SUITE], build) / "root"


def kernel() -> Path:
    return next(kernel_package().glob("boot/vmlinuz-*"))


def pack(tree: Path, archive: Path) -> None:
    """Make an initramfs of a folder. Linux unpacks such archives, joined, one over the other."""
    names = run("find", ".", "-mindepth", "1", "-print0", cwd=tree).split("\0")[:-1]
    run("cpio", "--create", "--null", "--format=newc", "--owner=0:0", "--reproducible",
        "-O", archive, cwd=tree, stdin="".join(f"{name}\0" for name in sorted(names)))


def copy_programs(source: Path, programs: Iterable[str], tree: Path) -> None:
    """Copy programs, named by their paths in the root `source`, and the libraries they load."""
    for name in programs:
        if (tree / name).exists():
            continue
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(_resolve(source, name), tree / name)
        copy_libraries(source, tree / name, tree)


def copy_libraries(source: Path, program: Path, tree: Path) -> None:
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", program))
    copy_programs(source, [_find_library(source, library) for library in needed], tree)


def _resolve(root: Path, name: str) -> Path:
    path = root / name
    while path.is_symlink():
        target = path.readlink()
        path = root / target.relative_to("/") if target.is_absolute() else path.parent / target
    return path


def _find_library(root: Path, library: str) -> str:
    for folder in LIBRARY_FOLDERS:
        if _resolve(root, f"{folder}/{library}").exists():
            return f"{folder}/{library}"
    raise LabError(f"no package in {root} provides {library}")


@functools.cache
def perf_root() -> Path:
    """An archive with Debian's busybox and perf."""
    def build(out: Path) -> None:
        apt.extract(ARCHITECTURE, ["busybox", "linux-perf"], out / "all")
        copy_programs(out / "all", [LOADER, "bin/busybox", "usr/bin/perf"], out / "tree")
        pack(out / "tree", out / "root.cpio")
        shutil.rmtree(out / "all")
        shutil.rmtree(out / "tree")

    return cache.entry("perf-root-arm64", [apt.SUITE, Path(__file__)], build) / "root.cpio"


@functools.cache
def lab_programs() -> Path:
    """An archive with guest/linux/: /init, and a program in /usr/bin for each C file."""
    def build(out: Path) -> None:
        programs = out / "tree/usr/bin"
        programs.mkdir(parents=True)
        for source in GUEST.glob("*.c"):
            run(f"{CROSS_COMPILE}gcc", *GUEST_CFLAGS, "-static", "-o", programs / source.stem,
                source)
        shutil.copy(GUEST / "init", out / "tree")
        pack(out / "tree", out / "programs.cpio")

    inputs = [Path(__file__), *cache.files_under(GUEST)]
    return cache.entry("programs-arm64", inputs, build) / "programs.cpio"
