# SPDX-License-Identifier: MIT
"""Builds the libFuzzer targets of tests/fuzz, and runs them."""

import os
import re
import resource
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import fuzz_seeds
from .host import BUILD, JOBS, REPO, LabError, Word, run, tail
from .xen import ccache_environment

SOURCE = REPO / "tests/fuzz"
FOLDER = BUILD / "fuzz"
RESULTS = BUILD / "fuzz-results"

# Clang 14's sanitizers have fixed places in memory, which wide address randomisation collides with.
FIXED_ADDRESSES = ["setarch", "-R"]


@dataclass(frozen=True)
class Target:
    name: str
    folder: str
    seeds: fuzz_seeds.Maker = fuzz_seeds.choices
    longest_input: int = 1024

    @property
    def program(self) -> Path:
        return FOLDER / "tests/fuzz" / self.folder / f"fuzz-{self.name}"

    @property
    def results(self) -> Path:
        return RESULTS / self.name


TARGETS = {target.name: target for target in [
    Target("arm", "library"),
    Target("ppc", "library"),
    Target("sparc", "library"),
    Target("hypercall", "xen"),
    Target("qmp", "qemu"),
    Target("recording", "tools", fuzz_seeds.recordings, 4096),
    Target("symbols", "tools", fuzz_seeds.symbol_files, 4096),
]}


def configure() -> None:
    if (FOLDER / "build.ninja").exists():
        run("ninja", "-C", FOLDER, "build.ninja", env=ccache_environment())
        return
    shutil.rmtree(FOLDER, ignore_errors=True)  # What an interrupted set-up left.
    run("meson", "setup", "-Dfuzz=true", "-Dtests=false", "-Doptimization=1", "-Ddebug=false",
        "-Db_staticpic=false", FOLDER, REPO,
        env={**ccache_environment(), "CC": "clang-14", "CXX": "clang++-14"})


def build(programs: Sequence[Path]) -> None:
    configure()
    run("ninja", "-C", FOLDER, f"-j{JOBS}", *(program.relative_to(FOLDER) for program in programs),
        env=ccache_environment())


def fuzz(target: Target, corpus: Path, *limits: Word) -> str:
    """Run the past findings and the seeds, and go on from there. Return a line of figures."""
    seeds, log = target.results / "seeds", target.results / "log"
    shutil.rmtree(seeds, ignore_errors=True)
    for folder in (seeds, corpus):
        folder.mkdir(parents=True, exist_ok=True)
    target.seeds(seeds)
    for finding in SOURCE.glob(f"findings/{target.name}-*"):
        shutil.copy(finding, seeds)
    spent = _cpu_seconds()
    with log.open("w") as output:
        status = subprocess.call(
            [*FIXED_ADDRESSES, target.program, corpus, seeds, *limits, "-timeout=25", "-reload=0",
             f"-max_len={target.longest_input}", f"-artifact_prefix={target.results}/"],
            env={**os.environ, "UBSAN_OPTIONS": "print_stacktrace=1"},
            stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    if status != 0:
        raise LabError(_finding(target, text))
    [(runs, seconds)] = re.findall(r"^Done (\d+) runs in (\d+) second", text, re.MULTILINE)
    [(edges, features)] = re.findall(r"DONE +cov: (\d+) ft: (\d+)", text)
    return (f"{target.name}: clean after {seconds} s ({_cpu_seconds() - spent:.0f} s of CPU) and "
            f"{int(runs):,} inputs; {int(edges):,} edges, {int(features):,} features")


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _finding(target: Target, log: str) -> str:
    report = re.split(r"^(?:#\d+\t|\tNEW_FUNC).*\n", log, flags=re.MULTILINE)[-1]
    message = f"{target.name} failed:\n{tail(report, 120)}"
    if saved := re.search(r"Test unit written to (.*)", log):
        command = shlex.join([*FIXED_ADDRESSES, str(target.program), saved[1]])
        message += (f"\n\nTo reproduce it:\n    {command}\nOnce it is fixed, keep that input as "
                    f"tests/fuzz/findings/{target.name}-CAUSE, which every run then repeats.")
    return message
