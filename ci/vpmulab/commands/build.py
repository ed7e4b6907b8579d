# SPDX-License-Identifier: MIT
"""Build the hypervisor and the lab's guests, without booting anything."""

import argparse
import os
import shutil
from pathlib import Path

from .. import host, rootfs, targets, toolstack, xen

IMAGES = host.BUILD / "images"


def _publish(file: Path, name: str) -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    partial = IMAGES / f".{name}.{os.getpid()}"
    shutil.copy(file, partial)
    partial.replace(IMAGES / name)
    host.say(f"built {(IMAGES / name).relative_to(host.REPO)}")


def build_arm64() -> None:
    hypervisor = xen.build()
    _publish(hypervisor.image, "xen-arm64")
    _publish(hypervisor.symbols, "xen-arm64.syms")
    rootfs.kernel()
    rootfs.perf_root()
    rootfs.lab_programs()
    toolstack.root()


BUILDERS = {"arm64": build_arm64}


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/build", description=__doc__)
    parser.add_argument("targets", nargs="*", type=targets.parse, metavar="TARGET",
                        help=f"default: {' '.join(targets.BUILT)}")
    for target in parser.parse_args().targets or targets.BUILT:
        BUILDERS[target]()
    return 0


if __name__ == "__main__":
    host.main(main)
