# SPDX-License-Identifier: MIT
"""ci/lab, as a user runs it."""

import os
import subprocess

import pytest

from vpmulab.base.host import REPO
from vpmulab.guests import perf


def lab(*words, **options):
    return subprocess.run([REPO / "ci/lab", *words], capture_output=True, timeout=900, **options)


@pytest.mark.parametrize("options", [[], ["--bare"]], ids=["xen", "bare"])
def test_command_runs_as_if_it_were_local(tmp_path, options):
    data = bytes(range(256)) + b"\r\n(XEN) DOM1: @vpmu-exit 0@\nno newline"
    (tmp_path / "a file").write_bytes(data)
    words = ["two  words", "it's", '"$HOME"', "", "*", "--", "a\nb", "é"]
    script = """printf '<%s>' "$@"; cat '/share/a file'
                perf record -o data -e cycles:u -c 100000 workload web >&2
                perf report -i data -n >&2
                sleep 1000 & exit 7"""
    done = lab("arm64", *options, "--share", tmp_path, "--", "sh", "-c", script, "sh", *words)
    assert done.returncode == 7, done.stderr.decode()
    assert done.stdout == "".join(f"<{word}>" for word in words).encode() + data
    assert perf.sampled_event(done.stderr.decode()) == "cycles:u"


def test_board_relays_its_command_and_takes_another_cpu(tmp_path):
    data = bytes(range(256)) * 5
    (tmp_path / "a file").write_bytes(data)
    script = """cat 'a file'; grep ^cpu /proc/cpuinfo >&2
                perf record -e cycles:u -c 1000000 loop && perf report >&2; exit 7"""
    done = lab("mpc750", "--cpu", "7447A", "--share", tmp_path, "--", "sh", "-c", script)
    assert done.returncode == 7, done.stderr.decode()
    assert done.stdout == data
    assert "7447A" in done.stderr.decode()
    assert perf.sampled_event(done.stderr.decode()) == "cycles:u"


def test_timeout_ends_the_machine(tmp_path):
    done = lab("arm64", "--bare", "--timeout", "2", "--", "sleep", "999999999",
               env={**os.environ, "TMPDIR": str(tmp_path)})
    assert done.returncode == 125
    assert b"not done after 2 s" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("words, cause", [
    (["power9", "--bare"], "--bare is for arm64 and armv7 only"),
    (["e500", "--xen", "vpmu"], "--xen is for arm64 and armv7 only"),
    (["mpc7450", "--cpus", "2"], "--cpus is at most 1 on mpc7450"),
    (["mpc7450", "--cpu", "z80", "--", "true"], "z80"),
    (["vax"], "unknown target 'vax'"),
    (["arm64", "--share", "/no/such/folder"], "is not a folder"),
    (["arm64", "--cpus", "0"], "is not a positive whole number"),
    (["arm64", "--bare", "--cpu", "z80", "--", "true"], "z80"),
])
def test_bad_arguments_are_refused(words, cause):
    done = lab(*words)
    assert done.returncode != 0
    assert cause in done.stderr.decode()
    assert b"Traceback" not in done.stderr
