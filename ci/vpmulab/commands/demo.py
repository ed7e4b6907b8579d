# SPDX-License-Identifier: MIT
"""Build and boot a target, and show perf at work in its guests."""

import argparse
from collections.abc import Callable

from .. import demo_assign, demo_perf, host, targets
from .build import BUILDERS

# A part prints what it shows, and returns what was not as it should be.
PARTS: dict[str, list[tuple[str, Callable[[], list[str]]]]] = {
    "arm64": [
        ("Two guests on one CPU, beside the bare machine", demo_perf.run),
        ("Handing out counters with vpmuctl, under libvirt and xl", demo_assign.run),
    ],
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/demo", description=__doc__)
    parser.add_argument("target", nargs="?", type=targets.parse, default=targets.DEFAULT,
                        metavar="TARGET", help="default: %(default)s")
    target = parser.parse_args().target
    BUILDERS[target]()
    problems = []
    for title, part in PARTS[target]:
        print(f"\n{title}\n{'=' * len(title)}", flush=True)
        problems += part()
    if problems:
        raise host.LabError("the demo failed:\n  " + "\n  ".join(problems))
    return 0


if __name__ == "__main__":
    host.main(main)
