# SPDX-License-Identifier: MIT
"""Counts what passed and what failed."""

import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from ..base.host import JOBS, REPO, LabError, Word, say


class Tally:
    def __init__(self) -> None:
        self._passed = 0
        self._failed: list[str] = []

    def check(self, name: str, action: Callable[[], object]) -> bool:
        """Count an action as one test, which fails by raising LabError."""
        say(name)
        try:
            action()
        except LabError as error:
            print(error, flush=True)
            self._failed.append(name)
            return False
        self._passed += 1
        return True

    def together(self, actions: Mapping[str, Callable[[], object]]) -> None:
        """Check each, side by side."""
        pool = ThreadPoolExecutor(JOBS)
        try:
            for name, job in [(name, pool.submit(action)) for name, action in actions.items()]:
                self.check(name, job.result)
        finally:
            pool.shutdown(cancel_futures=True)

    def suite(self, name: str, report: Path, *command: Word) -> None:
        """Run a test runner, and count the cases in the JUnit report that it writes."""
        say(name)
        report.unlink(missing_ok=True)
        status = subprocess.call(command, cwd=REPO, stdin=subprocess.DEVNULL)
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
        # A skipped test showed nothing, so it has failed.
        failed = [f"{case.get('classname')}: {case.get('name')}" for case in cases
                  if {"failure", "error", "skipped"} & {child.tag for child in case}]
        self._passed += len(cases) - len(failed)
        self._failed += failed
        if not failed and (status != 0 or not cases):
            self._failed.append(f"{name} (status {status}, {len(cases)} tests)")

    def finish(self) -> int:
        for name in self._failed:
            print(f"FAILED: {name}")
        print(f"{self._passed} passed, {len(self._failed)} failed")
        return 1 if self._failed else 0
