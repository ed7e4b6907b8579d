# SPDX-License-Identifier: MIT
"""Run the linters, the unit tests and the system tests."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from .. import targets
from ..base import host
from ..checks import fuzz, lint, native
from ..checks.tally import Tally
from .build import build


def _pytest(tally: Tally, folder: str, *options: str) -> None:
    report = host.BUILD / f"{folder}.junit.xml"
    tally.suite(f"tests/{folder}", report, sys.executable, "-m", "pytest", f"tests/{folder}",
                f"--junit-xml={report}", *options)


@contextmanager
def _boards_built_meanwhile() -> Iterator[None]:
    """Give the boards' builds the CPU time that downloads, set-ups and links would leave idle.

    They only fill the cache. Whatever is left, or failed, is built in its turn and reported then.
    """
    # In a group of its own, so that its compilers end with it.
    with subprocess.Popen(["nice", host.REPO / "ci/build", *targets.BOARDS], process_group=0,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as builder:
        try:
            yield
        finally:
            if builder.poll() is None:
                os.killpg(builder.pid, signal.SIGTERM)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/test", description=__doc__)
    parser.add_argument("--quick", action="store_true",
                        help="leave out clang-tidy and the tests that boot a virtual machine")
    quick = parser.parse_args().quick
    tally = Tally()
    with nullcontext() if quick else _boards_built_meanwhile():
        lint.check(tally, with_tidy=not quick)
        native.test(tally)
        _pytest(tally, "lab", "--quiet")
        fuzz.test(tally)
        # From the far end, so as to meet the other builder and not wait behind it.
        for target in [] if quick else [*targets.XEN, *reversed(targets.BOARDS)]:
            tally.check(f"building {target}", lambda: build(target))
    if not quick:
        # A file's tests share its boots, so they go to one worker.
        _pytest(tally, "system", f"--numprocesses={host.JOBS}", "--dist=loadfile", "--verbose")
    return tally.finish()


if __name__ == "__main__":
    host.main(main)
