# SPDX-License-Identifier: MIT
"""Show how many of the library's lines its own tests run, and fail if that is too few."""

import argparse
import subprocess

from ..base import host
from ..checks import library

FOLDER = host.BUILD / "coverage"
LEAST_PERCENT = 95


def main() -> int:
    argparse.ArgumentParser(prog="ci/coverage", description=__doc__).parse_args()
    host.say("building and testing with gcov")
    library.configure(host.REPO, FOLDER, "-Db_coverage=true")
    library.require_passing(FOLDER)
    status = subprocess.call(["gcovr", "--root", host.REPO, "--filter", "vpmu/", "--print-summary",
                              f"--fail-under-line={LEAST_PERCENT}", FOLDER], cwd=host.REPO)
    if status != 0:
        raise host.LabError(f"a line coverage of {LEAST_PERCENT}% was not shown")
    return 0


if __name__ == "__main__":
    host.main(main)
