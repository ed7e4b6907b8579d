# SPDX-License-Identifier: MIT
"""A short run of each fuzzer, the same each time, and the ring under ThreadSanitizer."""

import os
import shutil
import subprocess
from functools import partial

from ..base.host import LabError, run, tail
from . import fuzzers
from .tally import Tally

INPUTS = 1000

RING = fuzzers.FOLDER / "tests/fuzz/ring/ring"
WEAKENED_RINGS = [RING.with_name("no-acquire"), RING.with_name("no-release")]


def _briefly(target: fuzzers.Target) -> None:
    corpus = target.results / "brief"
    shutil.rmtree(corpus, ignore_errors=True)
    print(fuzzers.fuzz(target, corpus, "-seed=1", f"-runs={INPUTS}"), flush=True)


def _ring() -> None:
    options = {"TSAN_OPTIONS": "halt_on_error=1"}
    run(*fuzzers.FIXED_ADDRESSES, RING, env=options)
    for program in WEAKENED_RINGS:
        report = subprocess.run([*fuzzers.FIXED_ADDRESSES, program], env=os.environ | options,
                                capture_output=True, text=True).stderr
        if "ThreadSanitizer: data race" not in report:
            raise LabError(f"ThreadSanitizer missed the fault in {program}:\n{tail(report)}")


def test(tally: Tally) -> None:
    targets = fuzzers.TARGETS.values()
    programs = [*(target.program for target in targets), RING, *WEAKENED_RINGS]
    if tally.check("building the fuzzers", lambda: fuzzers.build(programs)):
        tally.together({"the ring under ThreadSanitizer": _ring,
                        **{f"fuzzing {each.name}": partial(_briefly, each) for each in targets}})
