# SPDX-License-Identifier: MIT
"""Moves a guest from one QEMU process to another."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..base.host import LabError, Word
from . import process

PATIENCE = 600  # Seconds.


def pause_when(machine: process.Qemu, condition: Callable[[], bool]) -> None:
    """Leave the guest paused at a moment when the condition holds."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        machine.qmp("stop")
        if condition():
            return
        machine.qmp("cont")
        time.sleep(0.02)
    raise LabError(f"the guest did not come to the awaited state in {PATIENCE} s")


def _wait(machine: process.Qemu) -> None:
    while (state := machine.qmp("query-migrate")).get("status") != "completed":
        if state.get("status") == "failed":
            raise LabError(f"the migration failed: {state.get('error-desc')}")
        time.sleep(0.1)


def save(source: process.Qemu, file: Path) -> None:
    source.qmp("migrate-set-parameters", max_bandwidth=1 << 40)
    source.qmp("migrate", uri=f"file:{file}")
    _wait(source)


@contextmanager
def loaded(command_line: Sequence[Word], file: Path) -> Iterator[process.Qemu]:
    """A new QEMU with the guest that save() left in the file, which is then deleted."""
    with process.start([*command_line, "-incoming", "defer"]) as destination:
        destination.qmp("migrate-incoming", uri=f"file:{file}")
        _wait(destination)
        file.unlink()
        yield destination


@contextmanager
def migrated(source: process.Qemu, command_line: Sequence[Word],
             file: Path) -> Iterator[process.Qemu]:
    """A second QEMU that has taken over a paused guest, by way of a file. The first is gone."""
    save(source, file)
    source.child.kill()
    with loaded(command_line, file) as destination:
        yield destination
