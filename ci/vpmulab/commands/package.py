# SPDX-License-Identifier: MIT
"""Build Debian 12 packages into build/packages."""

import argparse
import shutil
from pathlib import Path

from .. import targets
from ..base import apt, host, setup, sources
from ..base.arch import AMD64, ARM32, ARM64, Arch
from ..builds import deb, libxl, release, xen

FOLDER = host.BUILD / "packages"
ARCHES = {arch.debian: arch for arch in (ARM64, ARM32, AMD64)}
# The lab's targets will do too. Those that QEMU hosts need vpmuctl on the PC.
NAMES = {**ARCHES, **{name: machine.arch for name, machine in targets.XEN.items()},
         **dict.fromkeys(targets.BOARDS, AMD64)}


def _parse(text: str) -> Arch:
    name = text.strip().lower()
    if name not in NAMES:
        raise argparse.ArgumentTypeError(
            f"unknown target {text!r}; choose from: {', '.join(NAMES)}")
    return NAMES[name]


def _publish(package: Path) -> None:
    """In place of any other version, so that a pattern names one."""
    name, _, architecture = package.stem.split("_")
    FOLDER.mkdir(parents=True, exist_ok=True)
    for other in FOLDER.glob(f"{name}_*_{architecture}.deb"):
        other.unlink()
    partial = FOLDER / f".{package.name}"
    shutil.copy(package, partial)
    print(partial.replace(FOLDER / package.name).relative_to(host.REPO), flush=True)


def _refresh_xen() -> None:
    if xen.chosen_dsc():
        return
    sources.refresh("xen")
    if not apt.mirror_of(apt.SECURITY):
        raise host.LabError(f"apt has no source for {apt.SECURITY}, so Xen would lack its "
                            "security fixes; add one, and run apt-get update")


def _say_which_xen() -> None:
    ours = deb.source_version(xen.source())
    host.say(f"Xen and libxl are built from the source of xen {ours}")
    debians = sources.newest_first([ours, *sources.listed("libxenmisc4.17", "Packages")])[0]
    if debians != ours:
        host.say(f"warning: Debian has newer binaries, {debians}. These packages of Xen and "
                 "libxl lack its fixes, and refuse to install over it. Run ci/package again when "
                 "the mirror serves its source, or set VPMU_XEN_DSC to its .dsc file")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/package", description=__doc__)
    parser.add_argument("arches", nargs="*", type=_parse, metavar="TARGET",
                        help="a Debian architecture or a target of ci/build; "
                             f"default: {' '.join(ARCHES)}")
    arches = parser.parse_args().arches or ARCHES.values()
    with_xen = any(arch is not AMD64 for arch in arches)
    setup.install("xen")
    if with_xen:
        _refresh_xen()
    for arch in dict.fromkeys(arches):
        makers = [release.library, release.vpmuctl]
        if arch is not AMD64:
            makers += [xen.package, libxl.package]
        for make in makers:
            _publish(make(arch))
    if with_xen:
        _say_which_xen()
    return 0


if __name__ == "__main__":
    host.main(main)
