# SPDX-License-Identifier: MIT
"""Build the fuzzers, and run each in turn under ASan and UBSan."""

import argparse

from ..base import host
from ..checks import fuzzers
from ..checks.tally import Tally


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="ci/fuzz", description=__doc__,
        epilog="Each goes on from its corpus, which is kept with its log in "
               f"{fuzzers.RESULTS.relative_to(host.REPO)}/TARGET.")
    parser.add_argument("--seconds", type=int, default=60, metavar="N",
                        help="the CPU time that each target gets (default: %(default)s)")
    parser.add_argument("targets", nargs="*", metavar="TARGET",
                        help=f"{', '.join(fuzzers.TARGETS)} (default: all)")
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    for name in set(arguments.targets) - set(fuzzers.TARGETS):
        parser.error(f"there is no target {name!r}; choose from {', '.join(fuzzers.TARGETS)}")
    targets = [fuzzers.TARGETS[name] for name in arguments.targets or fuzzers.TARGETS]
    host.say("building the fuzzers")
    fuzzers.build([target.program for target in targets])
    tally = Tally()
    for target in targets:
        tally.check(f"fuzzing {target.name} for {arguments.seconds} s", lambda: print(
            fuzzers.fuzz(target, target.results / "corpus", cpu_seconds=arguments.seconds),
            flush=True))
    return tally.finish()


if __name__ == "__main__":
    host.main(main)
