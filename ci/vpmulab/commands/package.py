# SPDX-License-Identifier: MIT
"""Build Debian 12 packages into build/packages."""

import argparse
import shutil
from pathlib import Path

from .. import host, libxl, release, setup, targets, xen
from ..arch import AMD64, ARM32, ARM64, Arch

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


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/package", description=__doc__)
    parser.add_argument("arches", nargs="*", type=_parse, metavar="TARGET",
                        help="a Debian architecture or a target of ci/build; "
                             f"default: {' '.join(ARCHES)}")
    arches = parser.parse_args().arches or ARCHES.values()
    setup.install("xen")
    for arch in dict.fromkeys(arches):
        makers = [release.library, release.vpmuctl]
        if arch is not AMD64:
            makers += [xen.package, libxl.package]
        for make in makers:
            _publish(make(arch))
    return 0


if __name__ == "__main__":
    host.main(main)
