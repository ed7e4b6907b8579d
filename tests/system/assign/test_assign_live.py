# SPDX-License-Identifier: MIT
"""Changes to a running guest: the event filter, its counters' values, and release."""

import json

import pytest

from vpmulab.builds.xen import Variant
from vpmulab.guests import assignment, perf

ASSIGN = "vpmuctl assign web --counters 4"
READ = "vpmuctl counters web --read --json"
WORK = "guest-run web workload web"
EVENTS = "guest-run web ls /sys/bus/event_source/devices/armv8_cortex_a57/events"
BUS_ACCESS = "r19"
SELECT = (f"guest-run web perf stat -e {BUS_ACCESS}:u,r08:u true >/dev/null 2>&1; "
          "vpmuctl show web --json")

# Linux starts a count half-way to the overflow at bit 32, also in the 64-bit cycle counter.
LINUX_START = {0: 0x8000_0001, "cycles": 0xFFFF_FFFF_8000_0001}
ADDED = {0: 123_456_789, "cycles": 987_654_321}
WRITTEN = {counter: start + ADDED[counter] for counter, start in LINUX_START.items()}


def begin(perf_command):
    """Start perf over the whole guest, so that Linux leaves the counters alone until END."""
    return (f"guest-run web {perf_command} -a sh -c 'echo >/tmp/begun; cat /tmp/end' "
            ">/tmp/perf 2>&1 & guest-run web cat /tmp/begun")


END = "guest-run web sh -c 'echo >/tmp/end'; wait $!; cat /tmp/perf"
BEGIN_STAT = begin("perf stat -e instructions:u,cycles:u")


@pytest.fixture(scope="module")
def outputs():
    writes = ",".join(f"{counter}={value}" for counter, value in WRITTEN.items())
    return assignment.run({
        "start": f"{ASSIGN} --config; virsh start web; guest-run web mkfifo /tmp/begun /tmp/end",
        "events": EVENTS,

        "deny": f"{BEGIN_STAT}; {WORK}; {ASSIGN} --deny instructions --live",
        "denied": READ,
        "denied state": "vpmuctl show web --json",
        "work while denied": WORK,
        "still denied": READ,
        "allow": f"{ASSIGN} --allow instructions,cycles --live; {WORK}",
        "filtered stat": END,

        "stop": f"{ASSIGN} --replace --live; vpmuctl counters web --stop --clear; "
                f"{BEGIN_STAT}; {WORK}",
        "guest wrote": READ,
        "host wrote": f"vpmuctl counters web --write {writes} --read --json",
        "guest read": END,
        "cleared": "vpmuctl counters web --clear --read --start --json",
        "started": assignment.probe("web"),
        "boot log": "guest-run web dmesg -c",

        "record": f"guest-run web perf record -o /tmp/data -e cycles:u -c {perf.PERIOD} "
                  "workload web 8 >/tmp/record 2>&1 & "
                  "until vpmuctl show web --json | grep -q '\"interrupts\": *[1-9][0-9][0-9]'; "
                  "do sleep 0.05; done",
        "release": "vpmuctl release web --live; wait $!; cat /tmp/record",
        "released report": "guest-run web perf report -i /tmp/data --stdio --sort symbol -n",
        "released stat": assignment.probe("web"),
        "released state": "vpmuctl show web --json",
        "assigned again": f"{ASSIGN} --live; {assignment.probe('web')}",
        "kernel log": "guest-run web dmesg",

        "boot denied": f"{ASSIGN} --deny INST_RETIRED --live --config; virsh reboot web",
        "events denied": EVENTS,
        "new rate": f"{ASSIGN} --max-irq-rate 1000 --live >/dev/null; {SELECT}",
        "all events": f"vpmuctl assign web --events all --deny 0x100-0x3ff >/dev/null; {SELECT}",
        "reopened": f"{ASSIGN} --replace --live --config --json",
        "unseen": assignment.probe("web"),
        "sets": f"vpmuctl events --json instructions cache-misses {BUS_ACCESS}",
    }, Variant.DEBUG)


def values(output):
    [vcpu] = json.loads(output)["vcpus"]
    return {entry["counter"]: entry["value"] for entry in vcpu["counters"]}


def test_denied_event_stops_at_once_and_others_go_on(outputs):
    before, after = values(outputs["denied"]), values(outputs["still denied"])
    assert before[0] - LINUX_START[0] >= perf.WEB.instructions
    assert after[0] == before[0]
    assert after["cycles"] - before["cycles"] >= perf.WEB.instructions
    [vcpu] = json.loads(outputs["denied state"])["vcpus"]
    assert [counter["counter"] for counter in vcpu["counters"] if counter["denied"]] == [0]


def test_allowed_event_resumes(outputs):
    # Of three workloads one ran while denied. The guest's agent and shells add a little.
    for event, workloads in [("instructions:u", 2), ("cycles:u", 3)]:
        extra = perf.count(outputs["filtered stat"], event) - workloads * perf.WEB.instructions
        assert 0 <= extra < 3_000_000, event


def test_denied_event_is_absent_from_pmceid(outputs):
    offered, left = (set(outputs[step].split()) for step in ("events", "events denied"))
    assert offered - left == {"inst_retired"}


def closed(shown):
    [vcpu] = json.loads(shown)["vcpus"]
    return {counter["event"]["name"] for counter in vcpu["counters"] if counter["denied"]}


def test_shared_events_are_closed_until_asked_for_and_a_denial_stays(outputs):
    assert closed(outputs["new rate"]) == {"BUS_ACCESS", "INST_RETIRED"}
    assert "BUS_ACCESS, which is closed" in outputs["new rate"]
    assert closed(outputs["all events"]) == {"INST_RETIRED"}
    assert len(json.loads(outputs["all events"])["live"]["events"]) == 0x301
    assert [event["set"] for event in json.loads(outputs["sets"])["events"]] == \
        ["core", "basic", "all"]


def test_assign_says_that_an_event_closed_at_boot_needs_a_reboot(outputs):
    result = json.loads(outputs["reopened"])
    assert result["needs_boot"]
    assert any("INST_RETIRED closed" in note and "reboot" in note for note in result["notes"])
    assert "<not supported>      instructions:u" in outputs["unseen"]


def test_host_reads_what_the_guest_wrote(outputs):
    assert values(outputs["guest wrote"]) == {1: 0, 2: 0, 3: 0, **LINUX_START}


def test_host_and_guest_read_what_the_host_wrote(outputs):
    assert values(outputs["host wrote"]) == {1: 0, 2: 0, 3: 0, **WRITTEN}
    assert perf.counts(outputs["guest read"]) == [("instructions:u", ADDED[0]),
                                                  ("cycles:u", ADDED["cycles"])]


def test_cleared_counters_start_again(outputs):
    assert set(values(outputs["cleared"]).values()) == {0}
    assert assignment.is_exact(outputs["started"])


def test_guest_released_while_recording_runs_on(outputs):
    assert "lost the CPU" in outputs["release"]  # The workload's last words.
    taken = sum(perf.samples(outputs["released report"]).values())
    assert 100 <= taken < 0.9 * 8 * sum(perf.WEB.samples.values())
    for trouble in ("Oops", "WARNING", "nobody cared", "undefined instruction"):
        assert trouble not in outputs["kernel log"]


def test_released_guest_counts_nothing_until_assigned_again(outputs):
    assert json.loads(outputs["released state"])["pmu"] == "released"
    assert perf.counts(outputs["released stat"]) == [("instructions:u", 0), ("cycles:u", 0)]
    assert assignment.is_exact(outputs["assigned again"])
