# SPDX-License-Identifier: MIT
"""The bare-metal harness's verdicts, on every architecture."""

import re

import pytest

from vpmulab.arm.machine import ARMV7, Machine
from vpmulab.base.host import LabError
from vpmulab.guests.baremetal import build, guest, ppc, reports, sparc


def on_arm(machine, words):
    [report] = reports(guest(words, arch=machine.arch), machine)
    return report


def on_ppc(cpu, words):
    with ppc.start(cpu) as started:
        return started.run(words)


MACHINES = {"arm64": (on_arm, Machine()), "arm32": (on_arm, ARMV7), "ppc32": (on_ppc, "7450"),
            "ppc64": (on_ppc, "power9"), "sparc64": (sparc.report, "niagara2")}

each_target = pytest.mark.parametrize("target", build.TARGETS)


def obey(target, words):
    boot, machine = MACHINES[target]
    return boot(machine, words)


@each_target
def test_a_check_fails_if_it_mismatches_or_compares_nothing(target):
    report = obey(target, "selftest")
    assert report.passed == {"selftest.matches"}
    for name in ("compares_nothing", "only_reports", "measures_nothing"):
        assert report.failed.pop(f"selftest.{name}") == "compared=0"
    assert re.fullmatch(r"got=0x100000005 want=0x5 case=0x1 line=\d+ times=2",
                        report.failed.pop("selftest.mismatches"))
    assert (report.failed, report.values) == ({}, {"largest": 2**64 - 1, "smallest": 0})


@each_target
@pytest.mark.parametrize("word, cause", [("selftest.match", "no such setting, group or check"),
                                         ("seed=1x", "not a number")])
def test_a_bad_word_is_an_error(target, word, cause):
    with pytest.raises(LabError, match=f"said 'error {cause}: {word}'"):
        obey(target, f"selftest.matches {word}")


def test_a_target_is_not_rebuilt_for_anothers_sources():
    def built_from(name):
        return {target for target in build.TARGETS if build.SOURCE / name in build.sources(target)}

    assert built_from("harness/check.cpp") == set(MACHINES)
    assert built_from("ppc/main.cpp") == {"ppc32", "ppc64"}
    assert built_from("arm/arm32/entry.S") == {"arm32"}
    assert built_from("README.md") == set()
