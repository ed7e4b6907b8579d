# SPDX-License-Identifier: MIT
"""Run the linters, the unit tests and the system tests."""

import argparse
import sys

from .. import host, targets
from ..checks import lint, native
from ..checks.tally import Tally
from .build import build


def _pytest(tally: Tally, folder: str, *options: str) -> None:
    report = host.BUILD / f"{folder}.junit.xml"
    tally.suite(f"tests/{folder}", report, sys.executable, "-m", "pytest", f"tests/{folder}",
                f"--junit-xml={report}", *options)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/test", description=__doc__)
    parser.add_argument("--quick", action="store_true",
                        help="leave out clang-tidy and the tests that boot a virtual machine")
    quick = parser.parse_args().quick
    tally = Tally()
    lint.check(tally, with_tidy=not quick)
    native.test(tally)
    _pytest(tally, "lab", "--quiet")
    if not quick:
        for target in targets.BUILT:
            tally.check(f"building {target}", lambda: build(target))
        # A file's tests share its boots, so they go to one worker.
        _pytest(tally, "system", f"--numprocesses={host.JOBS}", "--dist=loadfile", "--verbose")
    return tally.finish()


if __name__ == "__main__":
    host.main(main)
