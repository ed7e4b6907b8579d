# SPDX-License-Identifier: MIT
"""Unmodified Linux, its own PMU drivers and perf, on each PowerPC target."""

from collections import namedtuple
from dataclasses import replace

import pytest

from matrix import by_default
from vpmulab.boards import boot
from vpmulab.boards.ppc import BOARDS
from vpmulab.guests import linux, loop, perf

# Linux's name for the driver that it picks.
DRIVERS = {"power8": "POWER8", "power9": "POWER9", "ppc970": "PPC970/FX/MP",
           "mpc7450": "MPC7450 family", "e500": "e500 family"}
LONG_MILLIONS = 4400

Run = namedtuple("Run", "target outputs results vcpu")


@pytest.fixture(scope="module", params=by_default("power9 mpc7450", list(DRIVERS)))
def run(request):
    board = BOARDS[request.param]
    steps = {**loop.STEPS, "long": f"perf stat -e instructions:u loop {LONG_MILLIONS} c"}
    with boot.start(board, linux.script(steps)) as machine:
        machine.wait_for(linux.DONE)
        outputs = linux.outputs(machine.console)
        return Run(request.param, outputs, loop.Results.parse(outputs, board.arch),
                   machine.qmp("query-vpmu-vcpu", vcpu=0))


def test_linux_picks_the_cpus_own_driver(run):
    assert f"{DRIVERS[run.target]} performance monitor" in run.outputs["driver"]


def test_loop_is_counted_and_sampled(run):
    assert [claim for claim, holds in run.results.checks().items() if not holds] == [], run.results


def test_cycles_are_the_loops_too(run):
    assert perf.count(run.outputs["user"], "cycles:u") == pytest.approx(loop.LENGTH,
                                                                        abs=loop.TOLERANCE)


def test_vpmu_raised_the_interrupts(run):
    assert run.vcpu["interrupts"] >= loop.LENGTH // loop.PERIOD


def test_count_passes_32_bits(run):
    length = LONG_MILLIONS * 1_000_000
    assert length > 1 << 32
    assert perf.count(run.outputs["long"], "instructions:u") == pytest.approx(length,
                                                                              abs=loop.TOLERANCE)


@pytest.mark.parametrize("target, name", by_default(
    "mpc750", {"mpc7400": ("mpc7400", "7400"), "mpc750": ("mpc750", "740/750")}))
def test_linux_boots_where_it_has_no_driver(target, name):
    outputs = boot.outputs(BOARDS[target], {"cpu": "grep ^cpu /proc/cpuinfo",
                                            "stat": loop.STEPS["user"]})
    assert name in outputs["cpu"]
    assert outputs["stat"].count("<not supported>") == 2


def test_nothing_counts_until_counters_are_given():
    board = replace(BOARDS["mpc7450"], counters=None)
    with boot.start(board, linux.script({step: loop.STEPS[step]
                                         for step in ("driver", "user")})) as machine:
        machine.wait_for(linux.DONE)
        outputs = linux.outputs(machine.console)
        assert machine.qmp("query-vpmu")["state"] == "none"
    assert DRIVERS["mpc7450"] in outputs["driver"]
    assert perf.counts(outputs["user"]) == [("instructions:u", 0), ("cycles:u", 0)]
