# SPDX-License-Identifier: MIT
"""The bare-metal SPARC guest's checks, on QEMU's niagara machine."""

import subprocess

import pytest

from vpmulab.emulation import migration, process
from vpmulab.guests.baremetal import parse, sparc

GROUPS = "services access counting overflow oprofile"

each_cpu = pytest.mark.parametrize("pmu", sparc.CPUS)


def assert_passed(report, groups):
    assert report.failed == {}
    assert {name.split(".")[0] for name in report.passed} == set(groups.split())


@each_cpu
def test_checks_pass_and_oprofile_gets_its_samples(pmu):
    report = sparc.report(pmu, GROUPS)
    assert_passed(report, GROUPS)
    assert report.values["oprofile.samples"] == 30
    # Two for each sample, two to start and one to stop. Niagara-1 has no such call.
    assert report.values["oprofile.setperf_calls"] == (63 if pmu == "niagara2" else 0)


@each_cpu
def test_guest_without_counters_is_refused(pmu):
    assert_passed(sparc.report(pmu, "unassigned", device="vpmu"), "unassigned")


def test_without_the_device_nothing_has_changed():
    assert_passed(sparc.report("niagara2", "absent", device=None), "absent")


@each_cpu
def test_migration_keeps_the_count_the_api_group_and_a_waiting_interrupt(pmu, tmp_path):
    with sparc.command_line(pmu, "migration") as words, process.start(words) as source:
        source.wait_for("^value running")
        source.qmp("stop")
        with migration.migrated(source, words, tmp_path / "state") as destination:
            destination.qmp("cont")
            destination.send("x")
            destination.wait_for("^end$", timeout=120)
    assert_passed(parse(source.console.domain() + destination.console.domain()), "migration")


@pytest.mark.parametrize("device, options, cause", [
    ("vpmu,model=niagara3", [], "not 'niagara3'"),
    ("vpmu", ["-cpu", "TI-UltraSparc-IIi"], "PMU of TI-UltraSparc-IIi"),
])
def test_refusal_names_its_cause(device, options, cause):
    with sparc.command_line("niagara2", "", device) as words:
        done = subprocess.run([*words, *options], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert cause in done.stderr
