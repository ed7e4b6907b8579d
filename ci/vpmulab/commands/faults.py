# SPDX-License-Identifier: MIT
"""Plant faults in a copy of the core, one at a time, and show which tests catch each."""

import argparse
import shutil

from ..base import host
from ..checks import library
from ..checks.faults import FAULTS, Fault

SOURCE = host.BUILD / "faults/source"
FOLDER = host.BUILD / "faults/build"


def _catchers(fault: Fault) -> list[str]:
    file = fault.path(SOURCE)
    original = file.read_text()
    if original.count(fault.right) != 1:
        raise host.LabError(f"{fault.file} does not have exactly one {fault.right!r}")
    file.write_text(original.replace(fault.right, fault.wrong))
    failing = library.failing_tests(FOLDER)
    file.write_text(original)
    return failing


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", type=str.lower,
                        help=f"by default, all: {', '.join(FAULTS)}")
    names = parser.parse_args().names or list(FAULTS)
    if unknown := [name for name in names if name not in FAULTS]:
        parser.error(f"no such fault: {', '.join(unknown)}")

    host.say("building and testing without a fault")
    shutil.rmtree(SOURCE, ignore_errors=True)
    shutil.copytree(host.REPO, SOURCE, ignore=shutil.ignore_patterns(".*", "build"), symlinks=True)
    library.configure(SOURCE, FOLDER, "-Dwerror=false")  # A fault may leave a variable unused.
    library.require_passing(FOLDER)
    caught = 0
    for name in names:
        tests = _catchers(FAULTS[name])
        print(f"{name:32}{', '.join(tests) or 'NOT CAUGHT'}", flush=True)
        caught += bool(tests)
    print(f"{caught} of {len(names)} caught")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    host.main(main)
