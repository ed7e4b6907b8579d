# SPDX-License-Identifier: MIT
"""The strict emulator itself, without Xen. tests/system/baremetal holds it to the architecture."""

from dataclasses import replace

import pytest

from matrix import by_default
from vpmulab.arm.machine import ARMV7, Machine, Strict
from vpmulab.base.host import LabError
from vpmulab.guests.baremetal import guest, reports

CPUS = {"cortex-a57": Machine(gic=2), "max": Machine("max", gic=2), "cortex-a15": ARMV7,
        "max32": replace(ARMV7, cpu="max")}
A57 = CPUS["cortex-a57"]
each_width = pytest.mark.parametrize("machine", by_default("cortex-a57 cortex-a15", CPUS))

SW_INCR, INSTRUCTIONS, CYCLES, CHAIN = 0x00, 0x08, 0x11, 0x1e
MODELLED = {0x03, 0x04, 0x10, 0x12, 0x13}
NOT_ON_A15 = {0x0c, 0x21, 0x22}
DONE, UNDEFINED = 0, 1


def run(words, machine, **options):
    [report] = reports(guest(words, arch=machine.arch), replace(machine, strict=Strict(**options)))
    assert (report.failed, report.inapplicable) == ({}, {})
    return report


def assert_passes(group, checks, machine, **options):
    names = [f"{group}.{check}" for check in checks.split()]
    report = run(" ".join(names), machine, **options)
    assert report.passed == set(names)
    return report.values


@each_width
def test_counts_and_interrupts_are_exact_on_each_cpu(machine):
    assert_passes("emulator", "interrupts_on_the_event counts_parts_of_blocks stops_in_sleep "
                  "two_cpus_count_apart", replace(machine, cpus=2))


@each_width
def test_the_models_follow_the_code(machine):
    assert_passes("emulator", "cache branches", machine)


def test_parallel_cpus_overflow_without_a_prompt():
    assert_passes("emulator", "two_cpus_overflow_apart", replace(A57, cpus=2, icount=False))


@pytest.mark.parametrize("machine, events", [
    (A57, {SW_INCR, INSTRUCTIONS, CYCLES, CHAIN} | MODELLED | NOT_ON_A15),
    (ARMV7, {SW_INCR, INSTRUCTIONS, CYCLES} | MODELLED),
    (replace(A57, icount=False), {SW_INCR, CYCLES, CHAIN})], ids=["pmuv3", "pmuv2", "real-time"])
def test_pmceid_lists_what_counts(machine, events):
    values = run("emulator.advertises", machine).values
    assert values["pmceid1"] << 32 | values["pmceid0"] == sum(1 << event for event in events)


@pytest.mark.parametrize("cpu, options, fate", [
    ("cortex-a57", {}, "undefined"), ("cortex-a57", {"ignores_absent": True}, "ignored"),
    ("max", {}, "trapped"), ("cortex-a15", {}, "undefined"), ("max32", {}, "undefined")])
def test_hpmn_reserves_counters(cpu, options, fate):
    values = assert_passes("el2", "hides_reserved_bits keeps_reserved_counts enables_each_part",
                           replace(CPUS[cpu], el2=True), **options)
    assert [name for name, count in values.items() if count] == [f"reserved_{fate}"]


@pytest.mark.parametrize("machine", by_default("cortex-a57 max32", CPUS))
def test_tpm_and_tpmcr_trap_what_pmuserenr_lets_through(machine):
    assert_passes("el2", "traps traps_register_pairs", replace(machine, el2=True))


def test_skid_delays_the_interrupt_by_up_to_so_many_instructions():
    exact = assert_passes("emulator", "latency", A57)
    assert exact["least_latency"] == exact["most_latency"]
    assert assert_passes("emulator", "latency", A57, skid=7) \
        == {**exact, "most_latency": exact["most_latency"] + 7}
    assert_passes("emulator", "skids_into_sleep", A57, skid=65535)


def test_reset_values_follow_the_seed():
    def values(**options):
        return assert_passes("power_on", "registers", A57, **options)

    assert set(values(seed=1).values()) == {0}
    first, again, *others = (values(seed=seed, random_reset=True) for seed in (1, 1, 2, 3))
    assert first == again
    assert all(len({each[name] for each in (first, *others)}) > 1 for name in first)


@each_width
def test_late_events_are_bounded_and_tallied(machine):
    def figures(**options):
        return assert_passes("el2", "late_events", replace(machine, el2=True), **options)

    assert figures()["late_events"] == 0
    first, other = figures(late_events=3), figures(late_events=3, seed=1)
    assert first["most_late_events"] == other["most_late_events"] == 3
    assert first["late_events"] != other["late_events"]


def test_late_events_outrun_a_brief_entry_unless_it_stops_the_counter():
    """400 entries find the counter running, or 200 do and stop it. Each owes it 50 on average."""
    values = run("el2.late_events_in_a_hurry", replace(A57, el2=True), late_events=100).values
    assert 0 < values["landed_if_running"] < 400
    assert values["landed_if_stopped"] == pytest.approx(200 * 50, rel=0.15)


@pytest.mark.parametrize("ignores, result", [(False, UNDEFINED), (True, DONE)])
def test_an_absent_counter_is_undefined_unless_the_core_ignores_it(ignores, result):
    assert assert_passes("emulator", "absent_counter", A57, ignores_absent=ignores) \
        == {"absent_read": result, "absent_write": result}


@pytest.mark.parametrize("cpu, options, cause", [
    ("max", {"ignores_absent": True}, "needs a CPU without FEAT_FGT"),
    ("cortex-a57", {"skid": 65536}, "strict.skid")])
def test_an_option_that_would_not_work_is_refused(cpu, options, cause):
    with pytest.raises(LabError, match=f"failed with status 1:\n.*{cause}"):
        run("power_on", CPUS[cpu], **options)
