# SPDX-License-Identifier: MIT
"""Build the hypervisor and the lab's guests, without booting anything."""

import argparse
import os
import shutil
from pathlib import Path

from .. import host, targets, toolstack, xen

IMAGES = host.BUILD / "images"


def _publish(file: Path, name: str) -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    partial = IMAGES / f".{name}.{os.getpid()}"
    shutil.copy(file, partial)
    partial.replace(IMAGES / name)
    host.say(f"built {(IMAGES / name).relative_to(host.REPO)}")


def build(target: str) -> None:
    arch = targets.BUILT[target].arch
    hypervisor = xen.build(arch=arch)
    _publish(hypervisor.image, f"xen-{arch.name}")
    _publish(hypervisor.symbols, f"xen-{arch.name}.syms")
    toolstack.root(arch)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/build", description=__doc__)
    parser.add_argument("targets", nargs="*", type=targets.parse, metavar="TARGET",
                        help=f"default: {' '.join(targets.BUILT)}")
    for target in parser.parse_args().targets or targets.BUILT:
        build(target)
    return 0


if __name__ == "__main__":
    host.main(main)
