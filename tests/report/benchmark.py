# SPDX-License-Identifier: MIT
"""Times `vpmuctl report` and `perf report` on the same synthetic recordings, and prints a table.

With --docs it also writes the table into the performance page.
Run it after ci/test has installed the packages. It needs 2 GiB in the temporary folder.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from recordings import REPO, Domain, Stack, record, symbol_map

sys.path.append(str(REPO / "ci"))
from vpmulab.base import pages  # noqa: E402

DOCS_COMMAND = "tests/report/benchmark.py --docs"
BUILD = REPO / "build/release"
FUNCTIONS = 20000
TEXT = 0xffff800008000000
CASES = [(1_000_000, 10_000), (10_000_000, 10_000), (1_000_000, 100_000)]  # Samples and stacks.


def build():
    if not (BUILD / "build.ninja").exists():
        subprocess.run(["meson", "setup", BUILD, REPO], check=True)
    subprocess.run(["ninja", "-C", BUILD, "tools/vpmuctl", "tests/report/make-recording"],
                   check=True)


def stacks(samples, distinct):
    """Kernel stacks of 4 to 16 frames in 8 domains. Each function calls one of three others."""
    dice = random.Random(1)
    domains = [Domain(f"guest{number}", number) for number in range(1, 9)]
    for _ in range(distinct):
        path = [0]
        for _ in range(dice.randrange(3, 16)):
            path.append((path[-1] * 3 + dice.randrange(1, 4)) % FUNCTIONS)
        chain = [TEXT + 0x1000 * function + 0x40 for function in reversed(path)]
        chain[0] += 4 * dice.randrange(1000)
        yield Stack(dice.choice(domains), samples // distinct, kernel=tuple(chain))


def measure(*command):
    """The processor time in seconds, and the most memory in MiB."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], check=True, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    user, system, kib = map(float, done.stderr.split()[-3:])
    return f"{user + system:.2f} s, {kib / 1024:,.0f} MiB"


def lines():
    yield f"CPU time and peak memory of one run, on {pages.processor()}.\n"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "perf.data"
        kallsyms = symbol_map(file.with_name("kallsyms"),
                              ["_stext", *(f"f{n}" for n in range(1, FUNCTIONS)), "_etext"], TEXT)
        ours = [BUILD / "tools/vpmuctl", "report", "-i", file, "--kernel", kallsyms]
        theirs = ["perf", "report", "-i", file, "--kallsyms", kallsyms, "--stdio", "--sort",
                  "comm,sym", "-g", "none", "--no-children"]
        commands = {"`report`": ours, "`--format pprof`": [*ours, "--format", "pprof"],
                    "`perf report`": theirs}
        yield f"| Samples | Stacks | File | {' | '.join(commands)} |\n" + "|--:" * 6 + "|"
        for samples, distinct in CASES:
            record(file, list(stacks(samples, distinct)), build=BUILD)
            yield (f"| {samples:,} | {distinct:,} | {file.stat().st_size >> 20:,} MiB | "
                   + " | ".join(measure(*command) for command in commands.values()) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", action="store_true")
    to_docs = parser.parse_args().docs
    build()
    text = "\n".join(lines())
    print(text)
    if to_docs:
        pages.write(pages.PERFORMANCE,
                    pages.filled(pages.PERFORMANCE, DOCS_COMMAND, {"table": text}))


if __name__ == "__main__":
    main()
