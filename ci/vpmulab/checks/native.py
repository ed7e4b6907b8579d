# SPDX-License-Identifier: MIT
"""The build for this machine, under the sanitizers, whose tests need no virtual machine."""

import shutil
from pathlib import Path

from ..base import ccache
from ..base.host import BUILD, JOBS, REPO, run
from .tally import Tally

FOLDER = BUILD / "native"


def configure() -> None:
    if (FOLDER / "build.ninja").exists():
        run("ninja", "-C", FOLDER, "build.ninja", env=ccache.environment())
        return
    shutil.rmtree(FOLDER, ignore_errors=True)  # What an interrupted set-up left.
    run("meson", "setup", "-Db_sanitize=address,undefined", "-Doptimization=0",
        f"-Dcpp_args={['-fno-sanitize-recover=all', ccache.ANY_CLONE]}", FOLDER, REPO,
        env=ccache.environment())


def _build() -> None:
    configure()
    run("ninja", "-C", FOLDER, f"-j{JOBS}", "all", "meson-test-prereq", env=ccache.environment())


def vpmuctl() -> Path:
    configure()
    run("ninja", "-C", FOLDER, f"-j{JOBS}", "tools/vpmuctl", env=ccache.environment())
    return FOLDER / "tools/vpmuctl"


def test(tally: Tally, with_slow: bool) -> None:
    if tally.check("building with ASan and UBSan (minutes, the first time)", _build):
        # More than there are cores, since the tests of serve and top mostly wait.
        tally.suite("unit tests", FOLDER / "meson-logs/testlog.junit.xml", "meson", "test", "-C",
                    FOLDER, "--no-rebuild", "--print-errorlogs", f"--num-processes={JOBS + 2}",
                    *([] if with_slow else ["--no-suite=slow"]))
