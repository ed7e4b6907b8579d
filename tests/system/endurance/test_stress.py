# SPDX-License-Identifier: MIT
"""Dom0 works on four busy guests while two CPUs really run at once (docs/contributing/soak.md).

The script stops at a command that fails, and at a guest that hangs or ends by itself.
"""

import json
import os
import re
from collections import Counter

import pytest

from matrix import by_default
from vpmulab.endurance import soak, stress

SECONDS = round(60 * float(os.environ.get("VPMU_STRESS_MINUTES", 0)))
INCREMENTS = 20 * 500
DUMP = "'d' pressed"
LINUXS_OWN = "vmemmap_populate"  # Debian's 6.1 warns there on stock Xen too.


@pytest.fixture(scope="module", params=by_default("credit", ["credit", "credit2"]))
def outcome(request):
    return stress.run(SECONDS, request.param)


def said(outcome, kind, planted=False):
    return [words for when, words in outcome.events[kind] if (when == "planted") == planted]


def in_each_round(outcome, kind):
    rounds = {event.round for event in outcome.events["recorded"]}
    assert rounds
    assert {event.round for event in outcome.events[kind]} == rounds
    return said(outcome, kind)


def lives(outcome, *names):
    return {int(domid) for name, domid in in_each_round(outcome, "alive") if name in names}


def latest(outcome, domid, figure):
    return int(re.findall(rf"value {figure} (\d+)", outcome.console.domain(domid))[-1])


def test_it_lasts_as_long_as_asked(outcome):
    [[seconds]] = said(outcome, "lasted")
    print(int(seconds) * stress.SLOWDOWN, "seconds;",
          {kind: len(said(outcome, kind)) for kind in outcome.events})
    assert int(seconds) * stress.SLOWDOWN >= SECONDS


def test_bare_metal_guests_count_exactly_and_keep_their_timers_until_released(outcome):
    released = {int(domid) for _, domid in in_each_round(outcome, "released")}
    counting = lives(outcome, "rotating", "direct")
    print(sum(latest(outcome, domid, "rounds") for domid in counting), "rounds of counts")
    for domid in counting:
        verdicts = re.findall(r"^(?:check \S+ fail|error)", outcome.console.domain(domid), re.M)
        assert verdicts == ["check restless.counts_exactly fail"] * (domid in released), domid


def test_the_hostile_guest_is_at_work(outcome):
    totals = Counter()
    for domid in lives(outcome, "hostile"):
        assert not re.search(r"^(check|error)", outcome.console.domain(domid), re.M)
        totals.update({figure: latest(outcome, domid, figure)
                       for figure in ("accesses", "interrupts", "uncleared")})
    print(totals)
    assert min(totals.values()) > 0


def test_linux_counts_exactly_and_samples_on_two_vcpus(outcome):
    for vcpus, samples, *counts in in_each_round(outcome, "linux"):
        assert (vcpus, counts) == ("2", [str(INCREMENTS)] * 3)
        assert int(samples) > 0


def test_live_assignments_are_in_force_in_their_modes(outcome):
    for physical, rate, *shown in in_each_round(outcome, "assigned"):
        rotating, direct = map(json.loads, shown)
        assert rotating["live"]["physical"] == int(physical)
        assert (direct["live"]["max_irq_rate"], direct["live"]["direct"]) == (int(rate), True)
        assert any(counter["estimated"] for counter in rotating["vcpus"][0]["counters"])


def test_each_break_pauses_its_guest(outcome):
    for result, state in in_each_round(outcome, "broke"):
        assert json.loads(result)["counted"] >= 1_000_000
        assert "p" in state


def test_every_domain_is_moved(outcome):
    moves = Counter()
    for count, _, uuid in in_each_round(outcome, "moved"):
        moves[uuid] += int(count)
    print(moves.total(), "moves")
    assert len(moves) == len(["dom0", "web", *stress.GUESTS])


def test_a_released_guest_counts_again_after_a_reboot(outcome):
    for when, (name, before) in outcome.events["released"]:
        assert (when, [name]) in outcome.events["rebooted"]
        assert any(event.round == when and event.words[0] == name and event.words[1] != before
                   for event in outcome.events["alive"])


def test_the_sampler_accounts_for_every_sample(outcome):
    totals = Counter()
    for text, in in_each_round(outcome, "recorded"):
        result = json.loads(text)
        assert result["taken"] == result["written"] + result["lost"]
        assert result["taken"] > result["timer"] > 0  # The direct guest leaves it only the timer.
        totals.update({name: result[name] for name in ("taken", "timer", "lost")})
    print(totals)


def test_no_kernel_has_a_complaint(outcome):
    assert soak.complaints(outcome.console.xen.partition(DUMP)[0]) == []
    lines = map(" ".join, said(outcome, "complaint"))
    assert [line for line in lines if LINUXS_OWN not in line] == []


def test_the_checks_notice_planted_faults(outcome):
    assert said(outcome, "hung", planted=True) == [["hostile"]]
    assert [words[-1] for words in said(outcome, "complaint", planted=True)] == ["planted"]
    assert soak.complaints(outcome.console.xen)
