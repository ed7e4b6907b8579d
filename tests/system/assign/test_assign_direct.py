# SPDX-License-Identifier: MIT
"""A guest that is assigned direct mode: its own perf, and what the host can still do to it."""

import json

import pytest

from vpmulab.arm.machine import Machine
from vpmulab.guests import assignment, perf, recording

COUNTERS = 4  # Fewer than the CPU has.
ASSIGN = f"vpmuctl assign web --counters {COUNTERS} --direct"
SHOW = "vpmuctl show web --json"
INTERRUPTS = f"guest-run web {perf.PMU_INTERRUPTS}"
SAMPLES = sum(perf.WEB.samples.values())


def refusal(command):
    return f"{command} || echo status $?"


@pytest.fixture(scope="module")
def outputs():
    return assignment.run({
        "start": f"{ASSIGN} --config; virsh start web",
        "stat": assignment.probe("web"),

        "before": SHOW,
        "interrupts before": INTERRUPTS,
        "record": f"guest-run web {perf.RECORD} -o /tmp/data workload web",
        "interrupts after": INTERRUPTS,
        "after": SHOW,
        "report": "guest-run web perf report -i /tmp/data --stdio --sort symbol -n",

        "rotation": refusal(f"{ASSIGN} --physical 2 --live --config"),
        "live rotation": refusal(f"vpmuctl assign web --counters {COUNTERS} --physical 2 --live"),
        "break": refusal("vpmuctl break web --after 1M --timeout 1"),
        "refused": SHOW,

        "deny": f"{ASSIGN} --deny instructions --live",
        "host record": f"{recording.RECORD} -d web -- sh -c 'guest-run web perf stat "
                       "-e instructions:u,cycles:u workload web >/tmp/stat 2>&1'; "
                       f"{recording.EXPORT}",
        "denied stat": "cat /tmp/stat",
    }, machine=Machine("max"))


def traps(shown):
    [vcpu] = json.loads(shown)["vcpus"]
    return vcpu["traps"]


def test_guest_boots_in_direct_mode_and_counts_exactly(outputs):
    assert json.loads(outputs["before"])["live"]["direct"]
    assert assignment.event_counters(outputs["stat"]) == COUNTERS
    assert assignment.is_exact(outputs["stat"])
    assert assignment.is_exact(outputs["stat"], "cycles:u")


def test_guest_samples_by_its_pmu_interrupt(outputs):
    assert perf.sampled_event(outputs["report"]) == "cycles:u"
    assert perf.interrupts(outputs) == pytest.approx(SAMPLES, abs=2)
    taken = perf.samples(outputs["report"])
    for function, expected in perf.WEB.samples.items():
        assert taken[function] == pytest.approx(expected, abs=2)


def test_a_sample_takes_fewer_traps_than_the_handler_makes_accesses(outputs):
    # Of Linux's nine, three trap: the clearing of the flags, and PMCR's stop and start.
    taken = traps(outputs["after"]) - traps(outputs["before"])
    print(taken, "traps for", SAMPLES, "samples")
    assert 3 * SAMPLES <= taken < 9 * SAMPLES


def test_rotation_is_refused_and_changes_nothing(outputs):
    for step, status in [("rotation", 5), ("live rotation", 11)]:
        assert "cannot rotate" in outputs[step] and f"status {status}" in outputs[step]
    before, after = (json.loads(outputs[step]) for step in ("before", "refused"))
    assert after["live"] == after["next_boot"] == before["live"]


def test_break_is_refused(outputs):
    assert "direct mode" in outputs["break"] and "status 11" in outputs["break"]


def test_denied_event_counts_nothing_and_the_other_stays_exact(outputs):
    assert perf.count(outputs["denied stat"], "instructions:u") == 0
    assert assignment.is_exact(outputs["denied stat"], "cycles:u")


def test_host_samples_the_guest_by_its_timer(outputs):
    name = recording.guest_functions("workload")
    events = [sample.event for sample in recording.read(outputs["host record"]).samples
              if name(sample.addresses[0]) in perf.WEB.functions]
    assert set(events) == {"timer"}
    # The default is 10 kHz.
    assert len(events) == pytest.approx(perf.WEB.instructions / 1e5, rel=0.1)
