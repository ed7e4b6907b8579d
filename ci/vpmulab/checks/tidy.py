# SPDX-License-Identifier: MIT
"""Runs clang-tidy on the files that have changed since they last passed."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import cache
from ..arch import ARCHES
from ..host import BUILD, JOBS, REPO, LabError, run, say
from . import units

PASSED = BUILD / "clang-tidy"

# Warnings and code generation are GCC's business, and clang lacks many of its options for them.
KEPT_FLAGS = re.compile(r"[^-]|-[DIU]|-i|-std=|-nostdinc|--sysroot|-O|-march|-mcpu=cortex|-marm$"
                        r"|-mgeneral-regs-only|-ffreestanding|-fno-(builtin|exceptions|rtti)$")


def _check(unit: units.Unit) -> str:
    """Return the findings for one file."""
    flags = [flag for flag in unit.flags if KEPT_FLAGS.match(flag)]
    flags += [f"--target={arch.triplet}" for arch in ARCHES if arch.triplet in unit.compiler]
    if any(flag.startswith("--sysroot") for flag in flags):
        flags.append("--gcc-toolchain=/usr")  # The C++ library is the compiler's.
    name = unit.source.relative_to(REPO)
    configs = [config for folder in name.parents
               if (config := REPO / folder / ".clang-tidy").exists()]
    try:
        # With its comments, since NOLINT is one.
        text = run(unit.compiler, *unit.flags, "-w", "-E", "-C", "-dD", unit.source,
                   cwd=unit.folder)
        key = cache.digest([text, *flags, *configs])
        stamp = PASSED / name
        if not stamp.exists() or stamp.read_text() != key:
            say(f"clang-tidy {name}")
            run("clang-tidy-14", "--quiet", unit.source, "--", "-w", "-working-directory",
                unit.folder, *flags)
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.write_text(key)
    except LabError as error:
        return f"{error}\n"
    return ""


def check(sources: Sequence[Path]) -> None:
    known = units.find()
    findings = [f"{source} is in no build, so it can't be checked\n"
                for source in sources if source not in known]
    pool = ThreadPoolExecutor(JOBS)
    try:
        findings += pool.map(_check, [known[source] for source in sources if source in known])
    finally:
        pool.shutdown(cancel_futures=True)
    if any(findings):
        raise LabError("".join(findings))
