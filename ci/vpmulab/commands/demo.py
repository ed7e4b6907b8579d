# SPDX-License-Identifier: MIT
"""Build and boot a target, show perf at work in its guests, and profile the host."""

import argparse
import functools
from collections.abc import Callable

from .. import assignment, demo_assign, demo_perf, demo_profile, host, perf, targets
from .build import BUILDERS


@functools.cache
def _in_dom0() -> perf.Steps:
    """One boot serves two parts."""
    host.say("booting dom0 with libvirtd, starting three guests, and profiling them")
    return assignment.run({**demo_assign.STEPS, **demo_profile.STEPS},
                          overlay=demo_profile.xen_symbols())


# A part prints what it shows, and returns what was not as it should be.
PARTS: dict[str, list[tuple[str, Callable[[], list[str]]]]] = {
    "arm64": [
        ("Two guests on one CPU, beside the bare machine", demo_perf.run),
        ("Handing out counters with vpmuctl, under libvirt and xl",
         lambda: demo_assign.show(_in_dom0())),
        ("One profile of every guest and of Xen", lambda: demo_profile.show(_in_dom0())),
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
