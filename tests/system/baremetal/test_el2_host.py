# SPDX-License-Identifier: MIT
"""examples/el2-host, run as its reader runs it, gives two guests on one CPU the architecture."""

import re
import shutil

import pytest

from conformance import assert_conforms
from matrix import by_default
from vpmulab.base import ccache
from vpmulab.base.arch import ARM64
from vpmulab.base.host import JOBS, REPO, LabError, run
from vpmulab.builds import strict
from vpmulab.guests.baremetal.arm import image
from vpmulab.guests.baremetal.report import parse

EXAMPLE = REPO / "examples/el2-host"
COUNTERS = {"guest 1": 6, "guest 2": 4}
SWITCHES = 10  # As in the Makefile's words.
RATE_LIMIT = "xen.held_line_is_limited"  # Despite its group, it suits any host.

# What to take out of pmu.c, what the guests then run, and what must be said. A missing timer would
# not show: each world switch also raises a delayed line, and this host's turns are under 1 ms.
FAULTS = {
    "no-unload": ("do_work(vcpu, vpmu_vcpu_unload(vcpu->pmu, /*idle=*/vcpu->waiting));",
                  "switching", r"^vpmu_vcpu_load: "),
    "no-line": ("vgic_set_line(vcpu, IRQ_PMU, vpmu_vcpu_line(vcpu->pmu));",
                "interrupt.raised_by_flag", r"interrupt.raised_by_flag fail"),
    "no-resample": ("do_work(vcpu, vpmu_vcpu_resample(vcpu->pmu));",
                    RATE_LIMIT, r"xen.held_line_is_limited fail"),
}


def make(folder, out, *words):
    return run("timeout", "600", "make", "--silent", f"-j{JOBS}", "-C", folder, f"OUT={out}",
               f"GUEST={image(ARM64)}", *words, env=ccache.environment())


def said_by(speaker, output):
    return "\n".join(re.findall(rf"^{speaker}: (.*)$", output, re.MULTILINE))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    out = tmp_path_factory.mktemp("el2-host")
    make(EXAMPLE, out)
    return out


def test_it_is_under_600_lines():
    assert sum(len(file.read_text().splitlines()) for file in EXAMPLE.iterdir()) < 600


def test_both_guests_conform_while_they_are_switched(built):
    output = make(EXAMPLE, built, "run")
    turns = int(re.match(r"world switches: (\d+)\n", said_by("host", output))[1]) // 2
    for name, counters in COUNTERS.items():
        report = parse(said_by(name, output))
        assert_conforms(report, "leak registers access counting interrupt switching", counters)
        assert not report.inapplicable
        # Each loop was counted exactly, across at least so many jumps in the time.
        assert report.values["kernel_switches"] >= SWITCHES
        assert report.values["user_switches"] >= SWITCHES
        # The host confirms that the jumps were world switches.
        assert turns >= 2 * 256 // counters * SWITCHES


@pytest.mark.parametrize("cpu", by_default("max", ["max", "neoverse-n1"]))
def test_exceptions_and_the_limit_on_interrupts(built, cpu):
    output = make(EXAMPLE, built, "run", f"CPU={cpu}", f"WORDS=handler {RATE_LIMIT}")
    for name, counters in COUNTERS.items():
        assert_conforms(parse(said_by(name, output)), "handler xen", counters)


@pytest.mark.full
def test_on_the_strict_emulator(built):
    output = make(EXAMPLE, built, "run", "CPU=max",
                  f"QEMU={strict.binary()} -global strict.skid=100 -global strict.random-reset=on")
    for name, counters in COUNTERS.items():
        assert_conforms(parse(said_by(name, output)),
                        "leak registers access counting interrupt switching", counters)


@pytest.mark.parametrize("statement, words, complaint", by_default("no-unload", FAULTS))
def test_a_missing_step_is_noticed(built, tmp_path, statement, words, complaint):
    example = shutil.copytree(EXAMPLE, tmp_path / "example")
    shutil.copytree(built / "vpmu", tmp_path / "out/vpmu", ignore=shutil.ignore_patterns("*.d"))
    port = (example / "pmu.c").read_text()
    assert port.count(statement) == 1
    (example / "pmu.c").write_text(port.replace(statement, "(void)vcpu;"))
    with pytest.raises(LabError):
        make(example, tmp_path / "out", "run", f"TOP={REPO}", f"WORDS={words}")
    output = (tmp_path / "out/log").read_text()
    assert re.search(complaint, output, re.MULTILINE), output
