# SPDX-License-Identifier: MIT
"""What `report -o` writes, and what it leaves alone."""

import json
import subprocess

import pytest

from recordings import VPMUCTL, WEB, Stack, record, refusal, report, run, symbol_map


@pytest.fixture
def recording(tmp_path):
    return record(tmp_path / "perf.data", [Stack(WEB, user=(0x1010,))])


@pytest.mark.parametrize("option, form", [
    ("--input", "{}"), ("--xen", "{}"), ("--kernel", "{}"), ("--kernel", "web={}@1000"),
    ("--program", "web={}")])
def test_no_input_is_overwritten_by_any_of_its_names(recording, tmp_path, option, form):
    file = recording if option == "--input" else symbol_map(tmp_path / "symbols", ["main"])
    before = file.read_bytes()
    (tmp_path / "soft").symlink_to(file)
    (tmp_path / "hard").hardlink_to(file)
    (tmp_path / "folder").symlink_to(".")
    words = ["--program", symbol_map(tmp_path / "other", ["f"]), option]
    for given, output in [(file, file), (file, "soft"), ("soft", file), (file, "hard"),
                          (file, f"./folder/{file.name}")]:
        done = run(*words, form.format(given), "-o", output, cwd=tmp_path)
        assert done.returncode == 2 and b"would overwrite" in done.stderr, (given, output)
    with file.open("rb") as redirected:
        assert run(*words, form.format("/dev/stdin"), "-o", file, stdin=redirected,
                   cwd=tmp_path).returncode == 2
    with file.open("ab") as appended:
        assert subprocess.run([VPMUCTL, "report", *words, form.format(file)], stdout=appended,
                              cwd=tmp_path).returncode == 2
    assert file.read_bytes() == before


def test_standard_output_by_its_name_is_not_replaced(recording, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        subprocess.run([VPMUCTL, "report", "-i", recording, "-o", "/dev/stdout"], stdout=log,
                       check=True)
    assert (tmp_path / "log").read_text() == "earlier\n" + report(recording)


@pytest.mark.parametrize("name, words", [
    ("x.svg", ["--format", "flamegraph"]), ("X.SVG", ["--format", "flamegraph"]),
    ("x.folded", ["--format", "folded"]), ("x.pb.gz", ["--format", "pprof"]),
    ("x.pprof", ["--format", "pprof"]), ("x.json", ["--json"]), ("x.json", ["--format", " JSON"]),
    ("x.txt", []), ("svg", []), ("x.svg.1", [])])
def test_the_suffix_names_the_format_and_the_file_is_private(recording, tmp_path, name, words):
    out = tmp_path / name
    assert run("-i", recording, "-o", out, umask=0).stdout.startswith(b"Wrote ")
    assert out.read_bytes() == run("-i", recording, *words).stdout
    assert out.stat().st_mode & 0o777 == 0o600


def test_json_goes_to_standard_output_beside_the_suffixs_format(recording, tmp_path):
    assert json.loads(report(recording, "--json", "-o", tmp_path / "x.svg"))["samples"] == 1
    assert "<svg" in (tmp_path / "x.svg").read_text()


@pytest.mark.parametrize("name, kind", [("x.png", "PNG"), ("x.html", "HTML"), ("x.svg.gz", "gzip")])
def test_a_format_that_is_not_written_is_refused(recording, tmp_path, name, kind):
    assert f"format {kind}, which" in refusal("-i", recording, "-o", tmp_path / name, status=2)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["x.svg", "x.json", "x.png"])
def test_the_option_overrides_the_suffix(recording, tmp_path, name):
    report(recording, "--format", "table", "-o", tmp_path / name)
    assert (tmp_path / name).read_text() == report(recording)
