# SPDX-License-Identifier: MIT
"""Packs built files as a Debian package, by the rules in packaging/debian."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ..base import cache
from ..base.arch import Arch
from ..base.host import REPO, run

DEBIAN = REPO / "packaging/debian"


def build_flags(name: str) -> list[str]:
    """Debian's CFLAGS or the like, hardened. No package has debug information.

    They are at -O1, since the lab builds the same packages after every change.
    """
    flags = run("dpkg-buildflags", "--get", name, env={
        "DEB_BUILD_MAINT_OPTIONS": "hardening=+all reproducible=-fixfilepath,-fixdebugpath"})
    return ["-O1" if flag == "-O2" else flag for flag in flags.split() if flag != "-g"]


def source_version(tree: Path) -> str:
    return run("dpkg-parsechangelog", "--show-field=Version", cwd=tree).strip()


def install(file: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, destination)


def pack(name: str, arch: Arch, inputs: Iterable[str | Path], fill: Callable[[Path], None], *,
         sysroot: Path | None = None, xen_source: Path | None = None) -> Path:
    """The package of what `fill` puts in a new root.

    `sysroot` has the libraries that those files load. `xen_source` is given if they come from it.
    """
    def build(out: Path) -> None:
        debian = out / "source/debian"
        shutil.copytree(DEBIAN, debian)
        (debian / name).mkdir()
        fill(debian / name)
        settings = [f"PACKAGE={name}", f"SYSROOT={sysroot or ''}"]
        if xen_source:
            settings.append(f"XEN_VERSION={source_version(xen_source)}")
            install(xen_source / "debian/copyright",
                    debian / name / f"usr/share/doc/{name}/copyright.xen")
        run("dpkg-architecture", f"--host-arch={arch.debian}", "--force", "--command",
            "debian/rules", "binary", *settings, cwd=debian.parent)
        shutil.rmtree(debian.parent)

    own: list[str | Path] = [Path(__file__), *cache.files_under(DEBIAN)]
    return next(cache.entry(f"deb-{name}-{arch.debian}", [*own, *inputs], build).glob("*.deb"))


def extract(package: Path, root: Path) -> None:
    """Its files, as dpkg would lay them down. No script runs."""
    run("dpkg-deb", "--extract", package, root)
