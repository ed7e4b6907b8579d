# SPDX-License-Identifier: MIT
"""Measure what vpmu costs."""

import argparse

from .. import bench_qemu, host, ppc_boards, targets
from .lab import positive


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__)
    hosts = parser.add_subparsers(dest="host", required=True)
    add = hosts.add_parser(
        "qemu", help="a guest that does not use its PMU, beside unpatched QEMU").add_argument
    # Unpatched QEMU can't boot the SPARC targets.
    add("target", nargs="?", type=targets.parse, choices=ppc_boards.BOARDS, default="power9",
        metavar="TARGET", help="a PowerPC target (default: %(default)s)")
    add("--runs", type=positive, default=5, metavar="N",
        help="boots of each QEMU (default: %(default)s)")
    add("--rounds", type=positive, default=5, metavar="N",
        help="times that each load runs in a boot (default: %(default)s)")
    options = parser.parse_args()
    targets.install_packages(options.target)
    bench_qemu.run(targets.BOARDS[options.target], options.runs, options.rounds)
    return 0


if __name__ == "__main__":
    host.main(main)
