# SPDX-License-Identifier: MIT
"""The privileged guest of guest/sparc, on QEMU's niagara machine."""

import pytest

from vpmulab import sparc_baremetal

GROUPS = "services access counting overflow oprofile"

each_cpu = pytest.mark.parametrize("pmu", sparc_baremetal.CPUS)


def assert_passed(report, groups):
    assert report.failed == {}
    assert {name.split(".")[0] for name in report.passed} == set(groups.split())


@each_cpu
def test_checks_pass_and_oprofile_gets_its_samples(pmu):
    report = sparc_baremetal.report(pmu, GROUPS)
    assert_passed(report, GROUPS)
    assert report.values["oprofile.samples"] == 30
    # Two for each sample, two to start and one to stop. Niagara-1 has no such call.
    assert report.values["oprofile.setperf_calls"] == (63 if pmu == "niagara2" else 0)


@each_cpu
def test_guest_without_counters_is_refused(pmu):
    assert_passed(sparc_baremetal.report(pmu, "unassigned", device="vpmu"), "unassigned")


def test_without_the_device_nothing_has_changed():
    assert_passed(sparc_baremetal.report("niagara2", "absent", device=None), "absent")
