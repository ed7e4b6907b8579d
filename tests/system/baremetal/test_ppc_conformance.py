# SPDX-License-Identifier: MIT
"""The bare-metal PowerPC guest's checks on every CPU, and the host's controls as it sees them."""

import pytest

from vpmulab.guests.baremetal.ppc import CPUS, start

INSTRUCTIONS, CYCLES = 2, 1
SWITCHES = 100

G3_AND_G4 = ["750", "7400", "7410"]
MPC7450 = ["7450", "7455", "7457", "7447a", "7448"]
PPC970 = ["970", "970fx", "970mp"]
POWER = ["power8", "power8e", "power8nvl", "power9"]
E500 = ["e500v1", "e500v2", "e500mc", "e5500"]
HWPMC = MPC7450 + PPC970 + POWER + E500
PERFMON = G3_AND_G4 + MPC7450 + PPC970
ONE_OF_EACH = ["7450", "970mp", "power9", "e500mc"]

# Where each group must run.
GROUPS = {
    **dict.fromkeys(["reset", "registers", "counting", "interrupt", "access"], list(CPUS)),
    "time_base": [cpu for cpu in CPUS if cpu != "e500v1"],
    "hwpmc": HWPMC,
    "perfmon": PERFMON,
    "long": ONE_OF_EACH,
    "hostile": ["750", "7400", "e500v1", "power8", *ONE_OF_EACH],
}

# The drivers' checks that only some CPUs get, since a check that is left out says nothing.
ONLY_ON = {
    "hwpmc.gives_up_without_a_source": MPC7450 + PPC970 + POWER,
    "perfmon.extends_counts": MPC7450 + PPC970,
    "perfmon.breakpoint": MPC7450 + PPC970,
    "perfmon.overflows_in_silence": G3_AND_G4,
    "perfmon.functional_units": PPC970,
}


def conforming(guest, groups):
    report = guest.run(" ".join(groups))
    assert report.failed == {}
    assert {name.split(".")[0] for name in report.passed} == set(groups)
    return report


def counts(report):
    return [report.values[f"counter{n}"] for n in range(4)]


def work(guest):
    """What each of the first four counters gains by a loop, and the length of that loop."""
    before = counts(guest.run("host.show"))
    report = guest.run("host.work")
    return [new - old for old, new in zip(before, counts(report))], report.values["worked"]


@pytest.mark.parametrize("cpu", CPUS)
def test_a_guest_gets_its_cpus_pmu(cpu):
    with start(cpu) as guest:
        report = conforming(guest, [group for group, cpus in GROUPS.items() if cpu in cpus])
        info = guest.qmp("query-vpmu")
    assert report.passed & set(ONLY_ON) == {name for name, cpus in ONLY_ON.items() if cpu in cpus}
    assert (info["cpu-id"], info["counters"]) == (report.values["pvr"], report.values["counters"])
    if cpu in GROUPS["long"]:
        assert report.values["long_count"] > 2**32


def test_the_checks_fail_where_nothing_counts():
    with start("7450", counters=None, max_irq_rate=None) as guest:
        conforming(guest, ["reset", "registers", "access"])
        report = guest.run("counting hwpmc perfmon")
    assert report.passed == set()


@pytest.mark.parametrize("cpu", ["power8", "power9", "970mp"])
def test_vcpus_that_share_the_counters_are_exact_and_isolated(cpu):
    with start(cpu, vcpus=2) as guest:
        report = conforming(guest, ["cpus"])
        switches = [guest.qmp("query-vpmu-vcpu", vcpu=n)["switches"] for n in range(2)]
    assert ("cpus.alert_survives_switches" in report.passed) == (cpu in POWER)
    assert min(switches) >= SWITCHES


@pytest.mark.parametrize("cpu", ONE_OF_EACH)
def test_a_reset_clears_the_pmu_and_keeps_the_assignment(cpu):
    with start(cpu) as guest:
        assert all(counts(guest.run("host.fill")))
        guest.qmp("system_reset")
        guest.await_start()
        conforming(guest, ["reset"])
        assert guest.run("interrupt.freezes").passed == {"interrupt.freezes"}


@pytest.mark.parametrize("cpu", ONE_OF_EACH)
def test_the_interrupt_rate_is_limited_and_the_count_is_not(cpu):
    rate = 1000
    with start(cpu) as guest:
        free = guest.run("host.sample").values
        assert guest.qmp("query-vpmu-vcpu", vcpu=0)["delayed-interrupts"] == 0
        guest.qmp("vpmu-set-policy", counters=CPUS[cpu][1], max_irq_rate=rate)
        limited = guest.run("host.sample").values
        assert guest.qmp("query-vpmu-vcpu", vcpu=0)["delayed-interrupts"] > 0
    assert free["interrupts"] == free["worked"] // free["period"]
    allowed = rate * limited["worked"] / 1e9
    assert 0.9 * allowed <= limited["interrupts"] <= allowed + rate / 64 + 1
    assert free["counter1"] == limited["counter1"] == free["worked"]


@pytest.mark.parametrize("cpu", ONE_OF_EACH)
def test_four_counters_rotate_on_two(cpu):
    with start(cpu, counters=2) as guest:
        guest.run("host.start")
        gained, worked = work(guest)
        stats = guest.qmp("query-vpmu-vcpu", vcpu=0)
    assert gained == pytest.approx([worked] * 4, rel=0.03)
    assert stats["peak-physical"] == 2
    for counter in stats["counters"][:4]:
        assert counter["estimated"]
        assert counter["measured-ns"] == pytest.approx(counter["active-ns"] / 2, rel=0.1)


def test_counters_that_may_rotate_but_never_wait_are_exact():
    with start("7450", counters=4) as guest:
        guest.run("host.start")
        gained, worked = work(guest)
        stats = guest.qmp("query-vpmu-vcpu", vcpu=0)
    assert gained == [worked] * 4
    assert not any(counter["estimated"] for counter in stats["counters"])


@pytest.mark.parametrize("cpu", ONE_OF_EACH)
def test_the_host_stops_clears_writes_reads_and_starts(cpu):
    def control(**actions):
        return [each["value"] for each in guest.qmp("vpmu-control", vcpu=0, **actions)][:4]

    with start(cpu) as guest:
        guest.run("host.start")
        gained, worked = work(guest)
        assert gained == control(stop=True, read=True) == [worked] * 4
        guest.run("host.start")  # The guest can't undo the stop.
        assert work(guest)[0] == [0] * 4

        control(write=[{"counter": 0, "value": 5}])
        assert control(clear=True, write=[{"counter": 1, "value": 77}], read=True,
                       start=True) == [0, 77, 0, 0]
        assert counts(guest.run("host.work")) == [worked, worked + 77, worked, worked]


@pytest.mark.parametrize("cpu", ONE_OF_EACH)
def test_the_filter_and_a_release_reach_a_running_guest(cpu):
    counters = CPUS[cpu][1]
    with start(cpu, deny=[CYCLES]) as guest:
        guest.run("host.start")
        gained, worked = work(guest)
        assert gained == [worked, 0, worked, 0]
        stats = guest.qmp("query-vpmu-vcpu", vcpu=0)["counters"][:4]
        assert [(each["event"], each["denied"]) for each in stats] \
            == [(INSTRUCTIONS, False), (CYCLES, True)] * 2

        guest.qmp("vpmu-set-policy", counters=counters, allow=[CYCLES])
        assert work(guest)[0] == [0, worked, 0, worked]
        guest.qmp("vpmu-release")
        assert work(guest)[0] == [0] * 4
        guest.qmp("vpmu-set-policy", counters=counters)
        assert work(guest)[0] == [worked] * 4
