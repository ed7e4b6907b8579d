# SPDX-License-Identifier: MIT
"""Drive the library and its reference models with random operations, and compare the two."""

import argparse
import secrets
import subprocess

from ..base import ccache, host
from ..checks import library

FOLDER = host.BUILD / "property"
ARCHES = ("arm", "ppc", "sparc")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/property", description=__doc__)
    parser.add_argument("--operations", type=int, default=10_000_000, metavar="N",
                        help="for each architecture (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=secrets.randbits(64), metavar="S",
                        help="by default, a new one")
    parser.add_argument("arches", nargs="*", metavar="ARCH", type=str.lower,
                        help=f"by default, all: {', '.join(ARCHES)}")
    arguments = parser.parse_args()
    if unknown := [arch for arch in arguments.arches if arch not in ARCHES]:
        parser.error(f"no such architecture: {', '.join(unknown)}; there are {', '.join(ARCHES)}")
    if not 0 < arguments.operations < 2**63:
        parser.error("--operations must be from 1 to 2^63 - 1")
    if not 0 <= arguments.seed < 2**64:
        parser.error("--seed must be from 0 to 2^64 - 1")
    return arguments


def main() -> int:
    arguments = _parse()
    programs = {arch: f"tests/property/vpmu-property-{arch}" for arch in arguments.arches or ARCHES}
    host.say("building with optimisation")
    library.configure(host.REPO, FOLDER, "-Doptimization=2")
    host.run("ninja", "-C", FOLDER, f"-j{host.JOBS}", *programs.values(), env=ccache.environment())
    failed = []
    for arch, program in programs.items():
        host.say(f"{arch}: {arguments.operations:,} operations from seed {arguments.seed}")
        if subprocess.call([FOLDER / program, str(arguments.operations), str(arguments.seed)]) != 0:
            failed.append(arch)
    if failed:
        raise host.LabError(f"the property tests fail for {', '.join(failed)}")
    return 0


if __name__ == "__main__":
    host.main(main)
