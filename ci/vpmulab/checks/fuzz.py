# SPDX-License-Identifier: MIT
"""A short run of each fuzzer, from a fixed seed and for a fixed number of inputs."""

import shutil

from .. import fuzzers
from .tally import Tally

INPUTS = 2000


def _briefly(target: fuzzers.Target) -> None:
    corpus = target.results / "brief"
    shutil.rmtree(corpus, ignore_errors=True)
    print(fuzzers.fuzz(target, corpus, "-seed=1", f"-runs={INPUTS}"), flush=True)


def test(tally: Tally) -> None:
    targets = list(fuzzers.TARGETS.values())
    if tally.check("building the fuzzers", lambda: fuzzers.build([t.program for t in targets])):
        for target in targets:
            tally.check(f"fuzzing {target.name}", lambda: _briefly(target))
