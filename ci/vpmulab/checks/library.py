# SPDX-License-Identifier: MIT
"""A plain build of the library and its tests alone, for judging those tests."""

import json
import shutil
import subprocess
from pathlib import Path

from ..base import ccache
from ..base.host import JOBS, LabError, run


def configure(source: Path, folder: Path, *options: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    run("meson", "setup", "-Dtools=false", "-Doptimization=0", "-Ddebug=false", *options, folder,
        source, env=ccache.environment())


def failing_tests(folder: Path) -> list[str]:
    """Build and run them. Code that does not compile is an error, and not a failing test."""
    run("ninja", "-C", folder, f"-j{JOBS}", "meson-test-prereq", env=ccache.environment())
    log = folder / "meson-logs/testlog.json"
    log.unlink(missing_ok=True)
    subprocess.run(["meson", "test", "-C", folder, "--no-rebuild"], capture_output=True)
    results = [json.loads(line) for line in log.read_text().splitlines()]
    return sorted(result["name"] for result in results if result["result"] != "OK")


def require_passing(folder: Path) -> None:
    if failing := failing_tests(folder):
        raise LabError(f"these tests fail: {', '.join(failing)}; see {folder}/meson-logs")
