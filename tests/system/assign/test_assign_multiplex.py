# SPDX-License-Identifier: MIT
"""Twelve virtual counters on three physical ones."""

import json
import re

import pytest

from vpmulab.builds.xen import Variant
from vpmulab.guests import assignment, perf

VIRTUAL, PHYSICAL = 12, 3
ROUNDS = 13  # Just over a second.
ASSIGN = f"vpmuctl assign web --counters {VIRTUAL} --physical {PHYSICAL}"
STAT = f"guest-run web perf stat -e {','.join(['instructions:u'] * VIRTUAL)}"
READ = "vpmuctl counters web --read"
RUNS = ["alone", "with a neighbour"]


def measure(name):
    return {f"{name}: reset": f"{ASSIGN} --live",
            f"{name}: stat": f"{STAT} workload web {ROUNDS}",
            f"{name}: show": "vpmuctl show web --json"}


@pytest.fixture(scope="module")
def outputs():
    return assignment.run({
        "start": f"{ASSIGN} --config; vpmuctl assign db --counters 6 --config; "
                 "virsh start web; virsh start db; guest-run db true",
        "probe": assignment.probe("web"),
        **measure("alone"),
        "trap": "guest-run web sh -c '/usr/bin/trap || kill -l $?'",
        "table": "vpmuctl show web",
        "busy": "guest-run db perf stat -e instructions:u,cycles:u workload db 1000000 &",
        "busy pid": "busy=$!",
        **measure("with a neighbour"),
        "pause": f"{STAT} workload web 5 >/tmp/stat 2>&1 & sleep 0.3; virsh suspend web",
        "paused": READ,
        "still paused": f"sleep 0.3; {READ}",
        "resume": "kill $busy; virsh resume web; wait $!",
        "across the pause": "cat /tmp/stat",
        "intervals": f"{STAT} -I 7 -x, workload web 3",
    }, Variant.DEBUG)


def assert_within_two_percent(stat, rounds):
    assert [count for _, count in perf.counts(stat)] == pytest.approx(
        [rounds * perf.WEB.instructions] * VIRTUAL, rel=0.02)
    assert "%)" not in stat  # perf's mark on a count that Linux has scaled itself.


def test_guest_finds_more_counters_than_the_host_has(outputs):
    assert assignment.event_counters(outputs["probe"]) == VIRTUAL


def test_guest_still_gets_its_own_breakpoints(outputs):
    assert "TRAP" in outputs["trap"].split()


def test_counts_are_exact_while_few_counters_are_active(outputs):
    assert assignment.is_exact(outputs["probe"])


@pytest.mark.parametrize("run", RUNS)
def test_estimates_are_within_two_percent(outputs, run):
    assert_within_two_percent(outputs[f"{run}: stat"], ROUNDS)


def test_neighbour_did_take_the_cpu(outputs):
    assert perf.world_switches(outputs["with a neighbour: stat"]) >= 50


@pytest.mark.parametrize("run", RUNS)
def test_counters_take_fair_turns(outputs, run):
    [vcpu] = json.loads(outputs[f"{run}: show"])["vcpus"]
    assert vcpu["peak_physical"] == PHYSICAL
    rotating = [counter for counter in vcpu["counters"] if counter["counter"] != "cycles"]
    assert len(rotating) == VIRTUAL
    for counter in rotating:
        assert counter["estimated"]
        assert 0.23 <= counter["share"] <= 0.27


def test_table_marks_the_estimates(outputs):
    assert len(re.findall(r"% +estimated$", outputs["table"], re.MULTILINE)) == VIRTUAL


def test_paused_guest_gains_nothing(outputs):
    assert outputs["still paused"] == outputs["paused"]
    assert_within_two_percent(outputs["across the pause"], 5)
    # The pause did fall inside the measurement.
    elapsed = float(re.search(r"([\d.]+) seconds time elapsed", outputs["across the pause"])[1])
    assert elapsed > 0.3 + 5 * perf.WEB.instructions / 1e9


def test_counts_never_go_backwards(outputs):
    # Linux would take a step back for a wrap, and report nearly 2^32 events.
    gains = [int(gain) for gain in re.findall(r"^ *[\d.]+,(\d+),", outputs["intervals"], re.M)]
    assert len(gains) >= 20 * VIRTUAL
    assert max(gains) < perf.WEB.instructions
