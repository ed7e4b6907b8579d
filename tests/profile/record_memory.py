#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""record_memory.py FAKE_VPMUCTL: the peak memory of `record -g` as the recording grows."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def measure(program: str, samples: int, file: Path) -> str:
    command = [program, "--no-libvirt", "--json", "record", "-g", "-o", str(file)]
    with subprocess.Popen(command, stdout=subprocess.PIPE,
                          env={**os.environ, "FAKE_SAMPLES": str(samples)}) as recorder:
        assert recorder.stdout
        result = json.load(recorder.stdout)
        _, status, usage = os.wait4(recorder.pid, 0)
    if status != 0 or result["written"] != samples:
        sys.exit(f"record did not write {samples} samples: {result}")
    return f"{samples:>10,} {file.stat().st_size / 2**20:>10,.0f} {usage.ru_maxrss:>10,}"


def main() -> None:
    print(f"{'samples':>10} {'file, MiB':>10} {'peak, KiB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for samples in (100_000, 1_000_000, 10_000_000):
            print(measure(sys.argv[1], samples, Path(folder) / "perf.data"), flush=True)


if __name__ == "__main__":
    main()
