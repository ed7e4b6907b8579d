# SPDX-License-Identifier: MIT
"""Linux's own PMU drivers on each SPARC target. On the Niagaras it is a modified guest."""

import signal

import pytest

from vpmulab import demo_sparc, loop
from vpmulab.sparc_boards import BOARDS

STEPS = {
    "peek": "loop peek || echo status $?",
    "cycles": "loop sample cycles:u",
}
# Niagara-1 counts instructions in one half only.
BOTH_HALVES = {"both": "loop count cycles:u instructions:u"}


@pytest.fixture(scope="module", params=BOARDS)
def run(request):
    steps = STEPS | ({} if request.param == "niagara1" else BOTH_HALVES)
    return demo_sparc.measure(BOARDS[request.param], steps)


def test_loop_is_counted_and_sampled(run):
    assert [claim for claim, holds in run.checks().items() if not holds] == [], run


def test_only_the_modified_guest_says_so(run):
    assert ("MODIFIED GUEST" in run.outputs["boot"]) == (run.driver != "ultra3")
    assert run.board.modified == (run.driver != "ultra3")


def test_cycles_are_sampled_too(run):
    assert run.outputs["cycles"] == run.outputs["sample"]


def test_every_half_that_can_count_does(run):
    counts = ([run.count("both", event) for event in ("cycles:u", "instructions:u")]
              if run.driver != "niagara" else [run.count("user", "instructions:u")])
    assert counts == pytest.approx([loop.LENGTH] * len(counts), abs=loop.TOLERANCE)


def test_user_mode_read_of_pic_traps_to_linux(run):
    assert run.outputs["peek"].endswith(f"status {128 + signal.SIGILL}\n")
