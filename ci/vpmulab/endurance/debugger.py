# SPDX-License-Identifier: MIT
"""Runs a script of gdb's on Xen, beside a boot."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def attach(symbols: Path, script: Path) -> Iterator[tuple[list[str], Path]]:
    """Give the arguments with which QEMU waits for gdb, and the file that takes gdb's output."""
    with tempfile.TemporaryDirectory(prefix="vpmu-") as folder:
        socket, log = Path(folder) / "gdb.socket", Path(folder) / "gdb.log"
        listens = f"grep -q ' 00010000 .* {socket}$' /proc/net/unix"
        with log.open("w") as output, subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "gdb-multiarch", "-nx", "-batch", symbols,
                 "-ex", f"shell until {listens} || [ ! -d {folder} ]; do sleep 0.1; done",
                 "-ex", f"target remote {socket}", "-x", script],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output) as gdb:
            try:
                yield ["-S", "-gdb", f"unix:{socket},server=on,wait=off"], log
            finally:
                gdb.kill()
